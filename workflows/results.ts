// Keeps the scheduler small: ended tasks go to the store, and further pages come from it.
import { condition } from '@temporalio/workflow';
import { recordOf, wantsTasks } from '../src/engine/scheduler/index.js';
import type { Ended } from '../src/run/checkpoint.js';
import type { RecordHead } from '../src/contract/record.js';
import { fits, headOf } from '../src/contract/stored.js';
import { call, errorIn } from './calls.js';
import type { Run } from './run.js';

const MOST_UNSAVED = 1000;
const BYTES_PER_CALL = 400_000;

export class Results {
  #busy = false;
  /** The store has refused for good, so results stay in the scheduler and go into the retry token. */
  broken = false;

  constructor(private readonly run: Run) {}

  /** As many ended tasks, and as much of the record, as one call can carry. */
  unsaved(): { ids: string[]; ended: Ended[]; record?: RecordHead; all: boolean } {
    const whole = this.run.record();
    const record = whole && { ...whole, tail: headOf(whole.tail, BYTES_PER_CALL) };
    const ids: string[] = [];
    const ended: Ended[] = [];
    let bytes = 0;
    for (const node of this.run.scheduler.index.ended) {
      if (bytes > BYTES_PER_CALL) return { ids, ended, record, all: false };
      const { page } = node.origin;
      const segment = node.output && 'blob' in node.output ? node.output.blob : undefined;
      const entry: Ended =
        node.spec.type === 'batch' ? { page, batch: true, segment } : { page, record: recordOf(node) };
      bytes += JSON.stringify(entry).length;
      ids.push(node.spec.id);
      ended.push(entry);
    }
    return { ids, ended, record, all: record?.tail.length === whole?.tail.length };
  }

  /** Starts a checkpoint if one is due. */
  checkpointIfDue(): void {
    const { scheduler, facts } = this.run;
    const wanted = wantsTasks(scheduler) && !scheduler.draining;
    const entries = facts.current ? (scheduler.record?.tail.length ?? 0) : 0;
    if (this.#busy || this.broken || !(wanted || Math.max(scheduler.index.ended.size, entries) >= MOST_UNSAVED)) return;
    this.run.inBackground(() => this.#exclusively(() => this.save()).catch(() => {}));
  }

  /** Saves all that has ended so far, and leaves of the record what one call can carry. `next` precedes any other checkpoint. */
  saveAll(next?: (manifest: string) => Promise<void>): Promise<void> {
    return this.#exclusively(async () => {
      const { scheduler, facts } = this.run;
      // What follows needs no ended task left at all, which comes about because nothing new is starting.
      let left = next ? Infinity : scheduler.index.ended.size;
      const hasLongTail = (): boolean =>
        facts.current !== undefined && !fits(scheduler.record?.tail ?? [], BYTES_PER_CALL);
      while ((left > 0 && scheduler.index.ended.size > 0) || hasLongTail()) left -= await this.save();
      if (next && facts.current) await next(facts.current.results);
    });
  }

  /** Lets go of what an activity has put in the store. */
  saved({ ids, record }: ReturnType<Results['unsaved']>, blob: string | undefined): void {
    const seq = record?.tail.at(-1)?.seq;
    if (blob !== undefined && seq !== undefined) this.run.apply({ type: 'recorded', blob, seq });
    this.run.apply({ type: 'retire', ids });
  }

  /** One checkpoint. A failure that cannot heal fails the run, and is thrown. */
  async save(): Promise<number> {
    const { run } = this;
    const { current } = run.facts;
    if (!current) return Infinity;
    const unsaved = this.unsaved();
    const { ids, ended, record } = unsaved;
    const input = { results: current.results, ended, record, admit: wantsTasks(run.scheduler) };
    try {
      const {
        results,
        admit,
        record: blob,
      } = await call(run, 'checkpoint', input, { summary: `Saving ${ids.length} results` });
      current.results = results;
      // Admitted first: the scheduler must not see itself empty and finish between the two.
      run.apply(admit);
      this.saved(unsaved, blob);
      return ids.length;
    } catch (thrown) {
      this.broken = true;
      run.apply({ type: 'fail', error: errorIn(thrown) });
      throw thrown;
    }
  }

  async #exclusively(work: () => Promise<unknown>): Promise<void> {
    while (this.#busy) await condition(() => !this.#busy);
    this.#busy = true;
    try {
      await work();
    } finally {
      this.#busy = false;
    }
  }
}
