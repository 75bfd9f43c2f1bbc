// OTLP over HTTP, as JSON. OpenTelemetry's own exporter has its own connections, which know of no proxy.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { ExportResultCode, parseKeyPairsIntoRecord } from '@opentelemetry/core';
import { JsonTraceSerializer } from '@opentelemetry/otlp-transformer';
import type { ReadableSpan, SpanExporter } from '@opentelemetry/sdk-trace-base';
import { messageOf } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import type { Env } from '../config/index.js';
import { createFetch } from '../outbound.js';
import { retryAfterSeconds } from '../retry-after.js';

const TIMEOUT_MS = 10_000;
const FIRST_PAUSE_MS = 1000;
const PASSING_STATUSES = [429, 502, 503, 504];

/** The variable for traces wins over the general one, and an empty one counts as not set. */
function setting(env: Env, name: string): string | undefined {
  return env[`OTEL_EXPORTER_OTLP_TRACES_${name}`]?.trim() || env[`OTEL_EXPORTER_OTLP_${name}`]?.trim() || undefined;
}

function pem(env: Env, name: string): Buffer | undefined {
  const file = setting(env, name);
  try {
    return file === undefined ? undefined : readFileSync(file);
  } catch (thrown) {
    throw new PlanwrightError('bad-config', `OTEL_EXPORTER_OTLP_${name} cannot be read: ${messageOf(thrown)}`);
  }
}

export function otlpExporter(url: string, env: Env): SpanExporter {
  const tls = { ca: pem(env, 'CERTIFICATE'), cert: pem(env, 'CLIENT_CERTIFICATE'), key: pem(env, 'CLIENT_KEY') };
  const send = createFetch(env, { tls });
  const timeoutMs = Number(setting(env, 'TIMEOUT')) || TIMEOUT_MS;
  const compresses = setting(env, 'COMPRESSION') === 'gzip';
  const headers = {
    ...parseKeyPairsIntoRecord(env['OTEL_EXPORTER_OTLP_HEADERS']),
    ...parseKeyPairsIntoRecord(env['OTEL_EXPORTER_OTLP_TRACES_HEADERS']),
    'content-type': 'application/json',
    ...(compresses && { 'content-encoding': 'gzip' }),
  };
  const underWay = new Set<Promise<void>>();

  async function deliver(spans: ReadableSpan[]): Promise<void> {
    const json = JsonTraceSerializer.serializeRequest(spans) ?? '';
    const body = compresses ? gzipSync(json) : json;
    const signal = AbortSignal.timeout(timeoutMs);
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs *= 2) {
      const response = await send(url, { method: 'POST', headers, body, signal }).catch(() => undefined);
      await response?.body?.cancel();
      if (response?.ok) return;
      if (response && !PASSING_STATUSES.includes(response.status))
        throw new Error(`The collector answered HTTP ${response.status}.`);
      const askedSeconds = (response && retryAfterSeconds(response.headers)) ?? 0;
      await sleep(Math.max(pauseMs, askedSeconds * 1000), undefined, { signal });
    }
  }

  return {
    export(spans, done) {
      const delivery = deliver(spans)
        .then(
          () => done({ code: ExportResultCode.SUCCESS }),
          (error: Error) => done({ code: ExportResultCode.FAILED, error }),
        )
        .finally(() => underWay.delete(delivery));
      underWay.add(delivery);
    },
    async shutdown() {
      await Promise.all(underWay);
    },
  };
}
