import { hostAllowed, hostRefusal, unboundHost } from '../../engine/hosts.js';
import type { Code } from '../../plan/codes.js';
import { PlanwrightError } from '../../plan/failure.js';
import { clip, type Json, own } from '../../plan/json.js';
import type { Config, Env } from '../config/index.js';
import { type Redact, redactor } from '../secrets.js';
import { VERSION } from '../version.js';
import { mediaTypeOf } from './media-type.js';
import { asBase64, asTextOrBase64, decodeBody, readBody, type ReplyBody } from './reply-body.js';
import { encodeBody, type Encoding } from './request-body.js';
import { fetchOnce, statusFailure } from './wire.js';

const MOST_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
/** These would change where a request goes, or where it ends. */
const OURS = /^(host|content-length|transfer-encoding|connection|keep-alive|upgrade|expect)$/i;
/** All that follows a redirect to another origin: any other header may be a credential. */
const HARMLESS = /^(accept(-\w+)?|content-(type|language)|user-agent|range|idempotency-key)$/;

export interface HttpRequest {
  method: string;
  url: string;
  headers: Record<string, string | number | boolean>;
  body?: Json;
  encoding?: Encoding;
  replyEncoding?: 'base64';
  idempotencyKey: string;
  /** The server may still be working on an earlier attempt with the same key. */
  repeated: boolean;
  /** Error statuses that count as success. */
  okStatuses?: number[];
  /** The names of the secrets in it, and of those in its body, which a redirect may send on. */
  secrets?: { all: string[]; inBody: string[] };
  signal: AbortSignal;
}

export type HttpReply = ReplyBody & {
  status: number;
  headers: Record<string, string>;
  /** Each `Set-Cookie` header, those of redirects within the same origin included. */
  cookies?: string[];
};

interface HttpHost {
  config: Pick<Config, 'allow' | 'secretHosts'>;
  env: Env;
  redact: Redact;
}

interface Hop {
  method: string;
  url: URL;
  headers: Headers;
  body?: Buffer;
}

function allowedUrl(text: string, { config, redact }: HttpHost, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  const fail = (code: Code, fault: string, hint?: string): never => {
    throw new PlanwrightError(code, `${base ? `${base.host} redirects to an address that` : 'The address'} ${fault}.`, {
      hint,
    });
  };
  if (!url || !/^https?:$/.test(url.protocol))
    return fail('bad-url', `is not an http or https URL: ${JSON.stringify(clip(redact(text), 200))}`);
  if (url.username || url.password)
    fail('bad-url', 'has a user name or a password in it', 'Send them in an Authorization header.');
  if (base?.protocol === 'https:' && url.protocol === 'http:') fail('bad-url', 'is not encrypted');
  const { hosts } = config.allow;
  if (!hostAllowed(url, hosts))
    fail('host-not-allowed', `is on ${url.host}, which this worker may not reach`, hostRefusal(url, hosts));
  return url;
}

