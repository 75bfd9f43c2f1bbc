// Continues a run as a new execution before its history grows large.
import { continueAsNew, defineQuery, setHandler, type WorkflowInfo, workflowInfo } from '@temporalio/workflow';
import { type Snapshot, snapshot, SNAPSHOT_FORMAT } from '../src/engine/scheduler/index.js';
import type { RunStatus } from '../src/contract/status.js';
import { type BlobRef, fits } from '../src/contract/stored.js';
import { readText } from './blob.js';
import { call } from './calls.js';
import type { Results } from './results.js';
import type { Message, Run, RunFacts } from './run.js';
import type { Steps } from './running-steps.js';

const MiB = 1024 * 1024;
const DUE_BYTES = 12 * MiB;
/** Temporal takes 2,000 in one execution. */
const DUE_UPDATES = 1000;
/** Temporal terminates a run at 51,200 events or 50 MiB. */
const LAST_CHANCE = { events: 30_000, bytes: 32 * MiB };
/** Waiting for a step that has run this long would stall the rest. */
const PATIENCE_MS = 3000;
const INLINE_BYTES = MiB / 2;
const PIECE_LENGTH = 300_000;

export interface Saved {
  facts: RunFacts;
  scheduler: Snapshot;
}

/** Format 1 had no number. */
export const ROLL_OVER_FORMAT = 2;

export interface RollOver {
  format?: number;
  /** When it is large: blobs that each hold a piece of its JSON text. */
  rollOver: Saved | { pieces: string[] };
  /** Answers the status query while the pieces are being read. */
  outline?: RunStatus;
  inbox: Message[];
  cancelRequested: boolean;
}

/** Drains the run when a roll-over is due. Gives when to look again, if only time can change the answer. */
export function prepareRollOver(
  run: Run,
  steps: Steps,
  atStart: Pick<WorkflowInfo, 'historyLength' | 'historySize'>,
): { ready: boolean; recheckAt?: number } {
  const { historyLength, historySize } = workflowInfo();
  const { scheduler, facts } = run;
  const due =
    historyLength - atStart.historyLength >= (facts.settings?.rollOverEvents ?? Infinity) ||
    historySize - atStart.historySize >= DUE_BYTES ||
    run.updates >= DUE_UPDATES;
  if (!due || !facts.current) return { ready: false };
  const [oldest] = steps.running.values();
  const isSlow = oldest !== undefined && Date.now() - oldest.since >= PATIENCE_MS;
  const isUrgent = historyLength >= LAST_CHANCE.events || historySize >= LAST_CHANCE.bytes;
  // Writing a revision may itself have to wait for a person, to raise the budget.
  const isRevising = scheduler.revising !== undefined && !scheduler.review;
  const drain = !isRevising && (isUrgent || !isSlow);
  if (drain !== scheduler.draining) run.apply({ type: 'drain', on: drain });
  if (isUrgent && isSlow)
    run.activity = `Nothing new starts until "${oldest.id}" ends. Give that task a timeout over a minute to avoid this.`;
  if (!drain) return { ready: false };
  return oldest
    ? { ready: false, recheckAt: isSlow ? undefined : oldest.since + PATIENCE_MS }
    : { ready: run.backgroundJobs === 0 };
}

async function spill(run: Run, saved: Saved): Promise<{ pieces: string[] }> {
  const text = JSON.stringify(saved);
  const pieces: string[] = [];
  for (let at = 0; at < text.length; at += PIECE_LENGTH) {
    const piece = await call(run, 'putValue', text.slice(at, at + PIECE_LENGTH), {
      summary: 'Saving the state for a roll-over',
    });
    pieces.push((piece as BlobRef).blob);
  }
  return { pieces };
}

/** Returns only if the roll-over has to wait. The main loop is its caller, so no signal or timer is applied meanwhile. */
export async function rollOver(run: Run, results: Results): Promise<void> {
  await results.saveAll();
  if (run.scheduler.finished || run.backgroundJobs > 0) return;
  const saved: Saved = { facts: run.facts, scheduler: snapshot(run.scheduler) };
  const state = fits(saved, INLINE_BYTES) ? saved : await spill(run, saved);
  const outline = state === saved ? undefined : { ...run.status(), tasks: [], waiting: [], state: 'running' as const };
  // The inbox is read after the last await, so that no signal which has been acknowledged is left behind.
  // An Update's sender waits for this execution's answer, so that is given first.
  if (fits(run.inbox, MiB / 2) && !run.inbox.some(({ reply }) => reply))
    await continueAsNew({
      format: ROLL_OVER_FORMAT,
      rollOver: state,
      outline,
      inbox: run.inbox,
      cancelRequested: run.cancelRequested,
    } satisfies RollOver);
}

/** A plain error fails only the workflow task, so the run waits for a worker that can read it. */
function checkFormat(what: string, known: number, format = 1): void {
  if (format > known)
    throw new Error(`The run's ${what} has format ${format}, and this worker reads up to ${known}. Upgrade it.`);
}

export async function savedIn(input: RollOver): Promise<Saved> {
  checkFormat('state', ROLL_OVER_FORMAT, input.format);
  const saved = await readSaved(input);
  checkFormat('snapshot', SNAPSHOT_FORMAT, saved.scheduler.format);
  return saved;
}

async function readSaved({ rollOver: state, outline }: RollOver): Promise<Saved> {
  if (!('pieces' in state)) return state;
  let activity: string | undefined;
  setHandler(defineQuery('status'), () => ({ ...outline, activity }));
  const note = (message: string): void => {
    activity = `Reading the run's state failed and will be tried again: ${message}`;
  };
  let text = '';
  for (const blob of state.pieces) text += await readText(blob, note);
  return JSON.parse(text) as Saved;
}
