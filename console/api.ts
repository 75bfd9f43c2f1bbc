// Calls to the server. Their types are those of the operations that answer them.
import type { z } from 'zod';
import type { CONSOLE_READS } from '../operations/console/index.js';
import type { AnswerReceipt } from '../src/contract/status.js';
import type { Diagnostic } from '../src/plan/diagnostics.js';
import { readJson, writeJson } from '../src/plan/json-text.js';
import { isObject, parsedOrText } from '../src/plan/json.js';

type Reads = typeof CONSOLE_READS;

export type ReadName = keyof Reads;
export type Asked<Name extends ReadName> = z.input<Reads[Name]['input']>;
export type Got<Name extends ReadName> = Awaited<ReturnType<Reads[Name]['handle']>>;

export const API = '/api/v1';

export class Refusal extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly hint?: string,
    readonly diagnostics: Diagnostic[] = [],
  ) {
    super(message);
  }
}

interface Refused {
  error: { code: string; message: string; hint?: string };
  diagnostics?: Diagnostic[];
}

const unreachable = (): Refusal =>
  new Refusal(
    'unreachable',
    'The server does not answer.',
    'Check your connection. On your own machine, run `planwright open` again.',
  );

/** A GET, or with a body a POST. A verdict is a result whatever its status. */
export async function request<T>(path: string, body?: object, signal?: AbortSignal): Promise<T> {
  const sent = body && { method: 'POST', body: writeJson(body), headers: { 'Content-Type': 'application/json' } };
  const response = await fetch(path, { ...sent, signal }).catch((thrown: unknown) => {
    throw signal?.aborted ? thrown : unreachable();
  });
  const text = await response.text();
  if (response.ok) return readJson(text) as T;
  const reply = parsedOrText(text);
  if (isObject(reply) && 'verdict' in reply) return reply as T;
  // A proxy has answered in the server's place.
  if (!isObject(reply) || !isObject(reply['error'])) throw unreachable();
  const { error, diagnostics } = reply as unknown as Refused;
  throw new Refusal(error.code, error.message, error.hint, diagnostics);
}

export function read<Name extends ReadName>(name: Name, input: Asked<Name>, signal?: AbortSignal): Promise<Got<Name>> {
  return request(`${API}/console/${name}`, input, signal);
}

export function tellRun<T = AnswerReceipt>(run: string, verb: string, message: object = {}): Promise<T> {
  return request(`${API}/runs/${encodeURIComponent(run)}/${verb}`, message);
}

/** For a caller to whom any verdict but `accepted` is a failure. */
export async function steer(run: string, verb: string, message?: object): Promise<AnswerReceipt> {
  const receipt = await tellRun(run, verb, message);
  if (receipt.verdict === 'accepted') return receipt;
  throw new Refusal(receipt.verdict, receipt.message ?? 'The run did not accept it.');
}
