// Turns the configuration and the environment into one address, format and key for each model.
import { PlanwrightError } from '../../plan/failure.js';
import { own } from '../../plan/json.js';
import type { ModelsConfig, ModelSettings, Provider } from '../config/models.js';
import { DEFAULT_MODELS, EXAMPLE_MODEL } from './defaults.js';

export type Env = Readonly<Record<string, string | undefined>>;

export type Format = 'anthropic' | 'google' | 'responses' | 'chat';

export interface Endpoint extends ModelSettings {
  provider: Provider;
  format: Format;
  id: string;
  /** Where a user changes which model this is. */
  setting: string;
  apiKey?: string;
}

const HOSTED = {
  anthropic: { keys: ['ANTHROPIC_API_KEY'], url: 'ANTHROPIC_BASE_URL' },
  openai: { keys: ['OPENAI_API_KEY'], url: 'OPENAI_BASE_URL' },
  google: { keys: ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY', 'GOOGLE_API_KEY'], url: 'GOOGLE_GEMINI_BASE_URL' },
};

export const USUAL_ADDRESSES: Record<string, string> = {
  anthropic: 'https://api.anthropic.com',
  openai: 'https://api.openai.com',
  google: 'https://generativelanguage.googleapis.com',
};

export const USUAL_KEYS = Object.values(HOSTED).flatMap((provider) => provider.keys);

function isHosted(name: string): name is keyof typeof HOSTED {
  return Object.hasOwn(HOSTED, name);
}

export function endpointsOf(configured: ModelsConfig = {}, env: Env): Record<string, Endpoint> {
  const models = withDefault(configured, env);
  const entries = Object.keys(models).map((name) => {
    const [source, settings] = follow(name, models);
    return [name, endpointOf(name, settings, settingFor(source, configured, env), env)];
  });
  return Object.fromEntries(entries);
}

function settingFor(name: string, configured: ModelsConfig, env: Env): string {
  if (Object.hasOwn(configured, name)) return `models.${name} in the configuration`;
  return env['PLANWRIGHT_MODEL'] ? 'PLANWRIGHT_MODEL' : 'PLANWRIGHT_MODEL, or models.default in the configuration,';
}

function modelOfFirstKey(env: Env): string | undefined {
  const provider = Object.keys(HOSTED)
    .filter(isHosted)
    .find((name) => HOSTED[name].keys.some((key) => env[key]));
  return provider && `${provider}/${DEFAULT_MODELS[provider]}`;
}

/** A key that happens to be in the environment never takes work from a model that the file names. */
function withDefault(models: ModelsConfig, env: Env): ModelsConfig {
  if (models['default'] !== undefined) return models;
  const found = env['PLANWRIGHT_MODEL'] || Object.keys(models)[0] || modelOfFirstKey(env);
  return found ? { default: found, ...models } : models;
}

/** The entry that a name leads to in the end. */
function follow(name: string, models: ModelsConfig, seen: string[] = []): [name: string, ModelSettings] {
  if (seen.includes(name)) {
    throw new PlanwrightError('bad-config', `The models ${[...seen, name].join(' -> ')} only name each other.`, {
      hint: `Give one of them a model, such as ${EXAMPLE_MODEL}.`,
    });
  }
  const entry = own(models, name) ?? name;
  if (typeof entry !== 'string') return [name, entry];
  const isAlias = entry !== name && Object.hasOwn(models, entry);
  return isAlias ? follow(entry, models, [...seen, name]) : [name, { model: entry }];
}

function endpointOf(name: string, settings: ModelSettings, setting: string, env: Env): Endpoint {
  const [prefix = ''] = settings.model.split('/');
  const provider = settings.provider ?? (settings.baseUrl === undefined ? prefix : 'openai-compatible');
  if (provider === 'openai-compatible' && settings.baseUrl !== undefined) {
    const apiKey = settings.apiKeyEnv && env[settings.apiKeyEnv]?.trim();
    return { ...settings, provider, format: 'chat', id: settings.model, setting, apiKey };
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
  // Servers that stand in for OpenAI mostly offer Chat Completions and not the Responses API.
  const openAiFormat = settings.baseUrl === undefined && redirected !== undefined ? 'chat' : 'responses';
  return {
    ...settings,
    provider,
    format: provider === 'openai' ? openAiFormat : provider,
    setting,
    model,
    id: `${provider}/${model}`,
    apiKeyEnv,
    apiKey: env[apiKeyEnv]?.trim(),
    baseUrl: settings.baseUrl ?? redirected,
  };
}
