import { defaultPayloadConverter } from '@temporalio/common';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import type { Run } from '../../client.js';
import { createHarness } from '../support/harness.js';
import { createTeam, type Team } from '../support/team.js';
import { until } from '../support/until.js';

const gate = (inputs = {}, taskId = 'check') => ({
  taskId,
  type: 'approval',
  inputs: { prompt: 'Pay?', data: [{ id: 1 }], ...inputs },
});
const script = (taskId: string, run: string, more = {}) => ({ taskId, type: 'script', inputs: { run }, ...more });

let team: Team;
beforeAll(async () => {
  team = await createTeam({ config: { identity: 'required', worker: { rollOverEvents: 100 } } });
});
afterAll(() => team.close());

async function start(id: string, tasks: object[], caller = 'ops') {
  expect((await team.api(caller, '/runs', { id, plan: { tasks } })).json).toMatchObject({ id });
  const run = team.client.run(id);
  await run.wait();
  return run;
}

const send = async (caller: string, run: Run, verb: string, body: object = {}) =>
  (await team.api(caller, `/runs/${run.id}/${verb}`, body)).json;

/** What anyone who reaches Temporal can read. */
async function lastSignal(run: Run, runId?: string): Promise<any> {
  const { events } = await run.handle.client.getHandle(run.id, runId).fetchHistory();
  const last = events.findLast((each) => each.workflowExecutionSignaledEventAttributes);
  if (!last) return lastSignal(run, events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId);
  return defaultPayloadConverter.fromPayload(last.workflowExecutionSignaledEventAttributes.input.payloads[0]);
}

const direct = (run: Run, signal: string, payload: object) => run.handle.executeUpdate(signal, { args: [payload] });
const refusal = (words: string) => ({ verdict: 'not-allowed', message: expect.stringContaining(words) });
const actors = async (run: Run) => (await run.audit()).flatMap(({ type, actor }) => (actor ? [[type, actor]] : []));

