// Keeps the scheduler small: ended tasks go to the store, and further pages come from it.
import { condition } from '@temporalio/workflow';
import { recordOf, wantsTasks } from '../src/engine/scheduler/index.js';
import type { Ended } from '../src/run/checkpoint.js';
import { call, errorIn } from './calls.js';
import type { Run } from './run.js';

const MOST_UNSAVED = 1000;
const BYTES_PER_CALL = 400_000;

export class Results {
  #busy = false;
  /** The store has refused for good, so results stay in the scheduler and go into the retry token. */
  broken = false;

  constructor(private readonly run: Run) {}

  /** As many ended tasks as one call can carry. */
  unsaved(): { ids: string[]; ended: Ended[]; all: boolean } {
    const ids: string[] = [];
    const ended: Ended[] = [];
    let bytes = 0;
    for (const node of this.run.scheduler.index.ended) {
      if (bytes > BYTES_PER_CALL) return { ids, ended, all: false };
      const { page } = node.origin;
      const segment = node.output && 'blob' in node.output ? node.output.blob : undefined;
      const entry: Ended =
        node.spec.type === 'batch' ? { page, batch: true, segment } : { page, record: recordOf(node) };
      bytes += JSON.stringify(entry).length;
      ids.push(node.spec.id);
      ended.push(entry);
    }
    return { ids, ended, all: true };
  }

  /** Starts a checkpoint if one is due. */
  tend(): void {
    const { scheduler } = this.run;
    const wanted = wantsTasks(scheduler) && !scheduler.draining;
    if (this.#busy || this.broken || !(wanted || scheduler.index.ended.size >= MOST_UNSAVED)) return;
    this.run.chore(() => this.#exclusively(() => this.save()).catch(() => {}));
  }

  /** Saves all that has ended so far, then does `next` before any other checkpoint. */
  saveAll(next?: (manifest: string) => Promise<void>): Promise<void> {
    return this.#exclusively(async () => {
      const { scheduler, facts } = this.run;
      // What follows needs no ended task left at all, which comes about because nothing new is starting.
      let left = next ? Infinity : scheduler.index.ended.size;
      while (left > 0 && scheduler.index.ended.size > 0) left -= await this.save();
      if (next && facts.current) await next(facts.current.results);
    });
  }

  /** One checkpoint. A failure that cannot heal fails the run, and is thrown. */
  async save(): Promise<number> {
    const { run } = this;
    const { current } = run.facts;
    if (!current) return Infinity;
    const { ids, ended } = this.unsaved();
    const input = { results: current.results, ended, admit: wantsTasks(run.scheduler) };
    try {
      const { results, admit } = await call(run, 'checkpoint', input, { summary: `Saving ${ids.length} results` });
      current.results = results;
      // Admitted first: the scheduler must not see itself empty and finish between the two.
      run.apply(admit);
      run.apply({ type: 'retire', ids });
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
