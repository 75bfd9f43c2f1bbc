import { Client } from '@temporalio/client';
import { type NativeConnection, Runtime, type Worker } from '@temporalio/worker';
import { messageOf } from '../../plan/diagnostics.js';
import type { RunMemo } from '../../contract/status.js';

const EVERY_MS = 10_000;

/** A gate outlives the worker that opened it, so the gauge is read from the server. Gives the function that stops it. */
export function watchOpenGates(
  { namespace, taskQueue, dataConverter }: Worker['options'],
  connection: NativeConnection,
): () => void {
  const { metricMeter, logger } = Runtime.instance();
  const gauge = metricMeter.createGauge('planwright_open_gates', 'int', undefined, 'Questions that wait for a person');
  const { workflow } = new Client({ connection, namespace, dataConverter });
  const query = `WorkflowType = 'planWorkflow' AND ExecutionStatus = 'Running' AND TaskQueue = ${JSON.stringify(taskQueue)}`;
  async function count(): Promise<void> {
    let open = 0;
    for await (const { memo } of workflow.list({ query }))
      open += (memo?.['planwright'] as RunMemo | undefined)?.waiting ?? 0;
    gauge.set(open, { namespace, taskQueue });
  }
  const poll = (): void =>
    void count().catch((thrown: unknown) => logger.debug('Open gates were not counted', { cause: messageOf(thrown) }));
  const timer = setInterval(poll, EVERY_MS);
  poll();
  return () => clearInterval(timer);
}
