import { GROUP_PREFIX } from '../plan/groups.js';

/** Each includes those before it. */
export const ROLES = ['viewer', 'approver', 'operator', 'admin'] as const;

export type Role = (typeof ROLES)[number];

/** A person, a program or a trigger. */
export interface Actor {
  name: string;
  groups?: string[];
}

/** Someone who has shown a credential. */
export interface Principal extends Required<Actor> {
  role: Role;
  /** Signed in by `planwright open`, and so able to read the project's signing key. */
  owner?: boolean;
}

export function hasRole(held: Role, needed: Role): boolean {
  return ROLES.indexOf(held) >= ROLES.indexOf(needed);
}

/** A name among the approvers, or a group of theirs. With no approvers, anyone. */
export function mayAnswer({ approvers }: { approvers?: string[] }, { name, groups = [] }: Actor): boolean {
  const names = [name, ...groups.map((group) => GROUP_PREFIX + group)];
  return !approvers || names.some((each) => approvers.includes(each));
}

/** All that a signature covers. */
export interface Envelope {
  run: string;
  /** For a signal, the run's first execution since its last retry. For a `restart`, the execution that had ended. */
  execution?: string;
  /** A signal's name, `start`, or `restart` for the retry of a run that has ended. */
  kind: string;
  message: object;
}

/** What a server adds to a message. The signature covers the rest of it. */
export interface Signed {
  groups?: string[];
  signature?: string;
}

export interface Starter {
  by: string;
  verified: boolean;
}

/** A patch that only a worker without `identity: required` declines. Its runs then take unsigned messages unchecked. */
export const CHECKS_UNSIGNED = 'checks-unsigned';

/** `starter` holds `{by, signature?}`. It is no part of the request, which older workers read strictly. */
export const MEMO = { starter: 'planwrightStarter', refused: 'planwrightRefused' } as const;
