import { expect, test } from 'vitest';
import type { Dataset } from '../../eval/datasets.js';
import { evaluatePlanning, resultTable } from '../../eval/planning.js';
import { planningScript } from '../support/planning-script.js';
import { planningCatalog, scriptedContext } from '../support/planning.js';

const dataset: Dataset = {
  name: 'ultratool',
  tools: planningCatalog().tools,
  cases: [
    {
      request: 'Mail the sales',
      gold: { nodes: ['fetch_sales', 'send_email'], edges: [['fetch_sales', 'send_email']] },
    },
  ],
};
const sales = { taskId: 'a', tool: 'fetch_sales', inputs: { month: 'May' } };
const mail = { taskId: 'b', tool: 'send_email', inputs: { to: 'finance', body: '${{ tasks.a.output }}' } };

function evaluate(plans, baseline: string) {
  const model = scriptedContext(planningScript({ plans, other: () => baseline })).models();
  return evaluatePlanning([dataset], model, {
    strategy: 'graph',
    concurrency: 1,
    methods: ['baseline', 'planwright'],
    log() {},
  });
}

test('the baseline is scored even when it is invalid, and repairs are counted', async () => {
  const unclosed = JSON.stringify({ tasks: [sales, { ...mail, tool: 'send_mail' }] }).slice(0, -1);
  const results = await evaluate([{ tasks: [mail] }, { tasks: [sales, mail] }], unclosed);
  expect(results).toMatchObject([
    { method: 'baseline', valid: false, nodeF1: 0.5, edgeF1: 0, calls: 1 },
    { method: 'planwright', valid: true, nodeF1: 1, edgeF1: 1, calls: 3 },
  ]);
  expect(resultTable(results)).toContain('| both | baseline | 1 | 0.0 | 50.0 | 0.0 |');
});

test('a plan that Planwright would not publish scores nothing', async () => {
  const [, ours] = await evaluate([{ tasks: [mail] }], 'No.');
  expect(ours).toMatchObject({ valid: false, nodeF1: 0, edgeF1: 0, calls: 5 });
});
