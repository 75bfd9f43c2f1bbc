// Which host names the server answers to, and which pages may act through it.
import { isIP } from 'node:net';
import type { MiddlewareHandler } from 'hono';
import type { Config } from '../src/adapters/config/index.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { clip } from '../src/plan/json.js';
import type { Call } from './site.js';

const hostnameOf = (host: string): string => (URL.canParse(`http://${host}`) ? new URL(`http://${host}`).hostname : '');

/** Another site can point a name of its own at this server, but neither an IP address nor `localhost`. */
export function checkHost({ server = {} }: Config, listensOn: string): MiddlewareHandler {
  const named = ['localhost', listensOn, ...(server.hosts ?? [])].map(hostnameOf);
  const known = new Set([...named, server.url && new URL(server.url).hostname].filter(Boolean));
  return async (c, next) => {
    const hostname = hostnameOf(c.req.header('Host') ?? '');
    if (known.has(hostname) || isIP(hostname.replace(/^\[|\]$/g, ''))) return next();
    throw new PlanwrightError('host-name-not-allowed', `This server does not answer to "${clip(hostname, 100)}".`, {
      hint: 'Put its address in server.url, or add the name to server.hosts.',
    });
  };
}

/** As the browser sees it, which behind a proxy is not as the request arrives. */
export function originOf(c: Call, { server = {} }: Config): string {
  const arrived = new URL(c.req.url);
  const published = new URL(server.url ?? arrived);
  const isProxied = (c.req.header('X-Forwarded-For') ?? c.req.header('X-Forwarded-Proto')) !== undefined;
  return isProxied || published.host === arrived.host ? published.origin : arrived.origin;
}

/** A browser sends its cookie with any page's request, so one that changes something must come from our own. */
export function checkSameOrigin(c: Call, config: Config): void {
  if (c.req.method === 'GET' || c.req.method === 'HEAD') return;
  const site = c.req.header('Sec-Fetch-Site');
  const origin = c.req.header('Origin') ?? '';
  const ours = [originOf(c, config), config.server?.url && new URL(config.server.url).origin];
  if (site === undefined ? ours.includes(origin) : site === 'same-origin') return;
  throw new PlanwrightError('origin-not-allowed', 'The request did not come from a page of this server.', {
    hint: 'A program sends `Authorization: Bearer TOKEN` in place of a cookie.',
  });
}

/** Where to go after signing in, which is never another site. */
export function localPath(given: string | undefined): string {
  const base = 'http://console.invalid';
  const url = given?.startsWith('/') && URL.canParse(given, base) ? new URL(given, base) : undefined;
  return url?.origin === base && !url.pathname.startsWith('//') ? url.pathname + url.search + url.hash : '/';
}
