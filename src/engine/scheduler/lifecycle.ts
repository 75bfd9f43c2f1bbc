// How tasks enter the scheduler and leave it, and what one's end does to its dependants, its parent and the run.
import { type Category, categoryOf, type Code } from '../../plan/codes.js';
import { LIMITS } from '../../plan/limits.js';
import type { TaskStatus } from '../../plan/statuses.js';
import type { TaskError, Trigger } from '../../contract/status.js';
import { hasChange } from './changes.js';
import { addNode, move, releaseClaims } from './nodes.js';
import { ancestorsOf, fold, verdictOf } from './rules.js';
import { type Group, type Node, RUN, type Scheduler, type Wait } from './state.js';
import { noteUndo } from './undo.js';
import type { Expansion, NodeSpec, Origin } from './types.js';

/** Items of one for-each that exist at once, beyond those that can run and those that wait at gates. */
const ITEM_WINDOW = 256;

/** A person's no, or silence, closes one path. It is not a fault that should stop the others. */
const REFUSALS = new Set<Code>(['rejected', 'expired']);

export function admit(s: Scheduler, specs: NodeSpec[], origin: Origin, parent: string): void {
  const nodes = specs.map((spec) => addNode(s, spec, origin, parent));
  for (const node of nodes) {
    for (const id of node.spec.deps ?? []) {
      const dependency = s.nodes.get(id);
      if (dependency?.stage === 'ended') fold(node.upstream, node.spec.branches, id, dependency);
      else if (dependency) {
        dependency.dependants.push(node.spec.id);
        node.unmet++;
      }
    }
  }
  for (const node of nodes) if (node.unmet === 0) unblock(s, node);
}

function unblock(s: Scheduler, node: Node): void {
  const verdict = verdictOf(node.upstream);
  if (verdict) end(s, node, verdict.status, verdict.reason);
  else enqueue(s, node);
}

function haltReason(s: Scheduler, node: Node): string | undefined {
  for (let at: Node | undefined = node; at; at = s.nodes.get(at.parent)) {
    if (at.group?.halted && at.group.error) return `"${at.group.error.taskId}" failed`;
    if (at.undoes !== undefined) return undefined;
  }
  if (s.ending === 'cancel') return 'the run was cancelled';
  if (!s.ending) return undefined;
  return s.error?.taskId === undefined ? 'the run stopped' : `"${s.error.taskId}" failed`;
}

/** Ends the task if what it belongs to has stopped, and says whether it did. */
export function endIfHalted(s: Scheduler, node: Node): boolean {
  const reason = haltReason(s, node);
  if (reason !== undefined) end(s, node, 'cancelled', reason);
  return reason !== undefined;
}

export function enqueue(s: Scheduler, node: Node): void {
  if (node.lent) move(s, node, 'blocked', node.status);
  else if (!endIfHalted(s, node))
    move(s, node, 'queued', node.attempting && node.phase !== 'run' ? 'running' : 'pending');
}

export function hold(s: Scheduler, node: Node, wait: Wait): void {
  // A task that has expanded is part of the way through its work, and keeps its files.
  if (!node.group) releaseClaims(s, node);
  node.passed = true;
  move(s, node, 'held', wait.reason === 'unknown-outcome' ? 'unknown' : 'waiting', wait);
  if (wait.gate) s.index.justGated.push(node);
  else if (wait.renews === undefined) s.index.commands.push({ type: 'task-waits', id: node.spec.id });
}

export function end(s: Scheduler, node: Node, status: TaskStatus, reason?: string): void {
  releaseClaims(s, node);
  move(s, node, 'ended', status);
  node.reason = reason;
  node.endedAt = s.now;
  s.index.justEnded.push(node);
  const parent = s.nodes.get(node.parent);
  const isFailedItem = node.item !== undefined && status === 'failed' && hasChange(s, 'record');
  if (parent && (node.hasFailedItems || isFailedItem)) parent.hasFailedItems = true;
  if (status === 'succeeded') noteUndo(s, node);
}

const TRIGGERS: Partial<Record<Category, Trigger>> = {
  rejected: 'rejection',
  timeout: 'timeout',
  missing: 'missing-resource',
  denied: 'policy-change',
};

