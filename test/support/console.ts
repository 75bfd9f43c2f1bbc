// A person at the console. With SCREENSHOTS=FOLDER, each page that is checked is saved too, at SCREENSHOT_SCALE.
import { join } from 'node:path';
import axe from 'axe-core';
import type { Browser, Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { tokenOf } from './team.js';

const SCREENS = {
  desk: { width: 1360, height: 860 },
  phone: { width: 390, height: 844 },
};

export type Visit = Awaited<ReturnType<typeof visit>>;

/** Signs in through the page, unless there is no `name`. The test fails on any script error or foreign request. */
export async function visit(browser: Browser, url: string, name: string | undefined, path = '/') {
  const context = await browser.newContext({
    baseURL: url,
    viewport: SCREENS.desk,
    reducedMotion: 'reduce',
    deviceScaleFactor: Number(process.env.SCREENSHOT_SCALE ?? 1),
  });
  context.setDefaultTimeout(Number(process.env.PAGE_TIMEOUT_MS ?? 120_000));
  const page = await context.newPage();
  const trouble: string[] = [];
  page.on('pageerror', (error) => trouble.push(error.message));
  page.on('request', (request) => request.url().includes(url) || trouble.push(request.url()));
  page.on('console', (message) => message.text().includes('Content Security') && trouble.push(message.text()));
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') await save(page, `failed-${task.name.slice(0, 20).replace(/\W/g, '-')}-${name}`);
    await context.close();
    expect(trouble).toEqual([]);
  });
  const button = (text: string | RegExp) => page.getByRole('button', { name: text, exact: true });
  await page.goto(path);
  if (name) {
    await page.getByLabel('Access token').fill(tokenOf(name));
    await button('Sign in with the token').click();
  }
  return {
    page,
    button,
    link: (text: string | RegExp) => page.getByRole('link', { name: text, exact: true }),
    sees: (text: string | RegExp) => page.getByText(text).first().waitFor(),
    expectSound: (title: string) => expectSound(page, title),
  };
}

async function save(page: Page, name: string) {
  if (!process.env.SCREENSHOTS) return;
  const fullPage = (await page.locator('dialog').count()) === 0;
  await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage });
}

/** It passes axe and fits the width: in dark on a phone, and in light on a desk. */
async function expectSound(page: Page, title: string) {
  await page.locator('.loading').waitFor({ state: 'detached' });
  if (await page.evaluate('!window.axe')) await page.evaluate(axe.source);
  for (const [screen, colorScheme] of [
    ['phone', 'dark'],
    ['desk', 'light'],
  ] as const) {
    await page.setViewportSize(SCREENS[screen]);
    await page.emulateMedia({ colorScheme });
    await save(page, `${title}-${screen}`);
    const { violations } = await page.evaluate<axe.AxeResults>('axe.run({ resultTypes: ["violations"] })');
    const faults = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 160)}`));
    expect.soft(faults, `${title} on a ${screen}`).toEqual([]);
    const overflow = await page.evaluate('document.documentElement.scrollWidth - innerWidth');
    expect.soft(overflow, `the width of ${title} on a ${screen}`).toBeLessThanOrEqual(0);
  }
}
