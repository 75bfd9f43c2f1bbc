// The world that runs act on: a ledger and a model. Both misbehave, and both keep their own records.
import { startHttpServer } from '../support/http-server.js';
import { startModelServer } from '../support/model-server.js';
import { ANALYSIS, kindOf } from '../support/planning-script.js';
import { setTimeout as sleep } from 'node:timers/promises';

/** US dollars per million output tokens. Input is free, so a bill is easy to work out here. */
export const PRICES = { task: 1000, planner: 10 };

export async function startLedger({ below, chance }) {
  const entries: { run: string; name: string; key: string; at: number }[] = [];
  const server = await startHttpServer(async ({ body, headers }) => {
    if (!body) return 'drop';
    if (chance(0.05)) return { status: 429, headers: { 'retry-after': '1' } };
    const receipt = entries.push({ ...JSON.parse(body), key: headers['idempotency-key'], at: performance.now() });
    await sleep(below(400));
    return chance(0.08) ? 'drop' : { body: { receipt } };
  });
  return { ...server, entries };
}

export async function startModel({ chance, pick }, draftOf: (run: string) => unknown) {
  const bills: { run: string; usd: number; at: number }[] = [];
  const server = await startModelServer((request) => {
    const run = /<(chaos-\d+)>/.exec(request.text)[1];
    const fault = chance(0.3) ? pick(['limited', 'broken', 'cut', 'drop', 'hang']) : undefined;
    if (fault === 'limited') return { status: 429, headers: { 'retry-after': '1' } };
    if (fault === 'broken') return { status: 500 };
    const output = fault ? request.maxTokens : 60;
    bills.push({ run, usd: (output * PRICES[request.model]) / 1e6, at: performance.now() });
    const json = { analysis: ANALYSIS, plan: { tasks: draftOf(run) }, other: { ok: true } }[kindOf(request)];
    // A planner's call may take ten minutes, so only a task's, with its short timeout, is left hanging.
    const hang = fault === 'hang' && request.model === 'task';
    return { json, usage: { input: 1, output }, truncated: fault === 'cut', drop: fault === 'drop', hang };
  });
  return { ...server, bills };
}
