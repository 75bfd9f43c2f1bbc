// One round of a model writing tasks, which every strategy that lists tasks builds on.
import { z } from 'zod';
import { type Diagnostic, error, warning } from '../../../plan/diagnostics.js';
import { valueOf } from '../../../plan/failure.js';
import { outputTemplate } from '../../../plan/expressions/index.js';
import { writeJson } from '../../../plan/json-text.js';
import { clip, type JsonObject, own } from '../../../plan/json.js';
import type { Plan, Task } from '../../../plan/schema.js';
import { database } from '../../../plan/task-types/database.js';
import type { ChatMessage } from '../../../plan/chat.js';
import type { Catalog } from '../../catalog.js';
import { linkPlan } from '../../graph/index.js';
import type { Model } from '../../model.js';
import { type Answer, askForJson, checkAnswer } from '../../structured/index.js';
import { asksPerson } from '../../traits.js';
import type { Draft, Goal, PlanningContext } from '../planner.js';
import { plannerModel } from './choice.js';
import { inListedOrder } from './listed-order.js';
import { copiedValues, describeSights, look, LOOKS, reportSights, sightSchema } from './look.js';
import { kindsCalledFor, offeredKinds, offeredTools } from './offer.js';
import {
  describeExamples,
  describeFaults,
  describeGoal,
  describeRemarks,
  exampleOverRows,
  LOOK,
  LOOPS,
  paragraphs,
  planningInstructions,
  section,
} from './prompt.js';
import { blanksLeft, type Form, type Reply, replySchema, tasksOf, writtenReply } from './reply.js';
import { type Detail, detailFor, ROOM, signature } from './signature.js';
import { describeTables, refusedQueries, speaksOfTables } from './tables.js';

export interface Brief extends Partial<Pick<Form, 'linear' | 'removable'>> {
  /** What to write, if not simply a plan for the whole goal. */
  ask?: string;
  /** Words by which to find more tools than the analysis selected. */
  searches?: string[];
  withAgents?: boolean;
  temperature?: number;
  /** Replaces the list of faults as the answer to the last reply. */
  feedback?: string;
  /** Data of the run that `ask` shows. */
  seen?: string[];
}

export interface Written extends Omit<Draft, 'plan'> {
  tasks?: Task[];
  remove?: string[];
  diagnostics: Diagnostic[];
}

/** "Every Monday" is a value, and no list. */
const EACH =
  /\b(?:each|every)\b(?! (?:\d+ )?(?:(?:mon|tues|wednes|thurs|fri|satur|sun|week|work)?day|morning|evening|night|week|weekend|hour|minute)s?\b)/i;

const memoSchema = z.object({
  reply: z.string(),
  searches: z.array(z.string()).default([]),
  sights: z.array(sightSchema).default([]),
});

export function modelFor(goal: Goal, { catalog, models }: PlanningContext): Model {
  return models(valueOf(plannerModel(catalog, goal.constraints)).name);
}

interface Question<T> extends Pick<Brief, 'temperature' | 'feedback'> {
  system: string;
  prompt: string;
  schema: JsonObject;
  reply: z.ZodType<T>;
}

/**
 * A repair shows the refused reply and its faults. A model that is shown its reply tends to copy it, faults and all, so
 * every second repair, and each of a small model's, starts afresh with the faults alone.
 */
function conversation(
  { prompt, feedback }: Question<unknown>,
  detail: Detail,
  repair: PlanningContext['repair'],
): ChatMessage[] {
  if (!repair) return [{ role: 'user', content: prompt }];
  const faults = describeFaults(repair.diagnostics);
  if (feedback === undefined && (detail === 'brief' || repair.round % 2 === 0)) {
    return [{ role: 'user', content: paragraphs(prompt, `This is attempt ${repair.round + 1}. ${faults}`) }];
  }
  return [
    { role: 'user', content: prompt },
    { role: 'assistant', content: memoSchema.safeParse(repair.memo).data?.reply ?? '' },
    { role: 'user', content: feedback ?? faults },
  ];
}

