// Reading and writing plans, requests and results of any size.
import { PlanwrightError } from '../plan/failure.js';
import { writeJson } from '../plan/json-text.js';
import { clip, isObject, type JsonObject, parsedOrText } from '../plan/json.js';
import { holdsLong } from '../plan/long-integer.js';
import type { Plan } from '../plan/schema.js';
import { type Manifest, segmentAt } from './manifest.js';
import type { RunRequest, StoredRequest } from '../contract/messages.js';
import type { TaskRecord } from '../contract/status.js';
import { fits, type Reader, type Store } from '../contract/stored.js';

const CHUNK = { tasks: 2000, bytes: 4 * 1024 * 1024 };
const INLINE_REQUEST_BYTES = 256 * 1024;

/** A plan whose tasks, when they are many, are in blobs of their own. */
export type Packed<P extends { tasks: unknown[] } = Plan> = P & { chunks?: string[] };

/** Cuts a list into runs that are bounded by count and, judging by every sixteenth item, by bytes. */
export function* chunksOf<T>(items: T[], most: number, sample: (item: T) => unknown = (item) => item): Generator<T[]> {
  for (let from = 0; from < items.length;) {
    let to = from;
    for (let bytes = 0; to < items.length && to - from < most && bytes < CHUNK.bytes; to++) {
      if ((to - from) % 16 === 0) bytes += 16 * JSON.stringify(sample(items[to] as T) ?? null).length;
    }
    yield items.slice(from, to);
    from = to;
  }
}

/** Most stages change few tasks, so a chunk whose tasks are the same objects is not written again. */
const written = new WeakMap<Store, WeakMap<object, { tasks: unknown[]; blob: string }>>();

async function putChunk(store: Store, tasks: unknown[]): Promise<string> {
  const known = written.get(store) ?? new WeakMap();
  written.set(store, known);
  const first = isObject(tasks[0]) ? tasks[0] : {};
  const before = known.get(first);
  if (before?.tasks.length === tasks.length && tasks.every((task, at) => task === before.tasks[at])) return before.blob;
  const { blob } = await store.put(tasks);
  known.set(first, { tasks, blob });
  return blob;
}

export async function pack<P extends { tasks: unknown[] }>(store: Store, plan: P): Promise<Packed<P>> {
  const parts = [...chunksOf(plan.tasks, CHUNK.tasks)];
  if (parts.length <= 1) return plan;
  const chunks: string[] = [];
  for (const part of parts) chunks.push(await putChunk(store, part));
  return { ...plan, tasks: [], chunks };
}

export async function unpack<P extends { tasks: unknown[] }>(store: Reader, packed: Packed<P>): Promise<P> {
  if (!Array.isArray(packed.chunks)) return packed;
  const { chunks, ...plan } = packed;
  const tasks: unknown[] = [];
  for (const blob of chunks) tasks.push(...(await store.get<unknown[]>(blob)));
  return { ...plan, tasks } as unknown as P;
}

export async function readPlan(store: Reader, blob: string): Promise<Plan> {
  return unpack(store, await store.get<Packed>(blob));
}

/** The request as a workflow's input: itself, or if it is large a reference to it. */
export async function storeRequest(store: Store, request: RunRequest): Promise<RunRequest | StoredRequest> {
  const { plan, goal = plan?.goal } = request;
  const packed = plan && Array.isArray(plan.tasks) ? await pack(store, plan) : plan;
  // A payload would turn a long integer into text, so inputs that hold one travel as JSON text.
  const inline = holdsLong(request.inputs) ? ({ ...request, inputs: writeJson(request.inputs) } as object) : request;
  if (packed === plan && fits(inline, INLINE_REQUEST_BYTES)) return inline;
  const { planOnly, acceptPlan } = request;
  return {
    request: await store.put({ ...request, plan: packed }),
    goal: goal && clip(goal, 1000),
    planOnly,
    acceptPlan,
  };
}

/** A request as it arrived, with its `inputs` as a map even if they were sent as JSON text. */
export function withInputsRead(request: JsonObject): JsonObject {
  return request['inputs'] === undefined ? request : { ...request, inputs: parsedOrText(request['inputs']) };
}

export async function* readRecords(store: Reader, results: string): AsyncGenerator<TaskRecord> {
  for (const { segments } of (await store.get<Manifest>(results)).pages) {
    for (const blob of segments) yield* await store.get<TaskRecord[]>(blob);
  }
}

export async function readRecord(store: Reader, results: string, taskId: string): Promise<TaskRecord | undefined> {
  for (const { segments } of (await store.get<Manifest>(results)).pages) {
    for (const blob of segments) {
      const record = (await segmentAt(store, blob)).get(taskId);
      if (record) return record;
    }
  }
  return undefined;
}

/** Every blob that these values name, directly or through other blobs. Anything that looks like a hash is followed. */
export async function reachableBlobs(store: Reader, roots: unknown): Promise<Set<string>> {
  const seen = new Set<string>();
  const note = (value: unknown): void => {
    for (const [hash] of JSON.stringify(value ?? null).matchAll(/\b[\da-f]{64}\b/g)) seen.add(hash);
  };
  note(roots);
  const reached = new Set<string>();
  for (const hash of seen) {
    try {
      note(await store.get(hash));
      reached.add(hash);
    } catch (thrown) {
      if (!(thrown instanceof PlanwrightError && thrown.code === 'blob-missing')) throw thrown;
    }
  }
  return reached;
}
