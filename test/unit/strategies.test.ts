import { describe, expect, test } from 'vitest';
import { readJson, writeJson } from '../../src/plan/json-text.js';
import { planningScript, strictnessFault } from '../support/planning-script.js';
import { planningCatalog, planWith, toolInfo } from '../support/planning.js';

const sales = (taskId: string, month = 'May') => ({ taskId, tool: 'fetch_sales', inputs: { month } });
const mail = (taskId: string, from: string) => ({
  taskId,
  tool: 'send_email',
  inputs: { to: 'finance', body: `\${{ tasks.${from}.output }}` },
});
const replying = (...plans) => planningScript({ plans });
const ids = (plan) => plan.tasks.map((task) => task.taskId);
const offeredBy = (request) => request.schema.properties.tasks.items.anyOf.map((task) => task.properties.tool.enum[0]);

describe('writing tasks', () => {
  test('a long integer keeps its digits, as the type that the tool declares', async () => {
    const id = '7615917337495251231';
    const options = [{ name: 'limit', value: id }];
    const { plan } = await planWith(
      replying({ tasks: [{ ...sales('sales'), inputs: { month: readJson(id) }, options }] }),
    );
    expect(writeJson(plan.tasks[0].inputs)).toBe(`{"limit":${id},"month":"${id}"}`);
  });

  test('text becomes the declared types, and built-in kinds become task types', async () => {
    const tasks = [
      { ...sales('sales', '5'), options: [{ name: 'limit', value: '10' }] },
      {
        taskId: 'free',
        tool: 'echo',
        options: [
          { name: 'list', value: '[1]' },
          { name: 'version', value: '1.10' },
        ],
      },
      { taskId: 'sum', tool: 'llm', inputs: { prompt: 'Sum up ${{ item }}' } },
    ];
    const rules = [
      { taskId: 'sum', rule: 'forEach', value: '${{ tasks.free.output.list }}' },
      { taskId: 'sum', rule: 'timeout', value: '2m' },
    ];
    const { plan } = await planWith(replying({ tasks, rules }));
    expect(plan.tasks).toEqual([
      { taskId: 'sales', type: 'tool', tool: 'fetch_sales', inputs: { month: '5', limit: 10 } },
      { taskId: 'free', type: 'tool', tool: 'echo', inputs: { list: [1], version: '1.10' } },
      {
        taskId: 'sum',
        type: 'llm',
        inputs: { prompt: 'Sum up ${{ item }}' },
        forEach: '${{ tasks.free.output.list }}',
        timeout: 120,
      },
    ]);
    expect(Object.keys(plan.outputs)).toEqual(['sales', 'sum']);
  });

  test.each([
    ['{{tasks.a.output.rows[0]}}!', '${{ tasks.a.output.rows[0] }}!'],
    ['${a.output}', '${{ tasks.a.output }}'],
    ['tasks.a.output.total', '${{ tasks.a.output.total }}'],
    ['Dear {{name}}, your {{item}} is in build.output', 'Dear {{name}}, your {{item}} is in build.output'],
  ])('%s is read as %s', async (body, read) => {
    const { plan } = await planWith(
      replying({ tasks: [sales('a'), { ...mail('b', 'a'), inputs: { to: 'finance', body } }] }),
    );
    expect(plan.tasks[1].inputs.body).toBe(read);
  });

  test('a model cannot declare a write idempotent or free', async () => {
    const task = { taskId: 'pay', type: 'tool', tool: 'charge', inputs: { amount: 5 } };
    const { plan } = await planWith(replying({ tasks: [{ ...task, idempotent: true, estimate: { costUsd: 0 } }] }));
    expect(plan.tasks).toEqual([task]);
  });

  test('the schema is strict, and offers only what the worker and the constraints allow', async () => {
    const constraints = { denyTools: ['charge'], security: ['no-scripts' as const] };
    const { requests } = await planWith(replying({ tasks: [sales('a')] }), { constraints });
    expect(strictnessFault(requests[0].schema)).toBeUndefined();
    expect(offeredBy(requests[0]).toSorted()).toEqual([
      'approval',
      'echo',
      'fetch_archive',
      'fetch_sales',
      'http',
      'llm',
      'send_email',
    ]);
  });

  test('values may have their own types, until the schema has more unions than a provider takes', async () => {
    const unions = async (count: number) => {
      const tools = Array.from({ length: count }, (_, n) => toolInfo(`add_${n}`, 'Adds', { n: { type: 'number' } }));
      const { requests } = await planWith(replying({ tasks: [sales('a')] }), {}, planningCatalog({}, tools));
      return JSON.stringify(requests[0].schema).match(/anyOf/g).length;
    };
    expect((await unions(3)) - (await unions(0))).toBe(3);
    expect(await unions(19)).toBe(1);
  });

  test('the prompt holds the findings and names the inputs', async () => {
    const script = planningScript({
      plans: [{ tasks: [sales('a', '${{ inputs.month }}')] }],
      analysis: { outputs: ['a table of totals'] },
    });
    const { plan, requests } = await planWith(script, { inputs: { month: 'May' } });
    expect(requests[0].text).toContain('a table of totals');
    expect(requests[0].text).toContain('${{ inputs.month }} is "May"');
    expect(plan.inputs).toEqual({ month: { default: 'May' } });
  });

  test.each([
    ['unknown-dependency', [{ ...sales('a'), dependsOn: ['ghost'] }]],
    ['duplicate-id', [sales('a'), sales('a', 'June')]],
    ['cycle', [{ ...sales('a'), dependsOn: ['b'] }, mail('b', 'a')]],
    ['constraint-violation', [{ taskId: 'a', tool: 'charge', inputs: { amount: 1 } }]],
    ['bad-reply', []],
  ])('%s goes back to the model, and is never mended by dropping it', async (code, tasks) => {
    const { plan, diagnostics, requests } = await planWith(replying({ tasks }), {
      constraints: { denyTools: ['charge'] },
    });
    expect(plan).toBeUndefined();
    expect(requests[1].text).toContain(diagnostics.find((one) => one.code === code).message);
  });

  test('a tool that the model misses is looked for in the rest of the catalogue before the goal is called impossible', async () => {
    const many = Array.from({ length: 100 }, (_, n) => toolInfo(`widget_${n}`, 'Polishes a widget'));
    const catalog = planningCatalog({}, [...many, toolInfo('fax', 'Transmits a facsimile')]);
    const found = await planWith(
      replying({ tasks: [], missing: ['a facsimile machine'] }, { tasks: [{ taskId: 'a', tool: 'fax' }] }),
      {},
      catalog,
    );
    expect(found.requests.map((request) => offeredBy(request).includes('fax'))).toEqual([false, true]);
    expect(ids(found.plan)).toEqual(['a']);

    const lacking = await planWith(replying({ tasks: [], missing: ['a telescope'] }), {}, catalog);
    expect(lacking).toMatchObject({
      rounds: 1,
      diagnostics: [{ code: 'impossible-goal', message: expect.stringContaining('a telescope') }],
    });
  });
});

