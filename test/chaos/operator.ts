// Sees one run through as a careful person would, and writes down what they said and when.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from './jobs.js';

const MOST_RETRIES = 15;

export interface Diary {
  job: Job;
  /** The first time that each gate was sent an approval, and the tokens whose answers were accepted. */
  approvedAt: Map<string, number>;
  accepted: Set<string>;
  lostAnswers: string[];
  budgets: { usd: number; at: number }[];
  /** The last execution of each try. */
  runIds: string[];
  resolved: number;
  status?: any;
  stuck?: string;
}

export async function operate(client, job: Job, ledger, patienceMs: number): Promise<Diary> {
  const diary: Diary = {
    job,
    approvedAt: new Map(),
    accepted: new Set(),
    lostAnswers: [],
    budgets: [{ usd: job.budgetUsd, at: 0 }],
    runIds: [],
    resolved: 0,
  };
  const run = client.run(job.id);
  let revision = job.revised;

  async function answer({ taskId, reason, gate, budgetUsd }) {
    if (reason === 'budget') {
      diary.budgets.push({ usd: budgetUsd, at: performance.now() });
      await run.budget(budgetUsd);
    } else if (reason === 'unknown-outcome') {
      const happened = ledger.entries.some((entry) => entry.run === job.id && entry.name === taskId);
      await run.resolve(taskId, happened ? 'done' : 'retry');
      diary.resolved++;
    } else if (gate) {
      if (diary.accepted.has(gate)) diary.lostAnswers.push(taskId);
      const refuse = job.rejected.has(taskId);
      if (!refuse && !diary.approvedAt.has(taskId)) diary.approvedAt.set(taskId, performance.now());
      const { verdict } = await run[refuse ? 'reject' : 'approve'](taskId, { gate });
      if (verdict === 'accepted') diary.accepted.add(gate);
    }
  }

  /** Gives true when there is no more to do. */
  async function look() {
    if (!diary.status) await client.start(job.request, { id: job.id });
    const status = (diary.status = await run.status());
    if (['succeeded', 'failed', 'cancelled'].includes(status.state)) {
      await run.wait();
      const { runId } = await run.handle.describe();
      if (!diary.runIds.includes(runId)) diary.runIds.push(runId);
      const faults = status.tasks.filter(({ taskId, status: each }) => each === 'failed' && !job.rejected.has(taskId));
      const isMeant = status.state === 'succeeded' || (status.error?.code === 'rejected' && faults.length === 0);
      if (isMeant || diary.runIds.length > MOST_RETRIES) return true;
      await run.retry();
      return false;
    }
    if (revision && status.counts.succeeded > 0) {
      const plan = revision;
      revision = undefined;
      await run.replan({ reason: 'One more entry is needed', plan });
    }
    for (const waiting of status.waiting) await answer(waiting);
    return false;
  }

  let lastError;
  for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await sleep(300)) {
    if (await look().catch((thrown) => void (lastError = thrown))) return diary;
  }
  return { ...diary, stuck: JSON.stringify({ ...diary.status, plans: undefined, lastError: lastError?.message }) };
}
