// Dependencies, waves and shared files.
import { error, warning } from '../../plan/diagnostics.js';
import { didYouMean } from '../../plan/suggest.js';
import type { PlanGraph } from '../graph.js';
import { sameId, splitId } from '../ids.js';
import { sharedFiles } from '../paths.js';
import { type Phase, type Project, realPlans, roadmapEntry } from '../project.js';
import { type PhasePlan, touchedFiles, workTasks } from '../types.js';
import { cites, sharedFraction, vocabulary } from '../words.js';
import { atKey, type Finding, type Subject } from './finding.js';

export function* checkOrder(subject: Subject): Generator<Finding> {
  const { phase, graph } = subject;
  const plans = realPlans(phase);
  const inCycle = new Set<PhasePlan>();
  for (const [index, plan] of plans.entries()) {
    const twin = plans.slice(0, index).find(({ id }) => sameId(id, plan.id));
    if (twin)
      yield error(
        'duplicate-id',
        `${twin.file} is also plan ${plan.id}.`,
        atKey(plan, 'plan', 'Renumber one of them.'),
      );
    const cycle = graph.cycleThrough(plan);
    if (cycle && !inCycle.has(plan)) {
      const hint = 'Merge these plans, or move what they share into a plan of its own.';
      const chain = [...cycle, plan].map(({ id }) => id).join(' -> ');
      yield error('cycle', `Plans depend on each other in a circle: ${chain}.`, atKey(plan, 'depends_on', hint));
      for (const member of cycle) inCycle.add(member);
    }
    yield* checkDependencies(plan, subject);
    if (!cycle) yield* checkWave(plan, subject);
    for (const earlier of plans.slice(0, index)) yield* checkPair(earlier, plan, graph);
    yield* checkConsumes(plan, subject);
  }
}

/** The other phases that the plan needs and that the roadmap does not give its phase, directly or through another. */
export function undocumentedPhases(project: Project, plan: PhasePlan, graph: PlanGraph): string[] {
  const { phase } = splitId(plan.id);
  if (!roadmapEntry(project, phase)) return [];
  const documented = new Set([phase]);
  for (const number of documented)
    for (const other of roadmapEntry(project, number)?.dependsOn ?? []) documented.add(other);
  const needed = graph.dependenciesOf(plan).flatMap((it) => it.phase?.number ?? []);
  return [...new Set(needed)].filter((number) => ![...documented].some((known) => sameId(known, number)));
}

function* checkDependencies(plan: PhasePlan, { project, phase, graph }: Subject): Generator<Finding> {
  for (const dependency of graph.dependenciesOf(plan)) {
    const { id, state } = dependency;
    if (state === 'unknown') {
      const ids = (dependency.phase ?? phase).plans.map((other) => other.id).filter((other) => other !== plan.id);
      const hint = didYouMean(id, ids) ?? 'Write that plan, or remove the dependency.';
      yield error(
        'unknown-dependency',
        `Plan ${plan.id} depends on ${id}, which has no plan and no summary.`,
        atKey(plan, 'depends_on', hint),
      );
    } else if (state === 'absent') {
      const place = atKey(plan, 'depends_on', 'It is taken to be finished.');
      yield {
        ...warning('unknown-dependency', `Plan ${plan.id} depends on ${id}, whose phase is not in this folder.`, place),
        lenient: true,
      };
    }
  }
  for (const number of undocumentedPhases(project, plan, graph)) {
    const place = atKey(plan, 'depends_on', 'Run "planwright roadmap" to record it.');
    yield warning(
      'undocumented-dependency',
      `Plan ${plan.id} needs phase ${number}, and the roadmap does not say so.`,
      place,
    );
  }
}

/** The computed wave, or a later one where a dependency declares a wave later than its own computed one. */
export function waveAfterDeclared(plan: PhasePlan, phase: Phase, graph: PlanGraph): number {
  const declared = graph.dependenciesOf(plan).map((it) => (it.phase === phase ? (it.plan?.wave ?? 0) + 1 : 0));
  return Math.max(graph.waveOf(plan), ...declared);
}

