// The model-facing form of a task. It has no optional key and no open object, which strict providers refuse:
// required arguments are named properties, and the others are a list of pairs.
import { z } from 'zod';
import { type Checked, type Diagnostic, error } from '../../../plan/diagnostics.js';
import { writeJson } from '../../../plan/json-text.js';
import {
  isObject,
  type Json,
  type JsonObject,
  leavesOf,
  mapValues,
  own,
  parsedOrText,
  put,
} from '../../../plan/json.js';
import { isLong } from '../../../plan/long-integer.js';
import { json, jsonObject, type Task } from '../../../plan/schema.js';
import { TASK_TYPES } from '../../../plan/task-types/index.js';
import { readPlanValue } from '../../../sources/plan-file.js';
import { BLANK } from '../../memory/blanks.js';
import { choiceOf, closedObject, listOf } from '../../structured/strict.js';
import { type Callable, type Detail, isFreeForm, parametersOf } from './signature.js';

const text = { type: 'string' };
const RULES = ['when', 'forEach', 'itemKey', 'timeout'] as const;

export interface Form {
  offered: Callable[];
  detail: Detail;
  /** Tasks run in the order listed, so they name no dependencies. */
  linear: boolean;
  /** Unfinished tasks that a revision may remove. */
  removable?: string[];
  /** Each task says whether it is repeated, for a model that is not offered rules. */
  loops?: boolean;
  /** The reply may ask to see its tasks' results, in place of being the plan. */
  mayLook?: boolean;
}

const scalar = (...types: string[]): JsonObject[] => types.map((type) => ({ type }));

/**
 * Any argument can be an expression, so text is always accepted. Text alone is not enough: a server that holds a model
 * to the schema without showing it turns the number that the model meant to write into nonsense.
 */
function valueSchema(schemas: JsonObject[]): JsonObject {
  const choices = schemas.flatMap(({ type, items }): JsonObject[] => {
    if (type === 'number' || type === 'integer') return scalar('number');
    if (type === 'boolean') return scalar('boolean');
    if (type !== 'array') return type === undefined ? scalar('number', 'boolean') : [];
    const itemType = isObject(items) ? items['type'] : undefined;
    return itemType === 'object' || itemType === 'array'
      ? []
      : [listOf(itemType === 'string' ? text : valueSchema([{}]))];
  });
  const distinct = [...new Map(choices.map((choice) => [writeJson(choice), choice])).values()];
  return distinct.length > 0 ? { anyOf: [text, ...distinct] } : text;
}

export function argumentsSchema({ inputSchema }: Callable, detail: Detail, valueOf = valueSchema): JsonObject {
  const parameters = parametersOf(inputSchema);
  const required = parameters.filter((one) => one.required).map((one) => [one.name, valueOf([one.schema])]);
  const optional = parameters.filter((one) => !one.required);
  const option = isFreeForm(inputSchema)
    ? { name: text, value: valueOf([{}]) }
    : optional.length > 0 && {
        name: choiceOf(optional.map((one) => one.name)),
        value: valueOf(optional.map((one) => one.schema)),
      };
  return {
    // Google refuses an object with no properties. A small model that is denied the key pours arguments into the next.
    ...((required.length > 0 || detail === 'brief') && { inputs: closedObject(Object.fromEntries(required)) }),
    ...(option && { options: listOf(closedObject(option)) }),
  };
}

function taskSchema(callable: Callable, { linear, detail, loops }: Form, valueOf: typeof valueSchema): JsonObject {
  return closedObject({
    taskId: text,
    // Before the tool: a model that must first say what a task is for stops when the goal is covered.
    description: text,
    tool: choiceOf([callable.name]),
    ...(loops && callable.name !== 'approval' && { forEach: text }),
    ...argumentsSchema(callable, detail, valueOf),
    ...(!linear && { dependsOn: listOf(text) }),
  });
}

/** Anthropic refuses a schema with more. Its models are shown the schema, and write values as text when it says so. */
const MAX_UNIONS = 16;

