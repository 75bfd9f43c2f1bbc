// Temporal's process-wide runtime, which carries the logs and the metrics.
import { ApplicationFailure } from '@temporalio/common';
import { IllegalStateError, type Logger, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import { destination, pino, stdTimeFunctions } from 'pino';
import type { Services } from '../services.js';

type Subject = Pick<Services, 'config' | 'redact'>;

/** A task's failure has its inputs in the details, which belong in no log, and the engine's own stack. */
function loggable(error: Error): object {
  return error instanceof ApplicationFailure
    ? { code: error.type, message: error.message }
    : pino.stdSerializers.err(error);
}

function loggerOf({ config, redact }: Subject): Logger {
  const lines = pino(
    {
      level: config.telemetry.logLevel ?? 'warn',
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      serializers: { error: loggable },
      // On the finished line, so that nothing escapes by being inside an error or a class.
      hooks: { streamWrite: (line) => redact(line) },
    },
    destination({ fd: 2, sync: true }),
  );
  const at =
    (level: 'trace' | 'debug' | 'info' | 'warn' | 'error'): Logger['info'] =>
    (message, { taskToken: _token, ...meta } = {}) =>
      lines[level](meta, message);
  const levels = { TRACE: at('trace'), DEBUG: at('debug'), INFO: at('info'), WARN: at('warn'), ERROR: at('error') };
  const { TRACE: trace, DEBUG: debug, INFO: info, WARN: warn, ERROR: error } = levels;
  return { trace, debug, info, warn, error, log: (level, message, meta) => levels[level](message, meta) };
}

/** Does nothing in a process that already has a runtime, whose owner's logger and metrics then apply. */
export function installRuntime(subject: Subject): void {
  const { metricsPort } = subject.config.telemetry;
  try {
    Runtime.install({
      logger: loggerOf(subject),
      shutdownSignals: [],
      telemetryOptions: {
        logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} },
        metrics: metricsPort === undefined ? undefined : { prometheus: { bindAddress: `127.0.0.1:${metricsPort}` } },
      },
    });
  } catch (thrown) {
    if (!(thrown instanceof IllegalStateError)) throw thrown;
  }
}