function* checkWave(plan: PhasePlan, { phase, graph }: Subject): Generator<Finding> {
  const { wave } = plan;
  const computed = graph.waveOf(plan);
  const place = atKey(
    plan,
    'wave',
    `By its dependencies it is in wave ${computed}. "planwright phase revise" renumbers the waves.`,
  );
  const notEarlier = graph
    .dependenciesOf(plan)
    .filter((it) => it.phase === phase && wave !== undefined && (it.plan?.wave ?? -1) >= wave)
    .map((it) => `${it.id} (wave ${it.plan?.wave})`);
  if (notEarlier.length > 0) {
    yield error('wave-order', `Plan ${plan.id} is in wave ${wave} but depends on ${notEarlier.join(', ')}.`, place);
  } else if (wave !== computed && wave !== waveAfterDeclared(plan, phase, graph)) {
    yield warning(
      'wave-mismatch',
      `Plan ${plan.id} declares ${wave === undefined ? 'no wave' : `wave ${wave}`}.`,
      place,
    );
  }
}

/** Whether a plan's actions or `consumes` name the earlier plan, or something that it provides. */
export function saysWhatItTakes(later: PhasePlan, earlier: PhasePlan): boolean {
  const text = [...workTasks(later).map(({ action }) => action), ...later.consumes].join('\n');
  const words = vocabulary(text);
  const byNumber = new RegExp(String.raw`\bplan 0*${Number.parseInt(splitId(earlier.id).number, 10)}(?![\d-])`, 'i');
  return (
    cites(text, earlier.id) ||
    byNumber.test(text) ||
    earlier.provides.some((item) => sharedFraction(item, words) >= 0.75)
  );
}

function* checkPair(first: PhasePlan, second: PhasePlan, graph: PlanGraph): Generator<Finding> {
  const shared = sharedFiles(touchedFiles(first), touchedFiles(second));
  if (shared.length === 0) return;
  const declared = sharedFiles(first.files, second.files);
  const both = `Plans ${first.id} and ${second.id} both change ${(declared.length > 0 ? declared : shared).join(', ')}`;
  const [earlier, later] = graph.ancestorsOf(first).has(second) ? [second, first] : [first, second];
  const ordered = graph.ancestorsOf(later).has(earlier);
  const [wave, otherWave] = [first, second].map((plan) => plan.wave ?? graph.waveOf(plan));
  const fix = ordered ? 'Give it a later wave' : `Make it depend on ${earlier.id}`;
  const place = atKey(later, 'files_modified', `${fix}. "planwright phase revise" does that.`);
  if (wave === otherWave && declared.length > 0) yield error('file-conflict', `${both} in wave ${wave}.`, place);
  else if (!ordered) yield warning('unordered-plans', `${both}, and neither depends on the other.`, place);
  else if (!saysWhatItTakes(later, earlier)) {
    const hint = `Name ${earlier.id}, or what it provides, in an action of ${later.id}.`;
    yield warning('missing-handoff', `${both}, and ${later.id} does not say what it takes from ${earlier.id}.`, {
      ...place,
      hint,
    });
  }
}

function* checkConsumes(plan: PhasePlan, { project, phase, graph }: Subject): Generator<Finding> {
  const ancestors = [...graph.ancestorsOf(plan)];
  const before = [...ancestors, ...graph.dependenciesOf(plan)].map(({ id }) => id);
  for (const item of plan.consumes) {
    const [note = '', source] = /\(from (?:plan )?([\d.]+[a-z]?-\d+[a-z]?)\)/i.exec(item) ?? [];
    const offers = (provides: string[]): boolean =>
      sharedFraction(item.replace(note, ''), vocabulary(provides.join('\n'))) >= 0.5;
    const provider =
      source ?? [...ancestors, ...phase.plans].find((other) => other !== plan && offers(other.provides))?.id;
    const named = ancestors.find(({ id }) => sameId(id, source));
    const isSibling = provider !== undefined && sameId(splitId(provider).phase, phase.number);
    const elsewhere = project.phases
      .filter((other) => other !== phase)
      .flatMap((other) => [...other.summaries, ...other.plans]);
    if (isSibling && !before.some((id) => sameId(id, provider))) {
      const message = `Plan ${plan.id} consumes "${item}" but does not depend on ${provider}.`;
      yield warning('missing-dependency', message, atKey(plan, 'consumes', `Add ${provider} to depends_on.`));
    } else if (
      named ? named.provides.length > 0 && !offers([...named.provides, ...named.files]) : provider === undefined
    ) {
      if ([...phase.summaries, ...elsewhere].some(({ provides }) => offers(provides))) continue;
      const hint = 'List it under "provides" in the plan that makes it, or remove it if the code has it already.';
      yield warning(
        'no-provider',
        `Plan ${plan.id} consumes "${item}", which no plan provides.`,
        atKey(plan, 'consumes', hint),
      );
    }
  }
}
