import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { analyzeGoal, analyzePlan } from '../../src/engine/analyzer/index.js';
import { statedConstraints } from '../../src/engine/analyzer/stated.js';
import { tighten } from '../../src/engine/constraints.js';
import { linkPlan } from '../../src/engine/graph/index.js';
import { constraintsSchema } from '../../src/plan/schema.js';
import { planningScript } from '../support/planning-script.js';
import { planningCatalog, planWith, scriptedContext, toolInfo } from '../support/planning.js';

const catalog = planningCatalog();
const widgets = Array.from({ length: 600 }, (_, n) => toolInfo(`widget_${n}`, 'Polishes a widget'));
const stated = (text: string) => tighten(...statedConstraints(text, {}, catalog).map((one) => one.constraints));

async function analyze(request, analysis = {}, inCatalog = catalog) {
  const context = scriptedContext(planningScript({ plans: [], analysis }), inCatalog);
  const result = await analyzeGoal({ text: 'Report the sales', ...request }, context);
  return { ...result, requests: context.requests, codes: result.diagnostics.map(({ code }) => code) };
}

describe('constraints in words', () => {
  test.each([
    ['Summarise the sales for under $0.50', { budgetUsd: 0.5 }],
    ["Summarise it, and don't spend more than 25 cents.", { budgetUsd: 0.25 }],
    ['Write the report with a budget of $2, within 10 minutes', { budgetUsd: 2, timeLimit: 600 }],
    ['Write the report in under 90 seconds and under $1', { budgetUsd: 1, timeLimit: 90 }],
    ['Find the orders that are late and finish within an hour', { timeLimit: 3600 }],
    ['Report the sales without using send_email, charge or echo', { denyTools: ['send_email', 'charge', 'echo'] }],
    ['Report the sales. Do not use the `charge` tool.', { denyTools: ['charge'] }],
    ['Use only fetch_sales and echo to report the sales', { allowTools: ['fetch_sales', 'echo'] }],
    ['Summarise the records; the data must stay in the EU', { regions: ['eu'] }],
    ['Summarise the records (US only)', { regions: ['us'] }],
    ['Summarise the notes. It must be HIPAA compliant', { compliance: ['hipaa'] }],
    ['Summarise the notes using SOC 2 compliant tools', { compliance: ['soc2'] }],
    [
      'Audit the folder, read-only, with no scripts and no network access',
      { security: ['no-writes', 'no-scripts', 'no-network'] },
    ],
    ['Audit the folder without using any secrets', { security: ['no-secrets'] }],
    ['Email the report, but ask me before sending anything', { requireApproval: ['writes'] }],
    ['Bill them, and get approval before calling charge', { requireApproval: ['charge'] }],
  ])('%s', (text, constraints) => expect(stated(text)).toEqual(constraints));

  test.each([
    'Find a hotel for under $200',
    'Spend up to $50 on this',
    'List the refunds that cost less than $1',
    'List the requests that finished within 2 seconds',
    'Remind them within 2 hours of the purchase',
    'Check whether the site must be GDPR compliant',
    'Tell us only the totals',
    'Make the folder read-only',
    'Send "do not use charge, and stay in the EU" to the team',
    'List the hosts that have no network access',
    "Send it, and don't ask me before sending",
  ])('none in: %s', (text) => expect(stated(text)).toEqual({}));

  test('any text gives valid constraints, and never a larger budget', () => {
    const words = fc.constantFrom(
      'under',
      '$',
      '$1',
      '$9',
      '1.2.3',
      'budget',
      'within',
      '0',
      'days',
      'use only',
      'charge',
      ',',
      'EU',
      'only',
      '"',
      'no',
      'constructor',
    );
    fc.assert(
      fc.property(fc.array(fc.oneof(words, fc.string())), (parts) => {
        expect(constraintsSchema.parse(stated(parts.join(' '))).budgetUsd ?? 0).toBeLessThan(5);
      }),
      { seed: 5, numRuns: 500 },
    );
  });

  test('they tighten what was given and never loosen it', async () => {
    const text = 'Report the sales for under $3, within 5 minutes';
    const { goal } = await analyze({ text, constraints: { budgetUsd: 1, timeLimit: 3600 } });
    expect(goal.constraints).toEqual({ budgetUsd: 1, timeLimit: 300 });
  });
});

