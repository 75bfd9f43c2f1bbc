// The world that runs act on: a bank and a model. Both misbehave, and both write down what they receive.
import type { Answer } from '../support/http-server.js';
import type { Reply } from '../support/model-server.js';
import { ANALYSIS, kindOf } from '../support/planning-script.js';
import { moment } from './diary.js';
import type { Dice } from './dice.js';
import type { Operator } from './operator.js';

/** US dollars per million output tokens. Input is free, so a bill is easy to work out here. */
export const PRICES = { task: 1000, planner: 10 };

export function modelsAt(baseUrl: string) {
  const entry = (model) => ({ baseUrl, model, price: { input: 0, output: PRICES[model] } });
  return { default: entry('task'), planner: entry('planner') };
}

export function bankOf({ chance }: Dice, operatorOf: (run: string) => Operator) {
  return ({ path, body, headers }): Answer => {
    const [, reader, read] = /^\/rates\/(.+)\/(.+)$/.exec(path) ?? [];
    if (reader && chance(0.05)) return 'drop';
    if (reader) return (operatorOf(reader).diary.reads.push(read), { body: { open: true } });
    if (!body) return 'drop';
    if (chance(0.05)) return { status: 429, headers: { 'retry-after': '1' } };
    const { run, customer, amount } = JSON.parse(body);
    const [{ diary }, route, key] = [operatorOf(run), path.slice(1), String(headers['idempotency-key'])];
    const { job, payments, declined } = diary;
    if (declined.filter((other) => other === customer).length < job.customers.get(customer).declines) {
      declined.push(customer);
      diary.tell(`bank declines ${customer}`);
      return { status: 422 };
    }
    // One route knows nothing of the keys that another has seen.
    const isKnown = job.idempotent && payments.some((other) => other.key === key && other.route === route);
    if (!isKnown) payments.push({ customer, amount, route, key, at: moment() });
    const drops = chance(0.08);
    diary.tell(
      `bank ${isKnown ? 'knows' : 'PAYS'} ${customer} ${amount} ${route} ${key.slice(0, 6)}${drops ? ', drops' : ''}`,
    );
    return drops ? 'drop' : { body: { receipt: customer } };
  };
}

export function modelOf({ chance, pick }: Dice, operatorOf: (run: string) => Operator) {
  return async (request): Promise<Reply> => {
    const { diary, draft } = operatorOf(/<(chaos-\d+)>/.exec(request.text)[1]);
    const fault = chance(0.3) ? pick(['limited', 'broken', 'cut', 'drop', 'hang']) : undefined;
    if (fault === 'limited') return { status: 429, headers: { 'retry-after': '1' } };
    const kind = kindOf(request);
    const json =
      kind === 'plan' ? await draft().catch(() => undefined) : { analysis: ANALYSIS, other: { ok: true } }[kind];
    if (fault === 'broken' || !json) return { status: 500 };
    const output = fault ? request.maxTokens : 60;
    diary.bills.push({ usd: (output * PRICES[request.model]) / 1e6, at: moment() });
    // A planner's call may take ten minutes, so only a task's, with its short timeout, is left hanging.
    const hang = fault === 'hang' && request.model === 'task';
    return { json, usage: { input: 1, output }, truncated: fault === 'cut', drop: fault === 'drop', hang };
  };
}
