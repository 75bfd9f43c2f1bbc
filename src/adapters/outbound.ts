// Every HTTP request that leaves the process is set up here.
import { EnvHttpProxyAgent, fetch as undiciFetch, setGlobalDispatcher } from 'undici';
import { hostAllowed } from '../engine/hosts.js';
import { PlanwrightError } from '../plan/failure.js';
import type { Env } from './config/index.js';

const LOOPBACK = 'localhost,127.0.0.1,[::1]';

export interface OutboundOptions {
  /** Default: yes. A write that meets a connection just as the server closes it has an unknown outcome. */
  keepAlive?: boolean;
  /** In PEM. */
  tls?: { ca?: Buffer; cert?: Buffer; key?: Buffer };
}

function variable(env: Env, name: string): string {
  return (env[name.toLowerCase()] || env[name] || '').trim();
}

/** As with curl, `proxy:3128` means `http://proxy:3128`. */
function proxyUrl(env: Env, name: string): string {
  const given = variable(env, name);
  if (given === '') return '';
  const url = given.includes('://') ? given : `http://${given}`;
  if (/^(https?|socks5?):/i.test(url) && URL.canParse(url)) return url;
  throw new PlanwrightError('bad-config', `${name} is not the address of a proxy.`, {
    hint: 'Write it as http://HOST:PORT, with any user name and password percent-encoded.',
  });
}

/** The proxy that the environment names for a URL, for connections that undici does not make. */
export function proxyFor(env: Env, url: URL): string | undefined {
  const direct = `${LOOPBACK},${variable(env, 'NO_PROXY')}`.split(/[,\s]+/).filter(Boolean);
  const patterns = direct.map((entry) => entry.replace(/^\*?\./, '')).flatMap((entry) => [entry, `*.${entry}`]);
  if (hostAllowed(url, patterns)) return undefined;
  return (url.protocol === 'https:' && proxyUrl(env, 'HTTPS_PROXY')) || proxyUrl(env, 'HTTP_PROXY') || undefined;
}

function dispatcherFor(env: Env, { keepAlive = true, tls }: OutboundOptions): EnvHttpProxyAgent {
  const direct = variable(env, 'NO_PROXY');
  return new EnvHttpProxyAgent({
    httpProxy: proxyUrl(env, 'HTTP_PROXY'),
    httpsProxy: proxyUrl(env, 'HTTPS_PROXY'),
    noProxy: direct.split(/[,\s]/).includes('*') ? '*' : `${LOOPBACK},${direct}`,
    // The caller's signal is the only limit. By default a reply would have five minutes, which a model can exceed.
    headersTimeout: 0,
    bodyTimeout: 0,
    pipelining: keepAlive ? 1 : 0,
    connect: tls,
  });
}

/** A `fetch` with connections of its own. A redirect could carry a key to another host, so it follows none unless told to. */
export function createFetch(env: Env, options: OutboundOptions = {}): typeof fetch {
  const dispatcher = dispatcherFor(env, options);
  const send = (url: string | URL, init?: object): Promise<unknown> =>
    undiciFetch(url, { redirect: 'manual', ...init, dispatcher });
  return send as typeof fetch;
}

const pooled = new WeakMap<Env, typeof fetch>();
const unpooled = new WeakMap<Env, typeof fetch>();

/** The `fetch` that all callers with this environment share. */
export function outboundFetch(env: Env, { keepAlive = true }: Pick<OutboundOptions, 'keepAlive'> = {}): typeof fetch {
  const known = keepAlive ? pooled : unpooled;
  const send = known.get(env) ?? createFetch(env, { keepAlive });
  known.set(env, send);
  return send;
}

/** Sends Node's own `fetch`, which users' tools call, the same way. Only for a process that is ours. */
export function proxyGlobalFetch(env: Env): void {
  if (variable(env, 'HTTP_PROXY') || variable(env, 'HTTPS_PROXY')) setGlobalDispatcher(dispatcherFor(env, {}));
}