export function replySchema(form: Form): JsonObject {
  const tasksWith = (valueOf: typeof valueSchema): JsonObject =>
    listOf({ anyOf: form.offered.map((callable) => taskSchema(callable, form, valueOf)) });
  const tasks = tasksWith(valueSchema);
  const fits = form.detail === 'brief' || writeJson(tasks).split('"anyOf"').length - 1 <= MAX_UNIONS;
  return closedObject({
    ...(form.mayLook && { look: { type: 'boolean' } }),
    tasks: fits ? tasks : tasksWith(() => text),
    ...(form.removable?.length && { remove: listOf(choiceOf(form.removable)) }),
    ...(form.detail === 'full' && {
      rules: listOf(closedObject({ taskId: text, rule: choiceOf([...RULES]), value: text })),
    }),
    missing: listOf(text),
  });
}

const optionalList = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z
    .array(item)
    .nullish()
    .transform((list) => list ?? []);

export const writtenArguments = z.object({
  inputs: jsonObject.nullish(),
  options: optionalList(z.object({ name: z.string(), value: json })),
});

// A server that ignores the schema tends to write plan-file tasks, so those keys are read too. All others are dropped:
// a model does not get to declare a write idempotent, or a task free.
const writtenTask = writtenArguments.extend({
  taskId: z.string(),
  name: z.string().nullish(),
  description: z.string().nullish(),
  type: z.string().nullish(),
  tool: z.string().nullish(),
  agent: z.string().nullish(),
  dependsOn: optionalList(z.string()).transform((ids) => ids.filter((id) => id !== '')),
  when: json.optional(),
  forEach: json.optional(),
  timeout: json.optional(),
});

export const writtenReply = z.object({
  look: z.boolean().nullish(),
  tasks: z.array(writtenTask),
  remove: optionalList(z.string()),
  rules: optionalList(z.object({ taskId: z.string(), rule: z.enum(RULES), value: json })),
  missing: optionalList(z.string()),
});

export type Reply = z.output<typeof writtenReply>;

const PATH = String.raw`(?:(?:tasks\.)?[\w-]+\.output|inputs\.\w+|item)(?:\.[\w-]+|\[\d+\])*`;
const LOOSE_REFERENCE = new RegExp(
  String.raw`\$?\{\{ *(${PATH}) *\}\}|\$\{ *(${PATH}) *\}|^\$?((?=tasks\.)${PATH})$`,
  'g',
);

/** Models drop the `$`, a brace or `tasks.`, and what is left would be passed to the tool as text, with no error. */
function withReferences(inputs: JsonObject, loops: boolean): JsonObject {
  const mend = (written: string, ...groups: (string | undefined)[]): string => {
    const path = groups[0] ?? groups[1] ?? groups[2] ?? '';
    if (/^item\b/.test(path) && !loops) return written;
    return `\${{ ${/^(tasks|inputs|item)\b/.test(path) ? '' : 'tasks.'}${path} }}`;
  };
  const mended = (value: Json): Json => {
    if (typeof value === 'string') return value.replace(LOOSE_REFERENCE, mend);
    if (Array.isArray(value)) return value.map(mended);
    return isObject(value) ? mapValues(value, mended) : value;
  };
  return mapValues(inputs, mended);
}

