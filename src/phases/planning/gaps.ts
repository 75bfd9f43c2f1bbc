// `phase gaps`: plans for what verification found missing, and for nothing else.
import { findModel } from '../../engine/catalog.js';
import { HOW_TO_CONFIGURE } from '../../engine/model.js';
import type { Draft, PlanningContext } from '../../engine/planner/planner.js';
import { type Diagnostic, error, warning } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { clip } from '../../plan/json.js';
import { singleLine } from '../../text/format.js';
import { cannotFail, shellQuote } from '../commands.js';
import { paragraphs } from '../markdown.js';
import { linkCommand } from '../must-haves.js';
import { sharedFiles } from '../paths.js';
import { verifyCommands } from '../plan-reader.js';
import { isFinished, type Phase, planPath, realPlans, roadmapEntry } from '../project.js';
import { type PhasePlan, type PhaseTask, SCOPE, taskText, touchedFiles, workTasks } from '../types.js';
import { type Gap, GAP_KINDS, type GapKind, readVerification } from '../verification.js';
import { isTest } from '../yardsticks.js';
import { author } from './author.js';
import { inGroups, Workbench } from './mechanical.js';
import { background, block } from './prompt.js';
import { describe, filesFor, proposalDraft, proposalFaults, type Target } from './proposal.js';
import { nextIds } from './reply.js';
import { type Briefing, feedbackBlock } from './standard.js';

const WORDING: Record<GapKind, { objective: string; verb: string }> = {
  missing: { objective: 'Create the missing artifacts', verb: 'Create' },
  stub: { objective: 'Complete the artifacts that are stubs', verb: 'Implement' },
  wiring: { objective: 'Connect what is not wired in', verb: 'Integrate' },
  failed: { objective: 'Fix what fails its check', verb: 'Fix' },
};

function openGaps({ project, phase }: Target): { gaps: Gap[]; notes: string[] } {
  const report = project.files.get(phase.verificationFile ?? '');
  const verify = `planwright phase verify ${phase.number}`;
  if (report === undefined)
    throw new PlanwrightError('not-verified', `Phase ${phase.number} has no verification report.`, {
      hint: `Run "${verify}".`,
    });
  const { gaps, status, plans } = readVerification(report);
  if (gaps.length === 0 && status === 'gaps_found') {
    throw new PlanwrightError(
      'unreadable-report',
      `${phase.verificationFile} says that gaps were found, and none can be read from it.`,
      {
        hint: `List them under "gaps" in its frontmatter, or run "${verify}".`,
      },
    );
  }
  const closing = realPlans(phase).filter(
    (plan) => plan.gapClosure && (!isFinished(phase, plan.id) || plans?.includes(plan.id) === false),
  );
  const owningPlan = (gap: Gap): string | undefined =>
    gap.pendingPlan ??
    closing.find((plan) => workTasks(plan).some((task) => taskText(task).includes(singleLine(gap.mustHave))))?.id;
  const owners = [...new Set(gaps.flatMap((gap) => owningPlan(gap) ?? []))];
  const notes = owners.map((id) =>
    isFinished(phase, id)
      ? `Plan ${id} has run since this report. Check again with "${verify}".`
      : `Plan ${id} already covers ${gaps.filter((gap) => owningPlan(gap) === id).length} of the gaps. "planwright phase run ${phase.number}" does what is left of it.`,
  );
  return {
    gaps: gaps.filter((gap) => owningPlan(gap) === undefined),
    notes: gaps.length > 0 ? notes : [`Phase ${phase.number} has no open gap.`],
  };
}

/** For a report that gives no command: the check of the key link that it names, or those of the tasks that made its files. */
function borrowedCheck(gap: Gap, phase: Phase): string {
  const plans = realPlans(phase);
  const link = plans.flatMap(({ keyLinks }) => keyLinks).find(({ text }) => text === gap.mustHave);
  const tasks = plans.flatMap(workTasks).filter(({ files }) => sharedFiles(files, gap.files).length > 0);
  const commands = [(link && linkCommand(link)) ?? [], ...tasks.map(verifyCommands)]
    .flat()
    .filter((command) => !cannotFail(command) && !/^cd [/~]/.test(command));
  return [...new Set([...gap.files.map((file) => `test -s ${shellQuote(file)}`), ...commands])].join('\n');
}

function taskFor(gap: Gap, id: string, phase: Phase): PhaseTask {
  // Nobody reviews this plan, so it gives no leave to change the test that fails.
  const code = gap.files.filter((file) => gap.kind !== 'failed' || !isTest(file));
  const files = (code.length > 0 ? code : gap.files).slice(0, SCOPE.taskFiles);
  const origin = realPlans(phase).find((plan) => sharedFiles(touchedFiles(plan), files).length > 0);
  const steps = [
    `Verification found: ${clip(singleLine(gap.evidence || gap.mustHave), 400)}`,
    ...(origin ? [`Read what plan ${origin.id} asked for, in ${origin.file} of the planning folder.`] : []),
    ...gap.fix.split('\n').filter(Boolean),
    'Change only what this gap needs, and weaken no test.',
  ];
  const done = singleLine(gap.mustHave);
  return {
    id,
    kind: 'auto',
    name: `${WORDING[gap.kind].verb} ${files[0] ?? clip(done, 60)}`,
    files,
    action: steps.map((step, index) => `${index + 1}. ${step}`).join('\n'),
    verify: gap.command ?? borrowedCheck(gap, phase),
    done: `This must-have holds: ${done}`,
    details: { read_first: files.join('\n'), acceptance_criteria: done },
  };
}