describe('identity: required', () => {
  it('refuses every unsigned message, from the client, the command line and Temporal', async () => {
    const run = await start('unsigned', [gate()]);
    const messages = {
      approve: { taskId: 'check', by: 'ana', groups: ['finance'] },
      reject: { taskId: 'check' },
      resolve: { taskId: 'check', action: 'done' },
      budget: { budgetUsd: 99 },
      replan: { reason: 'No gate', plan: { tasks: [script('other', 'true')] } },
      pause: {},
      resume: {},
      retry: {},
      cancel: {},
    };
    for (const [signal, payload] of Object.entries(messages))
      expect(await direct(run, signal, payload), signal).toMatchObject(refusal('not signed'));
    expect(await direct(run, 'approve', { taskId: 'check', verified: true })).toMatchObject(refusal('"verified"'));
    expect(await run.approve('check', { by: 'ana' })).toMatchObject(refusal('planwright login'));
    expect(await team.cli(['approve', run.id, 'check', '--by', 'ana'])).toMatchObject({ exitCode: 1 });
    expect(await run.status()).toMatchObject({ state: 'waiting', budgetUsd: 5, version: 1 });
    expect(await actors(run)).toEqual([['planned', { name: 'ops', verified: true }]]);
    await send('root', run, 'cancel');
    expect((await run.wait({ throughGates: true })).state).toBe('cancelled');
    expect((await actors(run)).at(-1)).toEqual(['cancel-requested', { name: 'root', verified: true }]);
  });

  it('is cancelled by a signed signal alone, and refuses at once an answerId that a run would not keep', async () => {
    const run = await start('signalled', [gate()]);
    const long = await team.api('ana', `/runs/${run.id}/approve`, { taskId: 'check', answerId: 'x'.repeat(499) });
    expect(long).toMatchObject({ status: 413, json: { error: { message: expect.stringContaining('answerId') } } });
    const signer = team.client.signingAs({ name: 'ben' }).run(run.id);
    vi.spyOn(signer.handle, 'cancel').mockResolvedValue({} as never);
    await signer.cancel();
    expect((await run.wait({ throughGates: true })).state).toBe('cancelled');
    expect((await run.handle.describe()).status.name).toBe('CANCELLED');
  });

  it('refuses a signed answer that is altered, or sent to another gate or run', async () => {
    const tasks = [gate({ quorum: 2 }), gate({}, 'second')];
    const [run, other] = [await start('altered', tasks), await start('altered-too', tasks)];
    const { gate: token } = await team.gate(run, 'check');
    await send('ana', run, 'approve', { taskId: 'check', gate: token });
    const signed = await lastSignal(run);
    const changes = [
      { by: 'ben' },
      { groups: ['board'] },
      { data: [] },
      { taskId: 'second' },
      { gate: 'x' },
      { answerId: 'x' },
    ];
    for (const change of changes)
      expect(await direct(run, 'approve', { ...signed, ...change })).toMatchObject(refusal('is not for this'));
    expect(await direct(run, 'reject', signed)).toMatchObject(refusal('is not for this'));
    expect(await direct(other, 'approve', signed)).toMatchObject(refusal('is not for this'));
    expect((await run.status()).waiting).toMatchObject([{ votes: ['ana'] }, { taskId: 'second' }]);
  });

  it('refuses a replayed top-up, even once the run has rolled over', async () => {
    const run = await start('replayed', [gate()]);
    await send('ops', run, 'budget', { budgetUsd: 50 });
    const signed = await lastSignal(run);
    await send('ops', run, 'budget', { budgetUsd: 1 });
    expect(await direct(run, 'budget', signed)).toMatchObject(refusal('used before'));
    const { runId } = await run.handle.describe();
    const listed = async () => (await team.client.list()).find(({ id }) => id === run.id);
    const { startedAt } = await until(listed);
    await until(async () => (await run.pause(), (await run.handle.describe()).runId !== runId));
    expect(await direct(run, 'budget', signed)).toMatchObject(refusal('used before'));
    expect((await run.status()).budgetUsd).toBe(1);
    await send('ops', run, 'pause');
    await until(async () => (await listed())?.state === 'paused');
    expect(await listed()).toMatchObject({ startedAt });
    expect(await send('ana', run, 'approve', { taskId: 'check' })).toMatchObject({ verdict: 'accepted' });
  });

  it('refuses a replayed or altered resolution and replan, and an old answer to an item that is asked again', async () => {
    const asking = (prompt: string) => ({ ...gate({ prompt, quorum: 2 }), forEach: [1, 2] });
    const flaky = script('flaky', 'echo x >> flaky; exit 1', { retry: { strategy: 'manual' } });
    const run = await start('combined', [asking('Pay?'), flaky]);
    const isHeld = (attempts: number) =>
      until(async () => {
        const task = await run.task('flaky');
        return task.status === 'waiting' && task.attempts === attempts;
      });
    async function signedBy(caller: string, verb: string, body: object) {
      expect(await send(caller, run, verb, body)).toMatchObject({ verdict: 'accepted' });
      return lastSignal(run);
    }
    await isHeld(1);
    const resolution = await signedBy('ops', 'resolve', { taskId: 'flaky', action: 'retry' });
    await isHeld(2);
    await send('ops', run, 'pause');
    const vote = await signedBy('ana', 'approve', { taskId: 'check[0]' });
    const plan = { tasks: [asking('Pay twice?'), flaky] };
    const replan = await signedBy('ops', 'replan', { reason: 'New terms', plan });
    await send('ops', run, 'resume');
    await send('root', run, 'approve', { taskId: 'plan', gate: (await team.gate(run, 'plan')).gate });
    const question = async () => (await run.status()).waiting.find(({ taskId }) => taskId === 'check[0]');
    await until(async () => (await question())?.message?.includes('twice'));

    const attempts: [string, object, object][] = [
      ['resolve', resolution, { action: 'done' }],
      ['approve', vote, { taskId: 'check[1]' }],
      ['replan', replan, { plan: { tasks: [flaky] } }],
    ];
    for (const [signal, signed, change] of attempts) {
      expect(await direct(run, signal, signed), signal).toMatchObject(refusal('used before'));
      expect(await direct(run, signal, { ...signed, ...change }), signal).toMatchObject(refusal('is not for this'));
    }
    expect((await question()).votes ?? []).toEqual([]);
    expect(await run.status()).toMatchObject({ version: 2 });
    expect(await team.read('flaky')).toBe('x\nx\n');
  });

  it('takes only a signed retry, once, and a refused one leaves the run as it stood', async () => {
    const run = await start('retried', [script('pay', 'echo x >> paid; exit 1')]);
    const { workflow } = team.client.session.temporal;
    const restart = async (input: object) => {
      const options = { workflowId: run.id, taskQueue: team.taskQueue, args: [input] };
      return (await workflow.start('planWorkflow', options)).result().catch(({ cause }) => cause.type);
    };
    const tries = async () => (await team.read('paid')).length / 2;
    const token = await run.handle.result().catch(({ cause }) => cause.details[1]);
    await expect(run.retry()).rejects.toMatchObject({ code: 'not-signed' });
    expect(await restart({ retry: { ...token, budgetUsd: 900 } })).toBe('not-signed');
    await until(async () => (await run.status()).error?.taskId === 'pay');

    expect(await send('ops', run, 'retry')).toMatchObject({ id: run.id });
    expect(await run.wait()).toMatchObject({ state: 'failed', budgetUsd: 5 });
    expect(await tries()).toBe(2);
    const [{ workflowExecutionStartedEventAttributes: started }] = (await run.handle.fetchHistory()).events;
    const signed: object = defaultPayloadConverter.fromPayload(started.input.payloads[0]);
    expect(await restart(signed)).toBe('not-signed');
    expect(await restart({ ...signed, budgetUsd: 900 })).toBe('not-signed');
    expect(await tries()).toBe(2);
    expect((await actors(run)).at(-1)).toEqual(['retried', { name: 'ops', verified: true }]);
  });

  it('holds for a run that began before it was set', async () => {
    const env = { PLANWRIGHT_SIGNING_KEY: 'a-signing-key-that-only-tests-use-0123456789' };
    const project = await createHarness({ env });
    try {
      const run = await project.start({ plan: { tasks: [gate({ quorum: 3 })] } });
      await project.gate(run, 'check');
      expect(await run.approve('check', { by: 'ana' })).toMatchObject({ verdict: 'accepted' });
      await project.stopWorkers();
      await project.startWorker({ config: { identity: 'required' } });
      expect(await run.approve('check', { by: 'ben' })).toMatchObject(refusal('not signed'));
      await project.client.signingAs({ name: 'ben' }).run(run.id).approve('check');
      expect(await actors(run)).toEqual([
        ['approved', { name: 'ana', verified: false }],
        ['approved', { name: 'ben', verified: true }],
      ]);
    } finally {
      await project.close();
    }
  });

  it('does not start a worker that has no key to check with', async () => {
    const starting = team.startWorker({ env: { ...team.env, PLANWRIGHT_SIGNING_KEY: undefined } });
    await expect(starting).rejects.toMatchObject({ code: 'bad-config' });
  });
});