/** Text becomes the type that the tool declares. What does not fit is left for the validator to report. */
function typed(value: Json, schema: JsonObject | undefined): Json {
  const listed = Array.isArray(schema?.['enum']) && schema['enum'].includes(writeJson(value));
  const isNumber = typeof value === 'number' || isLong(value);
  if (isNumber && (listed || schema?.['type'] === 'string')) return String(value);
  if (typeof value !== 'string' || schema?.['type'] === 'string') return value;
  if (Array.isArray(schema?.['enum']) && schema['enum'].includes(value)) return value;
  const parsed = parsedOrText(value);
  if (schema?.['type'] === 'array' && !Array.isArray(parsed) && !/\{|^\[|^\$?tasks\./.test(value)) return [value];
  // A version such as 1.10 would not survive as a number.
  return schema?.['type'] === undefined && typeof parsed === 'number' && String(parsed) !== value ? value : parsed;
}

export function argumentsOf(
  written: z.output<typeof writtenArguments>,
  callable: Callable | undefined,
  loops: boolean,
): JsonObject {
  const schemas = new Map(parametersOf(callable?.inputSchema).map(({ name, schema }) => [name, schema]));
  const inputs: JsonObject = {};
  // Models list an option that they have no value for, and leave it empty.
  const options = written.options.filter(({ value }) => value !== '' && value !== 'null' && value !== null);
  for (const { name, value } of options) put(inputs, name, typed(value, schemas.get(name)));
  for (const [name, value] of Object.entries(written.inputs ?? {})) {
    put(inputs, name, schemas.has(name) ? typed(value, schemas.get(name)) : value);
  }
  return withReferences(inputs, loops);
}

/** The marks that stand for values in a remembered plan must not be copied from it. */
export function blanksLeft(tasks: Task[], goal: string): Diagnostic[] {
  if (goal.includes(BLANK)) return [];
  return tasks
    .filter(({ inputs = {} }) => leavesOf(inputs).some((leaf) => leaf.includes(BLANK)))
    .map(({ taskId }) => error('bad-reply', `"${taskId}" has ${BLANK} in place of a value.`, { taskId }));
}

/** A small model fills the key in a task that is done once too: with words of the goal, or the task's own result. */
function listIn({ taskId, forEach, inputs, options }: Reply['tasks'][number]): Json | undefined {
  if (typeof forEach !== 'string' || /\bitem\b/.test(writeJson([inputs ?? {}, options]))) return forEach;
  const isWords = !/\{|\b(?:output|inputs)\b/.test(forEach);
  return isWords || forEach.includes(`tasks.${taskId}.output`) ? undefined : forEach;
}

function taskOf(
  written: Reply['tasks'][number],
  reply: Reply,
  offered: Callable[],
  tools: Record<string, Callable>,
): object {
  const { taskId, name, description, dependsOn, when, timeout } = written;
  const called = written.tool ?? written.type ?? '';
  const tool = own(tools, called);
  const type = written.type ?? (tool ? undefined : TASK_TYPES.find((one) => one === called)) ?? 'tool';
  const rules = Object.fromEntries(
    reply.rules.filter((one) => one.taskId === taskId).map(({ rule, value }) => [rule, value]),
  );
  const callable = tool ?? offered.find((one) => one.name === called);
  const list = rules['forEach'] ?? listIn(written);
  const forEach = list ? withReferences({ list }, false)['list'] : undefined;
  const inputs = argumentsOf(written, callable, forEach !== undefined);
  const { agent = written.agent, ...goalAndContext } = inputs;
  const fields = {
    taskId,
    name,
    description,
    type,
    ...(type === 'agent' ? { agent, inputs: goalAndContext } : { tool: type === 'tool' ? written.tool : null, inputs }),
    dependsOn: dependsOn.length > 0 ? dependsOn : null,
    when,
    timeout,
    ...rules,
    forEach,
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null && value !== undefined));
}

export function tasksOf(reply: Reply, offered: Callable[], tools: Record<string, Callable>): Checked<Task[]> {
  const { value, diagnostics } = readPlanValue({
    tasks: reply.tasks.map((task) => taskOf(task, reply, offered, tools)),
  });
  const strays = reply.rules.filter((rule) => !reply.tasks.some((task) => task.taskId === rule.taskId));
  const faults = strays.map(({ taskId }) =>
    error('bad-reply', `A rule names "${taskId}", which is not among the tasks of the reply.`),
  );
  return { value: faults.length === 0 ? value?.tasks : undefined, diagnostics: [...diagnostics, ...faults] };
}