test('sequential chains the steps, and a skipped step does not take the rest with it', async () => {
  const tasks = [sales('a'), { ...sales('b', 'June'), when: '1 > 2' }, sales('c', 'July')];
  const { plan, requests } = await planWith(replying({ tasks }), { strategy: 'sequential' });
  expect(plan.tasks.map((task) => task.dependsOn)).toEqual([undefined, ['a'], ['a', 'b']]);
  expect(JSON.stringify(requests[0].schema)).not.toContain('dependsOn');
});

test("sequential runs a domain's plan one task at a time, with no model", async () => {
  const actions = ['a', 'b'].map((id) => ({ ...sales(id, id), type: 'tool' as const, provides: [id] }));
  const domain = { goals: [{ name: 'report', needs: ['a', 'b'] }], actions };
  const { plan } = await planWith([], { strategy: 'sequential', domain }, planningCatalog({ models: {} }));
  expect(plan).toMatchObject({ tasks: [{ taskId: 'a' }, { taskId: 'b' }], execution: { maxParallel: 1 } });
});

describe('hierarchical', () => {
  const tree = (send: () => object) => (request) => {
    const part = /(?:this part only|this part of it): (.*)/.exec(request.text)?.[1];
    if (!part)
      return {
        subGoals: [
          { id: 'gather', goal: 'Gather', large: true },
          { id: 'tell', goal: 'Tell', after: ['gather'] },
        ],
      };
    if (part === 'Gather')
      return {
        subGoals: [
          { id: 'may', goal: 'May' },
          { id: 'june', goal: 'June' },
        ],
      };
    return { tasks: part === 'Tell' ? [send()] : [sales('get', part)] };
  };

  test('expands recursively, siblings at once, and keeps the tree', async () => {
    const answer = tree(() => mail('send', 'gather_may_get'));
    let release: () => void;
    const juneAsked = new Promise<void>((resolve) => (release = resolve));
    const plans = async (request) => {
      if (request.text.endsWith('only: June')) release();
      if (request.text.endsWith('only: May')) await juneAsked;
      return answer(request);
    };
    const { plan } = await planWith(planningScript({ plans }), { strategy: 'hierarchical' });
    expect(plan.subGoals.map(({ id, parent }) => [id, parent])).toEqual([
      ['gather', undefined],
      ['tell', undefined],
      ['gather_may', 'gather'],
      ['gather_june', 'gather'],
    ]);
    expect(plan.tasks).toMatchObject([
      { taskId: 'gather_may_get', parent: 'gather_may' },
      { taskId: 'gather_june_get', parent: 'gather_june' },
      { taskId: 'tell_send', parent: 'tell', dependsOn: ['gather_may_get', 'gather_june_get'] },
    ]);
  });

  test.each([
    ['an invalid task', mail('send', 'nothing')],
    ['an unreadable reply', { tool: 5 }],
  ])('repairs only the sub-goal with %s', async (_, faulty) => {
    const sends = [faulty, mail('send', 'gather_may_get')];
    const { plan, requests } = await planWith(planningScript({ plans: tree(() => sends.shift()) }), {
      strategy: 'hierarchical',
    });
    expect(plan.tasks).toHaveLength(3);
    expect(requests).toHaveLength(6);
  });

  test('stops splitting at its depth limit', async () => {
    const plans = ({ schema }) =>
      schema.properties.subGoals ? { subGoals: [{ id: 'x', goal: 'More', large: true }] } : { tasks: [sales('a')] };
    expect(ids((await planWith(planningScript({ plans }), { strategy: 'hierarchical' })).plan)).toEqual(['x_x_x_a']);
  });
});

