// Tells the webhooks. Delivery is at least once, and never fails a run.
import { Context } from '@temporalio/activity';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { expandValues, expandVariables } from '../src/adapters/config/variables.js';
import { isPlain, type WebhookConfig } from '../src/adapters/config/webhooks.js';
import { retryAfterSeconds } from '../src/adapters/retry-after.js';
import type { Services } from '../src/adapters/services.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { sha256 } from '../src/plan/hash.js';
import { canonical } from '../src/plan/json.js';
import type { Activities, Delivery } from '../src/run/protocol.js';
import { type Notice, type Notices, topicOf, topicsOf } from '../src/contract/notices.js';
import { jsonBody, plainBody, slackBody } from '../src/views/notices.js';
import { type Activity, errorOf, failureWith } from './runtime.js';

const TIMEOUT_MS = 10_000;
const LONGEST_PAUSE_SECONDS = 3600;
/** The receiver will never take this message. A wrong key or address, by contrast, may yet be mended. */
const FINAL_STATUSES = new Set([400, 410, 413, 422]);

/** Names a webhook in a history, where its URL, which may be a secret, must not stand. */
const keyOf = ({ url, format, events }: WebhookConfig): string => sha256(canonical([url, format, events])).slice(0, 12);

async function post(
  { env }: Services,
  webhook: WebhookConfig,
  body: string,
  ours: Record<string, string>,
): Promise<Response> {
  const { outboundFetch } = await import('../src/adapters/outbound.js');
  const response = await outboundFetch(env)(expandVariables(webhook.url, env, 'A webhook'), {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...ours, ...expandValues(webhook.headers, env, 'A webhook') },
    body,
    redirect: 'error',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  await response.body?.cancel();
  return response;
}

const refusal = ({ status }: Response): PlanwrightError =>
  new PlanwrightError('webhook-failed', `A webhook answered ${status}.`, { retryable: true });

/** Tells the plain webhooks that a gate has opened. The gate's token tells a repeat. */
export async function notify(activity: Activity, input: Parameters<Activities['notify']>[0]): Promise<void> {
  const { services } = activity;
  const { runId, goal, waiting, announced } = input;
  if (!announced) {
    const { scheduledTimestampMs, workflowExecution } = Context.current().info;
    const [id, time] = [`${workflowExecution?.runId}-${waiting.gate}`, new Date(scheduledTimestampMs).toISOString()];
    await announce(activity, { runId, goal, notices: [{ id, time, waiting }] });
  }
  const body = JSON.stringify(services.redact(plainBody(input, waiting)));
  const deliveries = services.config.webhooks.filter(isPlain).map(async (webhook) => {
    const response = await post(services, webhook, body, { 'idempotency-key': `${waiting.gate}` });
    if (!response.ok) throw refusal(response);
  });
  const refused = (await Promise.allSettled(deliveries)).find((each) => each.status === 'rejected');
  if (refused) throw refused.reason;
}

/** Gives each subscriber's share to a workflow of its own, so that one which is down holds up nothing else. */
export async function announce({ services }: Activity, { runId, goal, notices }: Notices): Promise<void> {
  const { client, info } = Context.current();
  for (const webhook of services.config.webhooks.filter((each) => !isPlain(each))) {
    const wanted = notices.filter((notice) => topicsOf(webhook.events).includes(topicOf(notice)));
    if (!wanted[0]) continue;
    const messages = webhook.format === 'slack' ? [wanted] : wanted.map((notice) => [notice]);
    const common = { webhook: keyOf(webhook), runId, goal, execution: info.workflowExecution?.runId };
    await client.workflow
      .start('noticeWorkflow', {
        taskQueue: info.taskQueue,
        workflowId: `notice-${wanted[0].id}-${common.webhook}`,
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
        workflowExecutionTimeout: '24h',
        args: [messages.map((each): Delivery => ({ ...common, notices: each }))],
      })
      .catch((thrown: unknown) => {
        if (!(thrown instanceof WorkflowExecutionAlreadyStartedError)) throw thrown;
      });
  }
}

/** A receiver that is told of an ending may ask at once for the result, or for a retry. */
async function checkClosed({ runId, execution }: Delivery): Promise<void> {
  const { client } = Context.current();
  // However it ended, and even if it has been deleted since, there is something to tell.
  await client.withDeadline(Date.now() + TIMEOUT_MS, () => client.workflow.result(runId, execution)).catch(() => {});
}

async function send({ services }: Activity, webhook: WebhookConfig, delivery: Delivery): Promise<Response> {
  const [notice] = delivery.notices as [Notice];
  if ('ended' in notice) await checkClosed(delivery);
  // Before anything is cut or escaped, after which a secret would not be recognised.
  const { runId, goal, notices } = services.redact(delivery);
  const subject = { runId, goal, serverUrl: services.config.server?.url };
  const body = JSON.stringify(
    webhook.format === 'slack' ? slackBody(subject, notices) : jsonBody(subject, notices[0] as Notice),
  );
  const { signatureHeaders, webhookSecret } = await import('../src/adapters/webhook-signatures.js');
  const signature =
    webhook.secretEnv && signatureHeaders(webhookSecret(webhook.secretEnv, services.env), notice.id, body);
  const key = ('waiting' in notice && notice.waiting.gate) || notice.id;
  return post(services, webhook, body, { 'idempotency-key': key, ...signature });
}

/** One attempt at one message. */
export async function deliver(activity: Activity, delivery: Delivery): Promise<void> {
  const { services } = activity;
  const webhook = services.config.webhooks.find((each) => !isPlain(each) && keyOf(each) === delivery.webhook);
  if (!webhook) throw new PlanwrightError('webhook-failed', 'The webhook is no longer in the configuration.');
  const fail = (thrown: unknown, options = {}): never => {
    const error = errorOf(thrown, services);
    Context.current().log.warn('A webhook was not delivered', { run: delivery.runId, cause: error.message });
    throw failureWith(activity, { ...error, code: 'webhook-failed' }, options);
  };
  // A variable that is not set is tried again too, since a worker may be restarted with it.
  const response = await send(activity, webhook, delivery).catch((thrown: unknown) =>
    fail(thrown instanceof TypeError ? (thrown.cause ?? thrown) : thrown),
  );
  if (response.ok) return;
  const pause = Math.min(retryAfterSeconds(response.headers) ?? 0, LONGEST_PAUSE_SECONDS);
  const nextRetryDelay = pause > 0 ? Math.ceil(pause * 1000) : undefined;
  fail(refusal(response), { nonRetryable: FINAL_STATUSES.has(response.status), nextRetryDelay });
}