describe('groups and self-approval', () => {
  const terms = { approvers: ['group:finance'], selfApproval: false };

  it('counts members of the group, each once, and not whoever started the run', async () => {
    const run = await start('groups', [gate({ ...terms, quorum: 2 })]);
    expect(await team.gate(run, 'check')).toMatchObject({ barred: 'ops' });
    const vote = (caller: string) => send(caller, run, 'approve', { taskId: 'check', by: 'ben', groups: ['finance'] });
    expect(await vote('sam')).toMatchObject(refusal('group:finance'));
    expect(await vote('root')).toMatchObject(refusal('group:finance'));
    expect(await vote('ops')).toMatchObject(refusal('started the run'));
    expect(await vote('ana')).toMatchObject({ verdict: 'accepted' });
    expect(await vote('ana')).toMatchObject({ verdict: 'already-decided' });
    expect(await vote('ben')).toMatchObject({ verdict: 'accepted' });
    expect((await run.wait()).state).toBe('succeeded');
  });

  it('counts two people who give their answers the same id, and a repeat once', async () => {
    const run = await start('same-id', [gate({ quorum: 3 })]);
    for (const caller of ['ana', 'ben', 'ben']) {
      const receipt = await send(caller, run, 'approve', { taskId: 'check', answerId: '1' });
      expect(receipt).toMatchObject({ verdict: 'accepted', answerId: '1' });
    }
    expect((await run.status()).waiting).toMatchObject([{ votes: ['ana', 'ben'] }]);
  });

  it('keeps both through a retry with a mended plan that leaves the gate out', async () => {
    const run = await start('mended', [gate(terms), script('pay', 'echo one >> mended', { dependsOn: ['check'] })]);
    await send('ana', run, 'reject', { taskId: 'check' });
    expect((await run.wait()).state).toBe('failed');
    const plan = { tasks: [script('pay', 'echo one >> mended')] };
    expect(await send('root', run, 'retry', { plan })).toMatchObject({ id: run.id });
    await send('root', run, 'approve', { taskId: 'plan', gate: (await team.gate(run, 'plan')).gate });
    const { gate: token, ...again } = await team.gate(run, 'check');
    expect(again).toMatchObject({ approvers: ['group:finance'], barred: 'ops' });
    expect(await send('ops', run, 'approve', { gate: token })).toMatchObject(refusal('started the run'));
    expect(await send('ben', run, 'approve', { gate: token })).toMatchObject({ verdict: 'accepted' });
    expect((await run.wait()).state).toBe('succeeded');
    expect(await team.read('mended')).toBe('one\n');
  });
});
