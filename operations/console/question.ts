// All that a person needs in order to answer: the data, what the answer lets happen, and what has happened already.
import { z } from 'zod';
import type { RunEvent } from '../../src/contract/record.js';
import type { Waiting } from '../../src/contract/status.js';
import { downstreamOf } from '../../src/engine/replanner/content.js';
import { pathOf, rootOf } from '../../src/engine/scheduler/rules.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import type { Task } from '../../src/plan/schema.js';
import { REVIEW_ID } from '../../src/plan/statuses.js';
import { definitionOf } from '../../src/plan/task-types/index.js';
import { describeGate } from '../../src/views/describe.js';
import { outlineWrite, type PricedPlan, type Some, some, type WriteOutline } from '../../src/views/outline.js';
import { withSubTasks, writesOf } from '../../src/views/plan.js';
import { run } from '../fields.js';
import { operation } from '../operation.js';
import { Moment } from './moment.js';
import { pricedPlan, reviewOf, versionOf } from './plans.js';

export interface Unlocked extends WriteOutline {
  /** It is done once for each row that is approved. */
  perRow: boolean;
  /** Another gate stands before it. */
  askedAgain: boolean;
  /** How many times it has been done in this run. */
  done: number;
}

export interface Consequences {
  editable: boolean;
  writes: Some<Unlocked>;
  /** Of all that waits for the answer, but for the writes that are done for each row. */
  otherUsd: number;
}

const ANSWERS = new Set<RunEvent['type']>(['gate-opened', 'approved', 'rejected', 'edited', 'resolved']);
const MOST_EVENTS = 100;

function tally(keys: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}

/** With the ids that `withSubTasks` gives, and with every edge that leads into or out of a sub-plan. */
function linkedTasks({ plan }: PricedPlan): Task[] {
  return withSubTasks(plan.tasks).map((task) => {
    const prefix = task.taskId.slice(0, task.taskId.lastIndexOf('/') + 1);
    if (prefix === '') return task;
    return { ...task, dependsOn: [prefix.slice(0, -1), ...(task.dependsOn ?? []).map((id) => prefix + id)] };
  });
}

function takesRowsOf(gateId: string, { forEach }: Task): boolean {
  const name = gateId.split('/').at(-1);
  const written = typeof forEach === 'string' ? forEach.replace(/^\s*\$\{\{|\}\}\s*$|\s/g, '') : '';
  return [`tasks.${name}`, `tasks['${name}']`, `tasks["${name}"]`].some((task) => written === `${task}.output.data`);
}

function consequencesOf(taskId: string, priced: PricedPlan, done: RunEvent[]): Consequences {
  const { plan, catalog, estimated } = priced;
  const tasks = linkedTasks(priced);
  const path = pathOf(taskId);
  const asker = tasks.findLast((task) => `${path}/`.startsWith(`${task.taskId}/`));
  const isGate = asker !== undefined && asker.taskId === path && definitionOf(asker).isGate === true;
  // What follows a sub-plan waits for the gate within it, but its other tasks need not.
  const beyond = [...downstreamOf(tasks, [rootOf(taskId)])].filter((id) => !id.startsWith(`${rootOf(taskId)}/`));
  const waiting = new Set([...downstreamOf(tasks, [path]), ...beyond]);
  const gates = tasks.filter((task) => waiting.has(task.taskId) && describeGate(task, plan, catalog) !== undefined);
  const gateIds = gates.map((task) => task.taskId);
  const behindMore = new Set([...gateIds, ...downstreamOf(tasks, gateIds)]);
  // Policy asks before the task itself.
  if (asker && !isGate) waiting.add(asker.taskId);
  const found = tasks.filter((task) => waiting.has(task.taskId)).flatMap((task) => writesOf(task, catalog));
  const doneByTask = tally(done.map((event) => pathOf(event.taskId ?? '')));
  const writes = some(found, (write) => ({
    ...outlineWrite(write, priced),
    perRow: isGate && write.step === write.task && takesRowsOf(path, write.task),
    askedAgain: behindMore.has(write.task.taskId),
    done: doneByTask.get(write.id) ?? 0,
  }));
  for (const write of writes.items) if (write.perRow) waiting.delete(write.id);
  const costs = estimated.tasks.filter((task) => waiting.has(task.taskId));
  return {
    // The tasks of a sub-plan that is planned during the run are not known here. The run refuses what it must.
    editable:
      isGate || (asker !== undefined && asker.taskId !== path && definitionOf(asker).text.subPlan !== undefined),
    writes,
    otherUsd: costs.reduce((sum, task) => sum + task.costUsd.expected * task.chance, 0),
  };
}

/** A question must be answerable however large its plan is. */
function unlessTooLarge(thrown: unknown): undefined {
  if (!(thrown instanceof PlanwrightError && thrown.code === 'too-large')) throw thrown;
}

async function contextOf(moment: Moment, { taskId, reason }: Waiting, done: RunEvent[]): Promise<Partial<Details>> {
  const version = await versionOf(moment);
  if (!version || reason === 'budget') return {};
  if (taskId === REVIEW_ID) return { review: await reviewOf(moment, version) };
  return { consequences: consequencesOf(taskId, await pricedPlan(moment, version), done) };
}

interface Details {
  review: Awaited<ReturnType<typeof reviewOf>>;
  consequences: Consequences;
}

export const question = operation({
  description: "A task's question, open or not, with its data, what it unlocks, and the answers so far.",
  role: 'viewer',
  input: z.strictObject({ run, task: z.string() }),
  async handle({ run: id, task }, context) {
    const moment = await Moment.of(id, context);
    const [status, events] = await Promise.all([moment.status(), moment.events()]);
    // No task holds a question about the budget, so only the status has it.
    const waiting =
      status.waiting.find(({ taskId, reason }) => taskId === task && reason !== 'retry-at') ??
      (await moment.questions({ taskId: task })).items[0];
    const own = events.filter(({ taskId }) => taskId === task);
    const history = own.filter(({ type }) => ANSWERS.has(type));
    const shown = waiting ?? history.findLast(({ type }) => type === 'edited' || type === 'gate-opened');
    const done = events.filter(({ type, outcome }) => type === 'write' && outcome === 'done');
    const { goal, state, spentUsd, budgetUsd, estimated } = status;
    return {
      run: { id, goal, state, spentUsd, budgetUsd, estimated },
      waiting: waiting && { ...waiting, data: undefined, edit: waiting.edit && { ...waiting.edit, before: undefined } },
      data: await moment.value(shown?.data),
      before: await moment.value(waiting?.edit?.before),
      history: history.slice(-MOST_EVENTS).map((event) => ({ ...event, data: undefined, before: undefined })),
      write: own.findLast(({ type }) => type === 'write'),
      done: some([...tally(done.map(({ target = '' }) => target))], ([target, count]) => ({ target, count })),
      ...(waiting && (await contextOf(moment, waiting, done).catch(unlessTooLarge))),
    };
  },
});
