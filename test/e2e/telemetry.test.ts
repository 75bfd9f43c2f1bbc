import { afterAll, beforeAll, expect, test } from 'vitest';
import { freePort, startHttpServer } from '../support/http-server.js';
import { createHarness } from '../support/harness.js';
import { startModelServer } from '../support/model-server.js';
import { after, approval } from '../support/plans.js';
import { until } from '../support/until.js';

const SECRET = 'dummy-secret-5f3a9c';
const spans = [];
const collector = await startHttpServer(({ body }) => {
  const { resourceSpans } = JSON.parse(body);
  spans.push(...resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans)));
  return {};
});
let harness;
let model;
let metricsPort;
let run;

const metrics = async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
const valueOf = (text, pattern) => Number(new RegExp(`^${pattern}.* (\\S+)$`, 'm').exec(text)?.[1]);

beforeAll(async () => {
  model = await startModelServer([{ text: 'hello', usage: { input: 100, output: 50 } }]);
  metricsPort = await freePort();
  const telemetry = { metricsPort, logLevel: 'info', otlpEndpoint: collector.url };
  const config = { telemetry, secrets: ['KEY'], models: { default: model.entry() } };
  harness = await createHarness({ worker: 'subprocess', config, env: { KEY: SECRET, OTEL_BSP_SCHEDULE_DELAY: '100' } });
  const leak = {
    taskId: 'leak',
    type: 'script',
    inputs: { run: 'echo $K >&2; exit 1', env: { K: '${{ secrets.KEY }}' } },
  };
  const tasks = [
    { taskId: 'write', type: 'llm', inputs: { prompt: 'Hi' } },
    approval('ask', {}, after('write')),
    { ...leak, ...after('ask') },
  ];
  run = await harness.start({ plan: { tasks } });
  await run.wait();
});
afterAll(() => Promise.all([harness.close(), model.close(), collector.close()]));

test('Prometheus sees open gates, stage latency, tasks and spend', async () => {
  await until(async () => valueOf(await metrics(), '\\w*planwright_open_gates') === 1);
  await run.approve('ask');
  await run.wait({ throughGates: true });
  await until(async () => valueOf(await metrics(), '\\w*planwright_runs') === 1);
  const text = await metrics();
  // A stage that is slow as a local activity is run again as a full one.
  expect([1, 2]).toContain(valueOf(text, '\\w*planwright_stage_duration\\w*_count.*stage="publish"'));
  expect(valueOf(text, '\\w*planwright_tasks.*status="succeeded"')).toBe(2);
  expect(valueOf(text, '\\w*planwright_tasks.*status="failed"')).toBe(1);
  expect(valueOf(text, '\\w*planwright_spend_microusd')).toBe(200);
  expect(text).not.toContain(SECRET);
});

test('one trace goes from the run through its stages and tasks to the model call', async () => {
  const named = (name) => spans.find((span) => span.name === name);
  await until(() => named('run') && named('execute') && named('task leak'));
  const parentOf = (name) => spans.find(({ spanId }) => spanId === named(name).parentSpanId)?.name;
  expect(['chat scripted', 'task write', 'execute', 'analyze', 'run'].map(parentOf)).toEqual([
    'task write',
    'execute',
    'run',
    'run',
    undefined,
  ]);
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
  expect(named('chat scripted').attributes).toContainEqual({
    key: 'gen_ai.usage.output_tokens',
    value: { intValue: 50 },
  });
  expect(named('task leak').status.message).toContain('[redacted]');
  expect(JSON.stringify(spans)).not.toContain(SECRET);
});

test('log lines are JSON, name the run, and hold no secret and no inputs', async () => {
  // The SDK holds lines back for a moment, to put them in order with those of its native core.
  await until(() => /Workflow failed.*\n/.test(harness.workerLog()) && /Activity failed.*\n/.test(harness.workerLog()));
  const lines = harness
    .workerLog()
    .split('\n')
    .filter((line) => line.startsWith('{'));
  expect(lines.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({
      level: 'warn',
      workflowId: run.id,
      error: { code: 'exit-code', message: expect.any(String) },
    }),
  );
  expect(harness.workerLog()).not.toContain(SECRET);
  expect(harness.workerLog()).not.toContain('echo $K');
});
