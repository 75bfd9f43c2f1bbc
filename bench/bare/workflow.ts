// The least that Temporal can do with a list of activities: no plan, no scheduler, no ledger and no status.
import { scheduleActivity } from '@temporalio/workflow';

export interface BareWork {
  activity: string;
  /** Used in turn. */
  inputs: unknown[];
  count: number;
  inFlight: number;
}

/** Gives how many of the activities say that they succeeded. */
export async function bare({ activity, inputs, count, inFlight }: BareWork): Promise<number> {
  let started = 0;
  let succeeded = 0;
  async function lane(): Promise<void> {
    while (started < count) {
      const input = inputs[started++ % inputs.length];
      const { kind } = await scheduleActivity<{ kind: string }>(activity, [input], { startToCloseTimeout: '1 minute' });
      if (kind === 'succeeded') succeeded++;
    }
  }
  await Promise.all(Array.from({ length: inFlight }, lane));
  return succeeded;
}
