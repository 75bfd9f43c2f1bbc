// A signal has no reply, so its verdict is read back from the run's status.
import { PlanwrightError } from '../../plan/failure.js';
import { LIMITS } from '../../plan/limits.js';
import { REVIEW_ID, totalOf } from '../../plan/statuses.js';
import type { AnswerReceipt, RunStatus } from '../../run/status.js';

type Sent = Pick<AnswerReceipt, 'answerId' | 'taskId'>;

/** A status lists only the latest verdicts, so in a flood of answers ours can pass unseen. */
const VERDICT_MS = 5 * 60_000;

export function checkSize(message: object): void {
  if (Buffer.byteLength(JSON.stringify(message)) <= LIMITS.signalBytes) return;
  throw new PlanwrightError('too-large', `A message to a run is limited to ${LIMITS.signalBytes / 1024} KiB.`, {
    hint: 'Put the data in a file that a task reads, and send its path.',
  });
}

export async function verdictOn(
  sent: Sent,
  watch: (signal: AbortSignal) => AsyncIterable<RunStatus>,
): Promise<AnswerReceipt> {
  const deadline = AbortSignal.timeout(VERDICT_MS);
  let last: RunStatus | undefined;
  try {
    for await (last of watch(deadline)) {
      const receipt = last.answers.find(({ answerId }) => answerId === sent.answerId);
      if (receipt) return receipt;
    }
  } catch (thrown) {
    if (!deadline.aborted) throw thrown;
  }
  if (last && !deadline.aborted) return { ...sent, ...lateVerdict(last, sent.taskId) };
  throw new PlanwrightError('no-verdict', 'The message was delivered, but no verdict on it was seen.', {
    hint: '`planwright status` shows how the run stands.',
  });
}

/** What a run that has ended would have said. */
function lateVerdict(
  { id, state, tasks, counts, answers }: RunStatus,
  taskId?: string,
): Omit<AnswerReceipt, keyof Sent> {
  const message = `Run ${id} has ended: it ${state === 'cancelled' ? 'was cancelled' : state}.`;
  if (taskId === undefined) return { verdict: 'not-open', message };
  const decided = answers.some((answer) => answer.taskId === taskId && answer.verdict === 'accepted');
  if (decided) return { verdict: 'already-decided', message };
  const listsAll = tasks.length >= totalOf(counts);
  const exists = taskId === REVIEW_ID || tasks.some((task) => task.taskId === taskId);
  return { verdict: listsAll && !exists ? 'unknown' : 'not-open', message };
}
