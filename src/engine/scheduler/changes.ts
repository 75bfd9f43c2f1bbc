// A replay must send the commands that history holds, so each change to them has a name. A run takes a change up
// between two events and keeps it. The names are in recorded histories: add to them, and never rename one.
import type { Scheduler } from './state.js';

export const CHANGES = [
  /** The run keeps a record, checks a revision before it accepts it, and lets a revision change open tasks. */
  'record',
  /** Open gates leave room for further items, and are counted in full. */
  'many-gates',
  /** The worker is asked who sent each message. */
  'identity',
  /** Free steps are taken in sprints, and the stages are first tried as local activities. */
  'sprints',
] as const;

export type Change = (typeof CHANGES)[number];

export function hasChange(s: Scheduler, change: Change): boolean {
  return s.changes?.includes(change) ?? false;
}
