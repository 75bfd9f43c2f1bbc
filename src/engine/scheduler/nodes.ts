// Every change to a node's stage goes through here, which keeps the index true.
import { TASK_STATUSES, type TaskStatus } from '../../plan/statuses.js';
import type { Counts } from '../../contract/status.js';
import { foldersOf } from './holdings.js';
import { emptyIndex, type Node, RUN, type Scheduler, type Wait } from './state.js';
import type { NodeSpec, Origin } from './types.js';

export function count(counts: Counts, node: Node, sign: 1 | -1): void {
  if (node.members) for (const status of TASK_STATUSES) counts[status] += sign * node.members[status];
  else counts[node.status] += sign * (node.spec.size ?? 1);
}

function tallyBusy({ index, nodes }: Scheduler, node: Node, sign: 1 | -1): void {
  for (let above = nodes.get(node.parent); above; above = nodes.get(above.parent)) {
    const busy = (index.busy.get(above.spec.id) ?? 0) + sign;
    if (busy > 0) index.busy.set(above.spec.id, busy);
    else index.busy.delete(above.spec.id);
  }
}

function tally(s: Scheduler, node: Node, sign: 1 | -1): void {
  const { index } = s;
  const { stage, wait } = node;
  count(index.counts, node, sign);
  if (stage === 'queued' || stage === 'stepping' || (stage === 'held' && !wait?.gate)) tallyBusy(s, node, sign);
  if (node.parent !== RUN && node.stage !== 'ended') index.children += sign;
  if (node.stage === 'queued') {
    index.queued += sign;
    if (sign > 0) index.queues.add(node);
  } else if (node.stage === 'stepping') {
    index.inFlight += sign;
    if (node.phase === 'run') {
      index.slots += sign;
      index.reservedUsd += sign * node.reserveUsd;
    }
  } else if (node.stage === 'held') {
    index.held[sign > 0 ? 'add' : 'delete'](node);
    if (wait?.reason !== 'retry-at' && wait?.renews === undefined) index.questions += sign;
    if (sign > 0 && node.wait?.until !== undefined) index.timers.push({ at: node.wait.until, node });
  } else if (node.stage === 'expanded') {
    if (sign > 0 && node.group?.deadline !== undefined) index.timers.push({ at: node.group.deadline, node });
  } else if (node.stage === 'ended') {
    index.ended[sign > 0 ? 'add' : 'delete'](node);
    if (node.spec.awaited) index.awaited += sign;
  }
}

export function move(s: Scheduler, node: Node, stage: Node['stage'], status: TaskStatus, wait?: Wait): void {
  tally(s, node, -1);
  node.stage = stage;
  node.status = status;
  node.wait = wait;
  tally(s, node, 1);
  if (stage === 'ended') s.index.open.get(node.parent)?.delete(node);
}

/** Records how a batch's members ended. */
export function setMembers(s: Scheduler, node: Node, members: Counts): void {
  count(s.index.counts, node, -1);
  node.members = members;
  count(s.index.counts, node, 1);
}

function track(s: Scheduler, node: Node): void {
  const { index } = s;
  tally(s, node, 1);
  if (node.claims) index.holdings.change(node.claims, 1);
  if (node.stage === 'ended') return;
  index.open.set(node.parent, (index.open.get(node.parent) ?? new Set()).add(node));
  if (node.parent === RUN) for (const [lane, nodes] of index.lanes) if (usesLane(node, lane)) nodes.push(node);
}

export function usesLane({ spec }: Node, lane: string): boolean {
  return lane === '*' || (spec.uses !== undefined && Object.hasOwn(spec.uses, lane));
}

/** People count the plan's tasks, with a for-each as its items. They do not count the steps within either. */
export function countsAsProgress({ spec, phase }: Node): boolean {
  return phase !== 'join' && !spec.id.includes('/');
}

export function addNode(s: Scheduler, spec: NodeSpec, origin: Origin, parent: string): Node {
  const seq = ++s.serial;
  const above = s.nodes.get(parent);
  const node: Node = {
    spec,
    origin,
    parent,
    seq,
    turn: above && !above.group?.items ? above.turn : seq,
    stage: 'blocked',
    status: 'pending',
    phase: spec.prepare ? 'prepare' : 'run',
    unmet: 0,
    dependants: [],
    upstream: { ...spec.upstream },
    lost: 0,
    failures: 0,
    interruptions: 0,
    costUsd: 0,
    reserveUsd: spec.reserveUsd ?? 0,
  };
  s.nodes.set(spec.id, node);
  track(s, node);
  return node;
}

export function removeNode(s: Scheduler, node: Node): void {
  tally(s, node, -1);
  s.nodes.delete(node.spec.id);
}

export function releaseClaims({ index }: Scheduler, node: Node): void {
  if (!node.claims) return;
  index.holdings.change(node.claims, -1);
  for (const [name] of node.claims.uses) index.queues.wake(`use:${name}`);
  for (const path of node.claims.files)
    for (const each of [path, ...foldersOf(path)]) index.queues.wake(`file:${each}`);
  node.claims = undefined;
}

export function reindex(s: Scheduler): void {
  s.index = { ...emptyIndex(s.policy), commands: s.index.commands };
  for (const node of s.nodes.values()) track(s, node);
}
