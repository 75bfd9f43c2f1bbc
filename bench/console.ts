// The console in Chromium, on a project that has grown large.
import { randomUUID } from 'node:crypto';
import { loadavg } from 'node:os';
import pLimit from 'p-limit';
import type { BrowserContext, Page } from 'playwright-core';
import type { Planwright, Run } from '../client.js';
import { startOptions } from '../src/client/start.js';
import type { Task } from '../src/plan/schema.js';
import { launchChromium } from '../test/support/browser.js';
import { type BenchContext, figure, median, type Row, scaled, timed, under } from './harness.js';
import { echoTasks, randomEdges } from './plans.js';
import { inProject, until } from './project.js';

const REPEATS = 5;
const SMALL_RUNS = 30;

const gate = (prompt: string): Task => ({ taskId: 'ask', type: 'approval', inputs: { prompt } });

/** They are ended before there is a worker. Temporal lists them as it would any other, and lists are all that read them. */
async function addEndedRuns({ session }: Planwright, count: number): Promise<void> {
  await pLimit(16).map([...Array(count).keys()], async (n) => {
    const goal = `Reconcile account ${n}`;
    const options = startOptions(session, { id: `old-${n}`, goal, input: { goal } });
    await (await session.temporal.workflow.start('planWorkflow', options)).terminate();
  });
}

async function startWaiting(client: Planwright, id: string, tasks: Task[]): Promise<Run> {
  const run = await client.start({ plan: { goal: `Run ${id}`, tasks } }, { id });
  await until(async () => (await run.outline()).state === 'waiting', 1000);
  return run;
}

/** In the page, because Playwright's own waiting looks less and less often. */
async function shows(page: Page, selector: string, text = '', isThere = true): Promise<void> {
  const holds = `e => e.textContent.includes(${JSON.stringify(text)})`;
  const found = `[...document.querySelectorAll(${JSON.stringify(selector)})].some(${holds})`;
  await page.evaluate(
    `new Promise(done => { const look = () => ${found} === ${isThere} ? done() : setTimeout(look, 10); look(); })`,
  );
}

async function repeated(measure: (turn: number) => Promise<number>): Promise<number[]> {
  const times: number[] = [];
  for (let turn = 0; turn < REPEATS; turn++) times.push(await measure(turn));
  return times;
}

async function inPage<T>(browser: BrowserContext, work: (page: Page) => Promise<T>): Promise<T> {
  const page = await browser.newPage();
  return work(page).finally(() => page.close());
}

async function firstScreen(browser: BrowserContext, what: string, path: string, selector: string): Promise<Row> {
  const times = await repeated(() =>
    inPage(browser, async (page) => (await timed(() => page.goto(path).then(() => shows(page, selector)))).ms),
  );
  return under(`First screen: ${what}`, median(times), 1000, 'ms', `the first visit ${figure(times[0]!, 'ms')}`);
}

function change(
  browser: BrowserContext,
  [what, path, selector]: [string, string, string],
  act: (page: Page, turn: number) => Promise<void>,
): Promise<Row> {
  return inPage(browser, async (page) => {
    await page.goto(path);
    await shows(page, selector);
    const times = await repeated(async (turn) => {
      // At rest, and at a different point of the server's looking each time.
      await page.waitForTimeout(1500 + 23 * turn);
      return (await timed(() => act(page, turn))).ms;
    });
    return under(`Change shown: ${what}`, median(times), 500, 'ms', `at most ${figure(Math.max(...times), 'ms')}`);
  });
}

export function consolePages(context: BenchContext): Promise<Row[]> {
  const [size, count] = scaled(context, 10_000);
  const [taskCount, tasks] = scaled(context, 100_000);
  const server = { tokens: { bench: { env: 'BENCH_TOKEN', role: 'operator' as const } } };
  return inProject(context, { server }, async (project) => {
    await project.startServer();
    const client = await project.client();
    await addEndedRuns(client, size);
    await project.startWorker();
    const large = await startWaiting(client, 'large', [gate('Finish?'), ...echoTasks(randomEdges(taskCount))]);
    const many = await startWaiting(client, 'many', [
      { ...gate('Pay ${{ item }}?'), forEach: [...Array(size).keys()] },
    ]);
    const small = await pLimit(10).map([...Array(SMALL_RUNS).keys()], (n) =>
      startWaiting(client, `small-${n}`, [gate(`Ship order ${n}?`)]),
    );
    const token = randomUUID();
    const baseURL = await project.serve({ BENCH_TOKEN: token });
    const chromium = await launchChromium();
    try {
      const browser = await chromium.newContext({ baseURL, extraHTTPHeaders: { authorization: `Bearer ${token}` } });
      const row = '.row-link';
      const rows = [
        await firstScreen(browser, `the inbox, with ${count} questions`, '/', row),
        await firstScreen(browser, `one of a run's ${count} questions`, '/runs/many/questions/ask[7]', 'form'),
        await firstScreen(browser, `the list of ${count} runs`, '/runs', row),
        await firstScreen(browser, `a search of ${count} runs`, `/runs?search=old-${size >> 1}`, row),
        await firstScreen(browser, `a run of ${tasks} tasks, with its graph`, '/runs/large', '.box'),
        await firstScreen(browser, `the list of its ${tasks} tasks`, '/runs/large/tasks', row),
        await change(browser, ['an answer, in the inbox', '/', row], async (page, turn) => {
          const n = SMALL_RUNS - 1 - turn;
          await small[n]!.handle.signal('approve', { taskId: 'ask' });
          await shows(page, row, `Ship order ${n}?`, false);
        }),
        await change(browser, [`an answer to one of a run's ${count} questions`, '/?run=many', row], async (page) => {
          const first = (await page.locator(row).first().textContent())!;
          await many.handle.signal('approve', { taskId: `ask[${/\d+/.exec(first)![0]}]` });
          await shows(page, row, first, false);
        }),
        await change(browser, ['a new run, in the list', '/runs', row], async (page, turn) => {
          await client.start({ plan: { goal: `New run ${turn}`, tasks: [gate('Go?')] } });
          await shows(page, row, `New run ${turn}`);
        }),
        await change(
          browser,
          [`a new budget, in the run of ${tasks} tasks`, '/runs/large', '.box'],
          async (page, turn) => {
            await large.handle.signal('budget', { budgetUsd: 10 + turn });
            await shows(page, '.stat', `Budget $${10 + turn}.00`);
          },
        ),
      ];
      console.error(`console: the load average over the last minute was ${figure(loadavg()[0]!)}.`);
      return rows;
    } finally {
      await chromium.close();
    }
  });
}
