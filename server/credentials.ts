// Who is calling: a configured token, or a session in a cookie or a bearer header.
import { createHash, createHmac } from 'node:crypto';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import type { CookieOptions } from 'hono/utils/cookie';
import { LRUCache } from 'lru-cache';
import { hasRole, type Principal, ROLES } from '../src/contract/identity.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { own } from '../src/plan/json.js';
import { perMinute } from './limits.js';
import { checkSameOrigin, originOf } from './origin.js';
import { issuePass, type Pass, readPass } from './passes.js';
import type { Call, Site } from './site.js';

/** How someone signed in. Their role is looked up at each request, so a change of configuration holds at once. */
export type Session =
  | { via: 'token'; fingerprint: string }
  | { via: 'oidc'; issuer: string; name: string; groups: string[] }
  | { via: 'owner'; name: string };

const SESSION_SECONDS = 12 * 3600;
const FAILURES_PER_MINUTE = 60;
const SHORT_TOKEN = 16;
/** A browser drops one of over 4,096 bytes in silence. */
const LONGEST_COOKIE = 4000;

export function notSignedIn(message: string): PlanwrightError {
  return new PlanwrightError('not-signed-in', message, {
    hint: 'Send `Authorization: Bearer TOKEN`, or sign in: with `planwright login` on the command line.',
  });
}

export class Credentials {
  readonly sessionSeconds: number;
  readonly #tokens = new Map<string, Principal>();
  readonly #spent = new LRUCache<string, true>({ max: 100_000 });
  readonly #countFailure = perMinute(FAILURES_PER_MINUTE, 'wrong credentials');

  constructor(private readonly site: Site) {
    const { config, env } = site.services;
    this.sessionSeconds = config.server?.sessionLifetime ?? SESSION_SECONDS;
    for (const [name, { env: variable, role, groups = [] }] of Object.entries(config.server?.tokens ?? {})) {
      const token = own(env, variable)?.trim();
      if (!token) {
        site.log(`${variable} is not set, so the token "${name}" lets nobody in.`);
        continue;
      }
      if (token.length < SHORT_TOKEN)
        site.log(`The token "${name}" is short enough to guess. Make one with \`openssl rand -hex 32\`.`);
      const twin = this.#tokens.get(this.#fingerprint(token));
      if (twin) {
        throw new PlanwrightError('bad-config', `The tokens "${twin.name}" and "${name}" have the same value.`, {
          hint: 'Give each its own, so that the record can say who acted.',
        });
      }
      this.#tokens.set(this.#fingerprint(token), { name, role, groups });
    }
  }

  get hasTokens(): boolean {
    return this.#tokens.size > 0;
  }

  /** Keyed, so that the time which a look-up takes says nothing about a token. */
  #fingerprint(token: string): string {
    return createHmac('sha256', this.site.sessionKeys[0]).update(token).digest('base64url');
  }

  sessionOfToken(token: string): Session {
    return { via: 'token', fingerprint: this.#fingerprint(token.trim()) };
  }

  principalOf(session: Session): Principal | undefined {
    if (session.via === 'token') return this.#tokens.get(session.fingerprint);
    if (session.via === 'owner') return { name: session.name, role: 'admin', groups: [], owner: true };
    const { issuer, roles } = this.site.services.config.server?.oidc ?? {};
    const held = ['*', ...session.groups].flatMap((group) => own(roles, group) ?? []);
    const role = ROLES.findLast((each) => held.some((one) => hasRole(one, each)));
    return role && issuer === session.issuer ? { name: session.name, role, groups: session.groups } : undefined;
  }

  async sessionOf(c: Call): Promise<Session & { exp?: number }> {
    const header = c.req.header('Authorization');
    if (header !== undefined) {
      const [, bearer = ''] = /^bearer +(.+)$/i.exec(header) ?? [];
      const token = this.sessionOfToken(bearer);
      return this.principalOf(token) ? token : ((await this.#read(bearer)) ?? this.refuse(c));
    }
    const session = await this.#read(this.readCookie(c, 'session'));
    if (!session) throw notSignedIn('The request has no credential, or its session has ended.');
    checkSameOrigin(c, this.site.services.config);
    return session;
  }

  async callerOf(c: Call): Promise<Principal> {
    return this.principalOf(await this.sessionOf(c)) ?? this.refuse(c);
  }

  async refuse(c: Call): Promise<never> {
    await this.#countFailure(c.env.incoming.socket.remoteAddress ?? '');
    throw notSignedIn('The credential is not valid, or has expired.');
  }

  async #read(pass: string | undefined): Promise<Pass<Session> | undefined> {
    const session = await readPass<Session>(this.site.sessionKeys, 'session', pass);
    return session && !this.#spent.has(session.jti) ? session : undefined;
  }

  /** Says whether this server had not yet seen the end of it. */
  spend({ jti }: Pass<object>): boolean {
    const isFresh = !this.#spent.has(jti);
    this.#spent.set(jti, true);
    return isFresh;
  }

  issue(session: Session, seconds = this.sessionSeconds): Promise<string> {
    return issuePass(this.site.sessionKeys, 'session', session, seconds);
  }

  async signIn(c: Call, session: Session): Promise<void> {
    const pass = await this.issue(session);
    if (pass.length > LONGEST_COOKIE) {
      const message = 'You are in more groups than a session can hold. Have the provider send only those used here.';
      throw new PlanwrightError('sign-in-failed', message);
    }
    this.writeCookie(c, 'session', pass, this.sessionSeconds);
  }

  async signOut(c: Call): Promise<void> {
    const bearer = c.req.header('Authorization')?.replace(/^bearer +/i, '');
    if (bearer === undefined) checkSameOrigin(c, this.site.services.config);
    const session = await this.#read(bearer ?? this.readCookie(c, 'session'));
    if (session) this.spend(session);
    this.clearCookie(c, 'session');
  }

  readCookie(c: Call, purpose: string): string | undefined {
    return getCookie(c, this.#cookieName(purpose), this.#cookieOptions(c).prefix);
  }

  writeCookie(c: Call, purpose: string, value: string, seconds: number): void {
    setCookie(c, this.#cookieName(purpose), value, {
      ...this.#cookieOptions(c),
      maxAge: Math.min(Math.ceil(seconds), 400 * 86_400),
    });
  }

  clearCookie(c: Call, purpose: string): void {
    deleteCookie(c, this.#cookieName(purpose), this.#cookieOptions(c));
  }

  /** Cookies do not tell ports apart, and two projects on one machine must not sign each other out. */
  #cookieName(purpose: string): string {
    return `planwright-${purpose}-${createHash('sha256').update(this.site.sessionKeys[0]).digest('hex').slice(0, 8)}`;
  }

  /** Lax, so that a link in a chat message finds the person signed in. */
  #cookieOptions(c: Call): CookieOptions {
    const secure = originOf(c, this.site.services.config).startsWith('https:');
    return { httpOnly: true, sameSite: 'Lax', path: '/', ...(secure && { secure, prefix: 'host' }) };
  }
}
