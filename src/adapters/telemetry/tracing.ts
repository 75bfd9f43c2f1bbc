import type { RunEnded } from '../../run/protocol.js';
import type { Services } from '../services.js';

type Attributes = Record<string, string | number | string[] | undefined>;

export interface Span {
  /** A span for a call to another service. */
  call(name: string, attributes: Attributes): Span;
  end(attributes?: Attributes, thrown?: unknown): void;
}

export interface Tracing {
  /** `under` names the span of the whole run, or that of its execution. Both are sent when the run ends. */
  start(runId: string, under: 'run' | 'execute', name: string, attributes: Attributes): Span;
  runEnded(runId: string, run: RunEnded): void;
  close(): Promise<void>;
}

const NO_SPAN: Span = { call: () => NO_SPAN, end() {} };

/** By OpenTelemetry's conventions, in which an empty variable counts as not set. */
function tracesUrl({ config, env }: Pick<Services, 'config' | 'env'>): string | undefined {
  const variable = (name: string): string => env[name]?.trim() ?? '';
  if (/^true$/i.test(variable('OTEL_SDK_DISABLED')) || /^none$/i.test(variable('OTEL_TRACES_EXPORTER')))
    return undefined;
  const base = config.telemetry.otlpEndpoint ?? variable('OTEL_EXPORTER_OTLP_ENDPOINT');
  return (
    variable('OTEL_EXPORTER_OTLP_TRACES_ENDPOINT') || (base && `${base.replace(/\/(v1\/traces)?$/, '')}/v1/traces`)
  );
}

/** Loads OpenTelemetry only if traces have somewhere to go. */
export async function openTracing(services: Services): Promise<Tracing> {
  const url = tracesUrl(services);
  if (!url) return { start: () => NO_SPAN, runEnded() {}, async close() {} };
  return (await import('./otlp.js')).otlpTracing(url, services.env, services.redact);
}
