import { z } from 'zod';
import { constraintsSchema, inputSchema, planSchema, taskSchema } from '../../../src/plan/schema.js';
import { DEFINITIONS } from '../../../src/plan/task-types/index.js';
import { code, codeList } from './markdown.js';

type Shape = Record<string, z.ZodType>;

/** These are written by an editor or by the planner, and not by people. */
const UNLISTED_IN_PLAN = ['$schema', 'metadata', 'analysis', 'schedule', 'estimate', 'subGoals'];
const UNLISTED_IN_TASK = ['parent', 'status'];

const inner = (field: z.ZodType) => (field instanceof z.ZodOptional ? (field.unwrap() as z.ZodType) : field);

function row([key, field]: [string, z.ZodType]): string {
  const value = inner(field);
  const item = value instanceof z.ZodArray ? value.element : value;
  const choices = item instanceof z.ZodEnum && `${codeList(item.options.map(String))}.`;
  const meaning = [choices, field.description ?? value.description].filter(Boolean).join(' ');
  if (meaning === '') throw new Error(`The field "${key}" needs a description.`);
  return `| ${field instanceof z.ZodOptional ? code(key) : `**${code(key)}**`} | ${meaning} |`;
}

const table = (title: string, shape: Shape): string =>
  [`## ${title}\n`, '| Key | Meaning |', '| - | - |', ...Object.entries(shape).map(row)].join('\n');

const without = (shape: Shape, keys: string[]): Shape =>
  Object.fromEntries(Object.entries(shape).filter(([key]) => !keys.includes(key)));

const under = (prefix: string, { shape }: { shape: Shape }): Shape =>
  Object.fromEntries(Object.entries(shape).map(([key, field]) => [`${prefix}.${key}`, field]));

export function fields(): string {
  const { execution, retry, ...plan } = planSchema.shape;
  return [
    table('A plan', {
      ...without(plan, UNLISTED_IN_PLAN),
      ...under('inputs.NAME', inputSchema),
      ...under('execution', execution.unwrap()),
      retry,
      ...under('retry', retry.unwrap()),
    }),
    table('A task', without(taskSchema.shape, UNLISTED_IN_TASK)),
    table('Constraints', constraintsSchema.shape),
    ...DEFINITIONS.flatMap(({ name, inputs }) => (inputs instanceof z.ZodObject ? table(name, inputs.shape) : [])),
  ].join('\n\n');
}
