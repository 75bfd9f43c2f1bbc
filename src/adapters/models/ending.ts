// How a generation ended. A reply with status 200 can still be a refusal, or break off in the middle.
import type { LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import type { ModelReply } from '../../engine/model.js';
import type { PlanwrightError } from '../../plan/failure.js';
import { asText, type Json, valueAt } from '../../plan/json.js';
import type { Endpoint, Format } from './endpoints.js';
import { failure, type Verdict } from './errors.js';

type Content = Pick<ModelReply, 'text' | 'toolCalls'>;

export interface Ending {
  kind: 'complete' | 'cut-off' | 'declined' | 'failed';
  /** In the provider's words. */
  reason: string;
}

// Compatible servers invent reasons, most of them harmless (`eos`, `end_turn`), so a bad one is known by its words.
const CUT_OFF = /length|max_(\w+_)?tokens|token_limit|context_window/i;
const DECLINED = /filter|safety|sensitive|refus|recitation|prohibited|blocklist|guardrail|moderat|toxic/i;
const FAILED = /error|fail|abort|cancel|interrupt|time_?out|insufficient|malformed|unexpected|overload|incomplete/i;

const DETAILS = [
  ['candidates', 0, 'finishMessage'],
  ['promptFeedback', 'blockReasonMessage'],
  ['stop_details', 'explanation'],
];

function reasonsIn(result: LanguageModelV3GenerateResult, body: Json | undefined): string {
  const upstream = valueAt(body, ['choices', 0, 'native_finish_reason']);
  const status = valueAt(body, ['status']);
  const reasons = [result.finishReason.raw, upstream, status === 'completed' ? undefined : status];
  return [...new Set(reasons.filter((reason) => typeof reason === 'string' && reason !== ''))].join(', ');
}

export function endingOf(
  result: LanguageModelV3GenerateResult,
  body: Json | undefined,
  { text, toolCalls }: Content,
  format: Format,
): Ending {
  const { unified } = result.finishReason;
  const reason = reasonsIn(result, body);
  if (unified === 'length' || CUT_OFF.test(reason)) return { kind: 'cut-off', reason };
  if (unified === 'content-filter' || DECLINED.test(reason)) return { kind: 'declined', reason };
  // Google and the Responses API name no good ending that the SDK does not know.
  const isUnknownEnding = reason !== '' && (format === 'responses' || (format === 'google' && unified === 'other'));
  const isEmpty = text.trim() === '' && toolCalls.length === 0;
  const hasFailed = unified === 'error' || FAILED.test(reason) || isUnknownEnding || (isEmpty && unified !== 'stop');
  return { kind: hasFailed ? 'failed' : 'complete', reason };
}

export function endingFailure(
  { kind, reason }: Ending,
  body: Json | undefined,
  { text }: Content,
  endpoint: Endpoint,
): PlanwrightError | undefined {
  if (kind === 'complete' || kind === 'cut-off') return undefined;
  const why = reason === '' || reason === 'stop' ? '' : ` (${reason})`;
  const hint = 'Reword the request or choose another model.';
  const verdict: Verdict =
    kind === 'declined'
      ? ['model-declined', `declined to answer${why}`, { effect: 'unknown', hint }]
      : ['model-failed', `did not finish its reply${why}`, { effect: 'unknown', retryable: true, hint }];
  const detail = DETAILS.map((path) => valueAt(body, path)).find(Boolean);
  return failure(verdict, asText(detail ?? text), endpoint);
}
