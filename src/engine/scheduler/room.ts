// The tasks of an open sub-plan pass through the history when it expands, and again at each roll-over. So large ones
// take turns, by a resource that is measured in bytes.
import { own } from '../../plan/json.js';
import { LIMITS } from '../../plan/limits.js';
import type { Node, Scheduler } from './state.js';
import type { NodeSpec } from './types.js';

/** No plan can give a resource this name. */
const ROOM = '\0room';

export const hasRoom = ({ uses }: NodeSpec): boolean => own(uses, ROOM) !== undefined;

export function askForRoom(s: Scheduler, node: Node, bytes: number): void {
  // Within a sub-plan that holds room it takes no more than that, which it could wait for in vain.
  let amount = bytes;
  for (let above = s.nodes.get(node.parent); above; above = s.nodes.get(above.parent))
    amount = Math.min(amount, own(above.spec.uses, ROOM) ?? Infinity);
  s.capacities.set(ROOM, LIMITS.openSubPlanBytes);
  node.spec = { ...node.spec, uses: { ...node.spec.uses, [ROOM]: amount } };
}
