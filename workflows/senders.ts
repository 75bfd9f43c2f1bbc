// Who sent a message, a retry or the request itself. The worker's present policy decides, not the run's recorded one.
import { ApplicationFailure, patched, proxyLocalActivities, upsertMemo, workflowInfo } from '@temporalio/workflow';
import { CHECKS_UNSIGNED, type Envelope, MEMO, type Starter } from '../src/contract/identity.js';
import { clip, isObject } from '../src/plan/json.js';
import type { Activities } from '../src/run/protocol.js';
import type { RunFacts } from './run.js';

const KEPT_STAMPS = 1000;

const REFUSALS = {
  unsigned:
    'The worker has `identity: required`, and this is not signed. Use the console or the API, or run `planwright login` first.',
  wrong:
    'The signature is not for this message and this run, or the server and the worker have different signing keys.',
  used: 'The signature has been used before.',
  unchecked: "The worker could not check who sent this. The worker's log says why.",
};

const { checkSender } = proxyLocalActivities<Activities>({ startToCloseTimeout: '20s', retry: { maximumAttempts: 3 } });

export interface Sending {
  verified: boolean;
  refusal?: string;
}

type Spent = Pick<RunFacts, 'stamps' | 'forgottenStamp'>;

/** Says whether it is new. Stamps sort by time, so one that is no newer than a forgotten one counts as used. */
export function spend(spent: Spent, stamp: string): boolean {
  const { stamps = [], forgottenStamp = '' } = spent;
  if (stamp <= forgottenStamp || stamps.includes(stamp)) return false;
  spent.stamps = [...stamps, stamp].toSorted();
  if (spent.stamps.length > KEPT_STAMPS) spent.forgottenStamp = spent.stamps.shift();
  return true;
}

async function check(about: Pick<Envelope, 'kind' | 'execution'>, sent: object, spent: Spent = {}): Promise<Sending> {
  const { signature: given, ...message } = sent as { signature?: unknown };
  const signature = typeof given === 'string' ? given : undefined;
  const envelope = { ...about, run: workflowInfo().workflowId, message: signature === undefined ? {} : message };
  const checked = await checkSender({ envelope, signature }).catch(() => undefined);
  if (!checked) return { verified: false, refusal: REFUSALS.unchecked };
  const { required, stamp } = checked;
  if (stamp !== undefined)
    return spend(spent, stamp) ? { verified: true } : { verified: false, refusal: REFUSALS.used };
  if (!required) return { verified: false };
  return { verified: false, refusal: signature === undefined ? REFUSALS.unsigned : REFUSALS.wrong };
}

export async function checkMessage(facts: RunFacts, signal: string, payload: object): Promise<Sending> {
  // Temporal answers a query before a local activity ends, so a query sent after this would not show its effect.
  if (!('signature' in payload) && !patched(CHECKS_UNSIGNED)) return { verified: false };
  return check({ kind: signal, execution: workflowInfo().firstExecutionRunId }, payload, facts);
}

/** Says whether its sender is verified. A refusal ends the execution, marked so that clients look past it. */
export async function checkRetry(request: object): Promise<boolean> {
  if (!patched('identity')) return false;
  const { verified, refusal } = await check({ kind: 'restart' }, request);
  if (refusal === undefined) return verified;
  upsertMemo({ [MEMO.refused]: true });
  throw ApplicationFailure.nonRetryable(refusal, 'not-signed');
}

/** Anyone who reaches Temporal can start a run, so this refuses nothing. */
export async function starterOf(request: unknown): Promise<Starter | undefined> {
  const claim = workflowInfo().memo?.[MEMO.starter];
  const { by, signature } = isObject(claim) ? claim : { by: null, signature: null };
  if (typeof by !== 'string' || !patched('identity')) return undefined;
  const verified =
    typeof signature === 'string' && (await check({ kind: 'start' }, { by, request, signature })).verified;
  return { by: clip(by, 500), verified };
}
