import { createHmac, randomUUID } from 'node:crypto';
import { readdir, readFile, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { afterAll, describe, expect, test } from 'vitest';
import { readNamedPlan } from '../../src/adapters/named-plans.js';
import { invoke } from '../support/invoke.js';
import { approval, createProbe, echo, probe } from '../support/plans.js';
import { createTeam } from '../support/team.js';
import { until } from '../support/until.js';

const SECRET = `whsec_${Buffer.from('a secret that only this test uses').toString('base64')}`;
const calls = createProbe();
const sub = (taskId, plan, inputs = {}) => ({ taskId, type: 'workflow', inputs: { plan, inputs } });
const PLANS = {
  refund: {
    goal: 'Refund double charges',
    inputs: { days: { type: 'number' }, note: { default: 'none' } },
    tasks: [probe('pay', '${{ run.id }}')],
    outputs: { days: '${{ inputs.days }}', note: '${{ inputs.note }}', run: '${{ run }}' },
  },
  outer: { tasks: [sub('inner', 'refund', { days: 2 })], outputs: { inner: '${{ tasks.inner.output }}' } },
  gated: { tasks: [approval('sign')] },
  large: {
    tasks: [echo('big', { text: 'x'.repeat(300_000) })],
    outputs: { size: '${{ size(tasks.big.output.text) }}' },
  },
  loop: { tasks: [sub('again', 'loop')] },
  broken: { tasks: [{ taskId: 'a', type: 'tool', tool: 'ecko' }] },
};
const webhook = { secretEnv: 'HOOK_SECRET' };
const team = await createTeam({
  // gc reads every history in its namespace.
  namespace: `triggers-${randomUUID()}`,
  tools: [calls.tool],
  env: { HOOK_SECRET: SECRET },
  files: Object.fromEntries(
    Object.entries(PLANS).map(([name, plan]) => [`plans/${name}.json`, JSON.stringify(plan, null, 1)]),
  ),
  config: {
    identity: 'required',
    plans: Object.fromEntries(Object.keys(PLANS).map((name) => [name, `./plans/${name}.json`])),
    triggers: {
      charged: {
        plan: 'refund',
        webhook,
        inputs: { days: '${{ event.body.days }}', note: '${{ event.body.?note.orValue(event.type) }}' },
      },
      opened: { plan: 'refund', webhook, when: "event.body.action == 'opened'", inputs: { days: 1 } },
      unset: { plan: 'gated', webhook: { secretEnv: 'NOT_SET' } },
    },
  },
});
afterAll(() => team.close());

const cli = (...args: string[]) => invoke([...args, '--json'], { cwd: team.dir, env: team.env });
const result = (id: string) => team.client.run(id).wait();
const base = JSON.parse(await readFile(join(team.dir, 'planwright.config.yaml'), 'utf8'));
const configure = (triggers: object) =>
  writeFile(
    join(team.dir, 'planwright.config.yaml'),
    JSON.stringify({ ...base, triggers: { ...base.triggers, ...triggers } }),
  );
const listed = async (name: string) => (await cli('triggers')).json.triggers.find((each) => each.name === name);

describe('named plans', () => {
  test('a name stands for its plan on the command line, in the API and as a sub-plan', async () => {
    expect((await cli('run', 'refund', '--input', 'days=3')).json.outputs).toMatchObject({ days: 3 });
    const { json } = await team.api('ops', '/runs', { plan: 'outer' });
    expect((await result(json.id)).outputs).toMatchObject({ inner: { days: 2, run: { id: json.id } } });
    expect((await team.api('auditor', '/plans')).json.plans).toEqual(
      expect.arrayContaining([
        { name: 'refund', goal: PLANS.refund.goal, inputs: PLANS.refund.inputs },
        { name: 'loop', error: 'The plan "loop" includes itself: loop -> loop.' },
      ]),
    );
  });

  test('a mistyped name is refused with the nearest one, and never taken for a goal', async () => {
    const wanted = { code: 'unknown-plan', hint: 'Did you mean "refund"?' };
    expect((await cli('run', 'refnud')).json.error).toMatchObject(wanted);
    expect(await team.api('ops', '/runs', { plan: 'refnud' })).toMatchObject({ status: 404, json: { error: wanted } });
    const plan = { tasks: [sub('inner', 'refnud')] };
    expect((await team.run({ plan } as any)).error).toMatchObject(wanted);
    const checked = await team.api('auditor', '/validate', { plan });
    expect(checked.json.diagnostics).toMatchObject([{ ...wanted, path: ['tasks', 0, 'inputs', 'plan'] }]);
  });

  test('names that multiply into more tasks than the limit are refused at once', async () => {
    const plans = {};
    for (const [name, next] of [
      ['a', 'b'],
      ['b', 'c'],
      ['c', 'd'],
      ['d', 'gated'],
    ]) {
      plans[name] = team.path(`plans/wide-${name}.json`);
      await writeFile(
        plans[name],
        JSON.stringify({ tasks: Array.from({ length: 100 }, (_, at) => sub(`t${at}`, next)) }),
      );
    }
    const { diagnostics } = await readNamedPlan('a', { plans: { ...plans, gated: team.path('plans/gated.json') } });
    expect(diagnostics).toMatchObject([{ code: 'too-large' }]);
  });

  test('the published plan holds the sub-plan, so an edit of its file does not change a run', async () => {
    const tasks = [approval('sign'), { ...sub('inner', 'refund', { days: 5 }), dependsOn: ['sign'] }];
    const run = await team.start({ plan: { tasks, outputs: { days: '${{ tasks.inner.output.days }}' } } } as any);
    await run.wait();
    const file = join(team.dir, 'plans/refund.json');
    await writeFile(file, 'tasks: [');
    await team.api('ana', `/runs/${run.id}/approve`, { taskId: 'sign' });
    const { outputs } = await run.wait().finally(() => writeFile(file, JSON.stringify(PLANS.refund)));
    expect(outputs).toEqual({ days: 5 });
  });

  test('run.* is the same after a retry and in a mended plan', async () => {
    calls.fail('flaky');
    const tasks = [echo('first', { run: '${{ run }}' }), probe('flaky', 'flaky', { dependsOn: ['first'] })];
    const { id } = await team.run({ plan: { tasks } } as any);
    const outputs = { first: '${{ tasks.first.output.run }}', now: '${{ run }}' };
    await team.api('ops', `/runs/${id}/retry`, { plan: { tasks, outputs }, acceptPlan: true });
    const { first, now }: any = (await result(id)).outputs;
    expect(first).toEqual({ id, startedAt: expect.stringMatching(/^\d{4}-.*Z$/), scheduledAt: first.startedAt });
    expect(now).toEqual(first);
    const checked = await team.api('auditor', '/validate', {
      plan: { tasks: [echo('a', { at: '${{ run.startAt }}' })] },
    });
    expect(checked.json.diagnostics).toMatchObject([{ code: 'bad-reference', hint: 'Did you mean "startedAt"?' }]);
  });
});

describe('schedules', () => {
  const monday = { plan: 'refund', cron: '0 9 * * MON', timezone: 'Asia/Kolkata', inputs: { days: 7 } };
  const apply = async () => (await cli('triggers', 'apply', '--force')).json;

  test('apply creates, updates and deletes them, and the list says when they differ', async () => {
    await configure({ monday });
    expect(await listed('monday')).toMatchObject({
      applied: false,
      next: [],
      problem: expect.stringContaining('apply'),
    });
    expect(await apply()).toEqual({ changes: [{ name: 'monday', change: 'created' }] });
    const { applied, next } = await listed('monday');
    expect([applied, new Date(next[0]).getUTCDay(), next[0].slice(11)]).toEqual([true, 1, '03:30:00.000Z']);
    expect((await apply()).changes[0].change).toBe('unchanged');

    await configure({ monday: { ...monday, inputs: { days: 14 } } });
    expect((await listed('monday')).applied).toBe(false);
    expect((await apply()).changes[0].change).toBe('updated');
    const fired = (await cli('triggers', 'fire', 'monday', '--wait')).json;
    expect(fired.outputs.days).toBe(14);
    await until(async () => (await listed('monday')).last?.state === 'succeeded');
    expect((await listed('monday')).last.runId).toBe(fired.id);

    await configure({});
    expect((await listed('monday')).problem).toContain('still starts runs');
    expect(await apply()).toEqual({ changes: [{ name: 'monday', change: 'deleted' }] });
    expect(await listed('monday')).toBeUndefined();
  });

  test('a schedule that could not run is refused by name', async () => {
    const refusal = async (trigger: object, ...flags: string[]) => {
      await configure({ bad: trigger });
      return (await cli('triggers', 'apply', ...flags)).json.error.message;
    };
    expect(await refusal({ ...monday, cron: '0 25 * * *' }, '--force')).toMatch(/"bad".*hour/i);
    expect(await refusal({ ...monday, inputs: {} })).toMatch(/"bad".*"days" has no value/);
    expect(await refusal({ ...monday, inputs: { days: 'soon' } })).toMatch(/"bad".*type number/);
    expect(await refusal({ plan: 'broken', cron: '@daily' })).toMatch(/"bad".*ecko/);
    expect(await refusal({ ...monday, timezone: 'Europe/Berln' })).toMatch(/time zone/);
    expect(await refusal({ ...monday, plan: 'refnud' })).toMatch(/Did you mean "refund"/);
    expect(await refusal({ ...monday, webhook })).toMatch(/either a cron or a webhook/);
    await configure({});
    expect(await apply()).toEqual({ changes: [] });
  });

  test('apply warns of a cron that Temporal reads otherwise than other programs do', async () => {
    await configure({ six: { ...monday, cron: '0 0 9 * * *' }, both: { ...monday, cron: '0 9 1 * MON' }, monday });
    const { stderr } = await cli('triggers', 'apply', '--force');
    expect(stderr.trim().split('\n')).toEqual([
      expect.stringMatching(/"six".*year/),
      expect.stringMatching(/"both".*both/),
    ]);
  });

  test('they start runs that know their time, and skip while the last one is open', async () => {
    await configure({ tick: { ...monday, cron: '@every 2s' }, held: { plan: 'gated', cron: '@every 1s' } });
    await apply();
    const { runId } = await until(async () => (await listed('tick')).last);
    const { run }: any = (await result(runId)).outputs;
    expect(runId).toContain(run.scheduledAt.replace('.000Z', 'Z'));
    expect(Date.parse(run.startedAt)).toBeGreaterThan(Date.parse(run.scheduledAt));
    await until(async () => (await listed('held')).skipped >= 2);
    await configure({});
    await apply();
    const held = (await team.client.list()).filter(({ id }) => id.startsWith('held.'));
    expect(held).toHaveLength(1);
    await result(held[0].id);
    expect((await team.api('ana', `/runs/${encodeURIComponent(held[0].id)}/approve`, { taskId: 'sign' })).status).toBe(
      200,
    );
    expect((await result(held[0].id)).state).toBe('succeeded');
  });

  test('the other overlap policies start, queue or cancel as they say', async () => {
    const policies = ['allow-all', 'buffer-one', 'buffer-all', 'cancel-other'];
    await configure(
      Object.fromEntries(policies.map((overlap) => [overlap, { plan: 'gated', cron: '@yearly', overlap }])),
    );
    await apply();
    const runsOf = async (name: string) => (await team.client.list()).filter(({ id }) => id.startsWith(`${name}.`));
    const states = async (name: string) => (await runsOf(name)).map(({ state }) => state).join(' ');
    const scheduleOf = (name: string) =>
      team.client.session.temporal.schedule.getHandle(`planwright/${team.taskQueue}/${name}`);
    /** Three starts that are due at once, under the schedule's own policy. */
    const threeYears = (name: string) =>
      scheduleOf(name).backfill({ start: new Date('2020-06-01'), end: new Date('2023-06-01') });
    async function answerInTurn(name: string, count: number) {
      for (let done = 0; done < count; done++) {
        await until(async () => (await states(name)) === `waiting${' succeeded'.repeat(done)}`);
        const [{ id }] = await runsOf(name);
        await team.api('ana', `/runs/${encodeURIComponent(id)}/approve`, { taskId: 'sign' });
      }
    }
    await Promise.all(['allow-all', 'buffer-one', 'buffer-all'].map(threeYears));
    await scheduleOf('cancel-other').trigger('SKIP');
    await Promise.all([answerInTurn('buffer-one', 2), answerInTurn('buffer-all', 3)]);
    expect((await listed('buffer-one')).skipped).toBe(1);
    await until(async () => (await states('allow-all')) === 'waiting waiting waiting');
    await until(async () => (await states('cancel-other')) === 'waiting');
    await threeYears('cancel-other');
    await until(async () => (await states('cancel-other')) === 'waiting cancelled');
    await configure({});
    await apply();
  });

  test('gc keeps the stored plan of a schedule that has never run', async () => {
    await configure({ yearly: { plan: 'large', cron: '@yearly' } });
    await apply();
    const { services, temporal } = team.client.session;
    const orphan = await services.store.put({ needed: false });
    const longAgo = new Date(2020, 0);
    for (const name of await readdir(services.home, { recursive: true }))
      await utimes(join(services.home, name), longAgo, longAgo);
    await cli('gc');
    const kept = [];
    for await (const { blob } of services.store.list()) kept.push(blob);
    const schedule = temporal.schedule.getHandle(`planwright/${team.taskQueue}/yearly`);
    const [{ request }]: any = (await schedule.describe()).action.args;
    expect([kept.includes(request.blob), kept.includes(orphan.blob)]).toEqual([true, false]);
    await schedule.trigger();
    const { runId } = await until(async () => (await listed('yearly')).last);
    expect((await result(runId)).outputs).toEqual({ size: 300_000 });
    await configure({});
  });
});

describe('inbound webhooks', () => {
  const standard = (id: string, body: string, time = new Date()) => ({
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(time.getTime() / 1000)),
    'webhook-signature': new Webhook(SECRET).sign(id, time, body),
  });
  const gitHub = (id: string, body: string, event = 'issues') => ({
    'x-github-delivery': id,
    'x-github-event': event,
    'x-hub-signature-256': `sha256=${createHmac('sha256', SECRET).update(body).digest('hex')}`,
  });
  async function post(name: string, body: string, headers: Record<string, string>, url = team.url) {
    const response = await fetch(`${url}/hooks/${name}`, { method: 'POST', body, headers });
    return { status: response.status, ...((await response.json()) as any) };
  }

  test('one delivery is one run: sent at once to two servers, after it has ended, and after gc', async () => {
    const body = '{"days": 3, "note": "${{ secrets.HOOK_SECRET }}"}';
    const other = await team.serve();
    const send = (url?: string) => post('charged', body, standard('msg/1 2', body), url);
    const replies = await Promise.all([team.url, other.url, team.url, other.url].map(send));
    const [{ id }] = replies;
    expect(replies.map((reply) => [reply.status, reply.id])).toEqual(Array(4).fill([200, id]));
    expect((await result(id)).outputs).toMatchObject({ days: 3, note: '${{ secrets.HOOK_SECRET }}' });
    await until(async () => (await listed('charged')).last?.state === 'succeeded');
    expect((await cli('gc', '--closed-before', '0s')).exitCode).toBe(0);
    expect(await send()).toEqual({ status: 200, id, attached: true });
    expect(calls.count(id)).toBe(1);
    expect((await post('charged', body, standard('msg_2', body))).id).not.toBe(id);
  });

  test("GitHub's deliveries are taken as JSON and as a form, but for its ping and what `when` leaves out", async () => {
    for (const body of ['{"days": 4}', `payload=${encodeURIComponent('{"days": 4}')}`]) {
      const { id } = await post('charged', body, gitHub(randomUUID(), body));
      expect((await result(id)).outputs).toMatchObject({ days: 4, note: 'issues' });
    }
    const ignored = { status: 200, ignored: expect.any(String) };
    expect(await post('charged', '{}', gitHub('ping-1', '{}', 'ping'))).toEqual(ignored);
    const [closed, opened] = ['{"action": "closed"}', '{"action": "opened"}'];
    expect(await post('opened', closed, gitHub('d-1', closed))).toEqual(ignored);
    expect((await post('opened', opened, gitHub('d-2', opened))).id).toMatch(/^opened\..*hook-d-2$/);
  });

  test('a delivery that is unsigned, altered, stale or unfit starts nothing, and can be sent again', async () => {
    const body = '{"days": 3}';
    const refused = await Promise.all([
      post('charged', body, {}),
      post('charged', '{"days": 300}', standard('again', body)),
      post('charged', '{"days": 300}', gitHub('again', body)),
      post('charged', body, { ...standard('other', body), 'webhook-id': 'again' }),
      post('charged', body, standard('again', body, new Date(Date.now() - 3600_000))),
      post('charged', body, gitHub('', body)),
      post('charged', 'days', standard('again', 'days')),
      post('charged', '{}', standard('again', '{}')),
      post('charged', '{"days": "many"}', standard('again', '{"days": "many"}')),
      post('constructor', body, standard('again', body)),
      post('unset', body, standard('again', body)),
    ]);
    expect(refused.map(({ status }) => status)).toEqual([401, 401, 401, 401, 401, 400, 400, 400, 400, 404, 500]);
    expect(await post('charged', body, standard('again', body))).toMatchObject({ status: 200, attached: false });
  });

  test('an operator can fire one with a body, and a viewer cannot', async () => {
    const fire = (caller: string) => team.api(caller, '/triggers/charged/fire', { body: { days: 9, note: 'try' } });
    expect((await fire('auditor')).status).toBe(403);
    expect((await result((await fire('ops')).json.id)).outputs).toMatchObject({ days: 9 });
    const fired = await cli('triggers', 'fire', 'charged', '--body', '{"days": 8}', '--wait');
    expect(fired.json.outputs).toMatchObject({ days: 8 });
  });
});
