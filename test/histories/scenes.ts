// Between them these runs use every workflow, and every kind of command that the workflows send.
import { after, approval, echo, shell } from '../support/plans.js';
import { until } from '../support/until.js';

const range = (count) => Array.from({ length: count }, (_, at) => at);

async function begin(client, id, request) {
  const run = await client.start(request, { id });
  await run.wait();
  return run;
}

async function approveAll(run) {
  for (let status = await run.wait(); status.state === 'waiting'; status = await run.wait()) {
    const [{ taskId, gate, budgetUsd }] = status.waiting;
    await (gate ? run.approve(taskId, { gate }) : run.budget(budgetUsd + 1));
  }
}

export const scenes = {
  async gates(client, id) {
    const tasks = [approval('ask', { data: range(900), quorum: 2 }), approval('no'), approval('late', { expiresIn: 1 }), echo('end', {}, after('ask'))];
    const run = await begin(client, id, { plan: { tasks } });
    await run.handle.signal('approve', 'malformed');
    await run.pause();
    await run.approve('ask', { by: 'legal', data: range(800) });
    await run.approve('ask', { by: 'finance', gate: (await run.status()).waiting.find(({ votes }) => votes).gate });
    await run.reject('no');
    await run.resume();
    await run.wait({ throughGates: true });
  },

  async expansions(client, id) {
    const plan = { tasks: [echo('a'), approval('ask', {}, after('a'))] };
    // oxlint-disable-next-line unicorn/no-thenable -- the plan format's own key
    const check = { taskId: 'check', type: 'conditional', inputs: { if: true, then: ['sub'], else: ['other'] } };
    const each = echo('each', { text: `\${{ item }}${'x'.repeat(1500)}` }, { forEach: range(7) });
    await approveAll(await begin(client, id, { plan: { tasks: [check, { taskId: 'sub', type: 'workflow', inputs: { plan } }, echo('other'), each] } }));
  },

  async replan(client, id) {
    const tasks = [echo('a'), approval('ask', {}, after('a'))];
    const run = await begin(client, id, { plan: { tasks } });
    await run.replan({ reason: 'A report is needed too', plan: { tasks: [...tasks, shell('report', 'true')] } });
    await approveAll(run);
  },

  async model(client, id) {
    await approveAll(await begin(client, id, { goal: 'Greet the team', constraints: { budgetUsd: 0.001 } }));
  },

  async retries(client, id) {
    const tasks = [shell('manual', 'exit 1', { retry: { strategy: 'manual' } }), shell('flaky', 'exit 1', { idempotent: true, retry: { maxAttempts: 2, delay: '10ms' }, estimate: { costUsd: 0.01 }, ...after('manual') })];
    const run = await begin(client, id, { plan: { tasks: [echo('a', {}, { compensate: { type: 'tool', tool: 'echo' } }), ...tasks] } });
    await run.resolve('manual', 'done');
    await run.wait();
  },

  /** Ends failed, so that a test can continue it from the stored results. */
  async resumable(client, id) {
    const tasks = [shell('once', 'echo again > repeated; seq 2000'), shell('needs', 'test -e ready', after('once'))];
    const run = await begin(client, id, { plan: { tasks, outputs: { length: '${{ size(tasks.once.output.stdout) }}' } } });
    await run.retry();
    await run.wait();
  },

  async detached(client, id) {
    const { blob } = await client.session.store.put('text');
    const external = { taskId: 'external', type: 'workflow', inputs: { workflowType: 'blobWorkflow', args: [{ blob, offset: 0 }] } };
    const run = await client.start({ plan: { tasks: [external, shell('long', 'sleep 600', { timeout: '1h' })] } }, { id });
    await until(async () => (await run.status()).counts.succeeded === 1);
    await run.cancel();
    await run.wait({ throughGates: true });
  },

  async large(client, id) {
    const batched = range(1050).map((at) => echo(`b${at}`, {}, after('each')));
    await approveAll(await begin(client, id, { plan: { execution: { maxParallel: 2 }, tasks: [approval('ask'), shell('each', 'true', { forEach: range(30) }), ...batched] } }));
  },

  /** The held read keeps its sprint open, so the others are reported by Update. */
  async sprint(client, id, site) {
    const read = (taskId, more = {}) => ({ taskId, type: 'http', inputs: { url: `${site.url}/${taskId}` }, ...more });
    const tasks = [read('held'), read('a'), read('b', { when: '${{ tasks.a.output.status == 200 }}' }), approval('ask', {}, after('b')), read('c', after('ask'))];
    const run = await client.start({ plan: { tasks } }, { id });
    await until(async () => (await run.status()).waiting.length > 0);
    await run.pause();
    await run.resume();
    await run.approve('ask');
    await until(async () => (await run.status()).counts.succeeded === 4);
    site.release();
    await run.wait();
  },

  async failedItems(client, id) {
    const each = { taskId: 'each', type: 'script', forEach: ['a', 'b'], itemKey: '${{ item }}', tolerateFailures: 1, inputs: { run: 'test $NAME = a -o -e tried || ! touch tried', env: { NAME: '${{ item }}' } } };
    const run = await client.start({ plan: { tasks: [each, approval('ask')] } }, { id, by: 'ops' });
    await run.wait();
    await run.retry({ failed: true });
    await approveAll(run);
  },

  published: (client, id) => client.plan({ plan: { tasks: [echo('a')] } }, { id }),
  invalid: (client, id) => begin(client, id, { plan: { tasks: [echo('a', {}, after('a'))] } }),
  open: (client, id) => begin(client, id, { plan: { tasks: [approval('ask', { expiresIn: '1d' })] } }),

  async interview(client, id) {
    const interview = await client.startInterview({ request: 'Add a flag for JSON output' }, { id });
    for (const text of ['yes', 'yes', '/back', 'yes']) await interview.answer(text);
  },
};