/** One plan for each kind of gap, or more if it would be too large. Each kind waits for the kinds that it builds on. */
function plansFor(gaps: Gap[], target: Target): PhasePlan[] {
  const { project, phase } = target;
  const next = nextIds(target);
  const promised = realPlans(phase);
  const plans: (PhasePlan & { kind: GapKind })[] = [];
  for (const kind of GAP_KINDS) {
    const latest = plans.filter((plan) => !plans.some(({ dependsOn }) => dependsOn.includes(plan.id)));
    const dependsOn = kind === 'wiring' || kind === 'failed' ? latest.map(({ id }) => id) : [];
    for (const group of inGroups(
      gaps.filter((gap) => gap.kind === kind),
      ({ files }) => files.slice(0, SCOPE.taskFiles),
    )) {
      const id = next();
      const tasks = group.map((gap, index) => taskFor(gap, `${id}-T${index + 1}`, phase));
      const named = <T extends { text: string }>(items: T[]): T[] =>
        group.flatMap((gap) => items.find(({ text }) => text === gap.mustHave) ?? []);
      const artifacts = named(promised.flatMap((plan) => plan.artifacts));
      const keyLinks = named(promised.flatMap((plan) => plan.keyLinks));
      const truths = group
        .map((gap) => singleLine(gap.mustHave))
        .map((text) => (artifacts.some(({ path }) => path === text) ? `This must-have holds: ${text}` : text));
      const requirements = roadmapEntry(project, phase.number)?.requirements ?? [];
      const settings = {
        type: 'bugfix',
        autonomous: true,
        discovery: 0,
        gapClosure: true,
        requirements,
        provides: [],
        consumes: [],
      };
      plans.push({
        ...settings,
        kind,
        id,
        file: planPath(project, phase, id),
        objective: WORDING[kind].objective,
        dependsOn,
        files: [],
        truths,
        artifacts,
        keyLinks,
        tasks,
      });
    }
  }
  return plans;
}

/** Holds a model's plans to the same rules: every gap has a task, and wiring waits for artifacts. */
function holdToGaps(gaps: Gap[], plans: PhasePlan[]): Diagnostic[] {
  const closes = (plan: PhasePlan, gap: Gap): boolean => plan.truths.includes(singleLine(gap.mustHave));
  const closing = (...kinds: GapKind[]): PhasePlan[] =>
    plans.filter((plan) => gaps.some((gap) => kinds.includes(gap.kind) && closes(plan, gap)));
  const builders = closing('missing', 'stub');
  for (const plan of closing('wiring').filter((it) => !builders.includes(it))) {
    plan.dependsOn = [...new Set([...plan.dependsOn, ...builders.map(({ id }) => id)])];
  }
  return [
    ...gaps
      .filter((gap) => !plans.some((plan) => closes(plan, gap)))
      .map((gap) =>
        error('uncovered-gap', `No plan has the truth "${singleLine(gap.mustHave)}".`, { hint: 'Copy it exactly.' }),
      ),
    ...plans
      .filter((plan) => !gaps.some((gap) => closes(plan, gap)))
      .map((plan) => error('unneeded-plan', `Plan ${plan.id} closes no gap.`, { hint: 'Remove it.' })),
  ];
}

/** Needs no model when every gap names its files and its check, as those of `phase verify` do. */
export async function planGaps(target: Target, briefing: Briefing, context: PlanningContext): Promise<Draft> {
  const { project, phase } = target;
  const { gaps, notes } = openGaps(target);
  const goal = `Close the gaps of phase ${phase.number}`;
  const bench = new Workbench(
    project,
    phase,
    [...realPlans(phase), ...plansFor(gaps, target)],
    (plan) => !plan.source,
  ).tidy();
  const files =
    gaps.length > 0
      ? filesFor(
          target,
          bench.phase.plans.filter((plan) => !plan.source),
        )
      : new Map<string, string>();
  const faults = proposalFaults(target, files, [...files.keys()], false);
  const inexact = gaps.filter(({ command }) => command === undefined);
  if (
    findModel(context.catalog, 'planner') &&
    gaps.length > 0 &&
    faults.length + inexact.length + briefing.feedback.length > 0
  ) {
    const listed = gaps.map(
      (gap) =>
        `- [${gap.kind}] "${singleLine(gap.mustHave)}". Found: ${singleLine(gap.evidence)} Files: ${gap.files.join(', ')}. Advice: ${singleLine(gap.fix)}`,
    );
    const prompt = paragraphs(
      background(target, roadmapEntry(project, phase.number)?.goal ?? goal, briefing.codeFiles),
      block('Gaps', listed.join('\n')),
      feedbackBlock(briefing),
      'Write plans that close these gaps and do nothing else: one plan for each kind of gap. Copy the quoted text of each gap, exactly, as a truth of its plan.',
    );
    const adjust = (plans: PhasePlan[]): Diagnostic[] => holdToGaps(gaps, plans);
    return author(
      target,
      {
        goal,
        prompt,
        revisable: [],
        discovery: 0,
        gapClosure: true,
        wholeContext: false,
        notes,
        adjust,
        sources: briefing.sources,
      },
      context,
    );
  }
  if (faults.length > 0) {
    const cause = error('no-model', 'The report says too little about some gaps to plan them without a model.', {
      hint: HOW_TO_CONFIGURE,
    });
    return { diagnostics: [cause, ...faults], final: true };
  }
  const described = describe(target, files);
  const diagnostics = inexact.map(({ mustHave }) =>
    warning(
      'weak-check',
      `The report gives no command for "${clip(singleLine(mustHave), 80)}", so its task borrows checks that may already pass.`,
      {
        hint: 'Sharpen the verify element of that task before you run it.',
      },
    ),
  );
  return {
    ...proposalDraft(target, {
      goal,
      files,
      outputs: described.outputs,
      notes: [...notes, ...(gaps.length > 0 ? described.notes : [])],
    }),
    diagnostics,
  };
}
