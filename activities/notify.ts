import { expandValues, expandVariables } from '../src/adapters/config/variables.js';
import { PlanwrightError } from '../src/plan/failure.js';
import type { Activities } from '../src/run/protocol.js';
import type { Activity } from './runtime.js';

const TIMEOUT_MS = 10_000;

/** Tells every webhook that a gate has opened. Delivery is at least once; the gate's token tells a repeat. */
export async function notify({ services }: Activity, input: Parameters<Activities['notify']>[0]): Promise<void> {
  const { outboundFetch } = await import('../src/adapters/outbound.js');
  const { runId, goal, waiting } = input;
  const body = JSON.stringify({ event: 'gate-opened', runId, goal, ...waiting });
  const deliveries = services.config.webhooks.map(async ({ url, headers }) => {
    const filled = expandValues(headers, services.env, 'A webhook');
    const response = await outboundFetch(services.env)(expandVariables(url, services.env, 'A webhook'), {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'idempotency-key': `${waiting.gate}`, ...filled },
      body,
      redirect: 'error',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    await response.body?.cancel();
    if (!response.ok)
      throw new PlanwrightError('webhook-failed', `A webhook answered ${response.status}.`, { retryable: true });
  });
  const refused = (await Promise.allSettled(deliveries)).find((each) => each.status === 'rejected');
  if (refused) throw refused.reason;
}
