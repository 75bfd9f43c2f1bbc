// The console in Chromium, against a real server and worker.
import { readFile } from 'node:fs/promises';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { ownerLink } from '../../server/passes.js';
import { signingKeys } from '../../src/adapters/signing-key.js';
import { readCsv } from '../../src/plan/csv.js';
import { launchChromium } from '../support/browser.js';
import { visit } from '../support/console.js';
import { startPayments } from '../support/payments.js';
import { HOSTILE } from '../support/pictures.js';
import { createTeam, type Team } from '../support/team.js';
import { until } from '../support/until.js';

const NAMES = ['Acme Tools', 'Birch & Co', 'Cobalt Labs', 'Dune Travel', 'Elm Dental', 'Fjord Foods', 'Gale Energy'];
const CHARGES = NAMES.map((customer, at) => ({
  charge: `ch_${2041 + 17 * at}`,
  customer,
  day: `2026-03-0${at + 2}`,
  amount: [120, 89.5, 1450, 310, 64.9, 720, 205][at],
}));

let browser: Browser;
let team: Team;
let payments: Awaited<ReturnType<typeof startPayments>>;

const as = (name: string | undefined, path?: string) => visit(browser, team.url, name, path);
const gate = (taskId, inputs = {}, more = {}) => ({ taskId, type: 'approval', inputs, ...more });
const echo = (taskId, inputs = {}, more = {}) => ({ taskId, type: 'tool', tool: 'echo', inputs, ...more });

function refunds(path: string, asking = {}) {
  const body = { customer: '${{ item.customer }}', amount: '${{ item.amount }}' };
  const each = { forEach: '${{ tasks.review.output.data }}', itemKey: '${{ item.charge }}', maxItems: 100 };
  return {
    goal: 'Refund duplicate charges',
    inputs: { charges: { type: 'array', default: CHARGES, description: 'The charges to refund.' } },
    constraints: { budgetUsd: 5 },
    execution: { maxParallel: 1 },
    tasks: [
      echo('find', { rows: '${{ inputs.charges }}' }),
      gate('review', { prompt: 'Refund these duplicate charges?', data: '${{ tasks.find.output.rows }}', ...asking }),
      payments.pay('refund', body, { ...each, estimate: { duration: 2, costUsd: 0.03 } }, path),
    ],
    outputs: { refunded: '${{ size(tasks.refund.output) }}' },
  };
}

async function waiting(id: string, plan: object) {
  const run = await team.start({ plan } as never, id);
  expect(await run.wait()).toMatchObject({ state: 'waiting' });
  return run;
}

const paid = (path: string) => payments.to(path).map(({ body }) => JSON.parse(body));

beforeAll(async () => {
  [browser, payments] = await Promise.all([launchChromium(), startPayments()]);
  const greeting = {
    goals: [{ name: 'greet', phrases: ['greet the team'], needs: ['greeting'] }],
    actions: [echo('hello', { text: 'Hello' }, { provides: ['greeting'], estimate: { costUsd: 0.25 } })],
  };
  team = await createTeam({
    files: {
      'refund.plan.yaml': JSON.stringify(refunds('/named', { selfApproval: false })),
      'greet.domain.yaml': JSON.stringify(greeting),
    },
    config: {
      allow: { hosts: ['127.0.0.1'] },
      plans: { refund: 'refund.plan.yaml' },
      domains: { greet: 'greet.domain.yaml' },
      triggers: { monday: { plan: 'refund', cron: '0 9 * * MON', timezone: 'Europe/Berlin' } },
    },
  });
});
afterAll(() => Promise.all([browser?.close(), team?.close(), payments?.close()]));

it('asks for a credential, and says what to do where there is nothing', async () => {
  const stranger = await as(undefined, '/runs');
  await stranger.page.getByLabel('Access token').fill('a-guess');
  await stranger.button('Sign in with the token').click();
  await stranger.page.getByRole('alert').waitFor();
  await stranger.expectSound('sign-in');

  const { page, sees, link, button, expectSound } = await as('ana', '/runs');
  await sees('No runs yet');
  await link('Inbox').click();
  await sees('Nothing is waiting for an answer');
  await expectSound('empty');
  await page.goto('/runs/nothing');
  await sees('There is no run nothing.');
  await button('Sign out').click();
  await sees('Sign in to Planwright');
});

