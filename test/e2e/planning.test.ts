import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { kindOf, planningScript, strictnessFault } from '../support/planning-script.js';
import { codes } from '../support/plans.js';
import { mail, openShop, sales } from '../support/shop.js';

let shop: Awaited<ReturnType<typeof openShop>>;
beforeAll(async () => void (shop = await openShop()));
afterAll(() => shop.close());

const goal = 'Email the sales of May to finance';
const report = { tasks: [sales('sales'), mail('mail', 'sales')] };

async function carryOut(strategy: string) {
  const run = await shop.harness.start({ goal, strategy, acceptPlan: true });
  const status = await run.wait();
  expect(status).toMatchObject({ state: 'succeeded' });
  return { status, plan: await run.plan() };
}

describe('strategies', () => {
  test('graph: auto says why, and nothing runs until the plan has been reviewed', async () => {
    shop.script({ plans: [report], analysis: { risks: ['the wrong recipient'] } });
    const run = await shop.harness.start({ goal: `${goal}, for under $1` });
    expect(await run.wait()).toMatchObject({
      state: 'waiting',
      budgetUsd: 1,
      waiting: [{ taskId: 'plan', reason: 'review' }],
    });
    expect(shop.calls).toEqual([]);
    expect(await run.plan()).toMatchObject({
      analysis: { risks: ['the wrong recipient'], constraints: ['spend at most $1'] },
      metadata: {
        agentId: 'strong',
        strategy: 'graph',
        notes: expect.arrayContaining([expect.stringContaining('side by side')]),
      },
    });
    await run.approve('plan');
    expect(await run.outputs()).toEqual({ mail: { sent: true } });
    expect(shop.calls).toEqual(['fetch_sales May', 'send_email finance: Total: 3']);
  });

  test('a sub-goal that a model planned is reviewed too, and what was shown is what runs', async () => {
    shop.script({ plans: [report] });
    const run = await shop.harness.start({ plan: { tasks: [{ taskId: 'sub', type: 'workflow', inputs: { goal } }] } });
    expect((await run.wait()).waiting).toMatchObject([{ taskId: 'sub', reason: 'review' }]);
    expect(shop.calls).toEqual([]);
    shop.script({ plans: [{ tasks: [sales('other', 'June')] }] });
    await run.approve('sub');
    expect((await run.wait()).state).toBe('succeeded');
    expect(shop.calls).toEqual(['fetch_sales May', 'send_email finance: Total: 3']);
  });

  test('sequential runs unrelated steps in the order listed', async () => {
    shop.script({ plans: [{ tasks: [sales('c', 'July'), sales('b', 'June'), sales('a')] }] });
    const { plan } = await carryOut('sequential');
    expect(plan.tasks.map((task) => task.dependsOn ?? [])).toEqual([[], ['c'], ['b']]);
    expect(shop.calls).toEqual(['fetch_sales July', 'fetch_sales June', 'fetch_sales May']);
  });

  test('hierarchical passes results from one sub-goal to the next', async () => {
    const subGoals = [
      { id: 'gather', goal: 'Gather' },
      { id: 'tell', goal: 'Tell', after: ['gather'] },
    ];
    shop.script({ plans: [{ subGoals }, { tasks: [sales('get')] }, { tasks: [mail('send', 'gather_get')] }] });
    const { plan } = await carryOut('hierarchical');
    expect(plan).toMatchObject({
      subGoals: [{ id: 'gather' }, { id: 'tell' }],
      tasks: [{ parent: 'gather' }, { parent: 'tell' }],
    });
    expect(shop.calls).toContain('send_email finance: Total: 3');
  });

  test('tree-search runs only the best candidate, and is charged for all', async () => {
    const broken = { tasks: [sales('sales', 'June'), mail('mail', 'nothing')] };
    shop.script({
      plans: ({ text }) => ({
        json: text.includes('finishes soonest') ? report : broken,
        usage: { input: 1000, output: 500 },
      }),
    });
    const { plan, status } = await carryOut('tree-search');
    expect(plan.metadata.alternatives).toHaveLength(3);
    expect(shop.calls).toEqual(['fetch_sales May', 'send_email finance: Total: 3']);
    expect(status.spentUsd).toBeGreaterThan(4 * 0.002);
  });

  const fetchThenAnswer = ({ text, tools }) =>
    tools.includes('fetch_sales') && !text.includes('"total"')
      ? { toolCalls: [{ name: 'fetch_sales', input: { month: 'May' } }] }
      : 'The total is 3.';

  test('react makes each turn and each call a task of the run', async () => {
    shop.script({ plans: [], other: fetchThenAnswer });
    const { status } = await carryOut('react');
    expect(status.outputs).toEqual({ answer: 'The total is 3.' });
    expect(status.tasks.filter(({ taskId }) => taskId.startsWith('answer/'))).toHaveLength(3);
    expect(shop.calls).toEqual(['fetch_sales May']);
  });

  test('planner-executor outlines with the strong model and works with the cheap one', async () => {
    const steps = [
      { id: 'find', goal: 'Find the total', tools: ['fetch_sales'] },
      { id: 'word', goal: 'Word it nicely', dependsOn: ['find'] },
    ];
    shop.script({ plans: [{ steps }], other: fetchThenAnswer });
    await carryOut('planner-executor');
    expect(shop.requests.map(({ model }) => model)).toEqual(['strong', 'strong', 'cheap', 'cheap', 'cheap']);
    expect(shop.requests.at(-1).text).toMatch(/Word it nicely[^]*The total is 3/);
  });
});

