import { DefaultLogger, IllegalStateError, Runtime } from '@temporalio/worker';

/** Temporal's default runtime logs every change of a worker's state, and takes over the process's signals. */
export function quietenTemporal() {
  try {
    const telemetryOptions = { logging: { filter: { core: 'ERROR' } } } as const;
    Runtime.install({ logger: new DefaultLogger('ERROR'), shutdownSignals: [], telemetryOptions });
  } catch (thrown) {
    if (!(thrown instanceof IllegalStateError)) throw thrown;
  }
}
