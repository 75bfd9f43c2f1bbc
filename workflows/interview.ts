// Interprets the interview's state machine: its work becomes an activity, and its questions wait for a signal.
import {
  ApplicationFailure,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  isCancellation,
  proxyActivities,
  setCurrentDetails,
  setHandler,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import type { InterviewActivities } from '../activities/interview.js';
import { afterAnswer } from '../src/interview/answers.js';
import { afterWork, begin, checkRequest, isPaid, nextAllowance } from '../src/interview/machine.js';
import type { InterviewRequest, InterviewStatus } from '../src/interview/messages.js';
import type { Interview, WorkResult } from '../src/interview/state.js';
import { interviewStatus } from '../src/interview/turns.js';
import { escapeMarkdown } from '../src/text/escape-markdown.js';
import { DEFAULT_HEARTBEAT_SECONDS, errorIn } from './calls.js';

async function perform(state: Interview): Promise<WorkResult> {
  const { project, work } = state;
  const allowanceUsd = nextAllowance(state);
  if (work?.delaySeconds) await sleep(work.delaySeconds * 1000);
  const { interviewWork } = proxyActivities<InterviewActivities>({
    summary: interviewStatus(state).message,
    startToCloseTimeout: '1h',
    heartbeatTimeout: (project?.heartbeatSeconds ?? DEFAULT_HEARTBEAT_SECONDS) * 1000,
    // The machine decides on another attempt, because it keeps the account.
    retry: { maximumAttempts: 1 },
  });
  try {
    return await interviewWork({ state: { ...state, answers: [] }, allowanceUsd });
  } catch (thrown) {
    if (isCancellation(thrown)) throw thrown;
    // What it had spent is not known, so it is charged all that it might have.
    const billed = work && isPaid(work) && project?.model && !project.model.free;
    return { spentUsd: billed ? allowanceUsd : 0, failure: { ...errorIn(thrown), retryable: true } };
  }
}

function webUiDetails({ phase, title, turn, questions }: InterviewStatus): string {
  const asked = questions.map(({ text }) => `- ${escapeMarkdown(text)}`);
  return [`Phase ${phase} of 10: ${title}. Turn ${turn}; the query \`status\` gives all of it.`, ...asked].join('\n\n');
}

function firstState(input: unknown): Interview {
  const { workflowId, continuedFromExecutionRunId } = workflowInfo();
  if (continuedFromExecutionRunId && typeof input === 'object' && input !== null && 'startedAt' in input)
    return input as Interview;
  const request = typeof input === 'string' ? { request: input } : input;
  const fault = checkRequest(request);
  if (fault) throw ApplicationFailure.nonRetryable(fault, 'bad-request');
  return begin(workflowId, request as InterviewRequest, new Date().toISOString());
}

export async function interviewWorkflow(input: InterviewRequest): Promise<InterviewStatus> {
  let state = firstState(input);
  setHandler(defineQuery<InterviewStatus>('status'), () => interviewStatus(state), {
    description: 'The open question.',
  });
  const onAnswer = (message: unknown): void => {
    state = afterAnswer(state, message);
  };
  setHandler(defineSignal<[unknown]>('answer'), onAnswer, {
    description: 'Answers the open question: {"text": "yes", "turn": 3}',
  });
  while (!state.outcome) {
    setCurrentDetails(webUiDetails(interviewStatus(state)));
    if (workflowInfo().continueAsNewSuggested) await continueAsNew(state);
    if (state.work) {
      const result = await perform(state);
      state = afterWork(state, result);
    } else {
      const seen = state;
      await condition(() => state !== seen || workflowInfo().continueAsNewSuggested);
    }
  }
  return interviewStatus(state);
}