export function triggerOf({ code }: TaskError): Trigger {
  return TRIGGERS[categoryOf(code)] ?? 'tool-failure';
}

export function fail(s: Scheduler, node: Node, error: TaskError & { taskId?: string }): void {
  end(s, node, 'failed', error.message);
  blame(s, node, { ...error, taskId: error.taskId ?? node.spec.id });
}

export function refuse(s: Scheduler, node: Node, error: TaskError): void {
  node.errors = [...(node.errors ?? []), error];
  fail(s, node, error);
}

/** No other plan can mend these, and asking for one would use the same key or the same store. */
const OPERATORS_FAULTS = new Set<Code>([
  'model-auth',
  'model-no-credit',
  'http-auth',
  'http-no-credit',
  'blob-missing',
]);

export function mayReplan(s: Scheduler): boolean {
  return s.policy?.onFailure === 'replan' && !s.ending && s.replans < s.policy.maxReplans;
}

/** Applies the failure policy to the task's parent, or to the run. */
export function blame(s: Scheduler, node: Node, error: TaskError & { taskId: string }): void {
  const stops = s.policy?.onFailure !== 'continue' && !REFUSALS.has(error.code);
  const group = s.nodes.get(node.parent)?.group;
  if (group) {
    if (++group.failures <= group.tolerate) return;
    group.error ??= error;
    if (!stops || group.halted) return;
    group.halted = 'stop';
    halt(s, node.parent, false);
  } else if (mayReplan(s) && !OPERATORS_FAULTS.has(error.code)) {
    const taskId = node.spec.type === 'batch' ? error.taskId : node.spec.id;
    s.causes.push({ trigger: triggerOf(error), reason: error.message, taskId });
  } else if (!s.ending) {
    const isSpent = s.policy?.onFailure === 'replan' && !mayReplan(s);
    const limit = isSpent ? ` The limit of ${s.policy?.maxReplans} replans is reached.` : '';
    s.error ??= { ...error, message: error.message + limit };
    if (stops && s.revising && hasChange(s, 'record')) s.stopDeferred = true;
    else if (stops) stop(s, 'stop');
  }
}

export function stop(s: Scheduler, ending: NonNullable<Scheduler['ending']>): void {
  s.ending = ending;
  if (ending === 'cancel') s.paused = false;
  // A revision that is being written still has to report back; one under review is simply dropped.
  if (s.review) s.revising = undefined;
  s.review = undefined;
  s.causes = [];
  if (s.planning?.grantedUsd === undefined) s.planning = undefined;
  halt(s, RUN, ending !== 'stop');
}

/** A compensation, with all that it expands into, goes on however the run is ending. */
export function isAborting(s: Scheduler, node: Node): boolean {
  if (node.undoes !== undefined) return false;
  const parent = s.nodes.get(node.parent);
  return parent ? isAborting(s, parent) : s.ending === 'abort' || s.ending === 'cancel';
}

function halt(s: Scheduler, parent: string, abort: boolean): void {
  for (const node of s.index.open.get(parent) ?? []) {
    if (node.undoes !== undefined) continue;
    if (node.stage === 'expanded') {
      halt(s, node.spec.id, abort);
    } else if (node.stage === 'stepping') {
      if (abort) s.index.commands.push({ type: 'abort', id: node.spec.id, ticket: node.ticket ?? 0 });
    } else if (node.wait?.reason === 'unknown-outcome') {
      if (isAborting(s, node)) end(s, node, 'unknown', node.wait.message);
    } else if (node.wait?.reason === 'manual-retry') {
      end(s, node, 'failed', node.wait.message);
    } else if (!node.lent) {
      endIfHalted(s, node);
    }
  }
}

export function timeOut(s: Scheduler, { spec }: Node, group: Group): void {
  const message = `It ran past its timeout of ${spec.within} seconds.`;
  group.error ??= { code: 'timeout', message, hint: "Raise the task's timeout.", taskId: spec.id };
  group.halted = 'abort';
  group.deadline = undefined;
  halt(s, spec.id, true);
}

export function itemsLeft(group: Group | undefined): number {
  return group?.items?.ranges.reduce((sum, [from, to]) => sum + to - from, 0) ?? 0;
}

