import { randomBytes, randomUUID } from 'node:crypto';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  QueryRejectedError,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  type WorkflowHandle,
} from '@temporalio/client';
import { messageOf } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { clip } from '../../plan/json.js';
import type { Plan } from '../../plan/schema.js';
import { checkRequest } from '../machine.js';
import {
  type Documents,
  INTERVIEW_LIMITS,
  type InterviewAnswer,
  type InterviewReceipt,
  type InterviewRequest,
  type InterviewResult,
  type InterviewStatus,
} from '../messages.js';
import { escapeMarkdown } from '../../text/escape-markdown.js';
import { writeAtomically } from '../../adapters/files.js';
import { isOpen, unlessGone } from '../../client/ended.js';
import type { Session } from '../../client/session.js';

const WORKFLOW = 'interviewWorkflow';

export interface TurnOptions {
  /** Stops the waiting, not the interview. */
  signal?: AbortSignal;
  /** Told what the interview is doing while it has no question. */
  onWork?: (status: InterviewStatus) => void;
}

/** The next question, with the verdict on the answer and, if it was not accepted, the reason. */
export type AnsweredTurn = InterviewStatus & { verdict: InterviewReceipt['verdict']; refusal?: string };

/** A handle on one interview. A refused answer is a verdict, not an error. */
export class Interview {
  readonly handle: WorkflowHandle;

  constructor(
    private readonly session: Session,
    readonly id: string,
    /** Whether `startInterview` found the id in use, and so started nothing. */
    readonly attached = false,
  ) {
    this.handle = session.temporal.workflow.getHandle(id);
  }

  /** Waits until a question is open, or the interview has finished. */
  async turn({ signal, onWork }: TurnOptions = {}): Promise<InterviewStatus> {
    for (let pause = 20; ; pause = Math.min(pause * 1.5, 300)) {
      const status = await this.status();
      if (status.state !== 'working') return status;
      onWork?.(status);
      await sleep(pause, undefined, { signal: signal && AbortSignal.any([signal]) });
    }
  }

  /** Answers `turn`, by default the open one, and waits for the next question. */
  async answer(text: string, options: Omit<InterviewAnswer, 'text'> & TurnOptions = {}): Promise<AnsweredTurn> {
    const { session } = this;
    const { answerId = randomUUID(), turn = (await this.turn(options)).turn } = options;
    // One character over the limit is enough to be refused, and a larger signal would only weigh on the history.
    const said = session.services.redact(text).slice(0, INTERVIEW_LIMITS.answerLength + 1);
    await session.wantWorker();
    await this.handle.signal('answer', { text: said, turn, answerId }).catch(unlessGone);
    const next = await this.turn(options);
    const receipt = next.answers.find((answer) => answer.answerId === answerId);
    return {
      ...next,
      verdict: receipt?.verdict ?? 'not-open',
      refusal: receipt ? receipt.message : 'The interview has finished.',
    };
  }

  /** The todos as a plan, for `start`. */
  async plan(): Promise<Plan> {
    return (await this.session.store.get<Documents>((await this.outcome()).documents.blob)).plan;
  }

  /** Copies plan.md, the todos and the plan file into a folder, and gives their new paths. */
  async saveFiles(folder: string): Promise<InterviewResult['files']> {
    const { files, documents } = await this.outcome();
    const target = resolve(this.session.services.workspace, folder);
    const moved = (path: string): string => join(target, path.slice(files.plan.length - 'plan.md'.length));
    for (const [name, content] of Object.entries((await this.session.store.get<Documents>(documents.blob)).files)) {
      await writeAtomically(
        join(target, name),
        content.replaceAll(files.plan, () => moved(files.plan)),
      );
    }
    return { plan: moved(files.plan), runnable: moved(files.runnable), todos: files.todos.map(moved) };
  }

  /** Adds the decisions and the parked ideas to the CONTEXT file of a planning folder, or of one phase. Gives its path. */
  async saveContext(folder = '.planning', options: { phase?: string } = {}): Promise<string> {
    const [{ context }, { saveContext }] = await Promise.all([this.outcome(), import('../../phases/io/context.js')]);
    return saveContext(resolve(this.session.services.workspace, folder), context, options);
  }

  /** Gives false if it had ended already. */
  async cancel(): Promise<boolean> {
    if (!(await this.taskQueueIfOpen())) return false;
    await this.handle.cancel();
    await this.session.wantWorker(false);
    return true;
  }

  private async outcome(): Promise<InterviewResult> {
    const { outcome } = await this.turn();
    if (outcome) return outcome;
    throw new PlanwrightError('not-finished', `Interview ${this.id} has not finished.`, {
      hint: 'Answer its open question.',
    });
  }

  private async taskQueueIfOpen(): Promise<string | undefined> {
    const info = await this.handle.describe().catch(unlessGone);
    if (info?.type === WORKFLOW) return isOpen(info) ? info.taskQueue : undefined;
    throw new PlanwrightError('unknown-interview', `There is no interview ${this.id}.`, {
      hint: '`planwright interview --resume` with no id finds the latest.',
    });
  }

  private async status(): Promise<InterviewStatus> {
    const { session, id } = this;
    const taskQueue = await this.taskQueueIfOpen();
    try {
      if (taskQueue === undefined) return await this.handle.result();
      await session.reviveWorker();
      return await session.answered(() => session.queryOpen<InterviewStatus>(id, 'status'), taskQueue);
    } catch (thrown) {
      if (thrown instanceof QueryRejectedError) return this.status();
      if (!(thrown instanceof WorkflowFailedError)) throw thrown;
      const why =
        thrown.cause?.name === 'CancelledFailure' ? 'was cancelled.' : `has ended: ${messageOf(thrown.cause)}`;
      throw new PlanwrightError('interview-ended', `Interview ${id} ${why}`, { hint: 'Begin another.' });
    }
  }
}

export async function startInterview(
  session: Session,
  request: InterviewRequest,
  id = `interview-${randomBytes(4).toString('hex')}`,
): Promise<Interview> {
  const fault = checkRequest(request);
  if (fault) throw new PlanwrightError('usage', fault);
  const safe = session.services.redact(request);
  await session.wantWorker();
  try {
    await session.temporal.workflow.start(WORKFLOW, {
      taskQueue: session.taskQueue,
      workflowId: id,
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      args: [safe],
      staticSummary: escapeMarkdown(clip(safe.request, 160)),
    });
    return new Interview(session, id);
  } catch (thrown) {
    if (thrown instanceof WorkflowExecutionAlreadyStartedError) return new Interview(session, id, true);
    throw thrown;
  }
}

export async function latestInterview(session: Session): Promise<Interview> {
  for (const status of ['Running', 'Completed']) {
    const query = `WorkflowType = "${WORKFLOW}" AND TaskQueue = ${JSON.stringify(session.taskQueue)} AND ExecutionStatus = "${status}"`;
    for await (const { workflowId } of session.temporal.workflow.list({ query, pageSize: 1 }))
      return new Interview(session, workflowId);
  }
  throw new PlanwrightError('unknown-interview', 'There is no interview to resume.', {
    hint: 'Begin one with `planwright interview "what you want to build"`.',
  });
}
