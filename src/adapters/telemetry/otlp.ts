// A run's trace and its two long spans have ids that derive from the run's id. So any worker can add to the trace,
// days later, with nothing in the workflow's bundle or history.
import {
  type Context,
  ROOT_CONTEXT,
  SpanKind,
  type SpanOptions,
  SpanStatusCode,
  trace,
  TraceFlags,
} from '@opentelemetry/api';
import { parseKeyPairsIntoRecord } from '@opentelemetry/core';
import { type Resource, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor, RandomIdGenerator } from '@opentelemetry/sdk-trace-base';
import { messageOf } from '../../plan/diagnostics.js';
import { sha256 } from '../../plan/hash.js';
import { clip } from '../../plan/json.js';
import type { Env } from '../config/index.js';
import type { Redact } from '../secrets.js';
import { VERSION } from '../version.js';
import { otlpExporter } from './exporter.js';
import type { Span, Tracing } from './tracing.js';

const idsOf = (runId: string, name: string): { traceId: string; spanId: string } => ({
  traceId: sha256(runId).slice(0, 32),
  spanId: sha256(`${name} ${runId}`).slice(0, 16),
});

function contextOf(runId: string, name: string): Context {
  return trace.setSpanContext(ROOT_CONTEXT, { ...idsOf(runId, name), traceFlags: TraceFlags.SAMPLED, isRemote: true });
}

function typeOf(thrown: unknown): string {
  const { code, type } = thrown as { code?: unknown; type?: unknown };
  return [code, type].find((each) => typeof each === 'string') ?? '_OTHER';
}

function resourceOf(env: Env): Resource {
  const given = parseKeyPairsIntoRecord(env['OTEL_RESOURCE_ATTRIBUTES']);
  const name = env['OTEL_SERVICE_NAME']?.trim() || given['service.name'] || 'planwright';
  return resourceFromAttributes({ 'service.version': VERSION, ...given, 'service.name': name });
}

export function otlpTracing(url: string, env: Env, redact: Redact): Tracing {
  const random = new RandomIdGenerator();
  let chosen: ReturnType<typeof idsOf> | undefined;
  const provider = new BasicTracerProvider({
    resource: resourceOf(env),
    spanProcessors: [new BatchSpanProcessor(otlpExporter(url, env))],
    idGenerator: {
      generateTraceId: () => chosen?.traceId ?? random.generateTraceId(),
      generateSpanId: () => chosen?.spanId ?? random.generateSpanId(),
    },
  });
  const tracer = provider.getTracer('planwright', VERSION);

  function open(name: string, options: SpanOptions, parent: Context, endTime?: number): Span {
    const span = tracer.startSpan(redact(name), redact(options), parent);
    return {
      call: (child, attributes) => open(child, { attributes, kind: SpanKind.CLIENT }, trace.setSpan(parent, span)),
      end(attributes = {}, thrown) {
        span.setAttributes(attributes);
        if (thrown !== undefined) {
          span.setAttribute('error.type', typeOf(thrown));
          span.setStatus({ code: SpanStatusCode.ERROR, message: clip(redact(messageOf(thrown)), 500) });
        }
        span.end(endTime);
      },
    };
  }

  return {
    start: (runId, under, name, attributes) =>
      open(name, { attributes: { 'planwright.run.id': runId, ...attributes } }, contextOf(runId, under)),
    runEnded(runId, { state, spentUsd, version, error, plannedAt, executedAt, endedAt }) {
      const send = (name: string, startTime: number, parent: Context): void => {
        chosen = idsOf(runId, name);
        const span = open(name, { startTime, attributes: { 'planwright.run.id': runId } }, parent, endedAt);
        chosen = undefined;
        const facts = {
          'planwright.run.state': state,
          'planwright.plan.version': version,
          'planwright.spent_usd': spentUsd,
        };
        span.end(facts, error && Object.assign(new Error(error.message), { code: error.code }));
      };
      send('run', plannedAt, ROOT_CONTEXT);
      if (executedAt !== undefined) send('execute', executedAt, contextOf(runId, 'run'));
    },
    // A collector that is down must not keep a worker from stopping.
    close: () => provider.shutdown().catch(() => {}),
  };
}
