// A phase as an ordinary plan: one sub-plan for each of its plans, holding that plan's files while it runs.
import type { Draft } from '../../engine/planner/planner.js';
import { hasErrors, warning } from '../../plan/diagnostics.js';
import { outputTemplate } from '../../plan/expressions/index.js';
import type { Task } from '../../plan/schema.js';
import { covers, fixedPart } from '../paths.js';
import { Workbench } from '../planning/mechanical.js';
import type { Target } from '../planning/proposal.js';
import { isFinished, realPlans } from '../project.js';
import { touchedFiles } from '../types.js';
import { obstacles } from './obstacles.js';
import type { RunSettings } from './settings.js';
import { data, safeName, subPlan } from './sub-plan.js';

/** `edited` lists the files with changes that the user has not committed. */
export function phaseRunDraft(target: Target, settings: RunSettings, edited: readonly string[] = []): Draft {
  const { project, phase } = target;
  const open = realPlans(phase).filter(({ id }) => !isFinished(phase, id));
  const diagnostics = open.length > 0 ? obstacles(target, open) : [];
  if (hasErrors(diagnostics)) return { diagnostics, final: true };
  for (const plan of open) {
    const clashing = edited.filter((file) => touchedFiles(plan).some((entry) => covers(entry, file)));
    if (clashing.length === 0) continue;
    const hint = 'Commit them first: the agent does not see them, and the merge stops rather than touch them.';
    diagnostics.push(
      warning(
        'uncommitted-edits',
        `Plan ${plan.id} changes ${clashing.join(', ')}, where you have uncommitted edits.`,
        { hint },
      ),
    );
  }
  // Where only their waves say which of two plans takes a shared file first, that order is kept.
  const bench = new Workbench(project, phase, open, () => true).orderSharedFiles(
    (earlier, later) => earlier.wave !== later.wave,
  );
  const graph = bench.graph();
  const tasks = open.map((plan, index): Task => {
    const needed = graph
      .dependenciesOf(bench.phase.plans[index] ?? plan)
      .filter((it) => it.plan && it.phase === bench.phase);
    return {
      taskId: safeName(plan.id),
      name: plan.objective || undefined,
      type: 'workflow',
      dependsOn: needed.map(({ id }) => safeName(id)),
      files: [...new Set(touchedFiles(plan).map(fixedPart))],
      inputs: { plan: subPlan(target, plan, settings) },
    };
  });
  const outputs = Object.fromEntries(tasks.map(({ taskId }) => [taskId, outputTemplate(taskId)]));
  if (settings.from !== undefined && tasks.length > 0) {
    const inputs = data({ dir: target.dir, phase: phase.dir, branch: settings.branch });
    const dependsOn = tasks.map(({ taskId }) => taskId);
    tasks.push({
      taskId: 'describe',
      name: 'Describe the branch',
      type: 'tool',
      tool: 'phase_describe',
      dependsOn,
      inputs,
    });
    outputs['pullRequest'] = outputTemplate('describe');
  }
  const skipped = realPlans(phase).filter((plan) => !open.includes(plan));
  const notes = [
    ...skipped.map(({ id }) => `Plan ${id} has a complete summary, and is not run again.`),
    ...bench.notes,
  ];
  const execution = { onFailure: 'continue', maxParallel: settings.maxParallel } as const;
  return { plan: { goal: `Run phase ${phase.number}`, execution, tasks, outputs, metadata: { notes } }, diagnostics };
}
