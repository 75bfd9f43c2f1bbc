// The fixes that need no judgement: file lists, oversized plans, shared files and waves.
import { saysWhatItTakes, waveAfterDeclared } from '../check/order.js';
import { rateComplexity } from '../complexity.js';
import { tasksForArtifact, tasksForLink, tasksForTruth } from '../coverage.js';
import { type PlanGraph, planGraph } from '../graph.js';
import { compareIds, numbering, sameId } from '../ids.js';
import { covers, overlap, sharedFiles } from '../paths.js';
import { isFinished, type Phase, planPath, type Project } from '../project.js';
import { isCheckpoint, type PhasePlan, type PhaseTask, SCOPE, touchedFiles } from '../types.js';

/** Copies of a phase's plans that may be changed in place, and a record of what was done to them. */
export class Workbench {
  readonly phase: Phase;
  readonly notes: string[] = [];

  constructor(
    private readonly project: Project,
    private readonly original: Phase,
    plans: readonly PhasePlan[],
    private readonly editable: (plan: PhasePlan) => boolean,
  ) {
    this.phase = {
      ...original,
      plans: plans.map((plan) => ({ ...plan, tasks: plan.tasks.map((task) => ({ ...task })) })),
    };
  }

  graph(): PlanGraph {
    const others = this.project.phases.filter(({ dir }) => dir !== this.original.dir);
    return planGraph({ ...this.project, phases: [this.phase, ...others] });
  }

  /** A finished plan is a record of what was done: only its place in the order may be corrected. */
  private open(): PhasePlan[] {
    return this.phase.plans.filter((plan) => this.editable(plan) && !isFinished(this.phase, plan.id));
  }

  tidy(): this {
    for (const { id, source } of this.phase.plans.filter(this.editable)) {
      if (source?.frontmatter.entries.some(({ fault, value }) => fault && value !== undefined))
        this.notes.push(`Quoted the broken YAML of ${id}.`);
    }
    for (const plan of this.open()) this.mendFrontmatter(plan);
    for (const plan of this.open()) this.split(plan);
    this.orderSharedFiles();
    const graph = this.graph();
    for (const plan of this.open()) {
      this.addHandoffs(plan, graph);
      for (const task of plan.tasks.filter((it) => !it.source))
        task.complexity = rateComplexity(task, plan.dependsOn.length);
    }
    for (const plan of this.phase.plans.toSorted((a, b) => graph.waveOf(a) - graph.waveOf(b))) {
      const wave = waveAfterDeclared(plan, this.phase, graph);
      if (!this.editable(plan) || plan.wave === wave || graph.cycleThrough(plan)) continue;
      if (plan.source) this.notes.push(`Moved ${plan.id} to wave ${wave}.`);
      plan.wave = wave;
    }
    return this;
  }

  private mendFrontmatter(plan: PhasePlan): void {
    const unlisted = touchedFiles(plan).filter(
      (file) => !plan.files.some((entry) => entry === file || covers(entry, file)),
    );
    plan.files = [...plan.files, ...unlisted];
    if (plan.source && unlisted.length > 0) this.notes.push(`Added ${unlisted.join(', ')} to the files of ${plan.id}.`);
    if (plan.autonomous && plan.tasks.some(isCheckpoint)) {
      plan.autonomous = false;
      this.notes.push(`Marked ${plan.id} as not autonomous, since it has a checkpoint.`);
    }
  }

