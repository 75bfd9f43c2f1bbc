import { boundTo, unboundHost } from '../engine/hosts.js';
import { PlanwrightError } from '../plan/failure.js';
import { isObject, own } from '../plan/json.js';
import { isLong } from '../plan/long-integer.js';
import { PRESETS } from './agents/presets.js';
import type { Config, Env } from './config/index.js';
import { variablesIn } from './config/variables.js';
import { modelSecrets } from './models/index.js';
import { masker } from './spellings.js';

const REDACTED = '[redacted]';

/** Taking a shorter value out of every output would shred them, and the gaps would spell it. */
const SHORTEST = 4;
/** A value that nobody declared secret must be longer before a match means anything. */
const SHORTEST_GUESS = 8;
const SECRET_NAME = /key|token|secret|pass|credential|auth|cookie|webhook|(^|_)pat$/i;
const OWN_KEYS = [
  'TEMPORAL_API_KEY',
  'AWS_SECRET_ACCESS_KEY',
  'AWS_SESSION_TOKEN',
  'PLANWRIGHT_ENCRYPTION_KEY',
  'PGPASSWORD',
];
const PROXIES = ['HTTPS_PROXY', 'HTTP_PROXY', 'https_proxy', 'http_proxy'];

export type Redact = <T>(value: T) => T;

export function readSecret(name: string, config: Pick<Config, 'secrets'>, env: Env): string {
  if (!config.secrets.includes(name)) {
    throw new PlanwrightError('secret-not-allowed', `The worker does not offer the secret ${name}.`, {
      hint: `Add "secrets: [${[...config.secrets, name].join(', ')}]" to planwright.config.yaml.`,
    });
  }
  // A file-mounted secret usually ends in a line break, which no header can carry.
  const value = own(env, name)?.replace(/\r?\n$/, '');
  if (value && value.trim().length >= SHORTEST) return value;
  const fault = value
    ? `is under ${SHORTEST} characters, too short to keep out of outputs`
    : "is not set in the worker's environment";
  throw new PlanwrightError('missing-secret', `The secret ${name} ${fault}.`, {
    hint: `Set ${name}, restart the worker, and continue the run with \`planwright retry\`.`,
  });
}

/** For code that sends the secret itself, and so must say where to. */
export function secretFor(name: string, url: string | URL | undefined, config: Config, env: Env): string {
  const hosts = own(config.secretHosts, name);
  if (!hosts) return readSecret(name, config, env);
  const fault = URL.canParse(String(url))
    ? unboundHost(name, hosts, new URL(String(url)))
    : { message: `${boundTo(name, hosts)}, and was asked for with no URL.`, hint: `Call secret("${name}", url).` };
  if (fault) throw new PlanwrightError('secret-host-not-allowed', fault.message, { hint: fault.hint });
  return readSecret(name, config, env);
}

function passwordsIn(text: string): string[] {
  if (!URL.canParse(text)) return [];
  const { username, password, searchParams } = new URL(text);
  const decoded = new URLSearchParams(`p=${password.replace(/[+&]/g, encodeURIComponent)}`).get('p') ?? '';
  return [...(password === username ? [] : [password, decoded]), ...searchParams.getAll('password')];
}

/** The declared secrets, and every credential that the configuration hands to something else. */
export function secretValues(config: Config, env: Env): string[] {
  const valuesOf = (names: string[]): string[] => names.flatMap((name) => own(env, name)?.trim() || []);
  const servers = Object.values(config.mcpServers);
  const named = [...servers, ...config.webhooks]
    .flatMap((entry) => Object.entries(entry.headers ?? {}))
    .concat(servers.flatMap((server) => Object.entries(server.env ?? {})));
  const credentials = named
    .filter(([name]) => SECRET_NAME.test(name))
    .map(([, text]) => text.replace(/^(bearer|basic) /i, ''));
  const texts = [
    ...named.map(([, text]) => text),
    ...servers.flatMap((server) => server.args ?? []),
    ...[...servers, ...config.webhooks, ...Object.values(config.connections)].flatMap((entry) => entry.url ?? []),
  ];
  const passedOn = [
    ...texts.flatMap(variablesIn),
    ...config.allow.env,
    ...Object.values(config.agents).flatMap((agent) => agent.env ?? []),
    ...Object.values(config.agents).flatMap(({ preset }) => (preset ? PRESETS[preset].env : [])),
  ];
  const keys = [
    ...[config.encryption, config.signing].flatMap((ring) => (ring ? [ring.keyEnv, ...(ring.oldKeyEnvs ?? [])] : [])),
    ...Object.values(config.server?.tokens ?? {}).map((token) => token.env),
    ...[...config.webhooks, ...Object.values(config.triggers ?? {}).map(({ webhook }) => webhook)].map(
      (hook) => hook?.secretEnv ?? [],
    ),
    config.server?.oidc?.clientSecretEnv ?? [],
  ].flat();
  const guessed = [
    ...modelSecrets(config, env),
    ...valuesOf([
      ...OWN_KEYS,
      ...keys,
      ...[...credentials, ...config.webhooks.map(({ url }) => url)].flatMap(variablesIn),
      ...passedOn.filter((name) => SECRET_NAME.test(name)),
    ]),
    ...[
      ...credentials,
      ...[...texts, ...valuesOf([...passedOn, ...config.secrets, ...PROXIES])].flatMap(passwordsIn),
    ].filter((text) => !text.includes('${')),
  ];
  return [...valuesOf(config.secrets), ...guessed.filter((value) => value.length >= SHORTEST_GUESS)];
}

/** `012345` too, once it has been read as a number. One as short as `0` would shred every output. */
function numbersIn(secrets: string[]): Set<number> {
  const numbers = secrets.filter((secret) => /^[+-]?\d+(\.\d+)?$/.test(secret)).map(Number);
  return new Set(numbers.filter((number) => String(number).length >= SHORTEST));
}

/** Gives a function that takes the secrets out of any JSON value, and returns the very same value if it holds none. */
export function redactor(secrets: string[]): Redact {
  const known = secrets.filter((secret) => secret.length >= SHORTEST);
  if (known.length === 0) return (value) => value;
  const mask = masker(known, REDACTED);
  const numbers = numbersIn(known);

  function redact(value: unknown): unknown {
    if (typeof value === 'string') return mask(value);
    if (isLong(value)) return redact(value.digits) === value.digits ? value : redact(value.digits);
    if (typeof value === 'number') return numbers.has(value) ? REDACTED : value;
    if (Array.isArray(value)) {
      const items = value.map(redact);
      return items.every((item, index) => item === value[index]) ? value : items;
    }
    if (!isObject(value)) return value;
    const entries = Object.entries(value).map(([key, item]) => [mask(key), redact(item)] as const);
    return entries.every(([key, item]) => Object.hasOwn(value, key) && item === value[key])
      ? value
      : Object.fromEntries(entries);
  }
  return redact as Redact;
}
