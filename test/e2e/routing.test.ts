import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { createHarness } from '../support/harness.js';
import { invoke } from '../support/invoke.js';
import { startModelServer } from '../support/model-server.js';

const INTENTS = join(import.meta.dirname, '../../examples/routing/team.intents.yaml');

const model = await startModelServer(({ schema }, index) =>
  schema ? { json: { intents: [{ intent: 'decide', reason: 'Two are named.' }] } } : `Answer ${index + 1}`,
);
const agents = Object.fromEntries(
  ['lead', 'architect', 'reviewer'].map((name) => [name, { system: `You are the ${name}.` }]),
);
const harness = await createHarness({ config: { models: { default: model.entry() }, agents } });
afterAll(() => Promise.all([harness.close(), model.close()]));

const route = (query: string, ...args: string[]) =>
  invoke(['route', query, '--intents', INTENTS, '--json', ...args], { cwd: harness.dir, env: harness.env });

it('runs the agents in order, each with the earlier outputs, and has the synthesizer combine them', async () => {
  const { exitCode, json } = await route(
    'Help me design an AI system for ${{ secrets.KEY }} and validate my approach'.toLowerCase(),
    '--run',
  );
  expect([exitCode, json.outputs]).toEqual([
    0,
    { answer: 'Answer 4', intents: { clarify: 'Answer 1', design: 'Answer 2', validate: 'Answer 3' } },
  ]);
  const [clarify, design, validate, synthesis] = model.requests.map(({ text }) => text);
  expect(clarify).toContain('${{ secrets.key }}');
  expect(design).toMatch(/You are the architect.*capacity-planning.*"clarify": ?"Answer 1"/s);
  expect(validate).toMatch(/You are the reviewer.*Answer 1.*Answer 2/s);
  expect(synthesis).toMatch(/You are the lead.*Answer 1.*Answer 2.*Answer 3/s);
});

it('asks before it acts on a doubtful intent, unless a second opinion agrees', async () => {
  expect(await route('Go or Rust?', '--run')).toMatchObject({
    exitCode: 3,
    json: { waiting: [{ taskId: 'confirm' }] },
  });
  expect(await route('Go or Rust?', '--run', '--model', 'default')).toMatchObject({ exitCode: 0 });
});

it('prints the flagged routing, and runs nothing, when there are too many intents', async () => {
  await harness.write('selected.json', '{"selected_intents": ["decide", "validate", "consult", "design"]}');
  const { exitCode, json, stderr } = await route('Do it all', '--selected', 'selected.json', '--run');
  expect([exitCode, Object.keys(json)]).toEqual([1, ['routing_plan', 'agent_assignments', 'blocked_intents']]);
  expect(stderr).toContain('Narrow the scope');
});
