// The least that Temporal can do with a chain of activities: no plan, no scheduler, no ledger and no status.
import { scheduleActivity } from '@temporalio/workflow';

export async function bare(activity: string, url: string, length: number): Promise<void> {
  for (let n = 0; n < length; n++) await scheduleActivity(activity, [url, n], { startToCloseTimeout: '1 minute' });
}
