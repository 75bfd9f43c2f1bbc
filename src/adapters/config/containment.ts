// The settings that say where a program may go, and where a secret may.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { z } from 'zod';
import { patternCovered } from '../../engine/hosts.js';
import { type Env, variable } from './variables.js';

export const host = z
  .string()
  .regex(
    /^(\[[\da-f:.]+\]|[^\s/:@]+)(:(\d+|\*))?$/i,
    'expected a host such as api.example.com, with no scheme or path',
  );

const paths = z.array(z.string().min(1)).optional();

const sandbox = z.strictObject({
  hosts: z.array(host).optional().describe('What contained programs may reach: `host`, `host:port` or `*.domain`.'),
  write: paths.describe('Files and folders that they may change, besides the workspace. `~` is the home folder.'),
  read: paths.describe('Files and folders that they may read, besides the workspace and installed programs.'),
});

const boundSecret = z.strictObject({
  name: variable,
  hosts: z.array(host).min(1).describe('The only hosts that it may be sent to.'),
  scripts: z
    .boolean()
    .optional()
    .describe(
      'Lets contained scripts see it, though one could leave it in a file for a task that reaches another host.',
    ),
});

const nameOf = (secret: string | { name: string }): string => (typeof secret === 'string' ? secret : secret.name);

const secrets = z.array(z.union([variable, boundSecret])).superRefine((listed, context) => {
  for (const [index, secret] of listed.entries()) {
    if (typeof secret === 'string' || listed.filter((other) => nameOf(other) === secret.name).length === 1) continue;
    context.addIssue({ code: 'custom', path: [index], message: `${secret.name} is listed more than once` });
  }
});

export const containmentSettings = {
  secrets: secrets
    .optional()
    .describe('Environment variables that plans may name, each with its hosts if it is bound.'),
  sandbox: z
    .union([z.boolean(), sandbox])
    .optional()
    .describe('Contains scripts, verify commands, git hooks, command agents and local MCP servers. Default off.'),
};

export type SandboxConfig = Required<z.output<typeof sandbox>>;

export interface Containment {
  secrets: string[];
  /** For those of `secrets` that are bound. */
  secretHosts?: Record<string, string[]>;
  /** The bound secrets that a contained script may be given. */
  scriptSecrets?: string[];
  sandbox?: SandboxConfig;
}

export function homeFolder(env: Env): string {
  return env['HOME'] || homedir();
}

export function containmentOf(
  given: z.output<z.ZodObject<typeof containmentSettings>>,
  allowedHosts: string[],
  folder: string,
  env: Env,
): Containment {
  const absolute = (path: string): string =>
    resolve(
      folder,
      path.replace(/^~(?=\/|$)/, () => homeFolder(env)),
    );
  const { hosts = [], write = [], read = [] } = typeof given.sandbox === 'object' ? given.sandbox : {};
  const listed = given.secrets ?? [];
  const bound = listed.filter((secret) => typeof secret !== 'string');
  // A script can disguise what it sees, and leave it for another task to send.
  const hasNoOtherWay = (own: string[]): boolean => [...hosts, ...allowedHosts].every((it) => patternCovered(it, own));
  const forScripts = bound.filter((secret) => secret.scripts ?? hasNoOtherWay(secret.hosts));
  return {
    scriptSecrets: forScripts.length > 0 ? forScripts.map(nameOf) : undefined,
    secrets: listed.map(nameOf),
    secretHosts: bound.length > 0 ? Object.fromEntries(bound.map((secret) => [secret.name, secret.hosts])) : undefined,
    sandbox: given.sandbox ? { hosts, write: write.map(absolute), read: read.map(absolute) } : undefined,
  };
}
