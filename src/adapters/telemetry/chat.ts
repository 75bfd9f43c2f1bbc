import { BilledFailure, type Model, type ModelReply, type ModelRequest } from '../../engine/model.js';
import { outputLimit } from '../../engine/reasoning.js';
import type { Span } from './tracing.js';

const PROVIDER_NAMES: Record<string, string> = { anthropic: 'anthropic', openai: 'openai', google: 'gcp.gemini' };

function finishReasonOf({ truncated, toolCalls }: ModelReply): string {
  if (truncated) return 'length';
  return toolCalls.length > 0 ? 'tool_call' : 'stop';
}

/** Calls the model inside a span that follows OpenTelemetry's GenAI conventions. Prompts and replies are left out. */
export async function chatSpan(parent: Span | undefined, model: Model, request: ModelRequest): Promise<ModelReply> {
  const [prefix = '', ...rest] = model.info.id.split('/');
  const provider = Object.hasOwn(PROVIDER_NAMES, prefix) ? PROVIDER_NAMES[prefix] : undefined;
  const name = provider ? rest.join('/') : model.info.id;
  const span = parent?.call(`chat ${name}`, {
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': provider ?? 'openai_compatible',
    'gen_ai.request.model': name,
    'gen_ai.request.max_tokens': outputLimit(request, model.info),
    'gen_ai.request.temperature': request.temperature,
    'gen_ai.output.type': request.schema ? 'json' : 'text',
  });
  try {
    const reply = await model.generate(request);
    span?.end({
      'gen_ai.usage.input_tokens': reply.usage.inputTokens,
      'gen_ai.usage.output_tokens': reply.usage.outputTokens,
      'gen_ai.response.finish_reasons': [finishReasonOf(reply)],
      'planwright.cost_usd': reply.costUsd,
    });
    return reply;
  } catch (thrown) {
    span?.end(thrown instanceof BilledFailure ? { 'planwright.cost_usd': thrown.costUsd } : {}, thrown);
    throw thrown;
  }
}
