import { isDeepStrictEqual } from 'node:util';
import { type Catalog, findModel, type ModelInfo } from '../../engine/catalog.js';
import { HOW_TO_CONFIGURE, type Models } from '../../engine/model.js';
import { PlanwrightError } from '../../plan/failure.js';
import { own } from '../../plan/json.js';
import { nearest } from '../../plan/suggest.js';
import type { ModelsConfig } from '../config/models.js';
import { type Endpoint, endpointsOf, type Env, USUAL_KEYS } from './endpoints.js';
import { publishedFacts } from './prices.js';
import { reasonsByDefault } from './reasoning.js';

interface Configured {
  models?: ModelsConfig;
}

async function describe(name: string, endpoint: Endpoint, now: Date): Promise<ModelInfo> {
  const { id, price, contextWindow, effort, reasoningTokens, regions, compliance } = endpoint;
  const published = price ? {} : await publishedFacts(endpoint, now);
  return {
    name,
    id,
    price: price ?? published.price,
    peakPrice: published.peakPrice,
    contextWindow: contextWindow ?? published.contextWindow,
    reasons: reasonsByDefault(endpoint.model),
    effort,
    reasoningTokens,
    regions,
    compliance,
  };
}

export async function describeModels(
  config: Configured,
  env: Env,
  now = new Date(),
): Promise<Record<string, ModelInfo>> {
  const endpoints = Object.entries(endpointsOf(config.models, env));
  const models = await Promise.all(endpoints.map(([name, endpoint]) => describe(name, endpoint, now)));
  return Object.fromEntries(models.map((model) => [model.name, model]));
}

/** The models as they are priced now. The same object comes back for as long as nothing changes. */
export function currentModels(config: Configured, env: Env): () => Promise<Catalog['models']> {
  let minute: number | undefined;
  let latest: Promise<Catalog['models']> | undefined;
  async function refreshed(earlier: typeof latest): Promise<Catalog['models']> {
    const [before, now] = await Promise.all([earlier, describeModels(config, env)]);
    return before && isDeepStrictEqual(before, now) ? before : now;
  }
  return () => {
    // Prices change on the minute.
    const thisMinute = Math.floor(Date.now() / 60_000);
    if (latest === undefined || thisMinute !== minute) latest = refreshed(latest);
    minute = thisMinute;
    return latest;
  };
}

/** The values of the keys, for redaction. */
export function modelSecrets(config: Configured, env: Env): string[] {
  const named = Object.values(config.models ?? {}).flatMap((entry) =>
    typeof entry === 'string' ? [] : (entry.apiKeyEnv ?? []),
  );
  return [...new Set([...USUAL_KEYS, ...named].flatMap((variable) => env[variable]?.trim() || []))];
}

/** For each model whose key is not set, the variable that should hold it. */
export function missingKeys(config: Configured, env: Env): Map<string, string> {
  return new Map(
    Object.entries(endpointsOf(config.models, env)).flatMap(([name, { apiKeyEnv, apiKey }]) =>
      apiKeyEnv !== undefined && !apiKey ? [[name, apiKeyEnv]] : [],
    ),
  );
}

function unknownModel(name: string, catalog: Catalog): PlanwrightError {
  const names = Object.keys(catalog.models);
  if (names.length === 0) return new PlanwrightError('no-model', 'No model is configured.', { hint: HOW_TO_CONFIGURE });
  const close = nearest(name, names);
  return new PlanwrightError('unknown-model', `No model is configured as "${name}".`, {
    hint: close ? `Did you mean "${close}"?` : `Use one of ${names.join(', ')}, or add it under models.`,
  });
}

function checkUsable(info: ModelInfo, endpoint: Endpoint): void {
  if (endpoint.apiKeyEnv !== undefined && !endpoint.apiKey) {
    throw new PlanwrightError('model-auth', `The model ${info.id} needs a key, and ${endpoint.apiKeyEnv} is not set.`, {
      hint: `Set ${endpoint.apiKeyEnv} in the worker's environment and restart the worker.`,
    });
  }
  if (info.price === undefined) {
    throw new PlanwrightError('unknown-price', `The price of the model ${info.id} is not known.`, {
      hint: `Add "price: { input: 3, output: 15 }" (US dollars per million tokens; 0 if it is free) to models.${info.name}.`,
    });
  }
}

/** The models, unmetered. `signal` aborts their requests. */
export function openModels(config: Configured, env: Env, catalog: Catalog, signal?: AbortSignal): Models {
  return (name = 'default') => {
    const info = findModel(catalog, name);
    const endpoint = info && own(endpointsOf(config.models, env), info.name);
    if (!info || !endpoint) throw unknownModel(name, catalog);
    checkUsable(info, endpoint);
    return {
      info,
      generate: async (request) => (await import('./generate.js')).generate(endpoint, info, request, env, signal),
    };
  };
}
