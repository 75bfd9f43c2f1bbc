// The real encoder, installed and named as the manual says. It comes from the package registry and Hugging Face.
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { cleanEnv, runCli } from '../support/cli.js';
import { createWorkspace } from '../support/workspace.js';

const line = (goal: string, tool: string) =>
  JSON.stringify({ goal, plan: { tasks: [{ taskId: 'a', type: 'tool', tool }] } });
const intents = [
  { name: 'refund', agent: 'billing', examples: ['I want my money back', 'you charged me twice', 'return my payment'] },
  { name: 'delivery', agent: 'post', examples: ['where is my parcel', 'track my package', 'the courier never came'] },
];

test('suggest and route go by meaning where no word is shared', { timeout: 600_000 }, async () => {
  const project = await createWorkspace({
    'package.json': '{}',
    'planwright.config.yaml': 'encoder: Xenova/all-MiniLM-L6-v2\n',
    'plans.jsonl': [line('Will it rain tomorrow', 'forecast'), line('Book a flight to Oslo', 'travel')].join('\n'),
    'shop.json': JSON.stringify({ intents }),
  });
  onTestFinished(project.remove, 600_000);
  const options = { cwd: project.dir, env: { XDG_CACHE_HOME: project.path('cache') } };
  const cli = (...args: string[]) => runCli([...args, '--json'], options);
  const install = ['install', '--prefix', project.dir, '--ignore-scripts', '@huggingface/transformers@4'];
  await execa('npm', install, { cwd: project.dir, env: cleanEnv(), extendEnv: false });

  await cli('memory', 'import', 'plans.jsonl');
  const suggested = await cli('suggest', 'Reserve plane tickets for Norway');
  expect([suggested.stderr, suggested.json.tasks[0].tool]).toEqual(['', 'travel']);
  // The second time, the vectors come from the store.
  expect((await cli('suggest', 'Reserve plane tickets for Norway')).json).toEqual(suggested.json);
  const routed = await cli('route', 'Has the shipment arrived yet?', '--intents', 'shop.json');
  expect(routed.json.agent_assignments).toMatchObject([{ intent: 'delivery' }]);
});