it('writes exactly the rows that two approvers saw, after one has edited them', async () => {
  const run = await waiting(
    'refund-march',
    refunds('/refunds', { approvers: ['group:finance'], quorum: 2, expiresIn: '24h' }),
  );
  const ben = await as('ben', '/runs/refund-march/questions/review');
  await ben.sees('7 times · $0.21');
  const sam = await as('sam', '/runs/refund-march/questions/review');
  await sam.sees('Only people in finance can answer this.');

  const ana = await as('ana');
  await ana.link('Refund these duplicate charges?').click();
  await ana.button('Edit').click();
  await ana.button('Remove row 3').click();
  await ana.page.getByLabel('Search the rows').fill('fjord');
  await ana.sees('1 of 7 rows');
  await ana.page.getByLabel('amount of row 6').fill('7,20');
  await ana.sees('A number, such as');
  expect(await ana.button('Approve as edited').isDisabled()).toBe(true);
  await ana.page.getByLabel('amount of row 6').fill('360');
  await ana.page.getByLabel('Search the rows').fill('');
  await ana.page.getByLabel('Comment').fill('Cobalt was refunded by hand.');
  await ana.sees('6 times · $0.18');
  await ana.sees('1,149.40');
  await ana.expectSound('editing');
  await ana.button('Approve as edited').click();
  await ana.sees('You have approved');

  await ben.sees('This changed while you were reading');
  expect(await ben.button('Approve').count()).toBe(0);
  await ben.button('I have read it again').click();
  await ben.sees('The edit by ana');
  await ben.expectSound('edited');
  expect(paid('/refunds')).toEqual([]);
  const held = payments.holdOnce('Elm Dental');
  await ben.page.getByLabel('Comment').fill('=1+1');
  await ben.button('Approve').click();
  await ben.link('See the run').click();
  await held.arrived;
  await ben.sees('3 succeeded · 1 running · 2 not started');
  await ben.expectSound('run');
  expect(await ben.button('Pause').count()).toBe(0);
  held.release();
  await ben.sees('Outputs');
  const wanted = CHARGES.toSpliced(2, 1).map(({ customer, amount }) => ({
    customer,
    amount: amount === 720 ? 360 : amount,
  }));
  expect(paid('/refunds')).toEqual(wanted);
  expect((await run.status()).outputs).toEqual({ refunded: 6 });

  await ben.link('Tasks').click();
  await ben.link('refund[4]').waitFor();
  await ben.expectSound('tasks');
  await ben.link('refund[4]').click();
  await ben.page.getByRole('dialog').getByText('360', { exact: true }).waitFor();
  await ben.expectSound('task');
  await ben.page.keyboard.press('Escape');
  await ben.link('Audit').click();
  await ben.sees('approved at review by ana, ben');
  await ben.expectSound('audit');
  const [download] = await Promise.all([ben.page.waitForEvent('download'), ben.button('CSV').click()]);
  const csv = await readFile(await download.path(), 'utf8');
  expect(readCsv(csv.slice(1)).filter(({ outcome }) => outcome === 'done')).toHaveLength(6);
  expect(csv).toContain("'=1+1");
});

