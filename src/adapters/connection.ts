// The standard TEMPORAL_* variables, as the Temporal CLI and the other SDKs read them.
import { readFileSync } from 'node:fs';
import type { TLSConfig } from '@temporalio/client';
import { messageOf } from '../plan/diagnostics.js';
import { PlanwrightError } from '../plan/failure.js';
import { parseDuration } from '../plan/units.js';
import { TASK_QUEUE } from '../contract/messages.js';

export interface ConnectionSettings {
  /** Absent when the project's embedded server is to be used. */
  address?: string;
  namespace: string;
  taskQueue: string;
  /** Options that `Connection.connect` and `NativeConnection.connect` both take. */
  transport: { tls?: TLSConfig | boolean; apiKey?: string; metadata?: Record<string, string> };
}

const METADATA_PREFIX = 'TEMPORAL_GRPC_META_';

export function connectionSettings(env: NodeJS.ProcessEnv): ConnectionSettings {
  const taskQueue = env['PLANWRIGHT_TASK_QUEUE'] || TASK_QUEUE;
  const address = env['TEMPORAL_ADDRESS']?.trim();
  // Credentials that were meant for another server are not sent to the embedded one.
  if (!address) return { namespace: 'default', taskQueue, transport: {} };
  if (address.includes('://')) {
    throw misconfigured(`TEMPORAL_ADDRESS is a URL: ${address}`, 'Give host:port. For TLS, set TEMPORAL_TLS=true.');
  }
  const apiKey = env['TEMPORAL_API_KEY'] || undefined;
  return {
    address,
    namespace: env['TEMPORAL_NAMESPACE'] || 'default',
    taskQueue,
    transport: { tls: tlsFrom(env, apiKey !== undefined), apiKey, metadata: metadataFrom(env) },
  };
}

/** Tells servers apart. The embedded one keeps its name when its port changes. */
export function serverName({ address, namespace }: ConnectionSettings): string {
  return address ? `${address.replace(/^localhost\b/, '127.0.0.1')}/${namespace}` : 'the embedded server';
}

/** Reads a variable that holds a duration. */
export function secondsFrom(env: NodeJS.ProcessEnv, name: string, fallback: number): number {
  const seconds = env[name] ? parseDuration(env[name]) : fallback;
  if (seconds) return seconds;
  throw misconfigured(`${name} is ${JSON.stringify(env[name])}.`, 'Set it to a duration such as 30s or 2h.');
}

/** The SDKs report a refused certificate or key as no more than a failure to connect, so the hint covers both. */
export function unreachable({ address, transport }: ConnectionSettings, cause: unknown): PlanwrightError {
  const reason = messageOf(cause instanceof Error ? (cause.cause ?? cause) : cause);
  const security = transport.tls
    ? 'its certificate, TEMPORAL_TLS_* and TEMPORAL_API_KEY'
    : 'whether it needs TEMPORAL_TLS=true or TEMPORAL_API_KEY';
  return new PlanwrightError('no-server', `Could not connect to the Temporal server at ${address}: ${reason}`, {
    hint: `Check that it is running, and ${security}. Unset TEMPORAL_ADDRESS to use the embedded server.`,
    cause,
  });
}

function tlsFrom(env: NodeJS.ProcessEnv, hasApiKey: boolean): TLSConfig | boolean {
  const wanted = flag(env, 'TEMPORAL_TLS');
  if (wanted === false) return false;
  if (flag(env, 'TEMPORAL_TLS_DISABLE_HOST_VERIFICATION')) {
    throw misconfigured(
      "Temporal's TypeScript SDK cannot turn host verification off.",
      'Unset TEMPORAL_TLS_DISABLE_HOST_VERIFICATION and set TEMPORAL_TLS_SERVER_NAME to the name in the certificate.',
    );
  }
  const crt = pem(env, 'TEMPORAL_TLS_CLIENT_CERT');
  const key = pem(env, 'TEMPORAL_TLS_CLIENT_KEY');
  if ((crt === undefined) !== (key === undefined)) {
    throw misconfigured(
      'Mutual TLS needs both a client certificate and its key.',
      'Set both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH.',
    );
  }
  const tls: TLSConfig = {
    serverRootCACertificate: pem(env, 'TEMPORAL_TLS_SERVER_CA_CERT'),
    serverNameOverride: env['TEMPORAL_TLS_SERVER_NAME'] || undefined,
    clientCertPair: crt && key && { crt, key },
  };
  return Object.values(tls).some(Boolean) ? tls : (wanted ?? hasApiKey);
}

function pem(env: NodeJS.ProcessEnv, name: string): Buffer | undefined {
  const data = env[`${name}_DATA`];
  const path = env[`${name}_PATH`];
  if (data && path) throw misconfigured(`Both ${name}_DATA and ${name}_PATH are set.`, 'Unset one of them.');
  if (!path) return data ? Buffer.from(data) : undefined;
  try {
    return readFileSync(path);
  } catch (cause) {
    throw misconfigured(`${name}_PATH cannot be read: ${messageOf(cause)}`, 'Give the path of a PEM file.');
  }
}

function flag(env: NodeJS.ProcessEnv, name: string): boolean | undefined {
  const value = env[name]?.trim().toLowerCase();
  if (!value) return undefined;
  if (value === 'true' || value === '1') return true;
  if (value === 'false' || value === '0') return false;
  throw misconfigured(`${name} is ${JSON.stringify(value)}.`, 'Set it to true or false.');
}

function metadataFrom(env: NodeJS.ProcessEnv): Record<string, string> {
  const metadata: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    if (!name.startsWith(METADATA_PREFIX) || !value) continue;
    metadata[name.slice(METADATA_PREFIX.length).toLowerCase().replaceAll('_', '-')] = value;
  }
  return metadata;
}

function misconfigured(message: string, hint: string): PlanwrightError {
  return new PlanwrightError('bad-connection-setting', message, { hint });
}
