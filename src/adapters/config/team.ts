// The settings for serving a team: who may sign in, and whether runs insist on it.
import { z } from 'zod';
import { ROLES } from '../../contract/identity.js';
import { GROUP_PREFIX } from '../../plan/groups.js';
import { duration } from '../../plan/units.js';
import { variable } from './variables.js';

const LOOPBACK = /^http:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(\/|$)/;

const role = z.enum(ROLES);
const names = z.array(z.string());
const count = z.number().int().positive();
const webUrl = z.url({ protocol: /^https?$/ });

const tokenName = z.string().refine((name) => !name.startsWith(GROUP_PREFIX), 'expected a name that is not a group');

const token = z.strictObject({
  env: variable.describe('The variable that holds it.'),
  role,
  groups: names.optional(),
});

const oidc = z.strictObject({
  issuer: webUrl.refine((url) => !url.startsWith('http:') || LOOPBACK.test(url), 'expected https, except on loopback'),
  clientId: z.string(),
  clientSecretEnv: variable.optional().describe('Left out for a public client.'),
  roles: z
    .record(z.string(), role)
    .optional()
    .describe('The role of each group; the largest counts. `*` is anyone who can sign in.'),
  scopes: names.optional().describe('Default: openid, email, profile and, if the provider offers it, groups.'),
  nameClaim: z
    .string()
    .optional()
    .describe('A claim that people cannot set themselves. Default: a verified `email`, or else `sub`.'),
  groupsClaim: z.string().optional().describe('Default `groups`.'),
});

export const teamSettings = {
  server: z
    .strictObject({
      url: webUrl
        .refine((url) => !URL.canParse(url) || new URL(url).pathname === '/', 'expected an address with no path')
        .optional()
        .describe('Where people reach `planwright serve`, for links.'),
      hosts: names.optional().describe('Other host names under which it is reached.'),
      tokens: z.record(tokenName, token).optional().describe('For programs, and for teams with no identity provider.'),
      oidc: oidc.optional(),
      sessionLifetime: duration.optional().describe('Default 12h.'),
      limits: z
        .strictObject({
          bodyMb: count.optional().describe("A request's body. Default 16."),
          requestsPerMinute: count.optional().describe('For each caller, on each server. Default 6000.'),
          streams: count.optional().describe('Open event streams of each caller, on each server. Default 100.'),
        })
        .optional(),
    })
    .optional(),
  identity: z
    .enum(['optional', 'required'])
    .optional()
    .describe('`required`: runs take only answers that `planwright serve` has signed. Default optional.'),
  signing: z
    .strictObject({
      keyEnv: variable.describe('The variable that holds the key which servers and workers share.'),
      oldKeyEnvs: z.array(variable).optional().describe('Earlier keys, which only verify.'),
    })
    .optional(),
};
