// The least that Temporal can do with a list of tasks: no plan, no store, no ledger and no status.
import { proxyActivities } from '@temporalio/workflow';

const { echo } = proxyActivities<{ echo(inputs: { n: number }): Promise<{ n: number }> }>({
  startToCloseTimeout: '1 minute',
});

export async function bare(tasks: number, inFlight: number): Promise<number> {
  let started = 0;
  let right = 0;
  async function lane(): Promise<void> {
    while (started < tasks) {
      const n = started++;
      if ((await echo({ n })).n === n) right++;
    }
  }
  await Promise.all(Array.from({ length: inFlight }, lane));
  return right;
}
