import { clip } from '../../../plan/json.js';
import type { Plan, Task } from '../../../plan/schema.js';
import type { PlanState, Setback } from '../planner.js';

/** What a run has been through, as far as a planner with no model can use it. */
export interface Progress {
  /** Finished or under way, by id. They stay as they are and cost nothing more. */
  settled: Map<string, Task>;
  skipped: Set<string>;
  /** By id, why a task is not to be used: words that follow its name. */
  avoided: Map<string, string>;
  subGoals: NonNullable<Plan['subGoals']>;
}

export const NO_PROGRESS: Progress = { settled: new Map(), skipped: new Set(), avoided: new Map(), subGoals: [] };

/** The only words of a reason that are understood without a model. */
const AVOID = /\b(?:avoid|without)\s+["'`]?([\p{L}\p{N}_](?:[\p{L}\p{M}\p{N}_.:-]*[\p{L}\p{M}\p{N}_])?)/giu;

function describeSetback({ trigger, reason }: Setback): string {
  const verbs: Partial<Record<Setback['trigger'], string>> = { rejection: 'was rejected', timeout: 'timed out' };
  const verb = verbs[trigger] ?? 'failed';
  return reason === '' ? verb : `${verb} (${clip(reason.trim().replace(/\.$/, ''), 200)})`;
}

export function readProgress({ plan, finished, active, setbacks }: PlanState): Progress {
  const underWay = new Set(active);
  const progress: Progress = {
    settled: new Map(),
    skipped: new Set(),
    avoided: new Map(),
    subGoals: plan.subGoals ?? [],
  };
  for (const task of plan.tasks) {
    const ended = Object.hasOwn(finished, task.taskId);
    if (ended || underWay.has(task.taskId)) progress.settled.set(task.taskId, task);
    if (ended && finished[task.taskId]?.status === 'skipped') progress.skipped.add(task.taskId);
  }
  for (const setback of setbacks) {
    // A failure inside an expansion, such as `refund[3]` or `deploy/build`, is its action's.
    if (setback.task) progress.avoided.set(setback.task.taskId.replace(/[/[].*/s, ''), describeSetback(setback));
    // An error's text comes from outside, so only a person's words are read.
    const fromPerson = !setback.task || setback.trigger === 'rejection';
    for (const [, id = ''] of fromPerson ? setback.reason.matchAll(AVOID) : []) {
      progress.avoided.set(id, 'was asked to be avoided');
    }
  }
  for (const id of progress.avoided.keys()) if (progress.settled.has(id)) progress.avoided.delete(id);
  return progress;
}
