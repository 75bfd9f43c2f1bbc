// On a busy machine a short heartbeat timeout takes healthy workers for dead. So tests run with a long one, and
// shorten it only for the tasks of a worker that they have killed.
import type { Client } from '@temporalio/client';

export const HEARTBEAT_SECONDS = 60;
const SCHEDULED = 1;
const NOT_FOUND = 5;

/** A task that this misses, in a run that the server does not list yet, times out in the usual way. */
export async function expireHeartbeats(temporal: Client, taskQueue: string, pid: number) {
  const query = `TaskQueue = '${taskQueue}' AND ExecutionStatus = 'Running' AND WorkflowType IN ('planWorkflow', 'taskWorkflow')`;
  for await (const { workflowId } of temporal.workflow.list({ query })) {
    const { raw, runId } = await temporal.workflow.getHandle(workflowId).describe();
    for (const { activityId, lastWorkerIdentity, state } of raw.pendingActivities) {
      if (state === SCHEDULED || !lastWorkerIdentity.startsWith(`${pid}@`)) continue;
      await temporal.workflowService
        .updateActivityOptions({
          namespace: temporal.options.namespace,
          execution: { workflowId, runId },
          id: activityId,
          activityOptions: { heartbeatTimeout: { nanos: 1e6 } },
          updateMask: { paths: ['heartbeat_timeout'] },
        })
        .catch((thrown) => {
          if (thrown.code !== NOT_FOUND) throw thrown;
        });
    }
  }
}
