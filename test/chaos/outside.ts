// The world that runs act on: a bank and a model. Both misbehave, and both write down what they receive.
import { setTimeout as sleep } from 'node:timers/promises';
import { startHttpServer } from '../support/http-server.js';
import { startModelServer } from '../support/model-server.js';
import { ANALYSIS, kindOf } from '../support/planning-script.js';
import type { Diary } from './diary.js';
import type { Dice } from './dice.js';

/** US dollars per million output tokens. Input is free, so a bill is easy to work out here. */
export const PRICES = { task: 1000, planner: 10 };

export function startBank({ below, chance }: Dice, diaryOf: (run: string) => Diary) {
  return startHttpServer(async ({ path, body, headers }) => {
    if (!body) return 'drop';
    if (chance(0.05)) return { status: 429, headers: { 'retry-after': '1' } };
    const { run, customer, amount } = JSON.parse(body);
    const [diary, route, key] = [diaryOf(run), path.slice(1), String(headers['idempotency-key'])];
    const { job, payments, declined } = diary;
    if (declined.filter((other) => other === customer).length < job.customers.get(customer).declines) {
      declined.push(customer);
      diary.tell(`bank declines ${customer}`);
      return { status: 422 };
    }
    // One route knows nothing of the keys that another has seen.
    const isKnown = job.idempotent && payments.some((other) => other.key === key && other.route === route);
    if (!isKnown) payments.push({ customer, amount, route, key, at: performance.now() });
    const drops = chance(0.08);
    diary.tell(
      `bank ${isKnown ? 'knows' : 'PAYS'} ${customer} ${amount} ${route} ${key.slice(0, 6)}${drops ? ', drops' : ''}`,
    );
    await sleep(below(600));
    return drops ? 'drop' : { body: { receipt: customer } };
  });
}

export function startModel({ chance, pick }: Dice, diaryOf: (run: string) => Diary, draft: (run: string) => unknown) {
  return startModelServer(async (request) => {
    const run = /<(chaos-\d+)>/.exec(request.text)[1];
    const fault = chance(0.3) ? pick(['limited', 'broken', 'cut', 'drop', 'hang']) : undefined;
    if (fault === 'limited') return { status: 429, headers: { 'retry-after': '1' } };
    const kind = kindOf(request);
    const json = kind === 'plan' ? await draft(run) : { analysis: ANALYSIS, other: { ok: true } }[kind];
    if (fault === 'broken' || !json) return { status: 500 };
    const output = fault ? request.maxTokens : 60;
    diaryOf(run).bills.push({ usd: (output * PRICES[request.model]) / 1e6, at: performance.now() });
    // A planner's call may take ten minutes, so only a task's, with its short timeout, is left hanging.
    const hang = fault === 'hang' && request.model === 'task';
    return { json, usage: { input: 1, output }, truncated: fault === 'cut', drop: fault === 'drop', hang };
  });
}
