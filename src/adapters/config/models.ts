import { z } from 'zod';
import { effort } from '../../plan/chat.js';

const PROVIDERS = ['anthropic', 'openai', 'google', 'openai-compatible'] as const;
export type Provider = (typeof PROVIDERS)[number];

const perMillion = z.number().nonnegative();

export const tokenPrice = z.strictObject({
  input: perMillion,
  output: perMillion,
  cachedInput: perMillion.optional(),
  cacheWrite: perMillion.optional(),
});

const settings = z.strictObject({
  model: z.string().min(1).describe('`provider/model`, or the name of the model at `baseUrl`.'),
  provider: z
    .enum(PROVIDERS)
    .optional()
    .describe('The wire format. With a `baseUrl` the default is openai-compatible.'),
  baseUrl: z.url({ protocol: /^https?$/, error: 'expected an http or https address' }).optional(),
  apiKeyEnv: z
    .string()
    .regex(/^[A-Za-z_]\w*$/, 'expected the name of an environment variable, not the key itself')
    .optional()
    .describe('The environment variable that holds the key.'),
  price: tokenPrice.optional().describe('US dollars per million tokens. Default: the published price.'),
  effort: effort.optional(),
  reasoningTokens: z
    .number()
    .int()
    .nonnegative()
    .optional()
    .describe('Added to every output limit. Default: by effort.'),
  contextWindow: z.number().int().positive().optional().describe('In tokens.'),
  regions: z.array(z.string()).optional(),
  compliance: z.array(z.string()).optional(),
});

export const modelsSchema = z.record(z.string(), z.union([z.string().min(1), settings]));

export type ModelSettings = z.output<typeof settings>;
export type ModelsConfig = z.output<typeof modelsSchema>;
