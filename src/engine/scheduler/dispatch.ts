// Starts every ready task that its resources, files, slot and budget allow.
import { own } from '../../plan/json.js';
import { LIMITS } from '../../plan/limits.js';
import { foldersOf } from './holdings.js';
import { move, usesLane } from './nodes.js';
import type { Need } from './queues.js';
import { type Claims, type Node, RUN, type Scheduler } from './state.js';
import type { Policy, Start } from './types.js';

/** Sums of prices are inexact, and ten calls at $0.10 must fit in $1. */
export const ROUNDING = 1e-9;

export function availableUsd(s: Scheduler): number {
  return s.budgetUsd - s.spentUsd - s.index.reservedUsd - (s.planning?.grantedUsd ?? 0);
}

/** A file that an ancestor holds is contested only among that ancestor's descendants. */
function scopedPath(s: Scheduler, node: Node, path: string): string {
  for (let above = s.nodes.get(node.parent); above; above = s.nodes.get(above.parent)) {
    if (above.claims && above.spec.files?.some((held) => held === path || foldersOf(path).includes(held))) {
      return path === '' ? `\0${above.seq}` : `\0${above.seq}/${path}`;
    }
  }
  return path;
}

/** Likewise, descendants share the units that an ancestor holds, and take only what they need beyond those. */
function scopedUses(s: Scheduler, node: Node, name: string, amount: number): Claims['uses'] {
  const above = s.nodes.get(node.parent);
  if (!above) return [[name, amount]];
  const held = (above.claims && own(above.spec.uses, name)) ?? 0;
  const shared: Claims['uses'] = held > 0 ? [[`\0${above.seq}/${name}`, Math.min(amount, held), held]] : [];
  return amount > held ? [...shared, ...scopedUses(s, above, name, amount - held)] : shared;
}

function claimsOf(s: Scheduler, node: Node): Claims | undefined {
  const { uses, files } = node.spec;
  if (!uses && !files) return undefined;
  return {
    uses: Object.entries(uses ?? {}).flatMap(([name, amount]) => scopedUses(s, node, name, amount)),
    files: (files ?? []).map((path) => scopedPath(s, node, path)),
  };
}

const awaitsTurn = (node: Node): boolean => !node.passed && node.stage !== 'ended';

function laneAhead({ index }: Scheduler, node: Node): string | undefined {
  // The order was computed for a run in which nothing waits, so it is only a priority while something does.
  if (node.parent !== RUN || node.passed || index.inFlight === 0) return undefined;
  if (index.held.size > 0 || index.queues.first('budget')) return undefined;
  for (const [lane, nodes] of index.lanes) if (usesLane(node, lane) && nodes.peek(awaitsTurn) !== node) return lane;
  return undefined;
}

function missingClaim(s: Scheduler, node: Node): Need | undefined {
  const claims = node.claims ? undefined : claimsOf(s, node);
  if (!claims) return undefined;
  const { holdings } = s.index;
  for (const [name, amount, capacity = s.capacities.get(name) ?? Infinity] of claims.uses) {
    if (holdings.used(name) + amount > capacity + ROUNDING) return { on: `use:${name}`, amount };
  }
  for (const path of claims.files) {
    const conflict = holdings.conflict(path);
    if (conflict !== undefined) return { on: `file:${conflict}`, amount: 0 };
  }
  return undefined;
}

function needOf(s: Scheduler, node: Node, policy: Policy): Need | undefined {
  if (node.phase !== 'run') return undefined;
  const lane = s.index.lanes.size > 0 ? laneAhead(s, node) : undefined;
  if (lane !== undefined) return { on: `lane:${lane}`, amount: 0 };
  if (s.index.slots >= policy.maxParallel) return { on: 'slot', amount: 0 };
  return lackBesidesSlot(s, node);
}

export function lackBesidesSlot(s: Scheduler, node: Node): Need | undefined {
  if (node.reserveUsd > 0 && node.reserveUsd > availableUsd(s) + ROUNDING) return { on: 'budget', amount: 0 };
  return missingClaim(s, node);
}

/** Half, so that the next can start beside it, unless that would be too little to be of use. */
const shareOf = (freeUsd: number): number => Math.min(freeUsd, Math.max(1, freeUsd / 2));

export function beginStep(s: Scheduler, node: Node): void {
  const { spec, phase } = node;
  if (phase === 'run') {
    node.passed = true;
    if (spec.elastic) node.reserveUsd = Math.max(node.reserveUsd, shareOf(availableUsd(s)));
    const claims = node.claims ? undefined : claimsOf(s, node);
    if (claims) s.index.holdings.change(claims, 1);
    node.claims ??= claims;
  }
  node.startedAt ??= s.now;
  node.attempting = true;
  node.ticket = ++s.serial;
  move(s, node, 'stepping', 'running');
}

export function startOf(s: Scheduler, node: Node, policy: Policy): Start {
  const { spec, phase, origin, memo, approval, undoes, ticket = 0 } = node;
  return {
    type: 'start',
    id: spec.id,
    ticket,
    phase,
    spec,
    origin,
    retry: spec.retry ?? policy.retry,
    attemptsBefore: node.failures,
    attemptsInAll: node.lost,
    allowanceUsd: phase === 'run' ? node.reserveUsd : 0,
    memo,
    approval,
    grants: s.grants,
    resolved: node.resolved,
    item: node.item,
    undoes,
  };
}

export function isDispatching(s: Scheduler): boolean {
  return !s.paused && !s.draining && !s.review && !s.revising;
}

export function dispatch(s: Scheduler): void {
  const { policy, planning, index } = s;
  if (planning && planning.grantedUsd === undefined && planning.leastUsd <= availableUsd(s) + ROUNDING) {
    planning.grantedUsd = Math.max(planning.leastUsd, Math.min(planning.mostUsd, availableUsd(s)));
  }
  if (!policy || !isDispatching(s)) return;
  s.startedAt ??= s.now;
  index.queues.wake('slot');
  index.queues.wake('budget');
  while (index.inFlight < LIMITS.inFlight) {
    for (const lane of index.lanes.keys()) index.queues.wake(`lane:${lane}`);
    const node = index.queues.next((candidate) => needOf(s, candidate, policy));
    if (!node) return;
    beginStep(s, node);
    index.commands.push(startOf(s, node, policy));
  }
}
