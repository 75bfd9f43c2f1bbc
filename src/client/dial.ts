import { Client, Connection, defaultGrpcRetryOptions, makeGrpcRetryInterceptor } from '@temporalio/client';
import type { PayloadCodec } from '@temporalio/common';
import { type ConnectionSettings, unreachable } from '../adapters/connection.js';

type Interceptor = ReturnType<typeof makeGrpcRetryInterceptor>;

const NEVER_SENT = { start() {}, sendMessage() {}, halfClose() {} } as unknown as ReturnType<
  Parameters<Interceptor>[1]
>;

/** Abort `closing` before closing the client's connection. */
export async function dial(
  settings: ConnectionSettings,
  payloadCodecs: PayloadCodec[],
  closing: AbortSignal,
): Promise<Client> {
  const { address, namespace, transport } = settings;
  const connection = await Connection.connect({
    address,
    ...transport,
    // The SDK's own default lacks the `grpc.` prefix, which leaves replies limited to 4 MB.
    channelArgs: { 'grpc.max_receive_message_length': 128 * 1024 * 1024 },
    connectTimeout: '5s',
    interceptors: [retryingUntil(closing)],
  }).catch((cause: unknown) => Promise.reject(unreachable(settings, cause)));
  return new Client({ connection, namespace, dataConverter: { payloadCodecs } });
}

/** The SDK retries from a timer, and one that fires after the connection has closed would crash the process. */
function retryingUntil(closing: AbortSignal): Interceptor {
  const retrying = makeGrpcRetryInterceptor(defaultGrpcRetryOptions());
  return (options, nextCall) => {
    let attempts = 0;
    return retrying(options, (again) => (attempts++ > 0 && closing.aborted ? NEVER_SENT : nextCall(again)));
  };
}