test.each([
  [{ text: 'Use only charge', constraints: { denyTools: ['charge'] } }, 'contradiction'],
  [{ text: 'Report the sales, EU only', constraints: { regions: ['us'] } }, 'contradiction'],
  [{ text: 'Use only send_email. No writes.' }, 'contradiction'],
  [{ text: 'Use only fetch_archive, for under $0.10' }, 'contradiction'],
  [{ constraints: { timeLimit: 0 } }, 'contradiction'],
  [{ constraints: { compliance: ['hipaa'] } }, 'impossible-goal'],
  [{ text: ' ' }, 'empty-goal'],
  [{ strategy: 'react', domain: { goals: [], actions: [] } }, 'wrong-strategy'],
])('%j is refused before any model is paid', async (request, code) => {
  const { codes, requests } = await analyze(request);
  expect(codes).toContain(code);
  expect(requests).toEqual([]);
});

test('a goal with no domain and no model is told how to supply one', async () => {
  const { diagnostics } = await analyze({}, {}, planningCatalog({ models: {} }));
  expect(diagnostics).toMatchObject([{ code: 'no-model', hint: expect.stringMatching(/--domain.*ANTHROPIC_API_KEY/) }]);
});

test('the goal goes only to a model in an allowed region', async () => {
  const models = { ...catalog.models, near: { name: 'near', id: 'near', regions: ['eu-west-1'] } };
  const { requests } = await analyze({ text: 'Report the sales, EU only' }, {}, planningCatalog({ models }));
  expect(requests.map(({ model }) => model)).toEqual(['near']);
});

test('all six findings are made, and forbidden tools are not among them', async () => {
  const found = {
    outputs: ['a report'],
    tools: ['send_email', 'charge'],
    dependencies: ['send after fetch'],
    risks: ['stale data'],
  };
  const { goal } = await analyze({ text: 'Report the sales without using charge' }, found);
  expect(goal.analysis).toEqual({
    requiredOutputs: ['a report'],
    constraints: ['do not use charge'],
    dependencies: ['send after fetch'],
    availableTools: ['send_email', 'fetch_sales', 'fetch_archive', 'echo'],
    risks: ['stale data', 'send_email is not safe to repeat'],
    complexity: 'medium',
  });
});

test('among hundreds of tools, the model picks some and the words of the goal find others', async () => {
  const large = planningCatalog({}, [...widgets, toolInfo('crm.listInvoices', 'Gives open bills')]);
  const { goal, requests } = await analyze(
    { text: 'List the invoices and tell finance' },
    { tools: ['send_email'] },
    large,
  );
  expect(goal.analysis.availableTools).toHaveLength(24);
  expect(goal.analysis.availableTools.slice(0, 2)).toEqual(['send_email', 'crm.listInvoices']);
  expect(requests[0].schema.properties.tools.items.enum).toHaveLength(300);
});

test('a small model is not asked to analyse, sees few tools, and cannot name a wrong dependency', async () => {
  const small = planningCatalog({ models: { default: { ...catalog.models.default, contextWindow: 8192 } } }, widgets);
  const echo = (taskId: string, value: string) => ({
    taskId,
    tool: 'echo',
    inputs: {},
    options: [{ name: 'a', value }],
  });
  const tasks = [echo('t1', 'null'), echo('t2', 'x'), echo('t3', '{{tasks.t1.output}}')];
  const { plan, requests } = await planWith(['Not JSON', { json: { tasks } }], { strategy: 'graph' }, small);
  expect(plan.tasks[0].inputs).toEqual({});
  expect(linkPlan(plan).tasks.map((task) => task.dependsOn)).toEqual([undefined, undefined, ['t1']]);
  const [repair] = requests;
  expect(repair.text).toMatch(/Tools:\nfetch_sales.*(\n.+){7}\n\nGoal: /);
  expect(JSON.stringify(repair.schema)).not.toMatch(/rules|dependsOn/);
  expect(repair.body.messages).toEqual([{ role: 'user', content: expect.stringContaining('not valid JSON') }]);
});

