// A conversation with a model, as a plan holds it.
import { z } from 'zod';
import { json } from './fields.js';

const toolCall = z.strictObject({ id: z.string(), name: z.string(), input: json });

export const effort = z.enum(['none', 'low', 'medium', 'high', 'xhigh', 'max']).describe('How hard the model reasons.');
export type Effort = z.output<typeof effort>;

const image = z.strictObject({ mimeType: z.string(), data: z.string().describe('Base64.') });

export const chatMessage = z.union([
  z.strictObject({ role: z.literal('user'), content: z.string() }),
  z.strictObject({
    role: z.literal('assistant'),
    content: z.string(),
    toolCalls: z.array(toolCall).optional(),
    providerState: json.optional().describe('As the task that gave this reply put it out.'),
  }),
  z.strictObject({
    role: z.literal('tool'),
    callId: z.string(),
    name: z.string(),
    output: json,
    images: z.array(image).optional(),
    isError: z.boolean().optional(),
  }),
]);

export type ChatMessage = z.output<typeof chatMessage>;
export type ToolCall = z.output<typeof toolCall>;
