import { readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { planningContext } from '../../activities/surroundings.js';
import { memoryOf } from '../../src/adapters/memory.js';
import { openFolderOfStore } from '../../src/adapters/store/index.js';
import { openShelf } from '../../src/adapters/store/shelf.js';
import { entryOf } from '../../src/engine/memory/entry.js';
import { readMemoryFile } from '../../src/engine/memory/files.js';
import { indexMemory } from '../../src/engine/memory/index.js';
import { recall } from '../../src/engine/memory/recall.js';
import { inListedOrder } from '../../src/engine/planner/model/listed-order.js';
import { describeTables } from '../../src/engine/planner/model/tables.js';
import { planningCatalog } from '../support/planning.js';
import { openProject } from '../support/project.js';

const TIME = '2026-01-01T00:00:00.000Z';
const call = (taskId, tool, inputs = {}, dependsOn?) => ({
  taskId,
  type: 'tool' as const,
  tool,
  inputs,
  dependsOn,
});
const entry = (goal, tasks, more = {}) => entryOf({ goal, plan: { tasks, ...more }, outcome: 'imported', time: TIME });
const chain = (goal, ...tools) =>
  entry(
    goal,
    tools.map((tool, at) => call(`t${at}`, tool, {}, at > 0 ? [`t${at - 1}`] : [])),
  );

describe('suggestions', () => {
  const past = [
    chain('Get me a seat to Oslo and put it in my diary', 'book_flight', 'add_event'),
    chain('Find a seat to Rome and note it in the diary', 'book_flight', 'add_event'),
    chain('Will it rain in Oslo', 'weather'),
    chain('Is it going to rain on Monday', 'weather'),
  ];
  const tools = [{ name: 'convert_currency', description: 'Converts money between currencies' }];

  test('follow past plans, whatever their order, and still find a tool that none has used', async () => {
    const goal = 'I need a seat to Lima, and put it in the diary';
    const suggestion = await indexMemory(past, tools).suggest(goal);
    expect(suggestion).toMatchObject({ calls: ['book_flight', 'add_event'], parents: [[], [0]] });
    expect(await indexMemory(past.toReversed(), tools).suggest(goal)).toEqual(suggestion);
    expect((await indexMemory(past, tools).suggest('Convert 5 euros to another currency')).calls).toEqual([
      'convert_currency',
    ]);
    expect(await indexMemory(past, tools).suggest('Xylophone')).toMatchObject({ calls: [], confidence: 0, from: [] });
  });

  test('go by meaning where there is an encoder', async () => {
    const encode = async (texts) =>
      texts.map((text) =>
        Float32Array.from([/rain|umbrella|weather/, /seat|flight|event/, /currenc/], (about) =>
          Number(about.test(text)),
        ),
      );
    expect((await indexMemory(past, tools, { id: 'e', encode }).suggest('Take an umbrella?')).calls).toEqual([
      'weather',
    ]);
  });

  test('do without an encoder that cannot be opened, and say why', async () => {
    const { services } = await openProject({ files: { 'empty/.keep': '' }, config: { encoder: './empty' } });
    await memoryOf(services).add(past);
    const { value, diagnostics } = await memoryOf(services).indexed(planningCatalog());
    expect(diagnostics).toMatchObject([{ code: 'no-encoder', severity: 'warning' }]);
    expect((await value.suggest('Will it rain in Lima')).calls).toEqual(['weather']);
  });
});

describe('reuse', () => {
  const catalog = planningCatalog();
  const recalled = (entries, text, constraints = {}) =>
    recall(indexMemory(entries, Object.values(catalog.tools)), { text, inputs: {}, constraints }, catalog);
  const post = (url, body) => ({ taskId: 'pay', type: 'http', inputs: { method: 'POST', url, body } });
  const transfer = entry('Move 250 euros from alice to bob', [post('https://a.example/v2/alice/bob', { amount: 250 })]);

  test.each(['Move 90 euros from carol to dave', 'Move 250 euros from bob to alice'])(
    '"%s" inherits no value',
    async (goal) => {
      const { same, form } = await recalled([transfer], goal);
      expect(same).toBeUndefined();
      expect(form.plan.tasks[0].inputs).toEqual({
        method: 'POST',
        url: 'https://a.example/v2/…/…',
        body: { amount: '…' },
      });
      expect(form.open).toEqual([['url', 'body']]);
    },
  );

  test.each(['May', 'US', 'Will'])('"%s" is a value, though it is spelt like a joining word', async (name) => {
    const past = entry(`Close the books of ${name}`, [post(`https://a.example/close/${name.toLowerCase()}`, null)]);
    const { form } = await recalled([past], 'Close the books of Canada');
    expect(form.plan.tasks[0].inputs.url).toBe('https://a.example/close/…');
  });

  test.each([
    'Do not move 250 euros from alice to bob',
    'Request 250 euros from alice to bob',
    'Move 250 euros from alice to bob, and close her account',
  ])('"%s" is planned afresh', async (goal) => {
    const { same, form } = await recalled([transfer], goal);
    expect([same, form]).toEqual([undefined, undefined]);
  });

  test('a plan that was bound to a region is not shown outside it', async () => {
    const bound = entry(transfer.goal, transfer.plan.tasks, { constraints: { regions: ['eu'] } });
    const goal = 'Move 90 euros from carol to dave';
    expect(await recalled([bound], goal)).toMatchObject({ form: undefined, examples: [] });
    expect((await recalled([bound], goal, { regions: ['eu'] })).examples).toHaveLength(1);
  });
});

describe('a file to import', () => {
  const line = JSON.stringify({ goal: 'Grüße', plan: { tasks: [call('a', 'echo')] } });
  const read = (content) => readMemoryFile(Buffer.from(content), 'a.jsonl', TIME);

  test('reads the same however it was saved, and each plan once', () => {
    const { value } = read(line);
    expect(value).toMatchObject([{ goal: 'Grüße' }]);
    expect(read(Buffer.from(`\uFEFF${line}\r\n\r\n${line}\r\n`, 'utf16le')).value).toEqual(value);
  });

  test('is refused whole, with the line of each fault', () => {
    const { value, diagnostics } = read([line, '{"goal": "x"', '{"goal": "x"}', line.replace('Grüße', ' ')].join('\n'));
    expect([value, diagnostics.map((one) => one.line)]).toEqual([undefined, [2, 3, 4]]);
  });
});

describe('the store', () => {
  test('workers that add, merge and remove at once lose nothing, and bring nothing back', async () => {
    const { services } = await openProject();
    const open = () => openShelf<number>(openFolderOfStore(services.config, {}, 'shelf'), 1000);
    await open().add([['gone', 0]]);
    await Promise.all(
      [0, 1, 2].map(async (worker) => {
        const shelf = open();
        for (let at = 0; at < 20; at++) await shelf.add([[`${worker}-${at}`, at]]);
        if (worker === 0) await shelf.remove(['gone']);
      }),
    );
    const { items, faults } = await open().read();
    expect([items.size, items.has('gone'), faults]).toEqual([60, false, []]);
  });

  test('a damaged pack is reported, and the rest serves', async () => {
    const { services } = await openProject();
    await memoryOf(services).add([chain('One', 'a')]);
    const folder = join(services.config.store.location, 'memory');
    const pack = (await readdir(folder, { recursive: true })).find((name) => name.length > 60);
    await writeFile(join(folder, pack), 'damaged');
    await memoryOf(services).add([chain('Two', 'b')]);
    expect(await memoryOf(services).list()).toMatchObject({
      value: [{ goal: 'Two' }],
      diagnostics: [{ code: 'memory-unread' }],
    });
  });

  test('memory that is turned off has nothing to say', async () => {
    const { services } = await openProject({ config: { memory: false } });
    await memoryOf(services).add([chain('One', 'a')]);
    expect((await memoryOf(services).indexed(planningCatalog())).value.sameGoal('One')).toEqual([]);
  });
});

test("a model is shown the connections' tables, even when one is down", async () => {
  const connections = { billing: { url: 'sqlite:billing.db', writable: true }, lost: 'sqlite:lost.db' };
  const { services } = await openProject({ config: { connections } });
  const { signal } = new AbortController();
  await services.databases.query(
    'billing',
    { text: 'create table "Open charges" (id text, amount integer)', params: [] },
    signal,
  );
  const context = planningContext({ services, signal }, await services.catalog(), services.models());
  expect(await describeTables({ text: 'Refund' } as any, context, 'brief')).toBe(
    'Tables of the connection "billing":\n"Open charges", with the columns id text, amount integer',
  );
});

test('in a list of tasks, reads run side by side and writes keep their places', () => {
  const tasks = [call('a', 'fetch_sales'), call('b', 'fetch_sales'), call('c', 'charge'), call('d', 'fetch_sales')];
  const waits = (chained) =>
    inListedOrder(
      tasks.map(({ dependsOn: _, ...task }) => task),
      planningCatalog(),
      chained,
    ).map(({ dependsOn }) => dependsOn);
  expect(waits(false)).toEqual([undefined, undefined, ['a', 'b'], ['c']]);
  expect(waits(true)).toEqual([undefined, ['a'], ['b'], ['c']]);
});
