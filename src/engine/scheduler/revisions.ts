// How a revision is asked for, begun, given up, and put into effect.
import { REVIEW_ID } from '../../plan/statuses.js';
import type { TaskError } from '../../contract/status.js';
import { hasChange } from './changes.js';
import { feedItems, stop } from './lifecycle.js';
import { reindex } from './nodes.js';
import { newGate } from './openings.js';
import { note } from './record.js';
import { ACCEPTED, refused, rootOf, type Ruling } from './rules.js';
import { type Node, RUN, type Scheduler } from './state.js';
import type { Carried, Event, Origin, ReplanCause } from './types.js';
import { leftBehind } from './undo.js';

/** A revision does again, or drops, every task that had failed when it took stock. Only a later failure stands. */
function standingError(s: Scheduler): Scheduler['error'] {
  if (!s.error) return undefined;
  const node = [...s.nodes.values()].find(({ parent, status }) => parent === RUN && status === 'failed');
  return node && { code: 'failed', ...node.errors?.at(-1), message: node.reason ?? '', taskId: node.spec.id };
}

/** Gives an open task back the children that are to be tried again. */
function takeBack(node: Node | undefined, { items, failures }: NonNullable<Carried['again']>[number]): void {
  const group = node?.group;
  if (!node || !group) return;
  group.failures = Math.max(0, group.failures - failures);
  if (group.failures <= group.tolerate && !group.halted) group.error = undefined;
  // Its last item may have ended while the retry was prepared.
  if (node.stage === 'queued' && node.phase === 'join' && items.length > 0)
    Object.assign(node, { stage: 'expanded', status: 'running' });
  if (node.stage === 'expanded')
    group.items?.ranges.unshift(...items.map((index): [number, number] => [index, index + 1]));
}

/** A person was told "accepted", so the run does not stop before that revision has had its turn. */
function hasRequestWaiting(s: Scheduler): boolean {
  return hasChange(s, 'record') && s.causes.some(({ taskId }) => taskId === undefined);
}

function stopIfDeferred(s: Scheduler): void {
  if (hasRequestWaiting(s)) return;
  if (s.stopDeferred && s.error && !s.ending) stop(s, 'stop');
  s.stopDeferred = undefined;
}

export function begin(
  s: Scheduler,
  { policy, carried, version, causes = [] }: Extract<Event, { type: 'begin' }>,
): void {
  for (const name of Object.keys(s.policy?.resources ?? {})) s.capacities.delete(name);
  for (const [name, capacity] of Object.entries(policy.resources)) s.capacities.set(name, capacity);
  s.policy = policy;
  const formerVersion = s.version;
  if (hasChange(s, 'record')) s.version = version;
  if (s.revising) s.unreviewed = undefined;
  s.revising = undefined;
  s.unmet = undefined;
  s.causes.push(...causes);
  s.remaining = carried?.remaining ?? 0;
  s.more = true;
  const kept = new Map(carried?.kept);
  const relocate = (id: string, holder: { origin: Origin }): boolean => {
    const place = kept.get(rootOf(id));
    if (!place) return false;
    const pinned = place.pinned?.concat(holder.origin.pinned ?? []) ?? holder.origin.pinned;
    // The tasks of a sub-plan are defined in a blob of their own, which a revision does not touch.
    holder.origin = id.includes('/') ? { ...holder.origin, page: place.page } : { ...place, pinned };
    return true;
  };
  for (const [id, node] of s.nodes) {
    if (!relocate(id, node)) s.nodes.delete(id);
    else if (node.parent === RUN) Object.assign(node, { dependants: [], spec: { ...node.spec, awaited: true } });
  }
  const former = hasChange(s, 'record') ? carried?.former : undefined;
  s.undo = s.undo.flatMap((undo) => {
    if (undo.origin.former || relocate(undo.undoes, undo)) return undo;
    return former === undefined ? [] : leftBehind(undo, former, formerVersion);
  });
  if (carried) {
    s.retired = carried.counts;
    if (hasChange(s, 'record')) s.retiredProgress = carried.progress;
    if (!s.ending) s.error = carried.error ?? standingError(s);
    s.recent = carried.tasks.map((task, at) => ({ ...task, seq: at - carried.tasks.length }));
    for (const again of carried.again ?? []) takeBack(s.nodes.get(again.id), again);
  }
  reindex(s);
  for (const { id } of carried?.again ?? []) feedItems(s, s.nodes.get(id));
  stopIfDeferred(s);
}