test('an analysis that cannot be read is replaced, not paid for again', async () => {
  const context = scriptedContext(['I would rather not.']);
  const { goal, diagnostics } = await analyzeGoal({ text: 'Fetch the sales. Email them.' }, context);
  expect(goal.analysis.requiredOutputs).toEqual(['Fetch the sales', 'Email them.']);
  expect(diagnostics).toMatchObject([{ severity: 'warning', code: 'no-analysis' }]);
  expect(context.requests).toHaveLength(1);
});

describe('auto', () => {
  const tiers = planningCatalog({ models: { ...catalog.models, simple: { name: 'simple', id: 'small' } } });
  test.each([
    ['graph', {}, catalog],
    ['sequential', { complexity: 'simple', dependencies: ['second after first'] }, catalog],
    ['hierarchical', { complexity: 'complex' }, catalog],
    ['tree-search', { tools: ['charge', 'send_email'], risks: ['wrong card'] }, catalog],
    ['react', { exploratory: true }, catalog],
    ['planner-executor', { exploratory: true }, tiers],
  ])('chooses %s and says why', async (strategy, analysis, inCatalog) => {
    expect(await analyze({}, analysis, inCatalog)).toMatchObject({
      strategy,
      why: expect.stringMatching(/\w+ \w+ \w+/),
    });
  });

  test.each([
    ['graph', { domain: { goals: [{ name: 'report', needs: ['done'] }], actions: [] } }],
    ['htn', { domain: { goals: [{ name: 'report', steps: ['do'] }], actions: [] } }],
    ['htn', { options: { hddl: {} } }],
    ['mine', { strategy: 'mine' }],
  ])('%s needs no model for %j', async (strategy, request) => {
    expect(await analyze(request)).toMatchObject({ strategy, requests: [], diagnostics: [] });
  });
});

test('a plan file is analysed with no model', () => {
  const tasks: any = [
    { taskId: 'post', type: 'http', inputs: { method: 'POST', url: 'https://a.example/x' } },
    { taskId: 'sales', type: 'tool', tool: 'fetch_sales' },
  ];
  expect(analyzePlan({ tasks, outputs: { sent: true }, constraints: { budgetUsd: 1 } }, catalog)).toEqual({
    requiredOutputs: ['sent'],
    constraints: ['spend at most $1'],
    dependencies: ['host a.example'],
    availableTools: ['fetch_sales'],
    risks: ['Not safe to repeat if interrupted: post'],
    complexity: 'simple',
  });
});

test('a small model can write a query, a gate for a team, and a loop over what was approved', async () => {
  const models = { default: { ...catalog.models.default, contextWindow: 8192 } };
  const small = planningCatalog({ models, connections: { billing: { writable: false } } });
  const rows = '${{ tasks.t1.output.rows }}';
  const options = Object.entries({ data: rows, approvers: 'group:finance', quorum: '2', expiresIn: '24h' });
  const tasks = [
    {
      taskId: 't1',
      tool: 'sql',
      forEach: '',
      inputs: { connection: 'billing', query: 'select amount from duplicates' },
    },
    {
      taskId: 't2',
      tool: 'approval',
      inputs: { prompt: 'Refund?' },
      options: options.map(([name, value]) => ({ name, value })),
    },
    { taskId: 't3', tool: 'charge', forEach: rows, inputs: { amount: '{{item.amount}}' } },
  ];
  const text = 'Find the duplicate charges, have two people in finance approve them, and refund each';
  const { plan } = await planWith([{ json: { tasks } }], { text, strategy: 'graph' }, small);
  expect(plan.tasks).toMatchObject([
    { type: 'sql' },
    { type: 'approval', inputs: { approvers: ['group:finance'], quorum: 2, expiresIn: '24h' } },
    { forEach: '${{ tasks.t2.output.data }}', inputs: { amount: '${{ item.amount }}' } },
  ]);
});