it('answers a budget, a decision and an unknown outcome from the inbox', async () => {
  payments.dropOnce('Harbor Inc');
  const [budget, decision, doubt] = await Promise.all([
    waiting('translate-docs', {
      goal: 'Translate the help centre',
      constraints: { budgetUsd: 1 },
      tasks: [gate('go'), echo('translate', {}, { dependsOn: ['go'], estimate: { costUsd: 0.8 } })],
    }),
    waiting('release-42', {
      goal: 'Release version 4.2',
      tasks: [
        {
          taskId: 'region',
          type: 'decision',
          inputs: { question: 'Which region gets it first?', options: ['Europe', 'Americas'] },
        },
      ],
    }),
    waiting('payout-harbor', {
      goal: 'Pay the March invoices',
      tasks: [payments.pay('pay', { customer: 'Harbor Inc' }, {}, '/pay')],
    }),
    waiting('refund-april', refunds('/april', { approvers: ['ana', 'ben'], quorum: 2, expiresIn: '24h' })),
  ]);
  await budget.budget(0.5);
  await budget.approve('go');
  const { page, sees, link, button, expectSound } = await as('ops');
  for (const text of ['Raise the budget?', 'Which region', 'Did pay take effect?', '0 of 2 approved']) await sees(text);
  await expectSound('inbox');

  await link('Did pay take effect?').click();
  await page.getByLabel('It took effect').check();
  await expectSound('unknown');
  await button('Confirm').click();
  await link('Back to the inbox').click();
  await link('Which region gets it first?').click();
  await page.getByLabel('Americas').check();
  await expectSound('decision');
  await button('Decide').click();
  await link('Back to the inbox').click();
  await link('Raise the budget?').click();
  await button('Raise the budget').waitFor();
  expect(await page.getByLabel('New budget in dollars').inputValue()).toBe('0.80');
  await expectSound('budget');
  await button('Raise the budget').click();
  for (const run of [budget, decision, doubt]) await run.outputs();
  expect(JSON.stringify((await decision.task('region')).output)).toContain('Americas');
  expect(paid('/pay')).toHaveLength(1);

  await page.getByRole('navigation').getByRole('link', { name: 'Runs' }).click();
  await link('Release version 4.2').waitFor();
  await expectSound('runs');
  await button('Waiting').click();
  await link('Release version 4.2').waitFor({ state: 'detached' });
  await until(async () => (await page.locator('.list > li').count()) === 1);
  await sees('refund-april');
});

it('answers many at once by keyboard, but not one that changed after it was selected', async () => {
  const asking = { prompt: 'Pay ${{ item }}?', data: { supplier: '${{ item }}' }, quorum: 2 };
  const run = await waiting('suppliers', {
    goal: 'Pay suppliers',
    tasks: [gate('ok', asking, { forEach: NAMES.slice(0, 4) })],
  });
  await until(async () => (await run.questions()).total === 4);
  const { page, sees, button, expectSound } = await as('ana', '/?run=suppliers');
  await until(async () => (await page.locator('.list > li').count()) === 4);
  for (const key of 'jxjxjx') await page.keyboard.press(key);
  await sees('3 selected');
  const [first, second, third] = (await run.questions()).items;
  await run.approve(second.taskId, { by: 'ben', data: { supplier: 'Someone else' } });
  await button('Approve 3…').press('Enter');
  await expectSound('bulk');
  await button('Approve 3').press('Enter');
  await sees('2 accepted, 1 not');
  const approved = (await run.questions()).items.filter(({ votes }) => votes.includes('ana'));
  expect(approved.map(({ taskId }) => taskId)).toEqual([first.taskId, third.taskId]);
});

it('shows a mended plan as a diff with its price and what is done, and does only the rest', async () => {
  payments.refuseOnce('Dune Travel');
  const run = await waiting('refund-may', refunds('/old'));
  await run.approve('review', { by: 'ana' });
  expect((await run.wait()).state).toBe('failed');
  const { page, sees, link, button, expectSound } = await as('ops', '/runs/refund-may');
  await link('See the task').waitFor();
  await expectSound('failed');
  await button('Retry').click();
  const buffer = Buffer.from(JSON.stringify(refunds('/new')).replace('0.03', '0.04'));
  await page
    .getByLabel('A plan file of your own')
    .setInputFiles({ name: 'mended.json', mimeType: 'application/json', buffer });
  await page.getByRole('dialog').getByRole('button', { name: 'Retry' }).click();
  await link('Open the question').click();
  await sees('What differs from version 1');
  await sees('Done, and kept');
  expect(await page.locator('ins').allInnerTexts()).toContain(`${payments.url}/new`);
  await expectSound('revision');
  await button('Approve').click();
  await until(async () => (await run.status()).waiting.some(({ taskId }) => taskId === 'review'));
  await page.goto('/runs/refund-may/questions/review');
  await sees('Already done in this run');
  await expectSound('renewal');
  await button('Approve').click();
  await run.outputs();
  expect(paid('/new').map(({ customer }) => customer)).toEqual(NAMES.slice(3));
});

it('lets an operator pause, resume, top up and cancel', async () => {
  const run = await waiting('steered', { tasks: [gate('hold')] });
  const { page, sees, button } = await as('ops', '/runs/steered');
  await button('Pause').click();
  await button('Resume').click();
  await button('Budget').click();
  await page.getByLabel('Budget in dollars').fill('7.5');
  await page.keyboard.press('Enter');
  await sees('Budget $7.50');
  await button('Cancel').click();
  await button('Cancel the run').click();
  expect((await run.wait({ throughGates: true })).state).toBe('cancelled');
  const acts = (await run.audit()).filter(({ actor }) => actor?.name === 'ops').map(({ type }) => type);
  expect(acts).toEqual(expect.arrayContaining(['paused', 'resumed', 'budget', 'cancel-requested']));
});

