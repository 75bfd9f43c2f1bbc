// An activity's hold on its attempt: it keeps the server told that it is alive, and stops when the attempt is no longer its own.
import { CompleteAsyncError, Context } from '@temporalio/activity';
import { ActivityCancelledError, ActivityNotFoundError } from '@temporalio/client';
import { CancelledFailure } from '@temporalio/common';
import type { StandIn } from '../src/adapters/stand-in/index.js';
import { PlanwrightError } from '../src/plan/failure.js';

const LONGEST_BEAT_MS = 1000;

export class Lease {
  readonly #context = Context.current();
  readonly #timeoutMs = this.#context.info.heartbeatTimeoutMs || Infinity;
  readonly #ending = new AbortController();
  readonly #released = new AbortController();
  #beatAt = performance.now();
  /** When the server last answered, for an activity that asks it to. */
  #confirmedAt: number | undefined;
  #isConfirming = false;
  /** The SDK has given the attempt up or knows less than we do, so the outcome goes to the server directly. */
  #isDirect = false;

  /** Aborted when the work must stop. */
  readonly signal: AbortSignal = this.#ending.signal;
  /** It must stop because the run asked for that, and not because the worker is stopping or is cut off. */
  isCancelled = false;
  /** `confirm` has let a write begin. */
  hasBegun = false;

  constructor(
    private readonly standIn: StandIn,
    private readonly stopping: AbortSignal,
  ) {}

  async hold<T>(work: () => Promise<T>): Promise<T> {
    const { cancellationSignal, info } = this.#context;
    const until = { signal: this.#released.signal };
    const onCancel = (): void => {
      this.#noticeStall();
      const { timedOut, workerShutdown } = this.#context.cancellationDetails ?? {};
      // The SDK times an attempt out by its own count of heartbeats, which leaves out the stand-in's.
      if (!(this.#isDirect && timedOut)) this.#end(!workerShutdown);
    };
    cancellationSignal.addEventListener('abort', onCancel, until);
    this.stopping.addEventListener('abort', () => this.#end(false), until);
    if (cancellationSignal.aborted) onCancel();
    if (this.stopping.aborted) this.#end(false);
    this.#cover();
    const timer = setInterval(() => this.#beat(), Math.min(LONGEST_BEAT_MS, this.#timeoutMs / 4));
    try {
      const [outcome] = await Promise.allSettled([work()]);
      this.#noticeStall();
      if (this.#isDirect) return await this.#report(outcome);
      if (outcome.status === 'rejected') throw outcome.reason;
      return outcome.value;
    } finally {
      clearInterval(timer);
      this.#released.abort();
      this.standIn.release(info.base64TaskToken);
    }
  }

  /**
   * Comes before a write. The server then knows that the write may have begun, and a worker whose attempt has been given
   * to another sends nothing. From here on the work is stopped if the server cannot be reached for a heartbeat timeout.
   */
  async confirm(): Promise<void> {
    this.#confirmedAt = performance.now();
    const asked = this.#ask();
    const ended = new Promise<boolean>((resolve) => this.signal.addEventListener('abort', () => resolve(false)));
    if (this.signal.aborted || !(await Promise.race([asked, ended]))) this.#end(false);
    this.signal.throwIfAborted();
    this.hasBegun = true;
  }

  #end(isCancelled: boolean): void {
    this.isCancelled ||= isCancelled;
    this.#ending.abort(new PlanwrightError('aborted', 'It was stopped.', { retryable: true }));
  }

  #cover(): void {
    const { base64TaskToken: token, namespace, heartbeatTimeoutMs: timeoutMs } = this.#context.info;
    if (timeoutMs) this.standIn.cover({ token, namespace, timeoutMs });
  }

  /** Never absent, since a timeout without details means that no write has begun. */
  #details(): unknown {
    return this.#context.info.heartbeatDetails ?? [];
  }

  #noticeStall(): void {
    const now = performance.now();
    const gap = now - this.#beatAt;
    this.#isDirect ||= gap >= this.#timeoutMs;
    // Answers that could not be read while the thread was busy are not the network's fault.
    if (this.#confirmedAt !== undefined && gap > 2 * LONGEST_BEAT_MS) this.#confirmedAt += gap;
    this.#beatAt = now;
  }

  #beat(): void {
    this.#noticeStall();
    this.#cover();
    this.#context.heartbeat(this.#details());
    if (performance.now() - (this.#confirmedAt ?? Infinity) > this.#timeoutMs) this.#end(false);
    if ((this.#isDirect || this.#confirmedAt !== undefined) && !this.#isConfirming) void this.#ask();
  }

  /** A heartbeat whose answer is waited for. Says whether the attempt is still this worker's. */
  async #ask(): Promise<boolean> {
    const { client, info } = this.#context;
    this.#isConfirming = true;
    try {
      await client.withAbortSignal(this.#released.signal, () =>
        client.activity.heartbeat(info.taskToken, this.#details()),
      );
      if (this.#confirmedAt !== undefined) this.#confirmedAt = performance.now();
      return true;
    } catch (thrown) {
      const isCancelled = thrown instanceof ActivityCancelledError;
      this.#isDirect ||= isCancelled;
      if (isCancelled || thrown instanceof ActivityNotFoundError) this.#end(isCancelled);
      return false;
    } finally {
      this.#isConfirming = false;
    }
  }

  async #report(outcome: PromiseSettledResult<unknown>): Promise<never> {
    const { client, info, log } = this.#context;
    const send = (): Promise<void> => {
      if (outcome.status === 'fulfilled') return client.activity.complete(info.taskToken, outcome.value);
      const reason: unknown = outcome.reason;
      return reason instanceof CancelledFailure
        ? client.activity.reportCancellation(info.taskToken, reason.details[0])
        : client.activity.fail(info.taskToken, reason);
    };
    await client
      .withAbortSignal(this.#released.signal, send)
      .catch((cause: unknown) => log.warn('The server did not take the outcome of a step', { cause: String(cause) }));
    throw new CompleteAsyncError();
  }
}