export async function ask<T>(
  model: Model,
  question: Question<T>,
  repair?: PlanningContext['repair'],
): Promise<Answer<T>> {
  const { system, schema, temperature = 0 } = question;
  const detail = detailFor(model.info);
  const answer = await askForJson(model, {
    system,
    messages: conversation(question, detail, repair),
    schema,
    explained: true,
    maxTokens: ROOM[detail].maxTokens,
    // A model that has just repeated its mistake would, at temperature 0, repeat it again.
    temperature: repair && repair.round > 1 ? Math.max(temperature, 0.7) : temperature,
  });
  const text = answer.value === undefined ? clip(answer.text, 4000) : writeJson(answer.value);
  return { ...checkAnswer(answer, question.reply), text };
}

/** A reply that was cut off has already been given all the room there is. */
export function refused({ text, diagnostics }: Answer<unknown>, model: Model): Written {
  const final = diagnostics.some(({ code }) => code === 'output-limit');
  return { writtenBy: model.info.id, diagnostics, final, memo: { reply: text } };
}

export function impossible(missing: string[]): Diagnostic {
  return error(
    'impossible-goal',
    `The goal cannot be achieved with what is available. Missing: ${clip(missing.join('; '), 1000)}`,
    {
      hint: 'Add a tool for it to the worker, loosen the constraints, or change the goal.',
    },
  );
}

/** People may edit a list as they approve it, so a loop over it takes it from the gate. */
function asApproved(tasks: Task[]): Task[] {
  return tasks.map((task, at) => {
    const gate = tasks.slice(0, at).findLast((one) => asksPerson(one) && one.inputs?.['data'] === task.forEach);
    const isPlain = gate?.when === undefined && gate?.forEach === undefined;
    if (!gate || !isPlain || task.forEach === undefined) return task;
    return { ...task, forEach: outputTemplate(gate.taskId).replace(/ *\}\}$/, '.data }}') };
  });
}

/** A small model likes to end with a task that "logs" the work: a pure tool, called with nothing. */
function withoutIdleEnd(tasks: Task[], { tools }: Catalog): Task[] {
  const { tool = '', inputs = {} } = tasks.at(-1) ?? {};
  const isIdle = tasks.length > 1 && own(tools, tool)?.pure && Object.keys(inputs).length === 0;
  return isIdle ? tasks.slice(0, -1) : tasks;
}

