// What is kept of a run: its goal, its plan without the request's own values, and what people said of it.
import { z } from 'zod';
import type { RunEvent } from '../../contract/record.js';
import { sha256 } from '../../plan/hash.js';
import { canonical, clip, type Json, type JsonObject, leavesOf, mapValues } from '../../plan/json.js';
import { type Plan, planSchema } from '../../plan/schema.js';
import { REVIEW_ID } from '../../plan/statuses.js';
import { inputValues } from '../../sources/plan-file.js';

export const MEMORY_LIMITS = { plans: 20_000, tasks: 200, goalLength: 8000, planLength: 100_000, remarks: 10 };

export const entrySchema = z.strictObject({
  id: z.string(),
  goal: z.string(),
  plan: planSchema,
  /** `rejected` is of the plan itself, and `declined` of one of its gates. */
  outcome: z.enum(['succeeded', 'imported', 'rejected', 'declined']),
  time: z.iso.datetime(),
  run: z.string().optional(),
  /** People's reasons for rejecting or changing it. */
  remarks: z.array(z.string()).optional(),
  /** A hash of the run's inputs, if their values may have been written into the tasks. */
  onlyFor: z.string().optional(),
});

export type MemoryEntry = z.output<typeof entrySchema>;

export const worked = ({ outcome }: MemoryEntry): boolean => outcome === 'succeeded' || outcome === 'imported';

/** Case is kept, since `Report.txt` is not `report.txt`. */
export const evenedGoal = (goal: string): string => goal.normalize('NFC').trim().replace(/\s+/g, ' ');

export const hashOfInputs = (inputs: JsonObject): string => sha256(canonical(inputs));

export function whyNotKept(goal: string, plan: Plan): string | undefined {
  const { tasks, goalLength, planLength } = MEMORY_LIMITS;
  if (goal.trim() === '') return 'it has no goal';
  if (goal.length > goalLength) return `its goal is over ${goalLength} characters long`;
  if (plan.tasks.length === 0) return 'its plan has no tasks';
  if (plan.tasks.length > tasks) return `its plan has over ${tasks} tasks`;
  return canonical(essenceOf(plan)).length > planLength ? `its plan is over ${planLength} characters long` : undefined;
}

/** The budget and the limits were the request's. The gates, and where its data may go, stay with the plan. */
function essenceOf(plan: Plan): Plan {
  const { inputs, resources, execution, retry, dependencies, subGoals, outputs, metadata } = plan;
  const { requireApproval, approvers, regions, compliance } = plan.constraints ?? {};
  return {
    inputs,
    constraints: (requireApproval ?? regions ?? compliance) && { requireApproval, approvers, regions, compliance },
    resources,
    execution,
    retry,
    tasks: plan.tasks.map(({ status: _, ...task }) => task),
    dependencies,
    subGoals,
    outputs,
    metadata: metadata && { strategy: metadata.strategy, holdsData: metadata.holdsData },
  };
}

export function entryOf(given: Omit<MemoryEntry, 'id'>): MemoryEntry {
  const entry = { ...given, id: '', goal: given.goal.trim(), plan: essenceOf(given.plan) };
  const identity = [evenedGoal(entry.goal), worked(entry) || entry.outcome, entry.plan.tasks, entry.onlyFor];
  return { ...entry, id: sha256(canonical(identity)).slice(0, 12) };
}

/** Whether a model that was shown the inputs may have copied one, or worked from it, instead of referring to it. */
function holdsValues(plan: Plan): boolean {
  const text = leavesOf(plan.tasks.map(({ taskId: _, dependsOn: _after, ...task }) => task) as Json).join('\n');
  return Object.entries(inputValues(plan)).some(
    ([name, value]) => !text.includes(`inputs.${name}`) || leavesOf(value).some((leaf) => text.includes(leaf)),
  );
}

function remarkOf({ type, taskId, comment }: RunEvent): string[] {
  if (!comment || (type !== 'rejected' && type !== 'replan-requested' && type !== 'edited')) return [];
  const about = taskId === undefined || taskId === REVIEW_ID ? 'The plan' : `"${taskId}"`;
  return [`${about} was ${type === 'rejected' ? 'rejected' : 'corrected'}: ${clip(comment, 300)}`];
}

/** Nothing, for a run that neither succeeded nor was rejected: a fault or a cancellation says little of its plan. */
export function entryOfRun(plan: Plan, succeeded: boolean, events: RunEvent[], time: string): MemoryEntry | undefined {
  const { goal = '', inputs, metadata } = plan;
  const rejections = events.filter(({ type }) => type === 'rejected');
  const bare = { ...plan, inputs: inputs && mapValues(inputs, ({ default: _, ...input }) => input) };
  if ((!succeeded && rejections.length === 0) || whyNotKept(goal, bare)) return undefined;
  const refusal = rejections.some(({ taskId }) => taskId === REVIEW_ID) ? 'rejected' : 'declined';
  const remarks = [...new Set(events.flatMap(remarkOf))].slice(-MEMORY_LIMITS.remarks);
  return entryOf({
    goal,
    plan: bare,
    outcome: succeeded ? 'succeeded' : refusal,
    time,
    run: metadata?.workflowId,
    remarks: remarks.length > 0 ? remarks : undefined,
    onlyFor: holdsValues(plan) ? hashOfInputs(inputValues(plan)) : undefined,
  });
}
