import type { ModelPrice } from '@pydantic/genai-prices';
import type { ModelInfo, Price } from '../../engine/catalog.js';
import type { Endpoint } from './endpoints.js';

type Rate = ModelPrice[string];

const baseOf = (rate: Rate): number | undefined => (typeof rate === 'object' ? rate.base : rate);
const tiersOf = (rate: Rate): { start: number; price: number }[] => (typeof rate === 'object' ? rate.tiers : []);

/** What the provider publishes about a model, from the price list that ships in the package. */
export async function publishedFacts(endpoint: Endpoint): Promise<Pick<ModelInfo, 'price' | 'contextWindow'>> {
  const { calcPrice, findProvider } = await import('@pydantic/genai-prices');
  // On another server the same model name has another price, so the name alone is never looked up.
  const provider = findProvider(
    endpoint.provider === 'openai-compatible'
      ? { providerApiUrl: endpoint.baseUrl }
      : { providerId: endpoint.provider },
  );
  const found = provider && calcPrice({ input_tokens: 1 }, endpoint.model, { providerId: provider.id });
  return found ? { price: priceOf(found.model_price), contextWindow: found.model.context_window } : {};
}

function priceOf(rates: ModelPrice): Price | undefined {
  const input = baseOf(rates['input_mtok']);
  const output = baseOf(rates['output_mtok']);
  if (input === undefined || output === undefined) return undefined;
  const [inputTiers, outputTiers] = [tiersOf(rates['input_mtok']), tiersOf(rates['output_mtok'])];
  const starts = [...inputTiers, ...outputTiers].map((tier) => tier.start);
  const price: Price = { input, output, cachedInput: baseOf(rates['cache_read_mtok']) };
  if (starts.length === 0) return price;
  const longPrompt = {
    from: Math.min(...starts),
    input: Math.max(input, ...inputTiers.map((tier) => tier.price)),
    output: Math.max(output, ...outputTiers.map((tier) => tier.price)),
  };
  return { ...price, longPrompt };
}
