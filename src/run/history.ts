// What a run had done when its plan last took over, laid out for the steps that must ask. It is made from the record.
import type { Owed } from '../engine/replanner/approvals.js';
import { type Ancestry, type Deed, Deeds, type Lineage } from '../engine/replanner/deeds.js';
import { isCompensation, rootOf } from '../engine/scheduler/rules.js';
import type { GateRequest } from '../engine/scheduler/types.js';
import { clip } from '../plan/json.js';
import { derived, type Manifest } from './manifest.js';
import type { Entry } from '../contract/record.js';
import type { Waiting } from '../contract/status.js';
import type { Reader } from '../contract/stored.js';

export interface StoredHistory {
  lineages: [string, Lineage][];
  heirs: [string, string | null][];
  owed: [string, Owed[]][];
  round?: GateRequest['round'];
  /** Blobs of the writes in the record. */
  writes: string[];
  /** Blobs of the deeds that the record does not hold: finished items, and the writes of runs that began without one. */
  others: string[];
  /** A blob of the latest answers, by their gate's subject. */
  answers?: string;
}

export const NO_HISTORY: StoredHistory = { lineages: [], heirs: [], owed: [], writes: [], others: [] };

const KEPT_ANSWERS = 5;

export interface History extends Ancestry, Pick<StoredHistory, 'round'> {
  owed: ReadonlyMap<string, Owed[]>;
  /** The gates that some task is waiting to have approved again. */
  renewable: ReadonlySet<string>;
  deeds(store: Reader): Promise<Deeds>;
  answers(store: Reader, subject: string): Promise<Entry[]>;
}

const answersBySubject = derived((pairs: [string, Entry[]][]) => new Map(pairs));

export async function readDeeds(store: Reader, blobs: string[]): Promise<Deed[]> {
  return (await Promise.all(blobs.map((blob) => store.get<Deed[]>(blob)))).flat();
}

export const openHistory = derived((stored: StoredHistory): History => {
  const [lineages, heirs] = [new Map(stored.lineages), new Map(stored.heirs)];
  let deeds: Promise<Deeds> | undefined;
  return {
    lineage: (root) => lineages.get(root),
    heir: (root) => (heirs.has(root) ? (heirs.get(root) ?? null) : root),
    owed: new Map(stored.owed),
    round: stored.round,
    renewable: new Set(stored.owed.flatMap(([, debts]) => debts.map(({ gate }) => gate))),
    deeds(store) {
      deeds ??= readDeeds(store, [...stored.writes, ...stored.others]).then((all) => new Deeds(all));
      deeds.catch(() => {
        deeds = undefined;
      });
      return deeds;
    },
    async answers(store, subject) {
      if (stored.answers === undefined) return [];
      return answersBySubject(await store.get<[string, Entry[]][]>(stored.answers)).get(subject) ?? [];
    },
  };
});

export async function storedHistory(store: Reader, { history }: Manifest): Promise<StoredHistory> {
  return history === undefined ? NO_HISTORY : store.get<StoredHistory>(history);
}

const RESOLVED: Partial<Record<string, Deed['outcome']>> = { done: 'done', skip: 'skipped', retry: 'failed' };

/** A write that may have happened stays so when a later attempt fails, until a person settles it. */
function outcomeAfter(before: Deed['outcome'] | undefined, { type, action = '', outcome }: Entry): Deed['outcome'] {
  if (type === 'resolved') return RESOLVED[action] ?? 'unknown';
  if (outcome === 'kept') return 'done';
  return outcome === 'failed' ? (before ?? 'failed') : (outcome ?? 'unknown');
}

/** One deed for each way in which a write has been described, all with its latest outcome. */
export function writesIn(entries: Entry[]): Deed[] {
  const latest = new Map<string, Pick<Deed, 'outcome' | 'output'>>();
  const descriptions = new Map<string, Omit<Deed, 'outcome'> & { idempotencyKey: string }>();
  for (const entry of entries) {
    const { taskId = '', version = 0, idempotencyKey, target, request, likeness } = entry;
    // What undoes a write is never the same work as a write.
    if (idempotencyKey === undefined || !likeness || isCompensation(taskId)) continue;
    const before = latest.get(idempotencyKey);
    if (before?.outcome !== 'done')
      latest.set(idempotencyKey, { outcome: outcomeAfter(before?.outcome, entry), output: entry.output });
    const description = { taskId, version, idempotencyKey, target, request, likeness };
    descriptions.set(`${idempotencyKey} ${rootOf(taskId)} ${request}`, description);
  }
  return Array.from(descriptions.values(), (deed) => ({
    outcome: 'unknown',
    ...deed,
    ...latest.get(deed.idempotencyKey),
  }));
}

export function answersIn(entries: Entry[]): Map<string, Entry[]> {
  const answers = new Map<string, Entry[]>();
  for (const entry of entries) {
    const { type, subject = entry.taskId ?? '' } = entry;
    if (type !== 'approved' && type !== 'rejected' && type !== 'edited') continue;
    const all = [...(answers.get(subject) ?? []), entry];
    // Approvals must not crowd out the last edit or the last rejection.
    const isLastOfType = (each: Entry): boolean => each === all.findLast((other) => other.type === each.type);
    answers.set(
      subject,
      all.filter((each, at) => at >= all.length - KEPT_ANSWERS || isLastOfType(each)),
    );
  }
  return answers;
}

export function shownAnswers(answers: Entry[]): Waiting['earlier'] {
  if (answers.length === 0) return undefined;
  return answers.map(({ type, actor, comment, time }) => ({
    type: type as 'approved' | 'rejected' | 'edited',
    by: actor?.name,
    comment: comment && clip(comment, 500),
    time,
  }));
}
