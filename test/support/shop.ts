// A worker with a few recording tools and a scripted model, shared by the tests of planning and replanning.
import { z } from 'zod';
import { defineTool } from '../../src/adapters/define-tool.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { createHarness, type HarnessOptions } from './harness.js';
import { type Script, startModelServer } from './model-server.js';
import { kindOf, planningScript } from './planning-script.js';

export const sales = (taskId: string, month = 'May', more = {}) => ({
  taskId,
  type: 'tool' as const,
  tool: 'fetch_sales',
  inputs: { month },
  ...more,
});
export const mail = (taskId: string, from: string, more = {}) => ({
  taskId,
  type: 'tool' as const,
  tool: 'send_email',
  inputs: { to: 'finance', body: `Total: \${{ tasks.${from}.output.total }}` },
  ...more,
});

export async function openShop({ config, ...options }: HarnessOptions = {}) {
  let script: Script = [];
  const server = await startModelServer((request, index) =>
    Array.isArray(script) ? script[0] : script(request, index),
  );
  const calls: string[] = [];
  const month = z.object({ month: z.string() });
  const reading = (name: string, description: string, run: (context) => unknown) =>
    defineTool({
      name,
      description,
      input: month,
      writes: false,
      async run(input, context) {
        calls.push(`${name} ${input.month}`);
        await run(context);
        return { total: input.month.length };
      },
    });
  const tools = [
    reading('fetch_sales', 'Fetches the sales of a month', () => {}),
    reading('broken_sales', 'Fetches sales from the old system', () =>
      Promise.reject(new PlanwrightError('down', 'The old system is down.')),
    ),
    reading(
      'slow_sales',
      'Fetches sales from tape',
      ({ signal }) => new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason))),
    ),
    defineTool({
      name: 'send_email',
      description: 'Sends an email',
      input: z.object({ to: z.string(), body: z.string() }),
      run: ({ to, body }) => ({ sent: calls.push(`send_email ${to}: ${body}`) > 0 }),
    }),
  ];
  const models = {
    default: server.entry({ model: 'strong' }),
    simple: server.entry({ model: 'cheap', price: { input: 0.1, output: 0.2 } }),
  };
  // Tests plan one goal in many ways.
  const harness = await createHarness({ ...options, tools, config: { models, memory: false, ...config } });
  return {
    harness,
    calls,
    requests: server.requests,
    plannings: () => server.requests.filter((request) => kindOf(request) === 'plan'),
    /** Begins a test: forgets the last one's calls and requests. */
    script(next: Script | Parameters<typeof planningScript>[0]) {
      script = 'plans' in next ? planningScript(next) : next;
      calls.length = server.requests.length = 0;
    },
    close: () => harness.close().finally(() => server.close()),
  };
}
