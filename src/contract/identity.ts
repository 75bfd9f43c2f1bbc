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
}

/** Among a gate's approvers, it marks the name of a group. */
export const GROUP_PREFIX = 'group:';

export function hasRole(held: Role, needed: Role): boolean {
  return ROLES.indexOf(held) >= ROLES.indexOf(needed);
}