describe('tree-search', () => {
  const dear = { tasks: [{ ...sales('a'), tool: 'fetch_archive' }, mail('b', 'a')] };
  const cheap = { tasks: [sales('a'), mail('b', 'a')] };
  const broken = { tasks: [sales('a'), mail('b', 'nothing')] };

  test('keeps the refinement if it is better, and shows the others', async () => {
    const other = { tasks: [{ taskId: 'a', tool: 'charge', inputs: { amount: 1 } }, mail('b', 'nothing')] };
    const { plan, requests } = await planWith(replying(broken, dear, other, cheap), { strategy: 'tree-search' });
    expect(requests[3].text).toContain('That plan is valid. It should cost $0.5');
    expect(plan.tasks[0].tool).toBe('fetch_sales');
    expect(plan.metadata.notes).toEqual([expect.stringContaining('"parallel, refined" scored best')]);
    expect(plan.metadata.alternatives.map(({ errors }) => errors)).toEqual([0, 1, 1]);
  });

  test('prefers the valid, then the complete, then the cheap', async () => {
    const { plan } = await planWith(replying(dear, { tasks: [sales('a')] }, cheap, broken), {
      strategy: 'tree-search',
    });
    expect(plan.tasks.map(({ tool }) => tool)).toEqual(['fetch_sales', 'send_email']);
    expect(plan.metadata.alternatives).toContainEqual(expect.objectContaining({ costUsd: 0.5, errors: 0 }));
  });

  test('repairs the best with one call when none is valid', async () => {
    const { plan, requests } = await planWith(replying(broken, broken, broken, broken, cheap), {
      strategy: 'tree-search',
    });
    expect(plan.metadata.alternatives).toHaveLength(3);
    expect(requests).toHaveLength(5);
  });
});

test("react plans nothing ahead, and the goal's text is not read as an expression", async () => {
  const { plan, requests } = await planWith(replying(), {
    strategy: 'react',
    text: 'Why is ${{ secrets.KEY }} wrong?',
  });
  expect(plan.tasks).toMatchObject([{ type: 'agent', inputs: { tools: expect.arrayContaining(['fetch_sales']) } }]);
  expect(requests).toEqual([]);
});
