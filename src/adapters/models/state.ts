// Reasoning and signatures, kept as plain JSON so that they pass from turn to turn through a run's own record.
import type { LanguageModelV3Content, SharedV3ProviderOptions } from '@ai-sdk/provider';
import { z } from 'zod';
import { type Json, jsonCopy } from '../../plan/json.js';
import { chatState } from './chat.js';
import type { Endpoint } from './endpoints.js';

const options = z.custom<SharedV3ProviderOptions>().optional();

const stateSchema = z.object({
  /** A signature means nothing to another model. */
  model: z.string(),
  providerOptions: options,
  /** The reply's parts in their order. A call stands for the next of the message's `toolCalls`. */
  parts: z.array(
    z.union([
      z.object({ type: z.literal('reasoning'), text: z.string(), providerOptions: options }),
      z.object({ type: z.literal('text'), text: z.string(), providerOptions: options }),
      z.object({ type: z.literal('tool-call'), providerOptions: options }),
    ]),
  ),
});

export type ProviderState = z.output<typeof stateSchema>;
type Kept = Omit<ProviderState, 'model'>;

function fromChat(content: LanguageModelV3Content[], body: Json | undefined): Kept {
  const { message, calls } = chatState(body);
  const sentAsIs = (fields: typeof message): SharedV3ProviderOptions | undefined =>
    Object.keys(fields).length > 0 ? { openaiCompatible: fields } : undefined;
  const texts = content.filter((part) => part.type === 'text');
  return {
    providerOptions: sentAsIs(message),
    parts: [
      ...texts.map(({ type, text }) => ({ type, text })),
      ...calls.map((fields) => ({ type: 'tool-call' as const, providerOptions: sentAsIs(fields) })),
    ],
  };
}

function fromParts(content: LanguageModelV3Content[]): Kept {
  const parts = content.flatMap((part): Kept['parts'] => {
    const providerOptions = part.providerMetadata;
    if (part.type === 'tool-call') return [{ type: part.type, providerOptions }];
    return part.type === 'text' || part.type === 'reasoning'
      ? [{ type: part.type, text: part.text, providerOptions }]
      : [];
  });
  return { parts };
}

/** Undefined for a reply that has nothing but its text and its calls. */
export function stateOf(
  content: LanguageModelV3Content[],
  body: Json | undefined,
  endpoint: Endpoint,
): Json | undefined {
  const kept = endpoint.format === 'chat' ? fromChat(content, body) : fromParts(content);
  const matters =
    endpoint.format === 'responses'
      ? kept.parts.some((part) => part.type === 'reasoning' || part.providerOptions?.['openai']?.['phase'])
      : [kept, ...kept.parts].some((holder) => holder.providerOptions);
  return matters ? jsonCopy({ model: endpoint.id, ...kept }) : undefined;
}

export function stateFor(endpoint: Endpoint, providerState: Json | undefined): ProviderState | undefined {
  const { data } = stateSchema.safeParse(providerState);
  return data?.model === endpoint.id ? data : undefined;
}
