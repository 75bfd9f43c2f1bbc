// Sends seeded awkward values through pairs of boundaries, in a real run, and expects them back unchanged.
import { deepStrictEqual } from 'node:assert';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { expect, onTestFinished } from 'vitest';
import { readJson } from '../../src/plan/json-text.js';
import { integerOf } from '../../src/plan/long-integer.js';
import { createHarness } from './harness.js';
import { startHttpServer } from './http-server.js';
import { startModelServer } from './model-server.js';

const TEXTS = [
  ['', ' ', '007', '3.10', '+15555550100', '7615917337495251231', 'null', '[1]', '{a,b}', '=1+1', '2025-02-30'],
  ['${{ inputs.x }}', '"', "'", '\\', '\\u0037', '\r\n', '\u2028', '\uFEFF', 'é', 'e\u0301', '👨‍👩‍👧', '```', '$1 ? :a'],
].flat();
const INTEGERS = [2n ** 53n - 1n, 2n ** 53n, 2n ** 53n + 1n, 2n ** 63n - 1n, -(2n ** 63n), 2n ** 64n, 10n ** 30n];
const DOUBLES = [0, 0.1, -19.99, 1e-7, 5e-324, 1234567899517.1299];
const KEYS = ['', 'a b', '__proto__', 'constructor', 'toJSON', 'digits', 'blob', 'value', '7615917337495251231', '😀'];

const scalar = fc.oneof(
  fc.array(fc.constantFrom(...TEXTS), { maxLength: 3 }).map((parts) => parts.join('')),
  fc.bigInt({ min: -(2n ** 80n), max: 2n ** 80n }).map(integerOf),
  fc.constantFrom(null, true, false, ...DOUBLES),
);
const { awkward } = fc.letrec((self) => ({
  awkward: fc.oneof(
    { maxDepth: 3 },
    scalar,
    fc.array(self('awkward'), { maxLength: 3 }),
    fc.array(fc.tuple(fc.constantFrom(...KEYS), self('awkward')), { maxLength: 3 }).map(Object.fromEntries),
  ),
}));
const EVERY_KIND = [
  ...TEXTS,
  ...INTEGERS.map(integerOf),
  ...DOUBLES,
  [],
  {},
  Object.fromEntries(KEYS.map((key) => [key, 1])),
];

const braced = (expression) => `\${{ ${expression} }}`;
const echo = (inputs) => ({ type: 'tool', tool: 'echo', inputs });
const query = (connection, text, value) => ({
  type: 'sql',
  inputs: { connection, query: text, params: [braced(value)] },
});

/** For each boundary: the task that sends a list through it, and how to find the list in that task's output. */
const BOUNDARIES = {
  input: (value) => [
    {
      type: 'workflow',
      inputs: {
        plan: {
          inputs: { v: { type: 'array' } },
          tasks: [{ taskId: 'a', ...echo({ v: braced('inputs.v') }) }],
          outputs: { v: braced('tasks.a.output.v') },
        },
        inputs: { v: braced(`toJson(${value})`) },
      },
    },
    'output.v',
  ],
  expression: (value) => [echo({ v: braced(`fromJson(toJson(${value})).map(x, x)`) }), 'output.v'],
  script: (value) => [
    { type: 'script', inputs: { command: ['cat'], stdin: braced(value) } },
    'fromJson(output.stdout)',
  ],
  http: (value) => [
    { type: 'http', inputs: { method: 'POST', url: braced('inputs.mirror'), body: braced(value) } },
    'output.body',
  ],
  sqlite: (value) => [query('sqlite', 'select json(?) as v', value), 'fromJson(output.rows[0].v)'],
  postgres: (value) => [query('postgres', 'select ?::jsonb as v', value), 'output.rows[0].v'],
  mcp: (value) => [{ type: 'tool', tool: 'm.mirror', inputs: { v: braced(value) } }, 'output.v'],
  // Items of any type travel as JSON text, which is how a model that keeps to the schema writes them.
  model: (value) => [
    {
      type: 'llm',
      inputs: {
        prompt: braced(`{'v': ${value}.map(x, toJson(x))}`),
        schema: { type: 'object', properties: { v: { type: 'array' } } },
      },
    },
    'output.v',
  ],
  store: (value) => [echo({ v: braced(value), tooLongForHistory: 'x'.repeat(4096) }), 'output.v'],
};

type Boundary = keyof typeof BOUNDARIES;

export const WITHOUT_SERVICES = Object.keys(BOUNDARIES).filter((name) => name !== 'postgres') as Boundary[];

function through(taskId: string, boundary: Boundary, value: string) {
  const [task, found] = BOUNDARIES[boundary](value);
  return { taskId, ...(task as object), outputs: { v: braced(found) } };
}

/** Every ordered pair of which at least one is in `subjects`. */
function planFor(subjects: Boundary[]) {
  const all = [...new Set([...WITHOUT_SERVICES, ...subjects])];
  const pairs = all.flatMap((a) => all.filter((b) => subjects.includes(a) || subjects.includes(b)).map((b) => [a, b]));
  const tasks = [
    ...all.map((a) => through(a, a, 'inputs.values')),
    ...pairs.map(([a, b]) => through(`${a}_${b}`, b, `tasks.${a}.output.v`)),
  ];
  const outputs = Object.fromEntries(tasks.map(({ taskId }) => [taskId, braced(`toJson(tasks.${taskId}.output.v)`)]));
  return { inputs: { values: { type: 'array' }, mirror: {} }, retry: { maxAttempts: 1 }, tasks, outputs };
}

export async function expectUnchanged(subjects: Boundary[], postgres?: string) {
  const mirror = await startHttpServer(({ bytes }) => ({
    headers: { 'content-type': 'application/json' },
    body: bytes,
  }));
  onTestFinished(mirror.close);
  const model = await startModelServer(({ body }) => body.messages.at(-1).content);
  onTestFinished(model.close);
  const program = fileURLToPath(new URL('../fixtures/mcp/mirror.mjs', import.meta.url));
  const harness = await createHarness({
    files: { 'a.db': '' },
    config: {
      allow: { hosts: [mirror.host] },
      connections: { sqlite: 'sqlite:a.db', ...(postgres && { postgres }) },
      mcpServers: { m: { command: process.execPath, args: [program] } },
      models: { default: model.entry({ price: { input: 0, output: 0 } }) },
    },
  });
  onTestFinished(harness.close);
  const plan = planFor(subjects);
  await fc.assert(
    fc.asyncProperty(fc.array(awkward, { minLength: 60, maxLength: 60 }), async (values) => {
      const run = await harness.start({ plan, inputs: { values, mirror: mirror.url } });
      const { state, error } = await run.wait();
      expect({ state, error }).toEqual({ state: 'succeeded' });
      const outputs = await run.outputs();
      // Not `toStrictEqual`, which takes a key named `constructor` for the type.
      for (const name of Object.keys(plan.outputs))
        deepStrictEqual({ [name]: readJson(outputs[name]) }, { [name]: values });
    }),
    { seed: 14, numRuns: 2, examples: [[EVERY_KIND]], endOnFailure: true },
  );
}