/** A URL parser resolves `.` and `..`, even when they are percent-encoded, so a value could name another resource. */
function refuseDotSegments(url: string): void {
  const [path = ''] = url
    .trim()
    .replace(/[\t\r\n]/g, '')
    .split(/[?#]/, 1);
  const segment = path.split(/[/\\]/).find((each) => /^(\.|%2e){1,2}$/i.test(each));
  if (segment === undefined) return;
  throw new PlanwrightError('bad-url', `The address has the segment "${segment}", which would lead to another path.`, {
    hint: 'Check the value that was put into it. No encoding can carry "." or ".." as a segment.',
  });
}

function firstHop(request: HttpRequest, host: HttpHost): Hop {
  const headers = new Headers({ 'user-agent': `planwright/${VERSION}`, 'idempotency-key': request.idempotencyKey });
  for (const [name, value] of Object.entries(request.headers)) {
    const fail = (fault: string): never => {
      throw new PlanwrightError('bad-header', `The header ${JSON.stringify(name)} ${fault}.`);
    };
    if (OURS.test(name) || !/^[\w!#$%&'*+.^`|~-]+$/.test(name)) fail('cannot be set');
    if (/[^\t\x20-\x7e\xa0-\xff]/.test(String(value)))
      fail('has a line break, or another character that a header cannot carry');
    headers.set(name, String(value));
  }
  const { method } = request;
  if (request.body !== undefined && ['GET', 'HEAD'].includes(method)) {
    throw new PlanwrightError('bad-input', `A ${method} request cannot have a body.`, { hint: 'Add "method: POST".' });
  }
  const url = allowedUrl(request.url, host);
  refuseDotSegments(request.url);
  if (request.body === undefined) return { method, url, headers };
  const { bytes, contentType } = encodeBody(request.body, headers.get('content-type') ?? undefined, request.encoding);
  headers.set('content-type', contentType);
  return { method, url, headers, body: bytes };
}

function nextHop(hop: Hop, status: number, url: URL): Hop {
  const toGet = status === 303 ? hop.method !== 'HEAD' : status < 303 && hop.method === 'POST';
  const kept = [...hop.headers].filter(
    ([name]) => (url.origin === hop.url.origin || HARMLESS.test(name)) && !(toGet && name.startsWith('content-')),
  );
  return { url, headers: new Headers(kept), ...(toGet ? { method: 'GET' } : { method: hop.method, body: hop.body }) };
}

/** By value as well as by name, since a server can put a secret into the address that it redirects to. */
function refuseBoundSecrets({ url, headers, body }: Hop, named: string[], { config, env }: HttpHost): void {
  for (const [name, hosts] of Object.entries(config.secretHosts ?? {})) {
    const fault = unboundHost(name, hosts, url);
    const value = own(env, name)?.trim();
    if (!fault || !value) continue;
    const sent = [url.href, ...headers.values(), body?.toString() ?? ''];
    const isInHost = url.hostname.includes(value.toLowerCase());
    if (isInHost) throw new PlanwrightError('secret-host-not-allowed', `The secret ${name} is in the name of a host.`);
    if (redactor([value])(sent) !== sent || named.includes(name))
      throw new PlanwrightError('secret-host-not-allowed', fault.message, { hint: fault.hint });
  }
}

/** A repeated header is joined with commas. `Headers` does that itself for all but `Set-Cookie`. */
function headersOf(headers: Headers): Record<string, string> {
  return Object.fromEntries([...headers.keys()].map((name) => [name, headers.get(name) ?? '']));
}

async function replyOf(hop: Hop, response: Response, request: HttpRequest, { redact }: HttpHost): Promise<HttpReply> {
  const { status, headers } = response;
  const type = headers.get('content-type') ?? '';
  if (status < 400 || request.okStatuses?.includes(status)) {
    const bytes = await readBody(hop.url, response);
    const body = request.replyEncoding === 'base64' ? asBase64(bytes) : await decodeBody(bytes, type);
    return { status, headers: headersOf(headers), ...body };
  }
  const bytes = await readBody(hop.url, response).catch(() => Buffer.alloc(0));
  const said = asTextOrBase64(bytes, { ...mediaTypeOf(type), kind: 'text' }).body as string;
  const failure = statusFailure(
    `${hop.method} ${hop.url.origin}${hop.url.pathname}`,
    response,
    clip(redact(said).trim(), 1000),
  );
  // This is how servers that honour Idempotency-Key say that the earlier attempt is still being processed.
  if (status !== 409 || !request.repeated) throw failure;
  throw new PlanwrightError(failure.code, failure.message, {
    retryable: true,
    retryAfterSeconds: failure.retryAfterSeconds,
    effect: 'unknown',
  });
}

/** Checks the host of the request and of every redirect. */
export async function sendRequest(request: HttpRequest, host: HttpHost): Promise<HttpReply> {
  let hop = firstHop(request, host);
  // 301, 302 and 303 are also what a server says when it has done the work.
  let mayHaveActed = false;
  let cookies: string[] = [];
  try {
    for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
      const sentOn = hop.body ? request.secrets?.inBody : [];
      refuseBoundSecrets(hop, (redirects === 0 ? request.secrets?.all : sentOn) ?? [], host);
      const { url, ...init } = hop;
      const response = await fetchOnce(url, { ...init, signal: request.signal }, host.env);
      const location = REDIRECTS.includes(response.status) ? response.headers.get('location') : null;
      cookies.push(...response.headers.getSetCookie());
      if (location === null) {
        const reply = await replyOf(hop, response, request, host);
        return cookies.length > 0 ? { ...reply, cookies } : reply;
      }
      mayHaveActed ||= response.status <= 303 && !['GET', 'HEAD', 'OPTIONS'].includes(hop.method);
      await response.body?.cancel().catch(() => undefined);
      hop = nextHop(hop, response.status, allowedUrl(location, host, url));
      if (hop.url.origin !== url.origin) cookies = [];
    }
    throw new PlanwrightError('too-many-redirects', `${hop.url.host} redirected more than ${MOST_REDIRECTS} times.`);
  } catch (thrown) {
    if (!mayHaveActed || !(thrown instanceof PlanwrightError)) throw thrown;
    const { code, message, hint, retryable, retryAfterSeconds } = thrown;
    throw new PlanwrightError(code, message, { hint, retryable, retryAfterSeconds, effect: 'unknown' });
  }
}
