// One call of a task's handler, within its timeout and its allowance.
import { Context } from '@temporalio/activity';
import { declaredCost } from '../../src/engine/cost.js';
import { DEFAULTS } from '../../src/plan/defaults.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import type { Json } from '../../src/plan/json.js';
import { tooLarge } from '../../src/plan/limits.js';
import type { StepResult } from '../../src/run/protocol.js';
import type { Write } from '../../src/contract/record.js';
import { fits, keep, load, type Stored } from '../../src/contract/stored.js';
import { seconds } from '../../src/text/format.js';
import { faultOf, keepReplies, openMeter } from '../runtime.js';
import type { Bill, TaskContext, TaskResult } from '../tasks/handler.js';
import { handle } from '../tasks/index.js';
import { childrenAt, expandInto, storeChildren } from './children.js';
import { realInputs, shownInputs } from './inputs.js';
import { succeed } from './output.js';
import { ask } from './questions.js';
import { type Progress, saveProgress, type StepContext } from './context.js';

/** How long work that was told to stop may take to do so. */
const STOP_GRACE_MS = 10_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const ARGUMENT_BYTES = 1024 * 1024;

/** What an attempt has used up, however it ends. */
export interface Spending {
  costUsd: number;
  unseen?: string;
  inputs?: Stored;
  /** Set once the write may have left. */
  write?: Write;
  /** The handler has returned, so whatever goes wrong now comes after its effect. */
  done?: true;
}

function timedOut(limit: number, stopped: boolean): PlanwrightError {
  const message = `It ran past its timeout of ${seconds(limit)}${stopped ? '' : ' and did not stop when told to'}.`;
  // Work that may still be going on must not be started a second time.
  return new PlanwrightError('timeout', message, {
    retryable: stopped,
    effect: 'unknown',
    hint: "Raise the task's timeout.",
  });
}

async function withinTimeout(
  step: StepContext,
  work: (signal: AbortSignal) => Promise<TaskResult>,
): Promise<TaskResult> {
  const limit = step.request.timeout ?? DEFAULTS.timeoutSeconds;
  const controller = new AbortController();
  const timers = [setTimeout(() => controller.abort(timedOut(limit, true)), Math.min(limit * 1000, LONGEST_TIMER_MS))];
  const stop = (): void => controller.abort(step.signal.reason);
  step.signal.addEventListener('abort', stop);
  const abandoned = new Promise<never>((_, reject) => {
    controller.signal.addEventListener('abort', () =>
      timers.push(setTimeout(() => reject(timedOut(limit, false)), STOP_GRACE_MS)),
    );
  });
  const working = work(controller.signal).catch((thrown: unknown) => {
    throw controller.signal.aborted ? controller.signal.reason : thrown;
  });
  try {
    return await Promise.race([working, abandoned]);
  } finally {
    step.signal.removeEventListener('abort', stop);
    for (const timer of timers) clearTimeout(timer);
  }
}

async function answerTo({ request, progress, store }: StepContext): Promise<TaskContext['approval']> {
  if (progress.asked !== 'task' || !request.approval) return undefined;
  const { by, comment, data } = request.approval;
  return { by, comment, data: data ? await load(store, data) : null };
}

async function resultOf(step: StepContext, result: TaskResult, passed: Progress): Promise<StepResult> {
  if ('output' in result) return succeed(step, step.task, step.scope, result.output);
  if ('external' in result) {
    const workflow = step.services.redact(result.external);
    if (!fits(workflow, ARGUMENT_BYTES)) throw tooLarge("The workflow's input", ARGUMENT_BYTES);
    return { kind: 'external', workflow };
  }
  const memo = result.memo && (await keep(step.store, step.services.redact(result.memo), 512));
  const progress: Progress = { ...passed, memo, children: undefined, replies: undefined, asked: undefined };
  if ('ask' in result) return ask(step, result.ask, { ...progress, asked: 'task' });
  const children = await storeChildren(step, result.expand);
  const found = await childrenAt(step, children);
  // Every child can have a result already, when a retry repeats the very step that made them.
  const expansion = 'expansion' in found ? found.expansion : { nodes: [], source: children, tolerate: 0 };
  return expandInto(step, expansion, { ...progress, children });
}

export async function attempt(
  step: StepContext,
  passed: Progress,
  spending: Spending,
  write?: Write,
): Promise<StepResult> {
  const { request, task, progress, store, services, constraints } = step;
  const found = progress.children === undefined ? undefined : await childrenAt(step, progress.children);
  if (found && 'expansion' in found) return expandInto(step, found.expansion, passed);
  const fixedUsd = declaredCost(task, step.catalog);
  if (fixedUsd > request.allowanceUsd + 1e-9) return { kind: 'needs', reserveUsd: fixedUsd };
  spending.inputs = await keep<Json>(store, shownInputs(step, step.scope));
  const bill: Bill = { allowanceUsd: request.allowanceUsd };
  const context = {
    bill,
    cwd: step.head.cwd,
    id: request.id,
    runId: request.run.id,
    run: step.scope.run,
    acceptPlan: request.run.acceptPlan,
    task,
    inputs: realInputs(step, step.scope),
    constraints,
    services,
    planners: step.planners,
    idempotencyKey: write?.idempotencyKey ?? step.idempotencyKey,
    attempt: request.attemptsInAll + Context.current().info.attempt,
    memo: progress.memo && (await load(store, progress.memo)),
    children: found?.results,
    approval: await answerTo(step),
  };
  const calls = new AbortController();
  const account = await openMeter(step, calls.signal, {
    allowanceUsd: request.allowanceUsd - fixedUsd,
    replies: progress.replies,
  });
  if (request.writes) await step.lease.confirm();
  step.signal.throwIfAborted();
  spending.write = write;
  const [ended] = await Promise.allSettled([
    withinTimeout(step, async (signal) => {
      signal.addEventListener('abort', () => calls.abort(signal.reason));
      return handle({ ...context, signal, models: account.models });
    }),
  ]);
  await account.close();
  const happened = ended.status === 'fulfilled' || faultOf(ended.reason).effect !== 'none';
  spending.costUsd = account.spentUsd + (bill.reportedUsd ?? (happened ? fixedUsd : 0));
  spending.unseen = bill.unseen;
  const neededUsd = account.neededUsd ?? bill.neededUsd;
  if (neededUsd !== undefined) {
    spending.write = undefined;
    const memo = await saveProgress(step, { ...passed, replies: await keepReplies(step, account) });
    return { kind: 'needs', reserveUsd: fixedUsd + neededUsd, memo };
  }
  if (ended.status === 'rejected') throw ended.reason;
  if ('output' in ended.value) spending.done = true;
  // A tool that hands work to other tasks makes its write when it is called again.
  if ('expand' in ended.value) spending.write = undefined;
  return resultOf(step, ended.value, passed);
}
