import type { Draft } from '../../engine/planner/planner.js';
import { plural } from '../../text/format.js';
import { verifyCommands } from '../plan-reader.js';
import type { Target } from '../planning/proposal.js';
import { realPlans } from '../project.js';
import type { RunSettings } from './settings.js';
import { safeName, tasksToRun } from './sub-plan.js';

/** What a run would do, as lines to read. */
export function rehearsal({ phase }: Target, { plan }: Draft, settings: RunSettings): string[] {
  const { agent, branch, check, setup, repairs, judge } = settings;
  const lines = realPlans(phase).flatMap((one) => {
    const planned = plan?.tasks.find(({ taskId }) => taskId === safeName(one.id));
    if (!planned) return [];
    const after = planned.dependsOn?.length ? ` (after ${planned.dependsOn.join(', ')})` : '';
    const steps = tasksToRun(one).flatMap((task) => [
      `  ${task.id} ${task.name}${task.kind === 'auto' ? '' : ` [${task.kind}]`}${task.files.length > 0 ? `: ${task.files.join(', ')}` : ''}`,
      ...(task.kind === 'checkpoint:human-verify' || task.kind === 'checkpoint:decision'
        ? []
        : verifyCommands(task)
      ).map((command) => `    $ ${command}`),
    ]);
    return [`Plan ${one.id}${after} ${one.objective}`, ...steps];
  });
  if (lines.length === 0) return plan?.metadata?.notes ?? [];
  return [
    ...lines,
    ...(plan?.metadata?.notes ?? []),
    `Agent: ${agent}, with up to ${plural(repairs ?? 0, 'repair')} for each failed check`,
    ...(setup === undefined ? [] : [`Setup: ${setup}`]),
    `Check before each merge: ${check ?? 'none, as the project has no test command'}`,
    ...(phase.context.decisions.length > 0
      ? [`Judge of the locked decisions: ${judge ? `the model "${judge}"` : 'none'}`]
      : []),
    `Merged into: ${branch}`,
  ];
}
