import { ActivityFailure, proxyActivities } from '@temporalio/workflow';
import type { Activities, Delivery } from '../src/run/protocol.js';

const { deliver } = proxyActivities<Activities>({
  startToCloseTimeout: '30s',
  retry: { initialInterval: '1s', maximumInterval: '10m' },
  summary: 'Telling a webhook',
});

/** Sends messages to one webhook, in order. It tries until its own time limit, and may outlive the run. */
export async function noticeWorkflow(deliveries: Delivery[]): Promise<void> {
  let refusal: ActivityFailure | undefined;
  for (const delivery of deliveries) {
    try {
      await deliver(delivery);
    } catch (thrown) {
      if (!(thrown instanceof ActivityFailure)) throw thrown;
      refusal = thrown;
    }
  }
  if (refusal) throw refusal;
}