describe("a model's reply", () => {
  test('gives the same plan in a fence, after prose or after thinking, with no extra call', async () => {
    const tricky = 'Use ```json fences``` and <think>tags</think> as they are';
    const final = JSON.stringify({ tasks: [sales('sales', tricky)] });
    const draft = JSON.stringify({
      tasks: [sales('draft'), sales('longer', 'June'), sales('than', 'July'), sales('final', 'August')],
    });
    const replies = [
      final,
      `\`\`\`json\n${final}\n\`\`\``,
      `Here is the plan:\n${final}\nEnjoy!`,
      `<think>${draft}</think>${final}`,
      `${draft}\n</think>\n${final}`,
    ];
    const planIds = new Set();
    for (const reply of replies) {
      shop.script({ plans: [reply] });
      const plan = await shop.harness.client.plan({ goal });
      expect(plan.tasks).toMatchObject([{ taskId: 'sales', inputs: { month: tricky } }]);
      expect(shop.plannings()).toHaveLength(1);
      planIds.add(plan.metadata.planId);
    }
    expect(planIds.size).toBe(1);
  });

  const twelve = Array.from({ length: 12 }, (_, n) => sales(`t${n}`, `month ${n}`));
  const cutOff = {
    text: JSON.stringify({ tasks: twelve.slice(0, 7) }).slice(0, -2),
    truncated: true,
    usage: { input: 0, output: 4000 },
  };

  test('that was cut off is asked for again with more room', async () => {
    shop.script({ plans: [cutOff, { tasks: twelve }] });
    expect((await shop.harness.client.plan({ goal })).tasks).toHaveLength(12);
    expect(shop.plannings().map(({ maxTokens }) => maxTokens)).toEqual([4096, 8192]);
  });

  test('that is always cut off is never accepted, is paid for, and fails naming the limit', async () => {
    shop.script({ plans: [cutOff] });
    const status = await shop.harness.run({ goal, acceptPlan: true });
    expect(status).toMatchObject({
      state: 'failed',
      version: 0,
      error: { code: 'output-limit', message: expect.stringContaining('16384') },
    });
    expect(shop.plannings()).toHaveLength(3);
    expect(status.spentUsd).toBeGreaterThan(3 * 0.008);
    expect(shop.calls).toEqual([]);
  });

  test('is asked for in a schema that strict providers accept, and bounds are checked here', async () => {
    const free = { taskId: 'free', tool: 'echo', dependsOn: [], options: [{ name: 'any', value: '{"deep":[1]}' }] };
    const read = (path: string) => ({ taskId: 'read', tool: 'read_file', inputs: { path } });
    const script: any = planningScript({ plans: [{ tasks: [free, read('')] }, { tasks: [free] }] });
    shop.script((request) => {
      const message = strictnessFault(request.schema);
      return message ? { status: 400, message } : script(request);
    });
    expect((await shop.harness.run({ goal, acceptPlan: true })).outputs).toEqual({ free: { any: { deep: [1] } } });
    expect(shop.requests.map(kindOf)).toEqual(['analysis', 'plan', 'plan']);
  });
});

describe('invented tools', () => {
  const faulty = { tasks: [{ ...sales('sales'), inputs: {} }, mail('mail', 'sales', { tool: 'send_mail' })] };

  test('go back to the planner together with other faults, with the nearest name', async () => {
    shop.script({ plans: [faulty, report] });
    await carryOut('graph');
    expect(shop.plannings()[1].text.split('The last reply was refused')[1]).toMatch(/month[^]*send_mail[^]*send_email/);
    expect(shop.calls).toHaveLength(2);
  });

  test('are never published, however often they are proposed', async () => {
    shop.script({ plans: [{ tasks: [sales('sales'), faulty.tasks[1]] }] });
    const status = await shop.harness.run({ goal, planOnly: true });
    expect(status).toMatchObject({ state: 'failed', plans: [] });
    expect(codes(status)).toContain('unknown-tool');
    expect(shop.plannings()).toHaveLength(4);
  });

  test('an impossible goal is reported as impossible, with what is missing', async () => {
    shop.script({ plans: [{ tasks: [], missing: ['a way to post letters'] }] });
    const { error } = await shop.harness.run({ goal: 'Post a letter' });
    expect(error).toMatchObject({ code: 'impossible-goal', message: expect.stringContaining('a way to post letters') });
  });
});

test('contradictory constraints cost nothing', async () => {
  shop.script({ plans: [report] });
  const status = await shop.harness.run({
    goal: `${goal}. Use only send_email.`,
    constraints: { security: ['no-writes'] },
  });
  expect(status).toMatchObject({ state: 'failed', spentUsd: 0, error: { code: 'contradiction' } });
  expect(shop.requests).toEqual([]);
});

test('planning waits out a rate limit', async () => {
  shop.script({ plans: [{ status: 429, headers: { 'retry-after': '1' } }, report] });
  expect((await shop.harness.client.plan({ goal })).tasks).toHaveLength(2);
});