it("keeps users' text as text, and every digit of a long number through an edit", async () => {
  const id = 'odd/run <b>#1?%';
  const data = [{ id: '${{ 9007199254740993 }}', zip: '01234', '<img src=x>': HOSTILE }];
  const plan = {
    goal: HOSTILE,
    tasks: [
      gate('ask', { prompt: HOSTILE, data }, { name: HOSTILE }),
      payments.pay('send', '${{ tasks.ask.output.data[0] }}', {}, '/odd'),
    ],
  };
  expect((await team.api('ops', '/runs', { id, plan })).status).toBe(200);
  const { page, sees, link, button, expectSound } = await as('ana', `/runs/${encodeURIComponent(id)}`);
  await page.locator('.box').first().waitFor();
  expect(await page.locator('main img').count()).toBe(0);
  await link('Open the question').click();
  await sees('9007199254740993');
  await expectSound('odd');
  expect(await page.locator('main img').count()).toBe(0);
  expect(await page.locator('main').innerText()).not.toContain('\u202e');
  await button('Edit').click();
  await page.getByLabel('zip of row 1').fill('00042');
  await button('Approve as edited').click();
  await team.client.run(id).outputs();
  const [{ body }] = payments.to('/odd');
  expect(body).toContain('"id":9007199254740993');
  expect(JSON.parse(body)).toMatchObject({ zip: '00042', '<img src=x>': HOSTILE });
});

it('starts a named plan from a form and a CSV file, and a goal, each after its estimate', async () => {
  const { page, sees, link, button, expectSound } = await as('ops', '/start');
  await link('Describe a goal').waitFor();
  await expectSound('start');
  await link('Refund duplicate charges').click();
  await page.getByLabel('charges', { exact: true }).fill('[1, ');
  await sees('must be of type array');
  const buffer = Buffer.from('\uFEFFcharge;customer;amount\r\nch_1;Müller;12\r\n');
  await page
    .getByLabel('Read charges from a file')
    .setInputFiles({ name: 'charges.csv', mimeType: 'text/csv', buffer });
  await page.getByRole('alert').waitFor({ state: 'detached' });
  await sees('Likely cost');
  await expectSound('form');
  await button('Start the run').click();
  await link('Open the question').click();
  await sees('Müller');
  await sees('You started this run');
  expect(await button('Approve').isDisabled()).toBe(true);

  await page.goto('/start?from=goal');
  await page.getByLabel('What should be done?').fill('Greet the team');
  await button('Plan and estimate').click();
  await sees('$0.25');
  await expectSound('goal');
  await button('Start the run').click();
  await sees('1 of 1');
});

it("shows a trigger's next and last runs", async () => {
  const { page, sees, link, button, expectSound } = await as('root', '/triggers');
  await button('Apply the configuration').click();
  await button('Apply').click();
  await sees('Next run');
  await button('Run now: monday').click();
  await button('Start the run').click();
  await link('Open the question').waitFor();
  const path = new URL(page.url()).pathname;
  await link('Triggers').click();
  await page.locator(`a[href="${path}"]`).waitFor();
  await expectSound('triggers');
});

it('lets the owner, signed in by a link, answer for a named approver, which the audit marks as unverified', async () => {
  const run = await waiting('owned', { tasks: [gate('ask', { approvers: ['finance', 'legal'], quorum: 2 })] });
  const keys = await signingKeys(team.client.session.services, 'sessions');
  const { page, sees, button } = await as(undefined, await ownerLink(keys, 'pat', '/runs/owned/questions/ask'));
  await page.getByLabel('Answer as').selectOption('legal');
  await button('Approve').click();
  await sees('1 of 2: legal');
  await button('Approve').click();
  await run.outputs();
  const approvals = (await run.audit()).filter(({ type }) => type === 'approved');
  expect(approvals.map(({ actor }) => actor)).toMatchObject([
    { name: 'legal', verified: false },
    { name: 'finance', verified: false },
  ]);
});