  /** The first part keeps the plan's id and its tasks' ids. Whatever waited for the plan waits for the last part. */
  private split(plan: PhasePlan): void {
    const [first = [], ...rest] = inGroups(plan.tasks, (task) => task.files);
    if (rest.length === 0) return;
    const whole = { ...plan };
    const groups = [first, ...rest];
    const owner = (tasks: PhaseTask[]): PhaseTask[] | undefined =>
      groups.findLast((group) => group.some((task) => tasks.includes(task))) ?? groups.at(-1);
    const next = numbering(
      this.phase.number,
      [...this.phase.plans, ...this.phase.summaries].flatMap(({ id }) => id ?? []),
    );
    const dependants = this.phase.plans.filter(
      (other) => this.editable(other) && other.dependsOn.some((id) => sameId(id, plan.id)),
    );
    const ids = groups.map((group) => (group === first ? plan.id : next()));
    for (const [index, group] of groups.entries()) {
      const id = ids[index] ?? plan.id;
      const changing = (file: string): PhaseTask[] =>
        whole.tasks.filter(({ files }) => files.some((other) => overlap(other, file)));
      const truths = whole.truths.filter((truth) => owner(tasksForTruth(truth, whole)) === group);
      const artifacts = whole.artifacts.filter((artifact) => owner(tasksForArtifact(artifact, whole)) === group);
      const keyLinks = whole.keyLinks.filter((link) => owner(tasksForLink(link, whole)) === group);
      const served = [
        ...truths.flatMap((truth) => tasksForTruth(truth, whole)),
        ...artifacts.flatMap((artifact) => tasksForArtifact(artifact, whole)),
        ...keyLinks.flatMap((link) => tasksForLink(link, whole)),
      ];
      const part = {
        files: whole.files.filter(
          (file) =>
            changing(file).some((task) => group.includes(task)) || (changing(file).length === 0 && group === first),
        ),
        truths: [
          ...truths,
          ...group
            .filter((task) => task.done && (truths.length === 0 || !served.includes(task)))
            .map(({ done }) => done),
        ],
        artifacts,
        keyLinks,
        provides: group === groups.at(-1) ? whole.provides : [],
        autonomous: !group.some(isCheckpoint),
      };
      if (group === first) {
        Object.assign(plan, part, { tasks: group });
        continue;
      }
      const tasks = group.map((task, position) => ({
        ...task,
        id: `${id}-T${position + 1}`,
        source: task.source && { ...task.source },
      }));
      const place = {
        id,
        file: planPath(this.project, this.original, id),
        source: undefined,
        dependsOn: ids.slice(index - 1, index),
      };
      this.phase.plans.push({
        ...whole,
        ...part,
        ...place,
        tasks,
        consumes: [],
        objective: `${whole.objective} (part ${index + 1}, after ${plan.id})`,
      });
    }
    const last = ids.at(-1) ?? plan.id;
    for (const other of dependants) other.dependsOn = other.dependsOn.map((id) => (sameId(id, plan.id) ? last : id));
    this.notes.push(`Split ${plan.id} into ${ids.join(', ')}.`);
  }

  /** Of two plans that share a file, the later comes to depend on the earlier. */
  orderSharedFiles(applies: (earlier: PhasePlan, later: PhasePlan) => boolean = () => true): this {
    let graph = this.graph();
    const rank = (plan: PhasePlan): number =>
      Number(this.editable(plan)) * 2 + Number(!isFinished(this.phase, plan.id));
    const waves = new Map(this.phase.plans.map((plan) => [plan, plan.wave ?? graph.waveOf(plan)]));
    const plans = this.phase.plans.toSorted(
      (a, b) => rank(a) - rank(b) || (waves.get(a) ?? 0) - (waves.get(b) ?? 0) || compareIds(a.id, b.id),
    );
    for (const [index, later] of plans.entries()) {
      for (const earlier of this.editable(later) ? plans.slice(0, index).toReversed() : []) {
        const shared = sharedFiles(touchedFiles(earlier), touchedFiles(later));
        if (
          shared.length === 0 ||
          !applies(earlier, later) ||
          graph.ancestorsOf(later).has(earlier) ||
          graph.ancestorsOf(earlier).has(later)
        )
          continue;
        later.dependsOn = [...later.dependsOn, earlier.id];
        this.notes.push(`Made ${later.id} depend on ${earlier.id}: both change ${shared.join(', ')}.`);
        graph = this.graph();
      }
    }
    return this;
  }

  private addHandoffs(plan: PhasePlan, graph: PlanGraph): void {
    for (const earlier of this.phase.plans.filter((other) => other !== plan && graph.ancestorsOf(plan).has(other))) {
      const shared = sharedFiles(touchedFiles(earlier), touchedFiles(plan));
      const task = plan.tasks.find(({ files }) => sharedFiles(files, shared).length > 0) ?? plan.tasks[0];
      if (!task || shared.length === 0 || saysWhatItTakes(plan, earlier)) continue;
      const provided = earlier.provides.length > 0 ? ` (${earlier.provides.join('; ')})` : '';
      task.action += `\n\nStart from ${shared.join(', ')} as plan ${earlier.id} leaves it${provided}, and keep that working.`;
      if (plan.source) this.notes.push(`Told task ${task.id} what it takes from ${earlier.id}.`);
    }
  }
}

/** Cuts a list, in order, into groups that each fit one plan. */
export function inGroups<T>(items: readonly T[], filesIn: (item: T) => string[]): T[][] {
  const groups: T[][] = [];
  for (const item of items) {
    const last = groups.at(-1);
    const fits = last && last.length < SCOPE.tasks && new Set([...last, item].flatMap(filesIn)).size <= SCOPE.files;
    if (fits) last.push(item);
    else groups.push([item]);
  }
  return groups;
}
