// Adds up a round's runs, and prints each violation as it is found.
import { violationsOf } from './check.js';
import type { Diary } from './diary.js';

export class Findings {
  readonly figures: Record<string, number> = {};
  readonly violations: string[] = [];
  /** How many runs had each kind of violation. */
  readonly kinds: Record<string, number> = {};

  constructor(private readonly printing?: { stories: boolean }) {}

  add(what: string, count = 1) {
    this.figures[what] = (this.figures[what] ?? 0) + count;
  }

  judge(diary: Diary) {
    const { job, story, tally, payments, bills, status } = diary;
    const counts = { runs: 1, [`runs ${status?.state}`]: 1, payments: payments.length, 'model bills': bills.length };
    for (const [what, count] of Object.entries({ ...counts, ...tally })) this.add(what, count);
    const found = violationsOf(diary);
    this.add('runs with a violation', Math.sign(found.length));
    for (const kind of new Set(found.map((text) => text.split(':')[0]))) this.kinds[kind] = (this.kinds[kind] ?? 0) + 1;
    const lines = found.map((violation) => `${job.id}: ${violation}`);
    this.violations.push(...lines);
    if (!this.printing || found.length === 0) return;
    console.log(lines.join('\n'));
    const { customers: _customers, moves: _moves, ...outline } = job;
    if (this.printing.stories) console.log(`${JSON.stringify(outline)}\n${story.join('\n')}\n`);
  }

  conclude() {
    console.table(Object.fromEntries(Object.entries(this.figures).toSorted(([a], [b]) => a.localeCompare(b))));
    console.log(`${this.figures['runs with a violation']} of ${this.figures.runs} runs had a violation`, this.kinds);
    process.exitCode = this.violations.length === 0 ? 0 : 1;
  }
}
