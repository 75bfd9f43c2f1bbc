import { expect, test } from 'vitest';
import { z } from 'zod';
import { constraintsSchema, inputSchema, planSchema, taskSchema } from '../../src/plan/schema.js';
import { DEFINITIONS } from '../../src/plan/task-types/index.js';

const INTRODUCTION = `<!-- Made from the schemas in src/plan by: npx vitest run test/unit/fields.test.ts --update -->

# Plan fields

The keys of a [plan file](plans.md), and the \`inputs\` of each [task type](tasks.md). Those in bold are required.
`;

/** Written by an editor or by the planner, and not by people. */
const UNLISTED = ['$schema', 'metadata', 'analysis', 'schedule', 'estimate', 'subGoals'];

const inner = (schema) => (schema instanceof z.ZodOptional ? schema.unwrap() : schema);

function meaningOf(field): string {
  const value = inner(field) instanceof z.ZodArray ? inner(field).element : inner(field);
  const choices = value instanceof z.ZodEnum && `${value.options.map((option) => `\`${option}\``).join(', ')}.`;
  return [choices, field.description ?? inner(field).description].filter(Boolean).join(' ');
}

function table(title: string, shape): string {
  const rows = Object.entries(shape).map(([key, field]) => {
    expect.soft(meaningOf(field), `${title}: ${key} needs a description`).not.toBe('');
    return `| ${field instanceof z.ZodOptional ? `\`${key}\`` : `**\`${key}\`**`} | ${meaningOf(field)} |\n`;
  });
  return `## ${title}\n\n| Key | Meaning |\n| --- | --- |\n${rows.join('')}`;
}

const without = (shape, keys: string[]) =>
  Object.fromEntries(Object.entries(shape).filter(([key]) => !keys.includes(key)));
const under = (prefix: string, schema) =>
  Object.fromEntries(Object.entries(inner(schema).shape).map(([key, field]) => [`${prefix}.${key}`, field]));

test('the reference page is made from the schemas', async () => {
  const { execution, retry, ...plan } = planSchema.shape;
  const sections = [
    table('A plan', {
      ...without(plan, UNLISTED),
      ...under('inputs.NAME', inputSchema),
      ...under('execution', execution),
      retry,
      ...under('retry', retry),
    }),
    table('A task', without(taskSchema.shape, ['parent', 'status'])),
    table('Constraints', constraintsSchema.shape),
    ...DEFINITIONS.flatMap(({ name, inputs }) => (inputs instanceof z.ZodObject ? table(name, inputs.shape) : [])),
  ];
  await expect([INTRODUCTION, ...sections].join('\n')).toMatchFileSnapshot('../../docs/fields.md');
});
