// Sign-in through an OpenID Connect provider: the authorization code flow, with PKCE.
import * as oidc from 'openid-client';
import type { Config } from '../src/adapters/config/index.js';
import { outboundFetch } from '../src/adapters/outbound.js';
import { messageOf } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { GROUP_PREFIX } from '../src/plan/groups.js';
import { clip, own } from '../src/plan/json.js';
import type { Credentials, Session } from './credentials.js';
import { localPath, originOf } from './origin.js';
import { issuePass, readPass } from './passes.js';
import type { App, Call, Site } from './site.js';

type Settings = NonNullable<NonNullable<Config['server']>['oidc']>;
type Claims = Record<string, unknown>;

/** What the browser keeps while it is away at the provider. */
interface Attempt {
  verifier: string;
  state: string;
  nonce: string;
  next: string;
}

const ATTEMPT_SECONDS = 900;
const LONGEST_NAME = 200;

const failed = (message: string): PlanwrightError => new PlanwrightError('sign-in-failed', message);

async function discover({ services: { env } }: Site, settings: Settings): Promise<oidc.Configuration> {
  const { issuer, clientId, clientSecretEnv } = settings;
  const secret = clientSecretEnv && own(env, clientSecretEnv)?.trim();
  if (clientSecretEnv && !secret) throw failed(`The server's ${clientSecretEnv} is not set.`);
  const authenticate: oidc.ClientAuth = (provider, ...rest) => {
    const takesBasic = provider.token_endpoint_auth_methods_supported?.includes('client_secret_basic') ?? true;
    const method = takesBasic ? oidc.ClientSecretBasic : oidc.ClientSecretPost;
    return (secret ? method(secret) : oidc.None())(provider, ...rest);
  };
  return oidc.discovery(new URL(issuer), clientId, undefined, authenticate, {
    [oidc.customFetch]: outboundFetch(env) as oidc.CustomFetch,
    // The configuration takes plain HTTP for loopback alone.
    execute: issuer.startsWith('http:') ? [oidc.allowInsecureRequests] : [],
    timeout: 10,
  });
}

/** An address that the provider has not verified is one that anybody could have typed. */
function nameIn(claims: Claims, { nameClaim }: Settings): unknown {
  if (nameClaim !== undefined) return own(claims, nameClaim);
  return claims['email_verified'] === true && claims['email'] ? claims['email'] : claims['sub'];
}

function sessionOf({ services }: Site, settings: Settings, claims: Claims): Session {
  const name = nameIn(claims, settings);
  if (typeof name !== 'string' || name === '' || name.length > LONGEST_NAME)
    throw failed(`The provider gave no usable "${settings.nameClaim ?? 'sub'}" to name you by.`);
  const isTaken = own(services.config.server?.tokens, name) !== undefined;
  if (isTaken || [GROUP_PREFIX, 'trigger:'].some((prefix) => name.startsWith(prefix)))
    throw failed(`The name "${name}" is kept for a token, a group or a trigger.`);
  const groups = [own(claims, settings.groupsClaim ?? 'groups')].flat().filter((group) => typeof group === 'string');
  return { via: 'oidc', issuer: settings.issuer, name, groups };
}

function reasonOf(thrown: unknown): string {
  if (thrown instanceof PlanwrightError) return thrown.message;
  if (thrown instanceof oidc.AuthorizationResponseError || thrown instanceof oidc.ResponseBodyError)
    return `The identity provider refused: ${thrown.error_description ?? thrown.error}`;
  if (thrown instanceof oidc.WWWAuthenticateChallengeError)
    return "The identity provider refused the server's own credentials. Check server.oidc.clientId and its secret.";
  const cause = thrown instanceof Error && thrown.cause instanceof Error ? ` (${thrown.cause.message})` : '';
  return `The sign-in with the identity provider failed: ${messageOf(thrown)}${cause}`;
}

export function addOidc(app: App, site: Site, credentials: Credentials): void {
  const { config, redact } = site.services;
  const settings = config.server?.oidc;
  if (!settings) return;
  const callbackOf = (c: Call): URL => new URL('/auth/callback', config.server?.url ?? originOf(c, config));
  // Asked for when first needed, so that tokens work while the provider is down.
  let known: oidc.Configuration | undefined;
  const provider = async (): Promise<oidc.Configuration> => {
    known ??= await discover(site, settings);
    return known;
  };

  const step = (path: string, whereNext: (c: Call) => Promise<string>): void =>
    void app.get(path, async (c) => {
      try {
        return c.redirect(await whereNext(c), 303);
      } catch (thrown) {
        const signin = clip(redact(reasonOf(thrown)), 300);
        site.log(`A sign-in failed: ${JSON.stringify(signin)}`);
        return c.redirect(`/?${new URLSearchParams({ signin }).toString()}`, 303);
      }
    });

  step('/auth/login', async (c) => {
    const client = await provider();
    const offered = client.serverMetadata().scopes_supported?.includes('groups') ? ['groups'] : [];
    const { scopes = ['email', 'profile', ...offered] } = settings;
    const [verifier, state, nonce] = [oidc.randomPKCECodeVerifier(), oidc.randomState(), oidc.randomNonce()];
    const attempt: Attempt = { verifier, state, nonce, next: localPath(c.req.query('next')) };
    const pass = await issuePass(site.sessionKeys, 'sign-in', attempt, ATTEMPT_SECONDS);
    credentials.writeCookie(c, 'sign-in', pass, ATTEMPT_SECONDS);
    return oidc.buildAuthorizationUrl(client, {
      redirect_uri: callbackOf(c).href,
      scope: [...new Set(['openid', ...scopes])].join(' '),
      code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
      state,
      nonce,
    }).href;
  });

  step('/auth/callback', async (c) => {
    const attempt = await readPass<Attempt>(site.sessionKeys, 'sign-in', credentials.readCookie(c, 'sign-in'));
    const url = Object.assign(callbackOf(c), { search: new URL(c.req.url).search });
    if (!attempt) throw failed(`The sign-in took too long, or did not begin at ${url.origin}. Try again.`);
    credentials.clearCookie(c, 'sign-in');
    const client = await provider();
    const checks = { pkceCodeVerifier: attempt.verifier, expectedState: attempt.state, expectedNonce: attempt.nonce };
    const tokens = await oidc.authorizationCodeGrant(client, url, checks);
    const identity = tokens.claims() as oidc.IDToken;
    // Some providers put an address and groups in the ID token, and some only here.
    const isWhole = [settings.nameClaim ?? 'email', settings.groupsClaim ?? 'groups'].every((name) => name in identity);
    const asks = !isWhole && client.serverMetadata().userinfo_endpoint !== undefined;
    const more = asks ? await oidc.fetchUserInfo(client, tokens.access_token, identity.sub) : {};
    const session = sessionOf(site, settings, { ...more, ...identity });
    if (!credentials.principalOf(session))
      throw failed('None of your groups has a role here. Ask whoever keeps server.oidc.roles.');
    await credentials.signIn(c, session);
    return attempt.next;
  });
}
