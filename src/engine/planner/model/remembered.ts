// Planning from memory: a plan that worked for this very goal, or one whose values a model fills in anew.
import { z } from 'zod';
import { isObject, type JsonObject, own } from '../../../plan/json.js';
import type { Task } from '../../../plan/schema.js';
import { database } from '../../../plan/task-types/database.js';
import { tighten } from '../../constraints.js';
import { callOf } from '../../memory/shape.js';
import type { Template } from '../../memory/template.js';
import { closedObject } from '../../structured/strict.js';
import type { Draft, Goal, Planner, PlanningContext } from '../planner.js';
import { offeredKinds } from './offer.js';
import { describeGoal, describeRemarks, describeTask, paragraphs, section } from './prompt.js';
import { argumentsOf, argumentsSchema, blanksLeft, writtenArguments } from './reply.js';
import { type Callable, detailFor, isFreeForm, parametersOf, signature } from './signature.js';
import { describeTables } from './tables.js';
import { ask, modelFor, planOf } from './write.js';

const AUTHOR = 'memory';
const MEMO = { remembered: true };

const INSTRUCTIONS = `You fill in the arguments of a plan's tasks. Reply with JSON on one line, with a key for each task.
- Take values from the goal, and leave no …. For a value that an earlier task gives, write \${{ tasks.ID.output.FIELD }}.
- options holds optional arguments (marked ?), only where the goal gives a value.`;
// Not for a small model, which denies it of a plan that it has just filled in rightly.
const FITS = '\n- fits is false only if the goal needs other tasks than these.';

const filledReply = z.object({ values: z.record(z.string(), writtenArguments), fits: z.boolean().default(true) });

/** What is still to be said of a task's inputs, as if it were a tool that takes nothing else. */
function remainderOf(task: Task, open: string[], callable: Callable | undefined): Callable | undefined {
  const known = parametersOf(callable?.inputSchema);
  const unset = known.filter(({ name }) => !Object.hasOwn(task.inputs ?? {}, name));
  const isTool = task.type === 'tool';
  // The last request's optional argument may have no value in this one.
  const isOptional = (name: string): boolean => isTool && known.some((one) => one.name === name && !one.required);
  const names = [...open, ...unset.filter(({ required }) => required || isTool).map(({ name }) => name)];
  const additionalProperties = isTool && callable !== undefined && isFreeForm(callable.inputSchema);
  if (names.length === 0 && !additionalProperties) return undefined;
  const properties = names.map((name) => [name, known.find((one) => one.name === name)?.schema ?? {}]);
  const required = names.filter((name) => !isOptional(name));
  const inputSchema = { type: 'object', properties: Object.fromEntries(properties), required, additionalProperties };
  return { ...callable, name: callOf(task), description: callable?.description ?? '', inputSchema };
}

/** Nothing, if the model finds that the plan does not fit or gives no usable reply. */
async function filledIn(
  { id, plan, open }: Template,
  goal: Goal,
  context: PlanningContext,
): Promise<Draft | undefined> {
  const { catalog } = context;
  const kinds = offeredKinds(catalog, goal.constraints, true);
  const remainders = new Map(
    plan.tasks.flatMap((task, at) => {
      const callable = own(catalog.tools, callOf(task)) ?? kinds.find(({ name }) => name === task.type);
      const remainder = remainderOf(task, open[at]!, callable);
      return remainder ? [[task.taskId, remainder] as const] : [];
    }),
  );
  const draftOf = (tasks: Task[], writtenBy: string, note: string): Draft => {
    const fresh = planOf(goal, tasks);
    const { resources, retry, execution = fresh.execution, outputs = fresh.outputs } = plan;
    const constraints = tighten(plan.constraints, goal.constraints);
    const metadata = { drawnFrom: [id], notes: [`Drawn from the remembered plan ${id}${note}`] };
    return { plan: { ...fresh, constraints, resources, retry, execution, outputs, metadata }, writtenBy, memo: MEMO };
  };
  if (remainders.size === 0) return draftOf(plan.tasks, AUTHOR, ', which has no values to fill in.');

  const model = modelFor(goal, context);
  const detail = detailFor(model.info);
  const mayRefuse = detail === 'full';
  const values = [...remainders].map(([taskId, one]) => [taskId, closedObject(argumentsSchema(one, 'full'))]);
  const { value: reply } = await ask(model, {
    system: INSTRUCTIONS + (mayRefuse ? FITS : ''),
    prompt: paragraphs(
      plan.tasks.some(({ type }) => type === database.name) ? await describeTables(goal, context, detail) : '',
      section('Plan', plan.tasks.map(describeTask)),
      section(
        'Fill in',
        Array.from(remainders, ([taskId, one]) => `${taskId}: ${signature(one, detail)}`),
      ),
      describeRemarks(goal),
      describeGoal(goal),
    ),
    schema: closedObject({
      values: closedObject(Object.fromEntries(values)),
      ...(mayRefuse && { fits: { type: 'boolean' } }),
    }),
    reply: filledReply,
  });
  if (!reply?.fits) return undefined;
  const tasks = plan.tasks.map((task, at): Task => {
    const [remainder, written] = [remainders.get(task.taskId), own(reply.values, task.taskId)];
    if (!remainder) return task;
    const kept = Object.entries(task.inputs ?? {}).filter(([name]) => !open[at]!.includes(name));
    const given: JsonObject = written ? argumentsOf(written, remainder, task.forEach !== undefined) : {};
    return { ...task, inputs: { ...given, ...Object.fromEntries(kept) } };
  });
  if (blanksLeft(tasks, goal.text).length > 0) return undefined;
  return draftOf(tasks, model.info.id, ', with the values filled in anew.');
}

async function fromMemory(goal: Goal, context: PlanningContext): Promise<Draft | undefined> {
  const { same, form } = goal.memory ?? {};
  if (!same) return form && filledIn(form, goal, context);
  const notes = [`Drawn from the remembered plan ${same.id}, which worked for this very goal.`];
  const metadata = { ...same.plan.metadata, drawnFrom: [same.id], notes };
  return { plan: { ...same.plan, metadata }, writtenBy: AUTHOR, memo: MEMO };
}

/** One round of a first plan. Memory has the first try, and the strategy all others. */
export async function createDraft(planner: Planner, goal: Goal, context: PlanningContext): Promise<Draft> {
  const { repair } = context;
  const remembered = repair ? undefined : await fromMemory(goal, context);
  if (remembered) return remembered;
  const wasRemembered = isObject(repair?.memo) && repair.memo['remembered'] === true;
  const draft = await planner.create(goal, wasRemembered ? { ...context, repair: undefined } : context);
  const { examples = [], remarks = [] } = goal.memory ?? {};
  const drawnFrom = [...new Set([...examples, ...remarks].map(({ id }) => id))];
  if (!draft.plan || drawnFrom.length === 0) return draft;
  const { metadata } = draft.plan;
  const notes = [...(metadata?.notes ?? []), `Written with remembered plans in view: ${drawnFrom.join(', ')}.`];
  return { ...draft, plan: { ...draft.plan, metadata: { ...metadata, drawnFrom, notes } } };
}
