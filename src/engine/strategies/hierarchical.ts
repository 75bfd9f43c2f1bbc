import pLimit from 'p-limit';
import { z } from 'zod';
import { type Diagnostic, errorsIn } from '../../plan/diagnostics.js';
import { renameInTask, taskReference } from '../../plan/expressions/index.js';
import { type Json, jsonCopy, own } from '../../plan/json.js';
import { type Plan, type Task, taskId } from '../../plan/schema.js';
import { linkPlan } from '../graph/index.js';
import { closedObject, listOf } from '../structured/strict.js';
import { describeGoal, describeTask, paragraphs, section } from '../planner/model/prompt.js';
import { settled } from '../planner/model/settled.js';
import { ask, lastTasks, modelFor, planOf, refused, writeTasks, type Written } from '../planner/model/write.js';
import type { Draft, Goal, Planner, PlanningContext } from '../planner/planner.js';

const MAX_DEPTH = 3;
const CALLS_AT_ONCE = 4;

const INSTRUCTIONS = `You split a goal into two to six sub-goals that do not overlap and together achieve it.
"after" lists the earlier sub-goals whose results a sub-goal needs. "large" is true if it takes more than five tool calls.
Reply with JSON on one line:
{"subGoals":[{"id":"gather","goal":"Collect last month's sales","after":[],"large":false},{"id":"report","goal":"Write a report of the sales","after":["gather"],"large":false}]}`;

const text = { type: 'string' };
const SCHEMA = closedObject({
  subGoals: listOf(closedObject({ id: text, goal: text, after: listOf(text), large: { type: 'boolean' } })),
});

const part = z.object({
  id: taskId,
  goal: z.string(),
  after: z.array(z.string()).default([]),
  large: z.boolean().default(false),
});
const split = z.object({
  subGoals: z
    .array(part)
    .min(1)
    .max(12)
    .refine(
      (parts) =>
        parts.every(({ id, after }, index) => {
          const earlier = parts.slice(0, index).map((one) => one.id);
          return !earlier.includes(id) && after.every((name) => earlier.includes(name));
        }),
      'each id must be new, and "after" may name only earlier sub-goals',
    ),
});

type SubGoal = NonNullable<Plan['subGoals']>[number];

/** What the model last answered for one sub-goal, so that a repair asks again only where there was a fault. */
type Answered = {
  parts?: z.output<typeof part>[];
  tasks?: Task[];
  memo?: Json;
  diagnostics: Diagnostic[];
};

const ROOT = '';

class Expansion {
  readonly subGoals: SubGoal[] = [];
  readonly answers: Record<string, Answered> = Object.create(null);
  final = false;
  private readonly limit = pLimit(CALLS_AT_ONCE);

  constructor(
    private readonly goal: Goal,
    private readonly context: PlanningContext,
  ) {}

  /** Siblings are expanded at once, but one that follows another waits, to see the tasks whose results it may use. */
  async expand(node: SubGoal, large: boolean, earlier: Task[], depth: number): Promise<Task[] | undefined> {
    const answer = await this.answer(node, large && depth < MAX_DEPTH, earlier);
    this.answers[node.id] = answer;
    if (!answer.parts) return answer.tasks && placed(answer.tasks, node.id, earlier);
    const branches = new Map<string, Promise<Task[] | undefined>>();
    for (const { id, goal, after, large: splits } of answer.parts) {
      const child = node.id === ROOT ? { id, goal } : { id: `${node.id}_${id}`, goal, parent: node.id };
      this.subGoals.push(child);
      const branch = joined(after.flatMap((name) => branches.get(name) ?? [])).then(
        (before) => before && this.expand(child, splits, [...earlier, ...before], depth + 1),
      );
      branches.set(id, branch);
    }
    return joined([...branches.values()]);
  }

  private async answer(node: SubGoal, splits: boolean, earlier: Task[]): Promise<Answered> {
    const { repair } = this.context;
    const answers = (repair?.memo ?? {}) as unknown as Record<string, Answered>;
    const last = own(answers, node.id);
    const faults = findFaults(node.id, answers, repair?.diagnostics ?? []);
    if (last && faults.length === 0) return last;
    const context = { ...this.context, repair: last && repair && { ...repair, memo: last.memo, diagnostics: faults } };
    const written = await this.limit(() => (splits ? this.split(node, context) : this.write(node, earlier, context)));
    this.final ||= written.final ?? false;
    return written;
  }

