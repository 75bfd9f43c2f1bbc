import { performWork } from '../src/interview/io/work.js';
import type { Interview, WorkResult } from '../src/interview/state.js';
import { openSources } from '../src/research/io/sources.js';
import { type Activity, activityOf, errorOf, faultOf, openMeter, type Runtime } from './runtime.js';

interface WorkInput {
  state: Interview;
  allowanceUsd: number;
}

export interface InterviewActivities {
  interviewWork(input: WorkInput): Promise<WorkResult>;
}

/** A failure is returned, not thrown, so that what was spent on the way to it is counted. */
async function interviewWork(activity: Activity, { state, allowanceUsd }: WorkInput): Promise<WorkResult> {
  const { services, signal } = activity;
  const account = await openMeter(activity, signal, { allowanceUsd });
  try {
    const catalog = await services.catalog({ tasks: [] });
    const sources = openSources({ services, catalog, signal });
    const result = await performWork({
      ...activity,
      state: services.redact(state),
      catalog,
      sources,
      models: account.models,
    });
    const isUnseen = Object.values(account.replies).some((replies) => replies.some(({ unseen }) => unseen));
    if (isUnseen)
      result.warnings = [...(result.warnings ?? []), 'The agent reported no cost, so its spend was not seen.'];
    return { ...services.redact(result), spentUsd: account.spentUsd };
  } catch (thrown) {
    const { code, message, hint = '' } = errorOf(thrown, services);
    const { retryable, retryAfterSeconds } = faultOf(signal.aborted ? undefined : thrown);
    const { spentUsd, neededUsd } = account;
    return {
      spentUsd,
      failure: { code, message: `${message} ${hint}`.trim(), retryable, retryAfterSeconds, neededUsd },
    };
  }
}

export function interviewActivities(runtime: Runtime): InterviewActivities {
  return { interviewWork: activityOf(runtime, interviewWork) };
}