export async function writeTasks(goal: Goal, context: PlanningContext, brief: Brief = {}): Promise<Written> {
  const { catalog, repair } = context;
  const model = modelFor(goal, context);
  const detail = detailFor(model.info);
  const unknownTools = repair?.diagnostics.filter(({ code }) => code === 'unknown-tool') ?? [];
  const memo = memoSchema.safeParse(repair?.memo).data;
  const searches = [
    ...(memo?.searches ?? brief.searches ?? []),
    ...unknownTools.flatMap(({ message, hint = '' }) => `${message} ${hint}`.match(/"[^"]+"/g) ?? []),
  ];
  const tools = offeredTools(goal, catalog, searches);
  const isRevision = brief.removable !== undefined;
  const runnable = offeredKinds(catalog, goal.constraints, brief.withAgents ?? false);
  const kinds = detail === 'brief' && !repair && !isRevision ? kindsCalledFor(runnable, tools, goal) : runnable;
  const secrets = goal.constraints.security?.includes('no-secrets') ? [] : catalog.secrets;
  const offered = [...tools, ...kinds];
  // A small model that is asked for dependencies names later tasks, or itself, so its order is taken from the list.
  const inferred = detail === 'brief' && brief.linear === undefined;
  const loops = detail === 'brief' && EACH.test(goal.text);
  const form = { offered, detail, loops, linear: brief.linear ?? inferred, removable: brief.removable };
  const tables = kinds.some(({ name }) => name === database.name) ? await describeTables(goal, context, detail) : '';
  // A small model overlooks tables that stand far from the goal, and searches files for their rows.
  const isAboutRows = detail === 'brief' && tables !== '' && !isRevision && (await speaksOfTables(goal, context));
  const system = paragraphs(
    planningInstructions(form),
    section(
      'Built in, for what no other tool does',
      kinds.map((one) => signature(one, 'full')),
    ),
    section(
      'Secrets',
      secrets.map((name) => `\${{ secrets.${name} }}`),
    ),
    isAboutRows ? '' : tables,
  );
  const sights = [...(memo?.sights ?? [])];
  const askOnce = (mayLook: boolean): Promise<Answer<Reply>> => {
    const prompt = paragraphs(
      section(
        'Tools',
        tools.map((tool) => signature(tool, detail)),
      ),
      isRevision ? '' : describeExamples(goal, detail),
      describeRemarks(goal),
      describeSights(sights),
      mayLook ? LOOK : '',
      loops ? LOOPS : '',
      isAboutRows ? paragraphs(exampleOverRows(goal, form), `${tables}\nRead them with ${database.name}.`) : '',
      describeGoal(goal),
      brief.ask,
    );
    const schema = replySchema({ ...form, mayLook });
    return ask(model, { ...brief, system, prompt, schema, reply: writtenReply }, repair);
  };
  // A small model cannot tell a look from a plan.
  let looksLeft = context.surroundings && detail === 'full' && sights.length === 0 ? LOOKS.rounds : 0;
  let answer = await askOnce(looksLeft > 0);
  while (looksLeft > 0 && answer.value?.look) {
    sights.push(...(await look(tasksOf(answer.value, offered, catalog.tools).value ?? [], goal, context)));
    answer = await askOnce(--looksLeft > 0);
  }
  const reply = answer.value;
  if (!reply) return { ...refused(answer, model), memo: { reply: answer.text, sights } };

  const round = {
    writtenBy: model.info.id,
    memo: { reply: answer.text, searches: [...searches, ...reply.missing], sights },
  };
  if (reply.tasks.length === 0 && reply.missing.length > 0) {
    // The model saw only part of the catalogue, so the rest is searched for what it misses before it is believed.
    const sawAll =
      kinds.length === runnable.length && offeredTools(goal, catalog, round.memo.searches).length === tools.length;
    const final = (repair?.round ?? 0) > 1 || sawAll;
    const again = final ? {} : { hint: 'More tools are listed now: look again.' };
    return { ...round, final, diagnostics: [{ ...impossible(reply.missing), ...again }] };
  }
  if (reply.tasks.length + reply.remove.length === 0 && !brief.removable) {
    return { ...round, diagnostics: [error('bad-reply', 'The reply has no tasks, and does not say what is missing.')] };
  }
  const { value, diagnostics } = tasksOf(reply, offered, catalog.tools);
  const listed = value && asApproved(detail === 'brief' && !isRevision ? withoutIdleEnd(value, catalog) : value);
  const tasks = listed && inferred ? inListedOrder(listed, catalog, goal.memory?.chained ?? false) : listed;
  const seen = [...(brief.seen ?? []), ...sights.flatMap(({ result, made }) => (made ? result : []))];
  diagnostics.push(...reportSights(sights), ...copiedValues(tasks ?? [], seen, goal));
  diagnostics.push(...(await refusedQueries(tasks ?? [], goal, context, detail)));
  if (!isRevision && goal.memory?.examples.length) diagnostics.push(...blanksLeft(tasks ?? [], goal.text));
  const gaps = reply.missing.map((lack) =>
    warning('incomplete-plan', `The planner reports as missing: ${clip(lack, 300)}`),
  );
  return { ...round, tasks, remove: reply.remove, diagnostics: [...diagnostics, ...gaps] };
}

/** The tasks that no other waits for. */
export function lastTasks(tasks: Task[]): Task[] {
  const awaited = new Set(linkPlan({ tasks }).tasks.flatMap((task) => task.dependsOn ?? []));
  return tasks.filter((task) => !awaited.has(task.taskId));
}

export function outputsOf(tasks: Task[]): JsonObject {
  return Object.fromEntries(tasks.map(({ taskId }) => [taskId, outputTemplate(taskId)]));
}

export function planOf(goal: Goal, tasks: Task[], more: Partial<Plan> = {}): Plan {
  const inputs = Object.entries(goal.inputs).map(([name, value]) => [name, { default: value }]);
  return {
    goal: goal.text,
    ...(inputs.length > 0 && { inputs: Object.fromEntries(inputs) }),
    constraints: goal.constraints,
    // What a model planned it can also revise, and a revision that risks more is reviewed again.
    execution: { onFailure: 'replan' },
    tasks,
    outputs: outputsOf(lastTasks(tasks)),
    ...more,
  };
}

export function draftOf(goal: Goal, { tasks, remove: _, ...draft }: Written, more?: Partial<Plan>): Draft {
  return tasks ? { ...draft, plan: planOf(goal, tasks, more) } : draft;
}
