// Checks who sent a message. It is a local activity, which no client of Temporal can complete in the worker's place.
import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { executionsOf, wasRefused } from '../src/adapters/executions.js';
import type { Services } from '../src/adapters/services.js';
import { verify } from '../src/adapters/signatures.js';
import { signingKeys } from '../src/adapters/signing-key.js';
import type { Activities } from '../src/run/protocol.js';

/** Read from Temporal and not from the request, so that a retry which was signed for an earlier ending fails. */
async function retriedExecution(id: string): Promise<string | undefined> {
  const { client, info, cancellationSignal: signal } = Context.current();
  const own = info.workflowExecution?.runId;
  for (; ; await sleep(100, undefined, { signal })) {
    const all = await executionsOf(client.workflow, id);
    const earlier = all.filter(({ runId }) => runId !== own);
    const isUpToDate = earlier.length < all.length && earlier.every(({ status }) => status.name !== 'RUNNING');
    if (isUpToDate) return earlier.find((each) => !wasRefused(each))?.runId;
  }
}

export function senderCheck(services: Services): Activities['checkSender'] {
  const required = services.config.identity === 'required';
  return async ({ envelope, signature }) => {
    if (signature === undefined) return { required };
    const execution = envelope.kind === 'restart' ? await retriedExecution(envelope.run) : envelope.execution;
    return { required, stamp: verify(await signingKeys(services, 'messages'), { ...envelope, execution }, signature) };
  };
}