export function expand(s: Scheduler, node: Node, expansion: Expansion): void {
  if (endIfHalted(s, node)) return;
  if (s.index.children > LIMITS.openChildren) {
    const message = `More items and sub-tasks are open than the limit of ${LIMITS.openChildren}.`;
    return fail(s, node, {
      code: 'too-large',
      message,
      hint: 'Give it a resource in `uses`, so that fewer expand at once.',
    });
  }
  const resources = Object.entries(expansion.resources ?? {});
  for (const [name, capacity] of resources) s.capacities.set(name, capacity);
  node.group = { tolerate: expansion.tolerate, failures: 0, resources: resources.map(([name]) => name) };
  const { within } = node.spec;
  if (within !== undefined && 'nodes' in expansion)
    node.group.deadline = (node.startedAt ?? s.now) + Math.ceil(within * 1000);
  node.passed = true;
  move(s, node, 'expanded', 'running');
  if ('items' in expansion) {
    node.group.items = { ranges: expansion.items.map(([from, to]) => [from, to]), prepare: expansion.prepare };
    node.phase = 'join';
  } else {
    const { rank, priority = 0 } = node.spec;
    const specs = expansion.nodes.map((spec) => ({ ...spec, rank, priority: priority + (spec.priority ?? 0) }));
    admit(s, specs, { source: expansion.source, page: node.origin.page }, node.spec.id);
  }
  advance(s, node, node.group);
}

function hasRoomForItem(s: Scheduler, id: string): boolean {
  const room = ITEM_WINDOW + Math.min(s.policy?.maxParallel ?? 0, ITEM_WINDOW);
  if ((s.index.open.get(id)?.size ?? 0) < room) return true;
  return hasChange(s, 'many-gates') && (s.index.busy.get(id) ?? 0) < room && s.index.children < LIMITS.parkedChildren;
}

export function feedItems(s: Scheduler, parent: Node | undefined): void {
  if (!parent?.group?.items || parent.stage !== 'expanded' || haltReason(s, parent) !== undefined) return;
  const { ranges, prepare } = parent.group.items;
  const { deps: _deps, branches: _branches, upstream: _upstream, awaited: _awaited, ...shared } = parent.spec;
  for (let range = ranges[0]; range && hasRoomForItem(s, shared.id); range = ranges[0]) {
    if (range[0] >= range[1]) {
      ranges.shift();
      continue;
    }
    const index = range[0]++;
    const item = addNode(s, { ...shared, id: `${shared.id}[${index}]`, prepare }, parent.origin, shared.id);
    item.item = { index, list: parent.memo };
    enqueue(s, item);
  }
}

/** Feeds an expanded task more items, and moves it on once its children have ended. */
function advance(s: Scheduler, node: Node, group: Group): void {
  feedItems(s, node);
  if (s.index.open.get(node.spec.id)?.size) return;
  s.index.open.delete(node.spec.id);
  s.retired.cancelled += itemsLeft(group);
  if (s.retiredProgress && !node.spec.id.includes('/')) s.retiredProgress.cancelled += itemsLeft(group);
  group.items = undefined;
  for (const name of group.resources ?? []) s.capacities.delete(name);
  if (!group.error) return enqueue(s, node);
  node.errors = [...(node.errors ?? []), group.error];
  fail(s, node, group.error);
}

/** A loop rather than recursion, because a skip can travel down a chain of any length. */
export function propagate(s: Scheduler): void {
  for (const node of s.index.justEnded) {
    for (const id of node.dependants) {
      const dependant = s.nodes.get(id);
      if (dependant?.stage !== 'blocked') continue;
      fold(dependant.upstream, dependant.spec.branches, node.spec.id, node);
      if (--dependant.unmet === 0) unblock(s, dependant);
    }
    node.dependants = [];
    const parent = s.nodes.get(node.parent);
    if (parent?.stage === 'expanded' && parent.group) advance(s, parent, parent.group);
  }
  s.index.justEnded.length = 0;
  for (const node of s.index.justGated.splice(0)) {
    if (hasChange(s, 'many-gates')) for (const id of ancestorsOf(node.spec.id)) feedItems(s, s.nodes.get(id));
  }
}
