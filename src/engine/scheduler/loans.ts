// Free steps may be taken ahead of the scheduler. It lends them to a sprint, and takes them back with its report.
import { LIMITS } from '../../plan/limits.js';
import { beginStep, isDispatching, lackBesidesSlot, startOf } from './dispatch.js';
import { endIfHalted, enqueue, propagate } from './lifecycle.js';
import { move } from './nodes.js';
import { applyOutcome } from './outcomes.js';
import { byPriority, type Node, type Scheduler } from './state.js';
import type { Event, Lent, Policy, Start, Upstream } from './types.js';

export interface LentStep {
  start: Start;
  /** The steps of the sprint that it waits for, and what became of its other dependencies. */
  after: string[];
  upstream: Upstream;
}

export interface Lending extends Lent {
  /** In the order in which they would start. */
  ahead: LentStep[];
  /** When all the steps of one of these lists have ended, a task that was not lent is ready. */
  awaited: string[][];
  /** The sprint begins a lent step only while it has fewer than this under way. */
  width: number;
}

/** A step that has failed, was lost or found no room gets an activity of its own, so that it can harm no other. */
export function isFreeStep({ spec, phase, lost, alone, reserveUsd, undoes }: Node): boolean {
  if (lost > 0 || alone || undoes !== undefined) return false;
  return phase !== 'run' || (spec.free === true && reserveUsd === 0);
}

/** A sub-plan can be stopped apart from the rest of the run, so a sprint keeps within one. */
export const subPlanOf = (id: string): string => id.slice(0, id.lastIndexOf('/') + 1);

interface Choice extends Pick<Lending, 'awaited'> {
  /** Each task to lend, with the steps of the sprint that it waits for. */
  lent: Map<Node, string[]>;
}

/** Tasks that wait for a slot, and then those that follow, as far as none overtakes one that cannot be lent. */
function choose(
  s: Scheduler,
  held: Node[],
  most: number,
  accepts: (node: Node) => boolean,
  fits: (node: Node, after: string[]) => boolean,
): Choice {
  const { queues } = s.index;
  const lent = new Map<Node, string[]>();
  const awaited: string[][] = [];
  let passedOver: Node | undefined;
  queues.wake('slot');
  while (lent.size < most && !passedOver) {
    const node = queues.next((candidate) => (candidate.phase === 'run' ? lackBesidesSlot(s, candidate) : undefined));
    if (!node) break;
    if (accepts(node) && fits(node, [])) {
      move(s, node, 'blocked', node.status);
      lent.set(node, []);
    } else {
      queues.add(node);
      passedOver = node;
    }
  }
  const reached = new Map<Node, string[]>();
  const members = [...held, ...lent.keys()];
  for (const { spec, dependants } of members) {
    for (const id of dependants) {
      const node = s.nodes.get(id);
      if (node?.stage !== 'blocked') continue;
      const after = reached.get(node) ?? [];
      reached.set(node, after);
      if (after.push(spec.id) < node.unmet || (passedOver && byPriority(passedOver, node) < 0)) continue;
      if (lent.size >= most || !fits(node, after)) continue;
      if (accepts(node)) {
        lent.set(node, after);
        members.push(node);
      } else awaited.push(after);
    }
  }
  return { lent, awaited };
}

/** While other work is under way, half of the free slots stay for what follows that. */
function spareSlots({ index }: Scheduler, { maxParallel }: Policy, held: Node[]): number {
  const free = Math.min(maxParallel - index.slots, LIMITS.inFlight - index.inFlight);
  return Math.max(0, index.inFlight > held.length ? Math.floor(free / 2) : free);
}

/**
 * Lends a sprint that has the steps `ids` under way up to `most` that could follow them, with slots to take them in.
 * Nothing else starts those until the `report` event, which must come before a revision takes stock.
 */
export function lend(
  s: Scheduler,
  ids: string[],
  most: number,
  fits: (start: Start, after: string[]) => boolean,
): Lending | undefined {
  const { policy, index } = s;
  const held = ids.flatMap((id) => s.nodes.get(id) ?? []);
  if (!policy || !held[0] || most === 0 || !isDispatching(s) || index.lanes.size > 0) return undefined;
  const subPlan = subPlanOf(held[0].spec.id);
  const accepts = (node: Node): boolean =>
    isFreeStep(node) && !(node.spec.uses ?? node.spec.files ?? node.group) && subPlanOf(node.spec.id) === subPlan;
  const { lent, awaited } = choose(s, held, most, accepts, (node, after) => fits(startOf(s, node, policy), after));
  const deciding = held.filter(({ phase, spec }) => phase === 'prepare' && spec.free);
  if (lent.size + deciding.length === 0) return undefined;
  const slots = Math.min(spareSlots(s, policy, held), lent.size + deciding.length);
  index.slots += slots;
  const members = [...held, ...lent.keys()];
  for (const node of members) node.lent = true;
  const ahead = [...lent]
    .toSorted(([a], [b]) => byPriority(a, b))
    .map(([node, after]) => ({ start: startOf(s, node, policy), after, upstream: node.upstream }));
  const width = slots + held.filter(({ phase }) => phase === 'run').length;
  return { ids: members.map(({ spec }) => spec.id), slots, ahead, awaited, width };
}

const isReady = ({ stage, unmet }: Node): boolean => stage === 'blocked' && unmet === 0;

export function applyReport(s: Scheduler, { lent, steps, unbegun, isSlow }: Extract<Event, { type: 'report' }>): void {
  s.index.slots -= lent?.slots ?? 0;
  for (const { id, outcome, begunAt, endedAt } of steps) {
    const node = s.nodes.get(id);
    if (node?.lent && isReady(node)) {
      node.startedAt ??= begunAt;
      beginStep(s, node);
    }
    if (node?.stage !== 'stepping' || !outcome) continue;
    applyOutcome(s, node, outcome);
    if (node.endedAt !== undefined) node.endedAt = Math.max(node.startedAt ?? 0, endedAt ?? s.now);
    propagate(s);
  }
  for (const id of unbegun) {
    const node = s.nodes.get(id);
    if (node?.stage !== 'stepping') continue;
    if (isSlow) node.alone = true;
    node.attempting = false;
    applyOutcome(s, node, { kind: 'needs', reserveUsd: node.reserveUsd });
  }
  for (const id of lent?.ids ?? []) {
    const node = s.nodes.get(id);
    if (!node) continue;
    node.lent = undefined;
    if (isReady(node)) enqueue(s, node);
    else if (node.stage === 'blocked') endIfHalted(s, node);
  }
}
