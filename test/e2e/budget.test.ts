import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createHarness } from '../support/harness.js';
import { startModelServer } from '../support/model-server.js';
import { createProbe, probe } from '../support/plans.js';
import { until } from '../support/until.js';

const paid = createProbe({ costUsd: 0.3 });
let harness;
let model;
beforeAll(async () => {
  // Every reply uses all 300 tokens that it may, at $1,000 a million: $0.30.
  model = await startModelServer(({ text }) => ({
    text: text.includes('garbled') ? 'oops' : 'ok',
    usage: { input: 10, output: 300 },
  }));
  const models = {
    default: model.entry({ price: { input: 0, output: 1000 } }),
    mystery: { baseUrl: model.baseUrl, model: 'mystery' },
  };
  harness = await createHarness({ tools: [paid.tool], config: { models } });
});
afterAll(() => Promise.all([harness.close(), model.close()]));

const asked = (word) => model.requests.filter(({ text }) => text.includes(word)).length;
const ask = (taskId, prompt, inputs = {}) => ({
  taskId,
  type: 'llm',
  inputs: { prompt, maxTokens: 300, ...inputs },
  estimate: { costUsd: 0.01 },
});

describe.concurrent('the budget', () => {
  test('the most that a call can cost is reserved first, the run waits at the cap, and a top-up continues it', async () => {
    const tasks = Array.from({ length: 10 }, (_, at) => ask(`t${at}`, 'capped'));
    const run = await harness.start({ plan: { tasks }, constraints: { budgetUsd: 1 } });
    const status = await run.wait();
    expect(status).toMatchObject({
      state: 'waiting',
      spentUsd: 0.9,
      waiting: [{ reason: 'budget', budgetUsd: 1.2, likelyUsd: 3 }],
    });
    expect(asked('capped')).toBe(3);
    expect((await run.budget(0.5)).verdict).toBe('not-allowed');
    await run.budget(3);
    expect(await run.wait()).toMatchObject({ state: 'succeeded', spentUsd: 3 });
  });

  test('billed failures count', async () => {
    const task = {
      ...ask('a', 'garbled', { schema: { type: 'object' } }),
      retry: { strategy: 'immediate', maxAttempts: 9 },
    };
    const status = await harness.run({ plan: { tasks: [task] }, constraints: { budgetUsd: 1 } });
    expect(status).toMatchObject({ state: 'waiting', spentUsd: 0.9, waiting: [{ taskId: 'a', reason: 'budget' }] });
    expect(asked('garbled')).toBe(3);
  });

  test('sub-plans and items share the one ledger', async () => {
    const release = paid.hold('shared');
    const plan = { tasks: [probe('x', 'shared', { forEach: '${{ [1, 2, 3] }}' })] };
    const tasks = ['a', 'b'].map((taskId) => ({
      taskId,
      type: 'workflow',
      inputs: { plan },
      estimate: { costUsd: 0.1 },
    }));
    const run = await harness.start({ plan: { tasks }, constraints: { budgetUsd: 1 } });
    await until(() => paid.count('shared') === 3);
    release();
    expect(await run.wait()).toMatchObject({ state: 'waiting', spentUsd: 0.9 });
    expect(paid.count('shared')).toBe(3);
  });

  test('a model with no known price is refused, not taken for free', async () => {
    const status = await harness.run({ plan: { tasks: [ask('a', 'unpriced', { model: 'mystery' })] } });
    expect(status).toMatchObject({ state: 'failed', error: { code: 'unknown-price' } });
    expect(asked('unpriced')).toBe(0);
  });

  test('planning waits for money too', async () => {
    const status = await harness.run({ goal: 'Summarise the frugal report', constraints: { budgetUsd: 0.01 } });
    expect(status).toMatchObject({ state: 'waiting', spentUsd: 0, waiting: [{ taskId: 'plan', reason: 'budget' }] });
    expect(asked('frugal')).toBe(0);
  });
});
