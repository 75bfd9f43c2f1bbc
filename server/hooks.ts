// Inbound webhooks. A signature takes the place of a credential, and each delivery starts one run.
import { startRun } from '../operations/start.js';
import { unlessGone } from '../src/client/ended.js';
import { deliveryRunId } from '../src/client/trigger-ids.js';
import { isWanted, requestOf } from '../src/adapters/triggers.js';
import { type Delivery, verifyDelivery, webhookSecret } from '../src/adapters/webhook-signatures.js';
import { messageOf } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { readJson } from '../src/plan/json-text.js';
import { clip, isObject, type Json, type JsonObject, own } from '../src/plan/json.js';
import { decodeText } from '../src/sources/document/index.js';
import { type Limits, perMinute } from './limits.js';
import { reply } from './replies.js';
import { type App, contextFor, type Site } from './site.js';

/** Unless it is told otherwise, GitHub sends its JSON as the one field of a form. */
function readPayload(bytes: Buffer): Json {
  const text = decodeText(bytes).trim();
  try {
    return readJson((text.startsWith('payload=') ? new URLSearchParams(text).get('payload') : text) || '{}');
  } catch (thrown) {
    if (thrown instanceof PlanwrightError) throw thrown;
    throw new PlanwrightError('syntax', `The body is not JSON: ${messageOf(thrown)}`, { hint: 'Send one JSON value.' });
  }
}

function eventOf({ id, type }: Delivery, bytes: Buffer): JsonObject {
  const body = readPayload(bytes);
  return { id, type: type ?? (isObject(body) ? own(body, 'type') : undefined) ?? null, body };
}

async function take(site: Site, name: string, delivery: Delivery, bytes: Buffer): Promise<object> {
  if (delivery.type === 'ping') return { ignored: 'It is a ping.' };
  const { session } = site.client;
  const { config } = site.services;
  const id = deliveryRunId(session, name, delivery.id);
  await session.revive();
  // Asked first, so that a repeat finds its run even if the trigger or its plan has changed since.
  if (await session.temporal.workflow.getHandle(id).describe().catch(unlessGone)) return { id, attached: true };
  const event = eventOf(delivery, bytes);
  if (!(await isWanted(name, config, event))) return { ignored: 'The condition in "when" is false.' };
  const context = contextFor(site, { name: `trigger:${name}`, role: 'operator', groups: [] });
  const { attached } = await startRun(await requestOf(name, config, event), id, context);
  return { id, attached };
}

export function addHooks(app: App, site: Site, limits: Limits): void {
  const { config, env } = site.services;
  const countDelivery = perMinute(limits.requestsPerMinute, 'deliveries');
  for (const [name, { webhook }] of Object.entries(config.triggers ?? {}))
    if (webhook && !own(env, webhook.secretEnv)?.trim())
      site.log(`/hooks/${name} refuses every delivery, because ${webhook.secretEnv} is not set.`);

  app.post('/hooks/:name', async (c) => {
    const name = c.req.param('name');
    const { webhook } = own(config.triggers, name) ?? {};
    // The caller is not known yet, and so is not told which names there are.
    if (!webhook) throw new PlanwrightError('unknown-trigger', `There is no webhook "${clip(name, 100)}".`);
    const bytes = Buffer.from(await c.req.arrayBuffer());
    const delivery = verifyDelivery(webhookSecret(webhook.secretEnv, env), bytes, c.req.header());
    await countDelivery(name);
    try {
      return reply(c, await take(site, name, delivery, bytes));
    } catch (thrown) {
      // The sender is a program, and nobody may ever read what it was told.
      site.log(
        site.services.redact(
          `/hooks/${name} started no run for ${JSON.stringify(clip(delivery.id, 100))}: ${JSON.stringify(messageOf(thrown))}`,
        ),
      );
      throw thrown;
    }
  });
}
