// Needs Chromium: `chromium` on PATH, or its path in CHROMIUM_BIN. With SCREENSHOTS=FOLDER it saves what it sees.
import { join } from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { type GraphView, renderGraph } from '../../src/views/graph/index.js';
import { launchChromium } from '../support/browser.js';
import { HOSTILE, record, smallRun, statusOf, viewOf, widePlan } from '../support/pictures.js';

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

async function open(view: GraphView, colorScheme: 'light' | 'dark' = 'light') {
  const page = await browser.newPage({ colorScheme, viewport: { width: 1400, height: 900 } });
  const trouble: string[] = [];
  page.on('request', (request) => trouble.push(request.url()));
  page.on('pageerror', (error) => trouble.push(error.message));
  page.on('console', (message) => trouble.push(message.text()));
  await page.setContent(renderGraph(view, 'html'));
  return {
    page,
    trouble,
    details: page.locator('#details'),
    box: (name: string) => page.locator('.box', { hasText: name }),
  };
}

async function expectReadable(page: Page, name: string) {
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true });
  const faults = await page.$$eval('.box', (boxes) => {
    const frames = boxes.map((box) => [...box.querySelectorAll('.shape')].at(-1).getBoundingClientRect());
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    return boxes.flatMap((box, at) => {
      const texts = [...box.querySelectorAll('text')].map((text) => text.getBoundingClientRect());
      const overlaps = frames.some((other, index) => index !== at && meet(frames[at], other));
      const spills = texts.some((text) => text.right > frames[at].right);
      return overlaps || spills || texts[0].height < 11 ? [box.textContent] : [];
    });
  });
  expect(faults).toEqual([]);
  expect(await page.$eval('html', (html) => html.scrollWidth <= html.clientWidth)).toBe(true);
}

it('shows a small run with its statuses, critical path, timeline, costs and revision', async () => {
  const { page, trouble, details, box } = await open(smallRun());
  expect(await page.locator('.box').count()).toBe(5);
  expect(await page.locator('.box.waiting').textContent()).toContain('sign-off');
  expect(await page.locator('.box:has(.halo) .title').allTextContents()).toEqual([
    '✓ archive',
    '✓ review',
    '? sign-off',
    '· publish',
  ]);
  expect(await page.locator('#timeline tr', { hasText: 'archive' }).innerText()).toMatch(/4s\s+6s/);
  expect(await page.locator('#cost tbody tr').innerText()).toMatch(/review.*\$1\.17/s);
  expect(await page.locator('#versions li b').allTextContents()).toEqual([
    '− live',
    '+ archive',
    '~ review',
    '~ count',
  ]);

  await box('review').click();
  await expectReadable(page, 'small-light');
  await details.getByRole('button', { name: 'review[7]', exact: true }).click();
  expect(await details.innerText()).toMatch(/review\[7] failed\s+Reason\s+Review the contracts/);
  await box('count').press('Enter');
  expect(await details.locator('h3').innerText()).toBe('count succeeded');
  expect(trouble).toEqual([]);
});

it('folds 5,000 tasks into a few boxes, from which any task can be reached', async () => {
  const plan = widePlan(5000);
  const records = plan.tasks
    .slice(0, 4000)
    .map(({ taskId }, n) =>
      record(
        taskId,
        n / 10,
        n / 10 + 2,
        taskId === 'review-1234' ? { status: 'failed', reason: 'Unreadable.' } : { costUsd: n < 2500 ? 0 : 0.001 },
      ),
    );
  const { page, trouble, details, box } = await open(
    viewOf(plan, { records, status: statusOf(records, { seconds: 402 }) }),
    'dark',
  );
  expect(await page.locator('.box .title').allTextContents()).toEqual([
    '✓ split',
    '✓ fetch-*',
    '✗ review-*',
    '· merge',
  ]);
  await box('review-*').click();
  await expectReadable(page, 'large-dark');
  await details.getByRole('button').first().click();
  expect(await details.innerText()).toMatch(/review-1234 failed.*Unreadable/s);
  await page.getByRole('searchbox').fill('fetch-2498');
  await details.getByRole('button').click();
  expect(await details.innerText()).toMatch(/After\s+split\s+Before\s+review-2498/);
  expect(trouble).toEqual([]);
});

it('follows the colour scheme, and lets the reader change it', async () => {
  const { page } = await open(smallRun(), 'dark');
  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
  expect(await background()).toBe('rgb(13, 17, 23)');
  await expectReadable(page, 'small-dark');
  await page.getByRole('button', { name: 'Light / dark' }).click();
  expect(await background()).toBe('rgb(255, 255, 255)');
});

it('keeps text from a plan as text, in the page and in SVG', async () => {
  const view = smallRun(HOSTILE);
  const { page, trouble, details, box } = await open(view);
  await box('archive').click();
  for (const part of [page.locator('h1'), page.locator('#versions'), details]) {
    expect(await part.innerText()).toContain('</script><img src=x onerror="window.hit=1">');
  }
  expect([await page.locator('img').count(), await page.evaluate('window.hit'), trouble]).toEqual([0, undefined, []]);

  await page.goto(`data:image/svg+xml;base64,${Buffer.from(renderGraph(view, 'svg')).toString('base64')}`);
  expect(await page.evaluate('document.querySelectorAll("parsererror, img, script").length')).toBe(0);
  expect(await page.evaluate('document.title')).toContain('</title></script><img');
});
