// Signs what is sent to a webhook, and checks what a trigger receives.
import { createHmac, timingSafeEqual } from 'node:crypto';
import { Webhook, WebhookVerificationError } from 'standardwebhooks';
import { PlanwrightError } from '../plan/failure.js';
import { own } from '../plan/json.js';
import type { Env } from './config/index.js';

export interface Delivery {
  id: string;
  /** GitHub's name for the event. */
  type?: string;
}

export function webhookSecret(name: string, env: Env): string {
  const secret = own(env, name)?.trim();
  if (secret) return secret;
  throw new PlanwrightError('bad-config', `The webhook secret ${name} is not set.`, {
    hint: `Set ${name} and start again. To make one: echo whsec_$(openssl rand -base64 32)`,
  });
}

/** Standard Webhooks write a key in base64. Other text can only be meant as the key itself. */
function signerOf(secret: string): Webhook {
  try {
    return new Webhook(secret);
  } catch {
    return new Webhook(Buffer.from(secret), { format: 'raw' });
  }
}

export function signatureHeaders(secret: string, id: string, body: string): Record<string, string> {
  const now = new Date();
  return {
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': signerOf(secret).sign(id, now, body),
  };
}

function refuse(message: string): never {
  throw new PlanwrightError('bad-signature', message, {
    hint: "Sign the exact body with the trigger's secret: as Standard Webhooks do, within five minutes of this server's clock, or as GitHub does.",
  });
}

function fromGitHub(secret: string, body: Buffer, headers: Record<string, string>): Delivery {
  const expected = Buffer.from(`sha256=${createHmac('sha256', secret).update(body).digest('hex')}`);
  const given = Buffer.from(headers['x-hub-signature-256'] ?? '');
  if (given.length !== expected.length || !timingSafeEqual(given, expected))
    refuse('X-Hub-Signature-256 does not match the body.');
  const id = headers['x-github-delivery'];
  if (id) return { id, type: headers['x-github-event'] };
  throw new PlanwrightError('usage', 'The delivery has no X-GitHub-Delivery header.', {
    hint: 'Send an id that stays the same when the delivery is repeated.',
  });
}

/** The names of `headers` are in lower case. */
export function verifyDelivery(secret: string, body: Buffer, headers: Record<string, string>): Delivery {
  if (!('webhook-signature' in headers))
    return 'x-hub-signature-256' in headers ? fromGitHub(secret, body, headers) : refuse('The delivery is not signed.');
  try {
    signerOf(secret).verify(body, headers, { jsonParse: false });
  } catch (thrown) {
    if (!(thrown instanceof WebhookVerificationError)) throw thrown;
    refuse(`The signature is not valid: ${thrown.message}.`);
  }
  return { id: headers['webhook-id'] ?? '' };
}
