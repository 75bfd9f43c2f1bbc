// A run's share of its worker's metrics and traces. The SDK drops both during a replay, so nothing counts twice.
import { metricMeter, proxySinks } from '@temporalio/workflow';
import { countsOf } from '../src/engine/scheduler/index.js';
import type { RunSinks } from '../src/run/protocol.js';
import type { RunStatus } from '../src/contract/status.js';
import type { Run } from './run.js';

const ENDINGS = ['succeeded', 'failed', 'skipped', 'cancelled'] as const;

type Totals = Record<(typeof ENDINGS)[number] | 'microUsd' | 'replans', number> & { begun: boolean };

function totalsOf({ scheduler }: Run): Totals {
  const { spentUsd, replans, policy } = scheduler;
  return { ...countsOf(scheduler), microUsd: Math.round(spentUsd * 1e6), replans, begun: policy !== undefined };
}

function add(name: string, description: string, amount: number, tags?: Record<string, string>): void {
  if (amount > 0) metricMeter.createCounter(name, undefined, description).add(amount, tags);
}

export class Metrics {
  #seen: Totals;

  constructor(private readonly run: Run) {
    this.#seen = totalsOf(run);
  }

  update(): void {
    const [before, now] = [this.#seen, totalsOf(this.run)];
    this.#seen = now;
    add('planwright_spend_microusd', 'Spend, in millionths of a US dollar', now.microUsd - before.microUsd);
    add('planwright_replans', 'Revisions that were begun', now.replans - before.replans);
    // What a retry takes over was counted by the execution that did it.
    if (!before.begun) return;
    for (const status of ENDINGS)
      add('planwright_tasks', 'Tasks that have ended', now[status] - before[status], { status });
  }
}

export function reportEnd({ facts, scheduler }: Run, { state, spentUsd, version, error }: RunStatus): void {
  add('planwright_runs', 'Runs that have ended', 1, { state });
  const times = { plannedAt: facts.createdAt, executedAt: scheduler.startedAt, endedAt: Date.now() };
  proxySinks<RunSinks>().planwright.runEnded({ state, spentUsd, version, error, ...times });
}
