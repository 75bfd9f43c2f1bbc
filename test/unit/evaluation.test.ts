import { expect, test } from 'vitest';
import type { Dataset } from '../../eval/datasets.js';
import { evaluatePlanning, resultTables } from '../../eval/planning.js';
import { withInterval } from '../../eval/scores.js';
import { planningScript } from '../support/planning-script.js';
import { planningCatalog, scriptedContext } from '../support/planning.js';

const sales = { taskId: 'a', type: 'tool', tool: 'fetch_sales', inputs: { month: 'May' } } as const;
const inputs = { to: 'finance', body: '${{ tasks.a.output }}' };
const mail = { taskId: 'b', type: 'tool', tool: 'send_email', inputs } as const;
const dataset: Dataset = {
  benchmark: 'Shop',
  tools: planningCatalog().tools,
  cases: [{ goal: 'Mail the sales', plan: { tasks: [sales, mail] } }],
};

function evaluate(plans, baseline: string) {
  const model = scriptedContext(planningScript({ plans, other: () => baseline })).models();
  return evaluatePlanning([dataset], model, {
    strategy: 'graph',
    concurrency: 1,
    methods: ['baseline', 'planwright'],
    log() {},
  });
}

test('the baseline is scored even when it is invalid, repairs are counted, and no case is its own past', async () => {
  const unclosed = JSON.stringify({ tasks: [sales, { ...mail, tool: 'send_mail' }] }).slice(0, -1);
  const june = { ...sales, inputs: { month: 'June' } };
  const results = await evaluate([{ tasks: [mail] }, { tasks: [june, mail] }], unclosed);
  expect(results).toMatchObject([
    { method: 'baseline', valid: false, nodeF1: 0.5, edgeF1: 0, calls: 1 },
    { method: 'planwright', valid: true, nodeF1: 1, edgeF1: 1, argumentF1: 2 / 3, calls: 3 },
  ]);
  expect(resultTables(results)).toContain('| Shop | Plain prompt | 1 | 0 | 50.0 | 0.0 |');
  expect(resultTables(results)).toContain('| Shop | Plain prompt | 50.0 | 100.0 |');
});

test('a plan that Planwright would not publish scores nothing', async () => {
  const [, ours] = await evaluate([{ tasks: [mail] }], 'No.');
  expect(ours).toMatchObject({ valid: false, nodeF1: 0, edgeF1: 0, calls: 5 });
});

test("an interval is Student's", () => {
  expect(withInterval([0, 1, 1, 1])).toBe('75.0 ± 79.5');
});
