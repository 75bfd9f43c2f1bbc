// What providers publish about their models, from the price list that ships in the package.
import type { ModelPrice, PriceCalculation, PriceOptions, Usage as ListedUsage } from '@pydantic/genai-prices';
import type { ModelInfo, Price, TokenRates } from '../../engine/catalog.js';
import { costAt, type Usage, usageCost } from '../../engine/cost.js';
import type { Endpoint } from './endpoints.js';
import type { Billed } from './usage.js';

type Rate = ModelPrice[string];
type Lookup = (usage: ListedUsage, options: PriceOptions) => PriceCalculation | undefined;

const HOUR_MS = 3_600_000;

const baseOf = (rate: Rate): number | undefined => (typeof rate === 'object' ? rate.base : rate);
const tiersOf = (rate: Rate): { start: number; price: number }[] => (typeof rate === 'object' ? rate.tiers : []);
const topOf = (rate: Rate): number | undefined => highest([baseOf(rate), ...tiersOf(rate).map((tier) => tier.price)]);

function highest(values: (number | undefined)[]): number | undefined {
  const known = values.filter((value) => value !== undefined);
  return known.length > 0 ? Math.max(...known) : undefined;
}

async function listing({ provider, baseUrl, model }: Endpoint): Promise<Lookup> {
  const { calcPrice, findProvider } = await import('@pydantic/genai-prices');
  // On another server the same model name has another price, so the name alone is never looked up.
  const seller = findProvider(
    provider === 'openai-compatible' ? { providerApiUrl: baseUrl } : { providerId: provider },
  );
  return (usage, options) => (seller && calcPrice(usage, model, { ...options, providerId: seller.id })) ?? undefined;
}

/** The highest of each rate among some sets of rates. */
function priceOf(sets: ModelPrice[]): Price | undefined {
  const rate = (key: string, read: typeof baseOf): number | undefined => highest(sets.map((set) => read(set[key])));
  if (rate('input_mtok', baseOf) === undefined || rate('output_mtok', baseOf) === undefined) return undefined;
  const ratesBy = (read: typeof baseOf): TokenRates => ({
    input: rate('input_mtok', read) ?? 0,
    output: highest([rate('output_mtok', read), rate('output_reasoning_mtok', read)]) ?? 0,
    cachedInput: rate('cache_read_mtok', read),
    cacheWrite: rate('cache_write_mtok', read),
  });
  const price: Price = ratesBy(baseOf);
  const perThousandRequests = rate('requests_kcount', baseOf);
  if (perThousandRequests !== undefined) price.perRequest = perThousandRequests / 1000;
  const starts = sets.flatMap((set) => Object.values(set).flatMap(tiersOf)).map((tier) => tier.start);
  if (starts.length > 0) price.longPrompt = { from: Math.min(...starts), ...ratesBy(topOf) };
  return price;
}

export async function publishedFacts(
  endpoint: Endpoint,
  now: Date,
): Promise<Pick<ModelInfo, 'price' | 'peakPrice' | 'contextWindow'>> {
  const lookUp = await listing(endpoint);
  const inHours = (hours: number): PriceCalculation | undefined =>
    lookUp({ input_tokens: 1 }, { timestamp: new Date(now.getTime() + hours * HOUR_MS) });
  const current = inHours(0);
  if (!current) return {};
  const facts = { price: priceOf([current.model_price]), contextWindow: current.model.context_window };
  if (!Array.isArray(current.model.prices)) return facts;
  const comingDay = Array.from({ length: 25 }, (_, hours) => inHours(hours)?.model_price ?? {});
  return { ...facts, peakPrice: priceOf(comingDay) };
}

/** What a request that was sent at some moment cost. A price in the configuration has the last word. */
export async function chargeFor(billed: Billed, endpoint: Endpoint, info: ModelInfo, sentAt: Date): Promise<number> {
  if (endpoint.price) return usageCost(billed, info);
  const { inputTokens, outputTokens, serviceTier } = billed;
  const written = Math.min(billed.cacheWriteTokens ?? 0, inputTokens);
  const usage = {
    input_tokens: inputTokens,
    output_tokens: outputTokens,
    cache_write_tokens: written,
    cache_write_1h_tokens: Math.min(billed.hourCacheWriteTokens ?? 0, written),
    cache_read_tokens: Math.min(billed.cachedInputTokens ?? 0, inputTokens - written),
    output_reasoning_tokens: Math.min(billed.reasoningTokens ?? 0, outputTokens),
  };
  const priceContext = serviceTier === undefined ? undefined : { service_tier: serviceTier };
  const listed = (await listing(endpoint))(usage, { timestamp: sentAt, priceContext });
  return Math.max(listed?.total_price ?? usageCost(billed, info), billed.statedUsd ?? 0);
}

/** What the tokens of many requests cost together, if the model is listed. A sum is no long prompt. */
export async function listedCost(usage: Usage, model: string, providerId: string): Promise<number | undefined> {
  const { calcPrice } = await import('@pydantic/genai-prices');
  const listed = model === '' ? undefined : calcPrice({ input_tokens: 1 }, model, { providerId });
  const price = listed && priceOf([listed.model_price]);
  return price ? costAt({ ...price, longPrompt: undefined }, usage) : undefined;
}
