// One run with the real scheduler, workflows and activities, and nothing else real. Its seed fixes all that happens.
import { devNull } from 'node:os';
import { z } from 'zod';
import { createActivities } from '../../../activities/index.js';
import { StandIn } from '../../../src/adapters/stand-in/index.js';
import { defineTool } from '../../../src/adapters/define-tool.js';
import { openServices } from '../../../src/adapters/services.js';
import { openTracing } from '../../../src/adapters/telemetry/tracing.js';
import { PlanwrightError } from '../../../src/plan/failure.js';
import { sha256 } from '../../../src/plan/hash.js';
import { packJson, unpackJson } from '../../../src/plan/json-text.js';
import { Diary } from '../diary.js';
import { diceOf } from '../dice.js';
import { randomJob } from '../jobs.js';
import { createOperator } from '../operator.js';
import { bankOf, modelOf, modelsAt, PRICES } from '../outside.js';
import { payTool } from '../pay-tool.mjs';
import { clientOf } from './client.js';
import { Server } from './server.js';

const BANK = 'https://bank.invalid';

const services = await openServices({
  workspace: process.cwd(),
  env: {},
  embedded: false,
  tools: [payTool({ defineTool, PlanwrightError, z }, BANK)],
  config: {
    // Nothing can be kept there, so no run learns from another.
    store: devNull,
    memory: false,
    models: modelsAt(BANK),
    allow: { hosts: [new URL(BANK).host] },
    worker: { rollOverEvents: 150 },
  },
});
const tracing = await openTracing(services);

function memoryStore(): any {
  const blobs = new Map<string, { text: string; value?: unknown }>();
  return {
    async put(value) {
      const text = packJson(value);
      const blob = sha256(text);
      if (!blobs.has(blob)) blobs.set(blob, { text });
      return { blob, bytes: text.length };
    },
    get: async (blob) => (blobs.get(blob).value ??= unpackJson(blobs.get(blob).text)),
  };
}

const fetchFrom =
  (bank) =>
  async (url, { body = '', headers }) => {
    const request = { path: new URL(url).pathname, headers: Object.fromEntries(new Headers(headers)) };
    const reply = bank({ ...request, body: Buffer.from(body).toString() });
    if (reply !== 'drop') return Response.json(reply.body ?? {}, reply);
    throw new TypeError('fetch failed', { cause: Object.assign(new Error('closed'), { code: 'UND_ERR_SOCKET' }) });
  };

const modelsFrom = (script) => () => (name) => {
  const { info } = services.models()(name);
  const model = info.name === 'planner' ? 'planner' : 'task';
  async function generate({ system, messages, schema, maxTokens }) {
    const text = JSON.stringify([system, messages]);
    const { status, drop, hang, json, usage, truncated } = await script({ model, text, schema, maxTokens });
    if (status || drop || hang)
      throw new PlanwrightError('unavailable', 'No reply.', { retryable: true, effect: status ? 'none' : 'unknown' });
    const used = {
      usage: { inputTokens: 1, outputTokens: usage.output },
      costUsd: (usage.output * PRICES[model]) / 1e6,
    };
    return { text: JSON.stringify(json), toolCalls: [], truncated, ...used };
  }
  return { info, generate };
};

export async function simulate(seed: number) {
  const [own, weather] = [diceOf(2 * seed), diceOf(2 * seed + 1)];
  const diary = new Diary(randomJob(own, `chaos-${seed}`));
  const store = memoryStore();
  const models = modelsFrom(modelOf(weather, () => operator));
  const worker = { ...services, store, models };
  const activities = createActivities(worker, [], tracing, new StandIn(), new AbortController().signal);
  const server = new Server(activities, weather, weather.pick([0, 0.02, 0.06]));
  const { clock } = server;
  const setting = { bank: BANK, hasRecord: true, idle: () => clock.sleep(weather.below(500)) };
  const operator = createOperator(clientOf(server, store, weather), diary, own, setting);
  Date.now = () => clock.now;
  globalThis.fetch = fetchFrom(bankOf(weather, () => operator));
  const onBug = (thrown) => server.bugs.push(thrown?.stack);
  process.on('unhandledRejection', onBug);

  let isOver = false;
  clock.after(0, () => void operator.operate().then(() => (isOver = true)));
  const deadline = clock.now + 3_600_000;
  for (let goesOn = true; goesOn;) goesOn = (await clock.advance()) && !isOver && clock.now < deadline;
  process.off('unhandledRejection', onBug);
  if (!isOver) diary.complaints.push('dead end: the operator is left waiting');
  diary.complaints.push(...server.bugs.map((bug) => `crash: ${bug}`));
  Object.assign(diary.tally, server.tally);
  return diary;
}
