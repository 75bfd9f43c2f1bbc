// The commands that read a run's record, and those that lead out of a failure.
import { afterAll, expect, test } from 'vitest';
import { readCsv } from '../../src/plan/csv.js';
import { createHarness } from '../support/harness.js';
import { invoke } from '../support/invoke.js';
import { until } from '../support/until.js';

const harness = await createHarness();
afterAll(() => harness.close());
const cli = (...args: string[]) => invoke(args, { cwd: harness.dir, env: harness.env });

/** Appends each item to a file, but for "c" until the file `NAME.ready` exists. */
function appending(name: string, more = {}, check = `[ "$1" != c -o -e ${name}.ready ]`) {
  const command = ['sh', '-c', `${check} && printf %s "$1" >> ${name}.txt`, 'sh', '${{ item }}'];
  const task = { taskId: 'append', type: 'script', forEach: ['a', 'b', 'c', 'd'], inputs: { command }, ...more };
  return { execution: { maxParallel: 1 }, retry: { maxAttempts: 1 }, tasks: [task] };
}

async function failAndMend(name: string) {
  await harness.write(`${name}.json`, JSON.stringify(appending(name)));
  await harness.write(`${name}.mended.json`, JSON.stringify(appending(name, {}, 'true')));
  const failed = await cli('run', `${name}.json`, '--id', name);
  expect([failed.exitCode, failed.stdout]).toEqual([1, expect.stringContaining(`retry ${name} --plan FILE`)]);
  const review = await cli('retry', name, '--plan', `${name}.mended.json`);
  expect([review.exitCode, review.stdout]).toEqual([3, expect.stringMatching(/append +2 +2 +2\n[^]*--redo/)]);
}

test.each([
  ['mended-rest', [], 'abcd'],
  ['mended-redo', ['--redo'], 'ababcd'],
])('%s: a mended plan repeats finished items only with --redo', async (name, flags, written) => {
  await failAndMend(name);
  expect((await cli('approve', name, 'plan', ...flags)).exitCode).toBe(0);
  expect((await cli('status', name, '--wait')).exitCode).toBe(0);
  expect(await harness.read(`${name}.txt`)).toBe(written);
});

test('a run that tolerated a failure says how to try it again', async () => {
  await harness.write('tolerant.json', JSON.stringify(appending('tolerant', { tolerateFailures: 1 })));
  const { stdout } = await cli('run', 'tolerant.json', '--id', 'tolerant-items');
  expect(stdout).toMatch(/4 tasks and items: 1 failed, 3 succeeded[^]*retry tolerant-items --failed/);
  await harness.write('tolerant.ready', '');
  const again = await cli('retry', 'tolerant-items', '--failed');
  expect([again.exitCode, again.stdout.includes('--failed')]).toEqual([0, false]);
  expect(await harness.read('tolerant.txt')).toBe('abdc');
});

test('a rejection is shown to the next approver, and is in the audit in every format', async () => {
  const comment = '=1+1, "fraud"\ndo not pay';
  const { id } = await harness.run({ plan: { tasks: [{ taskId: 'review', type: 'approval' }] } });
  await cli('reject', id, 'review', '--by', 'legal', '--comment', comment);
  expect((await cli('status', id, '--wait')).stdout).toContain('To ask again');
  expect((await cli('retry', id, '--by', 'ann')).stdout).toMatch(/rejected by legal .*do not pay/);
  expect((await cli('inbox', id)).stdout).toContain('rejected before');

  const { events } = (await cli('audit', id, '--json')).json;
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, at) => at + 1));
  expect(events.filter(({ actor }) => actor)).toMatchObject([
    { type: 'rejected', taskId: 'review', actor: { name: 'legal', verified: false }, comment },
    { type: 'retried', actor: { name: 'ann' } },
  ]);
  const lines = (await cli('audit', id, '--format', 'jsonl')).stdout.trimEnd().split('\n');
  expect(lines.map((line) => JSON.parse(line))).toEqual(events);
  const rows = readCsv((await cli('audit', id, '--format', 'csv')).stdout);
  expect(rows.map(({ type }) => type)).toEqual(events.map(({ type }) => type));
  expect(rows.find(({ type }) => type === 'rejected')).toMatchObject({ actor: 'legal', comment: `'${comment}` });
  expect((await cli('audit', id)).stdout).toMatch(/rejected +review by legal/);
});

test('inbox pages through more gates than a status lists, and any of them can be shown and edited', async () => {
  const forEach = Array.from({ length: 120 }, (_, n) => n);
  const tasks = [{ taskId: 'ask', type: 'approval' as const, forEach, inputs: { data: ['${{ item }}'] } }];
  const { id } = await harness.run({ plan: { tasks } });
  expect((await cli('status', id)).stdout).toContain(`110 more wait. To list the questions: planwright inbox ${id}`);
  expect((await cli('inbox', id)).stdout).toContain(`1 to 50 of 120. Next: planwright inbox ${id} --offset 50`);
  const { items, total } = (await cli('inbox', id, '--offset', '110', '--json')).json;
  expect([items.length, total]).toEqual([10, 120]);
  await until(async () => {
    const all = (await cli('inbox', '--limit', '1000', '--json')).json.items;
    return new Set(all.filter(({ runId }) => runId === id).map(({ taskId }) => taskId)).size === 120;
  });

  const { taskId, gate } = items.at(-1);
  expect((await cli('show', id, taskId)).stdout).toContain(`--gate ${gate}`);
  const env = { ...harness.env, VISUAL: 'echo [] >' };
  expect((await invoke(['approve', id, taskId, '--edit'], { cwd: harness.dir, env })).exitCode).toBe(0);
  expect((await cli('audit', id)).stdout).toMatch(/edited .*\n +- \d+\n/);
});

test('watch gives each event once as it happens, and goes on from where Ctrl-C left it', async () => {
  const { id } = await harness.run({ plan: { tasks: [{ taskId: 'review', type: 'approval' }] } });
  const watching = harness.spawnCli(['watch', id]);
  let seen = '';
  watching.stdout.on('data', (chunk) => (seen += chunk));
  await until(() => seen.includes('gate-opened'));
  watching.kill('SIGINT');
  const { exitCode, stderr } = await watching;
  expect([exitCode, stderr]).toEqual([130, expect.stringContaining(`watch ${id} --after 2`)]);

  const resumed = harness.spawnCli(['watch', id, '--after', '2', '--json']);
  await harness.client.run(id).approve('review');
  const rest = await resumed;
  expect([rest.exitCode, JSON.parse(rest.stdout).events.map(({ type }) => type)]).toEqual([0, ['approved', 'ended']]);
});
