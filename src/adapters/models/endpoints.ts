// Turns the configuration and the environment into one address, format and key for each model.
import { PlanwrightError } from '../../plan/failure.js';
import { own } from '../../plan/json.js';
import type { ModelsConfig, ModelSettings, Provider } from './config.js';

export type Env = Readonly<Record<string, string | undefined>>;

export interface Endpoint extends ModelSettings {
  provider: Provider;
  id: string;
  apiKey?: string;
  /** Servers that stand in for OpenAI mostly offer Chat Completions and not the Responses API. */
  chatCompletions?: boolean;
}

const HOSTED = {
  anthropic: { keys: ['ANTHROPIC_API_KEY'], url: 'ANTHROPIC_BASE_URL', model: 'claude-sonnet-4-5' },
  openai: { keys: ['OPENAI_API_KEY'], url: 'OPENAI_BASE_URL', model: 'gpt-5' },
  google: {
    keys: ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY', 'GOOGLE_API_KEY'],
    url: 'GOOGLE_GEMINI_BASE_URL',
    model: 'gemini-2.5-flash',
  },
};

export const USUAL_KEYS = Object.values(HOSTED).flatMap((provider) => provider.keys);

function isHosted(name: string): name is keyof typeof HOSTED {
  return Object.hasOwn(HOSTED, name);
}

export function endpointsOf(configured: ModelsConfig | undefined, env: Env): Record<string, Endpoint> {
  const models = withDefault(configured ?? {}, env);
  return Object.fromEntries(Object.keys(models).map((name) => [name, endpointOf(name, follow(name, models), env)]));
}

/** A key that happens to be in the environment never takes work from a model that the file names. */
function withDefault(models: ModelsConfig, env: Env): ModelsConfig {
  if (models['default'] !== undefined) return models;
  const keyed = Object.entries(HOSTED).find(([, { keys }]) => keys.some((key) => env[key]));
  const found = env['PLANWRIGHT_MODEL'] || Object.keys(models)[0] || (keyed && `${keyed[0]}/${keyed[1].model}`);
  return found ? { default: found, ...models } : models;
}

function follow(name: string, models: ModelsConfig, seen: string[] = []): ModelSettings {
  if (seen.includes(name)) {
    throw new PlanwrightError('bad-config', `The models ${[...seen, name].join(' -> ')} only name each other.`, {
      hint: 'Give one of them a model, such as anthropic/claude-sonnet-4-5.',
    });
  }
  const entry = own(models, name) ?? name;
  if (typeof entry !== 'string') return entry;
  return entry !== name && Object.hasOwn(models, entry) ? follow(entry, models, [...seen, name]) : { model: entry };
}

function endpointOf(name: string, settings: ModelSettings, env: Env): Endpoint {
  const [prefix = ''] = settings.model.split('/');
  const provider = settings.provider ?? (settings.baseUrl === undefined ? prefix : 'openai-compatible');
  if (provider === 'openai-compatible' && settings.baseUrl !== undefined) {
    const apiKey = settings.apiKeyEnv && env[settings.apiKeyEnv]?.trim();
    return { ...settings, provider, id: settings.model, apiKey };
  }
  const model = prefix === provider ? settings.model.slice(prefix.length + 1) : settings.model;
  if (!isHosted(provider) || model === '') {
    throw new PlanwrightError('bad-config', `The model "${name}" is "${settings.model}", which names no provider.`, {
      hint: 'Write anthropic/MODEL, openai/MODEL or google/MODEL, or { baseUrl, model, price } for an OpenAI-compatible server.',
    });
  }
  const { keys, url } = HOSTED[provider];
  const apiKeyEnv = settings.apiKeyEnv ?? keys.find((key) => env[key]) ?? keys[0] ?? '';
  const redirected = env[url] || undefined;
  return {
    ...settings,
    provider,
    model,
    id: `${provider}/${model}`,
    apiKeyEnv,
    apiKey: env[apiKeyEnv]?.trim(),
    baseUrl: settings.baseUrl ?? redirected,
    chatCompletions: settings.baseUrl === undefined && redirected !== undefined,
  };
}
