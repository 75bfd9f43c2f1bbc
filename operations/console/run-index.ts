// Temporal cannot search within a memo, and reading 10,000 runs takes seconds. So their words are read once and kept.
import { type Execution, isOpen, memoOf } from '../../src/client/ended.js';
import { runsOnQueue } from '../../src/client/list.js';
import type { Session } from '../../src/client/session.js';

/** With more matches than this, reading the list from its top soon finds a page of them. */
const MOST_MATCHES = 300;
const MOST_KEPT = 200_000;
/** Temporal lists a run a moment after it has started, and by a clock of its own. */
const LAG_MS = 60_000;

export const textOf = (info: Execution): string => `${info.workflowId} ${memoOf(info).goal}`.toLowerCase();

class RunIndex {
  /** No text is kept for a run whose goal may still be unknown. */
  readonly #texts = new Map<string, string | undefined>();
  #readAt: number | undefined;
  #reading: Promise<void> | undefined;

  constructor(private readonly session: Session) {}

  async matching(words: string[]): Promise<string[] | undefined> {
    this.#reading ??= this.#read().finally(() => {
      this.#reading = undefined;
    });
    await this.#reading;
    if (this.#texts.size > MOST_KEPT) return undefined;
    const ids: string[] = [];
    for (const [id, text] of this.#texts) {
      const mayMatch = text === undefined || words.every((word) => text.includes(word));
      if (mayMatch && ids.push(id) > MOST_MATCHES) return undefined;
    }
    return ids;
  }

  async #read(): Promise<void> {
    const now = Date.now();
    const since = this.#readAt && ` AND StartTime > "${new Date(this.#readAt - LAG_MS).toISOString()}"`;
    const query = `${runsOnQueue(this.session)} AND ExecutionStatus != "ContinuedAsNew"${since ?? ''}`;
    for await (const info of this.session.temporal.workflow.list({ query, pageSize: 1000 })) {
      if (this.#texts.size > MOST_KEPT) break;
      this.#texts.set(info.workflowId, isOpen(info) && !info.memo?.['planwright'] ? undefined : textOf(info));
    }
    this.#readAt = now;
  }
}

const indexes = new WeakMap<Session, RunIndex>();

/** The ids of all runs that may hold these words, unless they are many. Some may since have been deleted. */
export function runsMatching(session: Session, words: string[]): Promise<string[] | undefined> {
  const index = indexes.get(session) ?? new RunIndex(session);
  indexes.set(session, index);
  return index.matching(words);
}
