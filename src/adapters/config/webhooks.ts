// The settings for outbound webhooks.
import { z } from 'zod';
import { EVENTS } from '../../contract/notices.js';
import { variable } from './variables.js';

const webhook = z.strictObject({
  url: z.string(),
  headers: z.record(z.string(), z.string()).optional(),
  events: z.array(z.enum(EVENTS)).min(1).optional().describe('Default: gate-opened.'),
  format: z.enum(['json', 'slack']).optional().describe('Default json.'),
  secretEnv: variable.optional().describe('The variable that holds the secret to sign with, as Standard Webhooks do.'),
});

export const webhooksSchema = z
  .array(webhook)
  .optional()
  .describe('Told when a run waits or ends. `${NAME}` is a variable of the worker.');

export type WebhookConfig = z.output<typeof webhook>;

/** With only the settings that release 0.1.0 had, it is sent only what that release sent. */
export function isPlain({ events, format, secretEnv }: WebhookConfig): boolean {
  return (events ?? format ?? secretEnv) === undefined;
}
