// Several runs are brought to a delicate point, the worker is killed once, and each test looks at what became of one.
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { createHarness } from '../support/harness.js';
import { startHttpServer } from '../support/http-server.js';
import { startModelServer } from '../support/model-server.js';
import { after, approval, shell, statuses } from '../support/plans.js';
import { isRunning } from '../support/project.js';
import { until } from '../support/until.js';

const FIVE_HOURS = 5 * 3600;
let harness, api, model;
const runs: any = {};
const before: any = {};

const post = (path, more = {}) => ({
  taskId: 'call',
  type: 'http',
  inputs: { method: 'POST', url: api.url + path },
  ...more,
});
const ask = (taskId, prompt, more = {}) => ({ taskId, type: 'llm', inputs: { prompt }, ...more });
const promptsWith = (word) => model.requests.filter(({ text }) => text.includes(word));
const pidsIn = (name) => until(async () => (await harness.read(name).catch(() => '')).match(/\d+(?= )/g));

/** A sub-plan whose script has a child that ignores SIGTERM, beside a gate, with a model call to follow. */
async function startFamily(name) {
  const script = shell('work', `sh -c 'trap "" TERM; echo "$PPID $$ " > ${name}; exec sleep 600' & wait`);
  const sub = {
    taskId: 'sub',
    type: 'workflow',
    inputs: { plan: { tasks: [script, approval('gate'), ask('next', name, after('work'))] } },
  };
  const run = await harness.start({ plan: { tasks: [sub] } });
  await harness.gate(run, 'sub/gate');
  return { run, pids: await pidsIn(name) };
}

beforeAll(async () => {
  const limit = (wait) => ({ status: 429, headers: { 'retry-after': wait } });
  api = await startHttpServer(({ path }, earlier) => {
    if (path === '/seconds') return limit(String(FIVE_HOURS));
    if (path === '/date') return limit(new Date(Date.now() + FIVE_HOURS * 1000).toUTCString());
    return earlier === 0 ? 'hang' : {};
  });
  model = await startModelServer(({ text }) => {
    if (text.includes('no-credit')) return { status: 429, message: 'insufficient_quota' };
    return text.includes('limited') ? limit(String(FIVE_HOURS)) : 'Done.';
  });
  const config = { allow: { hosts: [api.host] }, models: { default: model.entry() } };
  harness = await createHarness({ config, worker: 'subprocess' });

  const start = (task, onFailure = 'stop') =>
    harness.start({ plan: { tasks: [task], retry: { strategy: 'immediate' }, execution: { onFailure } } });
  runs.safe = await start(post('/safe', { idempotent: true }));
  runs.unsafe = await start(post('/unsafe'));
  runs.seconds = await start(post('/seconds'), 'replan');
  runs.date = await start(post('/date'), 'replan');
  runs.model = await start(ask('call', 'limited'), 'replan');
  runs.family = await startFamily('orphaned');
  for (const name of ['seconds', 'date', 'model']) before[name] = await harness.gate(runs[name], 'call');
  await until(() => api.to('/safe').length + api.to('/unsafe').length === 2);
  await harness.restartWorker();
});
afterAll(() => Promise.all([harness.close(), api.close(), model.close()]));

describe.concurrent('after the worker is killed', () => {
  it('an idempotent charge is sent again under the same key', async () => {
    expect((await runs.safe.wait()).state).toBe('succeeded');
    const keys = api.to('/safe').map(({ headers }) => headers['idempotency-key']);
    expect(keys).toEqual([keys[0], keys[0]]);
  });

  it('any other charge has an unknown outcome, which a person settles', async () => {
    expect(await runs.unsafe.wait()).toMatchObject({
      tasks: [{ status: 'unknown' }],
      waiting: [{ reason: 'unknown-outcome' }],
    });
    await runs.unsafe.resolve('call', 'done');
    expect([(await runs.unsafe.wait()).state, api.to('/unsafe').length]).toEqual(['succeeded', 1]);
  });

  it.each(['seconds', 'date', 'model'])(
    'a five-hour Retry-After (%s) is still waited out, with no call and no replan',
    async (name) => {
      await runs.safe.wait();
      const { waiting, version, state } = await runs[name].status();
      expect({ waiting, version, state }).toEqual({ waiting: [before[name]], version: 1, state: 'running' });
      expect(waiting[0].reason).toBe('retry-at');
      expect((Date.parse(waiting[0].until) - Date.now()) / 3600_000).toBeCloseTo(5, 0);
      expect(name === 'model' ? promptsWith('limited') : api.to(`/${name}`)).toHaveLength(1);
    },
  );

  it('its scripts and their children have ended, and cancelling withdraws the gate', async () => {
    const { run, pids } = runs.family;
    await until(() => !pids.some(isRunning));
    await run.cancel();
    expect(await run.wait({ throughGates: true })).toMatchObject({ state: 'cancelled', waiting: [] });
    expect(promptsWith('orphaned')).toEqual([]);
  });
});

it.concurrent('a run is cancelling until its processes have ended, and then calls no model', async () => {
  const { run, pids } = await startFamily('cancelled');
  await run.cancel();
  const seen = [];
  for await (const { state } of run.watch()) seen.push([state, pids.some(isRunning)]);
  expect(seen.filter(([state, alive]) => alive && !['running', 'cancelling'].includes(state))).toEqual([]);
  expect(seen.at(-1)).toEqual(['cancelled', false]);
  const status = await run.status();
  expect([statuses(status)['sub/gate'], status.waiting, promptsWith('cancelled')]).toEqual(['cancelled', [], []]);
  expect((await run.approve('sub/gate')).verdict).not.toBe('accepted');
});

it.concurrent('a model with no credit stops the run at once, with the remedy and no replan', async () => {
  const status = await harness.run({ plan: { tasks: [ask('call', 'no-credit')], execution: { onFailure: 'replan' } } });
  expect(status).toMatchObject({
    state: 'failed',
    version: 1,
    error: { code: 'model-no-credit', hint: expect.stringContaining('planwright retry') },
  });
  expect(promptsWith('no-credit')).toHaveLength(1);
});
