// Getting JSON from a model.
import { z } from 'zod';
import { type Checked, error } from '../../plan/diagnostics.js';
import { writeJson } from '../../plan/json-text.js';
import type { Json, JsonObject } from '../../plan/json.js';
import type { ChatMessage, Effort } from '../../plan/chat.js';
import { cutOff, type Model, type ModelReply, type ModelRequest } from '../model.js';
import { outputLimit } from '../reasoning.js';
import { extractJson } from './extract.js';
import { strictSchema } from './strict.js';

export interface Question<Schema> {
  system?: string;
  /** Earlier turns, which come before `prompt`. */
  messages?: ChatMessage[];
  prompt?: string;
  schema: Schema;
  maxTokens: number;
  /** How often a reply that was cut off is asked for again, each time with twice the room. Default 2. */
  growth?: number;
  /** What the user can do about an answer that was cut off. */
  ifTooLong?: string;
  temperature?: number;
  effort?: Effort;
  /** The prompt already explains the reply's shape. Otherwise the schema is added, as local servers do not show it. */
  explained?: boolean;
}

const CIRCLES = { shortest: 400, longest: 4000 };

export type Answer<T> = Checked<T> & { text: string };

/** The last half of the text is one passage over and over. More room would only be filled with it. */
function goesInCircles(text: string): boolean {
  const tail = text.slice(-Math.min(text.length / 2, CIRCLES.longest));
  if (tail.length < CIRCLES.shortest) return false;
  for (let period = 1; period <= tail.length / 2; period++) if (tail.startsWith(tail.slice(period))) return true;
  return false;
}

async function generateGrowing(model: Model, growth: number, request: ModelRequest): Promise<ModelReply> {
  const reply = await model.generate(request);
  if (!reply.truncated || growth === 0 || goesInCircles(reply.text)) return reply;
  const limit = reply.limit ?? outputLimit(request, model.info);
  const room = Math.max(0, limit - request.maxTokens);
  const larger: ModelRequest = { ...request, maxTokens: request.maxTokens * 2 };
  if (room > 0) larger.reasoningTokens = reply.reasoned ? room * 2 : room;
  const needed = reply.usage.inputTokens + outputLimit(larger, model.info);
  return needed > (model.info.contextWindow ?? Infinity) ? reply : generateGrowing(model, growth - 1, larger);
}

/** Asks for JSON that fits a JSON Schema. The caller checks the value: not every provider keeps to the schema. */
export async function askForJson(model: Model, question: Question<JsonObject>): Promise<Answer<Json>> {
  const strict = strictSchema(question.schema);
  const shape = question.explained ? '' : `Reply with JSON that fits this schema: ${writeJson(strict.schema)}`;
  const asked: ChatMessage[] = question.prompt === undefined ? [] : [{ role: 'user', content: question.prompt }];
  const reply = await generateGrowing(model, question.growth ?? 2, {
    system: `${question.system ?? ''}\n\n${shape}`.trim(),
    messages: [...(question.messages ?? []), ...asked],
    schema: strict.schema,
    temperature: question.temperature,
    effort: question.effort,
    maxTokens: question.maxTokens,
  });
  const { text } = reply;
  if (reply.truncated && goesInCircles(text)) {
    const message = `The reply of ${model.info.id} repeated itself until it was cut off.`;
    return { text, diagnostics: [error('bad-reply', message, { hint: 'Keep each value short.' })] };
  }
  if (reply.truncated) {
    const remedy = question.ifTooLong ?? 'Ask for less at a time, or choose a model that can write more.';
    return { text, diagnostics: cutOff(model.info, reply, remedy).diagnostics };
  }
  const value = extractJson(text);
  if (value !== undefined) return { value: strict.restore(value), text, diagnostics: [] };
  const hint = 'Reply with one complete JSON value.';
  return { text, diagnostics: [error('bad-json', `The reply of ${model.info.id} is not valid JSON.`, { hint })] };
}

export function checkAnswer<T>(answer: Answer<Json>, schema: z.ZodType<T>): Answer<T> {
  const { text, diagnostics } = answer;
  if (answer.value === undefined) return { text, diagnostics };
  const parsed = schema.safeParse(answer.value);
  if (parsed.success) return { value: parsed.data, text, diagnostics };
  const problems = parsed.error.issues.map(({ path, message }) =>
    error('bad-reply', `In the model's reply, ${z.core.toDotPath(path) || 'the whole value'}: ${message}`),
  );
  return { text, diagnostics: problems };
}

/** Asks for a value of a zod schema. Faults of the reply are diagnostics; faults of the call are thrown. */
export async function askFor<T>(model: Model, question: Question<z.ZodType<T>>): Promise<Answer<T>> {
  const schema = z.toJSONSchema(question.schema, { io: 'input', unrepresentable: 'any' }) as JsonObject;
  return checkAnswer(await askForJson(model, { ...question, schema }), question.schema);
}
