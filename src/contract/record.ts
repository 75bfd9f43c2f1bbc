// A run's record: all that it wrote and all that people decided, in order. Events are added, and never changed.
import type { Reader, Store, Stored } from './stored.js';

/** What makes an item the same item in another version of the plan. All are hashes. */
export interface ItemIdentity {
  key: string;
  /** The one field that tells it from the rest of its list, which may survive a change to the others. */
  mark?: string;
  /** What gave the key or the mark: its `itemKey`, or the name of that field. */
  by?: string;
  /** Its first values, where it has no mark to be known by. */
  values?: string[];
  /** The item of an outer for-each that it is part of. */
  within?: ItemIdentity;
}

/** From the outermost item inward. */
export function keysTo(item: ItemIdentity | undefined): string[] {
  return item ? [...keysTo(item.within), item.key] : [];
}

/** What a step did, in the terms by which another version's step is compared with it. */
export interface Likeness {
  item?: ItemIdentity;
  /** A hash of what was sent, without where it went. */
  payload?: string;
  /** Hashes of a few of the values in it. */
  marks?: string[];
}

export interface Write {
  /** The item that it was for, in words. */
  item?: string;
  target: string;
  /** A hash of the request, with its secrets left out. */
  request: string;
  idempotencyKey: string;
  /** The gates that it stood behind. */
  approvals?: { taskId: string; by?: string[] }[];
  likeness: Likeness;
}

/** `kept` was not sent, because it had been done before. */
export type WriteOutcome = 'done' | 'failed' | 'unknown' | 'skipped' | 'kept';

export interface RunEvent extends Partial<Omit<Write, 'likeness'>> {
  /** Counts from 1, with no gaps, through every replan, retry and roll-over. */
  seq: number;
  /** ISO time. */
  time: string;
  type:
    | 'planned'
    | 'gate-opened'
    | 'approved'
    | 'rejected'
    | 'edited'
    | 'write'
    | 'resolved'
    | 'budget'
    | 'paused'
    | 'resumed'
    | 'cancel-requested'
    | 'replan-requested'
    | 'replanned'
    | 'retried'
    | 'ended';
  taskId?: string;
  /** A name is verified only if something other than its sender vouches for it. */
  actor?: { name: string; verified: boolean };
  comment?: string;
  /** The version of the plan that was in effect, or that the event is about. */
  version?: number;
  planId?: string;
  answerId?: string;
  gate?: string;
  approvers?: string[];
  quorum?: number;
  selfApproval?: boolean;
  /** What a gate showed, or what an edit made of it. */
  data?: Stored;
  before?: Stored;
  /** How a task was resolved, or `redo` on the approval of a plan. */
  action?: string;
  outcome?: WriteOutcome;
  budgetUsd?: number;
  state?: string;
}

/** An event with the fields that only the engine reads. */
export interface Entry extends RunEvent {
  likeness?: Likeness;
  output?: Stored;
  /** Names a gate whatever its item's place in the list. */
  subject?: string;
}

/** The entries that are in the store, and those that follow them. */
export interface RecordHead {
  blob?: string;
  tail: Entry[];
}

interface Segment {
  previous?: string;
  entries: Entry[];
}

/** Gives the blob that holds all of it. */
export async function saveRecord(store: Store, { blob, tail }: RecordHead): Promise<string | undefined> {
  return tail.length === 0 ? blob : (await store.put({ previous: blob, entries: tail } satisfies Segment)).blob;
}

/** The entries that follow `after`, oldest first. It reads no segment that lies wholly before them. */
export async function readEntries(store: Reader, head: RecordHead | undefined, after = 0): Promise<Entry[]> {
  const segments = [head?.tail ?? []];
  let blob = head?.blob;
  while (blob !== undefined && (segments.at(-1)?.[0]?.seq ?? Infinity) > after + 1) {
    const { previous, entries } = await store.get<Segment>(blob);
    segments.push(entries);
    blob = previous;
  }
  return segments.toReversed().flatMap((entries) => entries.filter(({ seq }) => seq > after));
}

/** Makes a function that turns entries, in order, into what people read: each write with those who approved it. */
export function eventReader(): (entry: Entry) => RunEvent {
  const approvers = new Map<string | undefined, string[]>();
  return ({ likeness: _likeness, output: _output, subject: _subject, ...event }) => {
    const { type, taskId, actor, approvals } = event;
    if (type === 'gate-opened' || type === 'edited') approvers.set(taskId, []);
    if (type === 'approved' && actor) approvers.set(taskId, [...(approvers.get(taskId) ?? []), actor.name]);
    if (!approvals) return event;
    return { ...event, approvals: approvals.map((gate) => ({ ...gate, by: approvers.get(gate.taskId) })) };
  };
}