/** Each is a revision of its own, since a later plan in the same one would leave no trace of an earlier. */
function changesWaiting(s: Scheduler): ReplanCause[] {
  return hasChange(s, 'record') ? s.causes.filter(({ change }) => change !== undefined) : [];
}

export function objectionToReplan(s: Scheduler): Ruling | undefined {
  if (s.ending || s.finished) return refused('The run is ending.');
  if (!s.policy) return { verdict: 'not-open', message: 'The run has no plan yet.' };
  if (s.replans + changesWaiting(s).length >= s.policy.maxReplans)
    return refused(`The limit of ${s.policy.maxReplans} replans is reached.`);
  return undefined;
}

export function requestReplan(
  s: Scheduler,
  { cause, by, verified, answerId }: Extract<Event, { type: 'replan' }>,
): Ruling {
  const objection = objectionToReplan(s);
  if (objection) return objection;
  s.causes.push(cause);
  note(s, { type: 'replan-requested', by, verified, answerId, comment: cause.reason });
  return ACCEPTED;
}

/** Trying failed tasks again is a revision that keeps the plan, and is not counted as one. */
export function requestRetry(s: Scheduler, { by, verified, answerId }: Extract<Event, { type: 'retry' }>): Ruling {
  if (s.finished) return { verdict: 'not-open', message: 'The run is ending.' };
  // Told `not-open`, a client would wait for the end, which may in turn be waiting for that client's user.
  if (s.ending) return refused('It is stopping, and may be waiting for an answer. Try again once it has ended.');
  if (!s.policy || s.revising || s.review || s.causes.length > 0) {
    return refused('The plan is being written or reviewed. Try again once it runs.');
  }
  if (s.retired.failed + s.index.counts.failed === 0) return refused('Nothing has failed.');
  s.revising = [{ trigger: 'external-event', reason: 'The failed tasks are tried again.' }];
  s.interrupted = undefined;
  s.refusals = undefined;
  s.index.commands.push({ type: 'retry' });
  note(s, { type: 'retried', by, verified, answerId });
  return ACCEPTED;
}

export function beginRevision(s: Scheduler): void {
  // News that comes while a revision waits for review replaces that revision.
  if (s.causes.length === 0 || (s.revising && !s.review)) return;
  // During a pause, only a person's request spends money on planning.
  if (s.paused && s.causes.every(({ taskId }) => taskId !== undefined)) return;
  s.interrupted = s.review && { request: s.review.request, revising: s.revising };
  const [, second] = changesWaiting(s);
  const later = second ? s.causes.splice(s.causes.indexOf(second)) : [];
  s.revising = [...(s.revising ?? []), ...s.causes];
  s.causes = later;
  s.review = undefined;
  s.replans++;
  s.index.commands.push({ type: 'replan', causes: s.revising });
}

const isNewPolicy = ({ trigger, taskId }: ReplanCause): boolean => trigger === 'policy-change' && taskId === undefined;

/**
 * The revision under way is given up. A review that it interrupted opens again. Otherwise the run goes on, unless a
 * failure or a new policy called for the revision, or nobody has approved the plan that is left.
 */
export function keepPlan(s: Scheduler, error: TaskError, unwritten = false): void {
  const { revising = [], interrupted } = s;
  const earlier = unwritten ? interrupted : undefined;
  const news = revising.slice(earlier?.revising?.length);
  const failure = news.find((cause) => cause.taskId !== undefined || isNewPolicy(cause));
  s.revising = undefined;
  s.interrupted = undefined;
  if (revising.some(isNewPolicy) && (failure || !earlier)) s.unmet = revising.filter(isNewPolicy);
  if (s.ending) return;
  if (earlier && !failure) {
    s.revising = earlier.revising;
    s.review = newGate(s, REVIEW_ID, earlier.request);
  } else if (hasRequestWaiting(s) && !revising.some(isNewPolicy)) {
    s.causes.unshift(...revising.filter(({ taskId }) => taskId !== undefined));
  } else if (failure || s.unreviewed) {
    const { reason = '', taskId = REVIEW_ID } = failure ?? news.at(-1) ?? {};
    s.error ??= { ...error, message: `${reason.replace(/\.?$/, '.')} No revision took over: ${error.message}`, taskId };
    stop(s, 'stop');
  } else stopIfDeferred(s);
}
