// The activities that move a run's results, and other large values, to and from the store.
import { Context } from '@temporalio/activity';
import { evaluate } from '../src/plan/expressions/index.js';
import { PlanwrightError } from '../src/plan/failure.js';
import type { Json, JsonObject } from '../src/plan/json.js';
import { withDigits } from '../src/plan/long-integer.js';
import { readJson } from '../src/plan/json-text.js';
import { carry } from '../src/run/carry.js';
import { admit, editable, type Ended, flush } from '../src/run/checkpoint.js';
import type { StoredHistory } from '../src/run/history.js';
import { findRecords, type Manifest } from '../src/run/manifest.js';
import type { Activities, AdoptInput, CheckpointInput, Finished, FinishInput } from '../src/run/protocol.js';
import { type RecordHead, saveRecord } from '../src/contract/record.js';
import { keep, load, type Stored } from '../src/contract/stored.js';
import { inputValues } from '../src/sources/plan-file.js';
import { learn } from './learn.js';
import { type Activity, errorOf } from './runtime.js';
import { loadIds } from './stages/drafts.js';
import { retried } from './stages/retried.js';
import { takeStock } from './stages/stock.js';
import { tasksScope } from './steps/scope.js';

const INLINE_OUTPUT_BYTES = 256 * 1024;
const TEXT_PER_CALL = 200_000;

async function flushed({ store }: Activity, results: string, ended: Ended[]): Promise<Manifest> {
  const manifest = editable(await store.get<Manifest>(results));
  await flush(store, manifest, ended);
  return manifest;
}

function saved({ store, services }: Activity, record: RecordHead | undefined): Promise<string | undefined> | undefined {
  return record && saveRecord(store, services.redact(record));
}

export async function checkpoint(activity: Activity, input: CheckpointInput): ReturnType<Activities['checkpoint']> {
  const [manifest, record] = await Promise.all([
    flushed(activity, input.results, input.ended),
    saved(activity, input.record),
  ]);
  const admitted = await admit(activity.store, manifest, input.admit);
  return { results: (await activity.store.put(manifest)).blob, admit: admitted, record };
}

async function revised(
  activity: Activity,
  before: Manifest,
  next: Manifest,
  input: AdoptInput,
): Promise<[StoredHistory, AdoptInput]> {
  const dropped = await loadIds(activity, input.dropped);
  const { history, reopened, rekeyed, goingOn } = await takeStock(activity, [before, next], {
    answer: { tasks: [] },
    ...input,
    dropped,
  });
  return [history, { ...input, redo: reopened, rekeyed, retired: dropped, active: goingOn, started: [] }];
}

export async function adopt(activity: Activity, input: AdoptInput): ReturnType<Activities['adopt']> {
  const { store } = activity;
  const before = await flushed(activity, input.results, input.ended ?? []);
  const next = input.next === undefined ? before : await store.get<Manifest>(input.next);
  const [history, options] =
    next === before ? await retried(activity, before, input) : await revised(activity, before, next, input);
  const { manifest, carried } = await carry(store, before, next, options);
  if (next !== before && input.undoable?.length) carried.former = (await store.put(before)).blob;
  return { results: (await store.put({ ...manifest, history: (await store.put(history)).blob })).blob, carried };
}

async function outputsOf(
  { store, services }: Activity,
  manifest: Manifest,
): Promise<Omit<Finished, 'results' | 'record'>> {
  const { head, homes, outputs = {} } = await load(store, manifest.outputs);
  const tasks = await tasksScope(store, await findRecords(store, manifest, homes));
  const scope = { run: manifest.run, inputs: inputValues(await load(store, head)), tasks };
  const values = withDigits(evaluate(outputs, scope) as JsonObject);
  const stored = await keep(store, services.redact(values), INLINE_OUTPUT_BYTES);
  return 'value' in stored ? { outputs: stored.value } : { outputs: {}, outputsRef: stored };
}

export async function finish(activity: Activity, input: FinishInput): Promise<Finished> {
  const [manifest, record] = await Promise.all([
    flushed(activity, input.results, input.ended),
    saved(activity, input.record),
  ]);
  const results = (await activity.store.put(manifest)).blob;
  await learn(activity, input, results);
  try {
    return { results, record, ...(input.succeeded ? await outputsOf(activity, manifest) : { outputs: {} }) };
  } catch (thrown) {
    if (!(thrown instanceof PlanwrightError) || thrown.retryable) throw thrown;
    const error = errorOf(thrown, activity.services);
    return { results, record, outputs: {}, error: { ...error, message: `In the plan's outputs: ${error.message}` } };
  }
}

export async function requestCancel(): Promise<void> {
  const { client, info } = Context.current();
  await client.workflow.getHandle(info.workflowExecution?.workflowId ?? '').cancel();
}

export function putValue({ store }: Activity, value: Json): Promise<Stored> {
  return store.put(value);
}

export function putJson({ store }: Activity, text: string): Promise<Stored> {
  return keep(store, readJson(text) as Json);
}

export async function getText(
  { store }: Activity,
  input: { blob: string; offset: number },
): ReturnType<Activities['getText']> {
  const text = JSON.stringify(await store.get(input.blob));
  const end = input.offset + TEXT_PER_CALL;
  return { text: text.slice(input.offset, end), more: end < text.length };
}