  private async split(node: SubGoal, context: PlanningContext): Promise<Written & Answered> {
    const model = modelFor(this.goal, context);
    const prompt = paragraphs(
      `Tools: ${this.goal.analysis.availableTools.join(', ')}`,
      describeGoal(this.goal),
      node.id === ROOT ? 'Split the goal.' : `Split only this part of it: ${node.goal}`,
    );
    const answer = await ask(model, { system: INSTRUCTIONS, prompt, schema: SCHEMA, reply: split }, context.repair);
    return answer.value ? { parts: answer.value.subGoals, diagnostics: [] } : refused(answer, model);
  }

  private write(node: SubGoal, earlier: Task[], context: PlanningContext): Promise<Written> {
    const done = section('These tasks will have run already, and you may use their results', earlier.map(describeTask));
    const only = `Other planners cover the rest. Write the tasks for this part only: ${node.goal}`;
    return writeTasks(this.goal, context, { ask: paragraphs(done, only), searches: [node.goal] });
  }
}

async function joined(branches: Promise<Task[] | undefined>[]): Promise<Task[] | undefined> {
  const results = await settled(branches);
  return results.includes(undefined) ? undefined : results.flatMap((tasks) => tasks ?? []);
}

const isAnswered = ({ tasks, parts }: Answered): boolean => (tasks ?? parts) !== undefined;

/** The faults of a sub-goal's own reply or tasks, and those of the whole plan, such as its cost. */
function findFaults(id: string, answers: Record<string, Answered>, refusals: Diagnostic[]): Diagnostic[] {
  const { tasks, diagnostics = [] } = own(answers, id) ?? {};
  if (!tasks || !Object.values(answers).every(isAnswered)) return errorsIn(diagnostics);
  const ids = new Set(tasks.map((task) => `${id}_${task.taskId}`));
  const ofPlan = errorsIn(refusals).filter((fault) => fault.taskId === undefined || ids.has(fault.taskId));
  // Its own faults name its tasks by the ids that they had before they were placed.
  return [...errorsIn(diagnostics), ...ofPlan];
}

/** Gives a sub-goal's tasks ids of their own, and starts them after the sub-goals that it follows. */
function placed(tasks: Task[], parent: string, earlier: Task[]): Task[] {
  const ids = new Set(tasks.map((task) => task.taskId));
  const full = (id: string): string => (ids.has(id) ? `${parent}_${id}` : id);
  const awaited = lastTasks(earlier).map((task) => task.taskId);
  return linkPlan({ tasks }).tasks.map((task) => {
    const { dependsOn: within = [], ...rest } = renameInTask(task, (root, id) =>
      root === 'tasks' ? taskReference(full(id)) : undefined,
    );
    const dependsOn = [...new Set([...within.map(full), ...(within.some((id) => ids.has(id)) ? [] : awaited)])];
    return { ...rest, taskId: full(task.taskId), parent, ...(dependsOn.length > 0 && { dependsOn }) };
  });
}

/** Splits the goal into sub-goals, and large ones again, then plans each. The plan keeps the tree. */
export const hierarchicalPlanner: Planner = {
  name: 'hierarchical',
  async create(goal, context): Promise<Draft> {
    const expansion = new Expansion(goal, context);
    const tasks = await expansion.expand({ id: ROOT, goal: goal.text }, true, [], 0);
    // Replies arrive in any order; the plan must not depend on it.
    const subGoals = expansion.subGoals.toSorted((a, b) => (a.parent ?? '').localeCompare(b.parent ?? '', 'en'));
    return {
      plan: tasks && planOf(goal, tasks, { subGoals }),
      writtenBy: modelFor(goal, context).info.id,
      diagnostics: Object.values(expansion.answers).flatMap((answer) => answer.diagnostics),
      final: expansion.final,
      memo: jsonCopy(expansion.answers),
    };
  },
};
