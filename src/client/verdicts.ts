// A signal is kept even while no worker runs, which an Update is not. It has no reply, so its verdict is asked for.
import { setTimeout as sleep } from 'node:timers/promises';
import { PlanwrightError } from '../plan/failure.js';
import { writeJson } from '../plan/json-text.js';
import { LIMITS } from '../plan/limits.js';
import { holdsLong, withoutBigInts } from '../plan/long-integer.js';
import { REVIEW_ID, totalOf } from '../plan/statuses.js';
import type { Message } from '../contract/messages.js';
import { type Entry, readEntries } from '../contract/record.js';
import type { AnswerReceipt, RunStatus } from '../contract/status.js';
import type { Reader } from '../contract/stored.js';
import { passingTrouble } from './watch.js';

type Sent = Pick<AnswerReceipt, 'answerId' | 'taskId'>;

export interface Judge {
  /** `null` until the run has come to the message, and nothing once the run has closed. */
  verdict(): Promise<AnswerReceipt | null | undefined>;
  status(): Promise<RunStatus>;
  store: Reader;
}

const VERDICT_MS = 5 * 60_000;
const POLL_MS = { first: 20, most: 500 };

/** A payload would turn a long integer into text. */
export function exactly<Name extends string>(name: Name, message: Partial<Record<Name, unknown>>): object {
  const value = withoutBigInts(message[name]);
  return holdsLong(value) ? { [name]: undefined, json: writeJson(value) } : { [name]: value };
}

export function checkSize(message: Message): void {
  // The run would shorten it, and its verdict would never be found.
  if ((message.answerId?.length ?? 0) > LIMITS.messageIdLength)
    throw new PlanwrightError('too-large', `An answerId is limited to ${LIMITS.messageIdLength} characters.`, {
      hint: "Give a shorter one. Through a server, the sender's name and a slash count too.",
    });
  if (Buffer.byteLength(JSON.stringify(message)) <= LIMITS.signalBytes) return;
  throw new PlanwrightError('too-large', `A message to a run is limited to ${LIMITS.signalBytes / 1024} KiB.`, {
    hint: 'Put the data in a file that a task reads, and send its path.',
  });
}

export async function verdictOn(sent: Sent, run: Judge): Promise<AnswerReceipt> {
  const deadline = Date.now() + VERDICT_MS;
  let hasAnswered = false;
  for (let pause = POLL_MS.first; Date.now() < deadline; pause = Math.min(pause * 1.5, POLL_MS.most)) {
    const receipt = await run.verdict().catch((thrown: unknown) => {
      if (!hasAnswered || passingTrouble(thrown) === undefined) throw thrown;
      return null;
    });
    if (receipt) return receipt;
    if (receipt === undefined) {
      const status = await run.status();
      const listed = status.answers.find(({ answerId }) => answerId === sent.answerId);
      return listed ?? { ...sent, ...lateVerdict(status, await readEntries(run.store, status.record), sent) };
    }
    hasAnswered = true;
    await sleep(pause);
  }
  throw new PlanwrightError('no-verdict', 'The message was delivered, but no verdict on it was seen.', {
    hint: '`planwright status` shows how the run stands.',
  });
}

/** What a run that has ended said, or would have. */
function lateVerdict(
  { id, state, tasks, counts, answers }: RunStatus,
  entries: Entry[],
  { answerId, taskId }: Sent,
): Omit<AnswerReceipt, keyof Sent> {
  if (entries.some((entry) => entry.answerId === answerId)) return { verdict: 'accepted' };
  const message = `Run ${id} has ended: it ${state === 'cancelled' ? 'was cancelled' : state}.`;
  if (taskId === undefined) return { verdict: 'not-open', message };
  const decided =
    answers.some((answer) => answer.taskId === taskId && answer.verdict === 'accepted') ||
    entries.some((entry) => entry.taskId === taskId && ['approved', 'rejected', 'resolved'].includes(entry.type));
  if (decided) return { verdict: 'already-decided', message };
  const listsAll = tasks.length >= totalOf(counts);
  const exists = taskId === REVIEW_ID || tasks.some((task) => task.taskId === taskId);
  return { verdict: listsAll && !exists ? 'unknown' : 'not-open', message };
}
