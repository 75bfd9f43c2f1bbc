// Gates, and what people's answers do to them.
import { canonical, isObject } from '../../plan/json.js';
import { REVIEW_ID } from '../../plan/statuses.js';
import type { AnswerReceipt, TaskError, Verdict } from '../../run/status.js';
import { end, enqueue, fail, hold, mayReplan, stop } from './lifecycle.js';
import { rootOf } from './rules.js';
import type { Gate, Node, Scheduler } from './state.js';
import type { Event, GateRequest, Vote } from './types.js';

export type Ruling = Omit<AnswerReceipt, 'answerId'>;

function issueToken(s: Scheduler, id: string): string {
  s.openings.set(id, (s.openings.get(id) ?? 0) + 1);
  s.index.commands.push({ type: 'gate-opened', id });
  return `${s.salt}-${++s.serial}`;
}

export function newGate(s: Scheduler, id: string, request: GateRequest): Gate {
  return { request, token: issueToken(s, id), votes: [], comments: [] };
}

export function openGate(s: Scheduler, node: Node, request: GateRequest): void {
  const until = request.expiresIn === undefined ? undefined : s.now + Math.ceil(request.expiresIn * 1000);
  hold(s, node, { reason: request.reason, until, gate: newGate(s, node.spec.id, request) });
}

function gateOf(s: Scheduler, id: string): Gate | undefined {
  return id === REVIEW_ID ? s.review : s.nodes.get(id)?.wait?.gate;
}

function holderOf(s: Scheduler, token: string): string | undefined {
  if (s.review?.token === token) return REVIEW_ID;
  return [...s.index.held].find((node) => node.wait?.gate?.token === token)?.spec.id;
}

function exists(s: Scheduler, id: string): boolean {
  const mayYetAppear = !s.policy || s.remaining > 0 || (s.nodes.get(rootOf(id))?.stage ?? 'ended') !== 'ended';
  return id === REVIEW_ID || s.nodes.has(id) || mayYetAppear || s.recent.some(({ taskId }) => taskId === id);
}

function noGate(s: Scheduler, id: string): [Verdict, string] {
  if (s.openings.has(id)) return ['already-decided', `The gate of "${id}" is closed.`];
  if (exists(s, id)) return ['not-open', `"${id}" is not waiting for an answer.`];
  return ['unknown', `The run has no task "${id}".`];
}

const isEdit = ({ request }: Gate, { approve, data }: Vote): boolean =>
  approve && data !== undefined && canonical(data) !== canonical(request.data);

function objection(s: Scheduler, id: string, gate: Gate, vote: Vote): [Verdict, string] | undefined {
  const { approvers, quorum = 1, options, editable } = gate.request;
  if (vote.gate === undefined ? (s.openings.get(id) ?? 0) > 1 : vote.gate !== gate.token) {
    return ['stale', `The gate of "${id}" has changed. Look at it again, then answer with the gate ${gate.token}.`];
  }
  if (approvers && !approvers.includes(vote.by ?? '')) {
    return ['not-allowed', `"by" must be one of ${approvers.join(', ')}.`];
  }
  if (!vote.approve) return undefined;
  if (quorum > 1 && !vote.by) return ['not-allowed', `It needs ${quorum} different people, so "by" is required.`];
  if (options) {
    const chosen = options.some((option) => canonical({ value: option }) === canonical(vote.data));
    return chosen ? undefined : ['not-allowed', `"data" must be one of ${JSON.stringify(options)}.`];
  }
  if (isEdit(gate, vote)) return editable ? undefined : ['not-allowed', 'What this gate shows cannot be edited.'];
  return vote.by && gate.votes.includes(vote.by) ? ['already-decided', `${vote.by} has already approved.`] : undefined;
}

/**
 * The revision under way is given up. A review that it interrupted opens again. Otherwise the run goes on, unless a
 * failure or a new policy called for the revision, or nobody has approved the plan that is left.
 */
export function keepPlan(s: Scheduler, error: TaskError, unwritten = false): void {
  const { revising = [], interrupted } = s;
  const earlier = unwritten ? interrupted : undefined;
  const news = revising.slice(earlier?.revising?.length);
  const failure = news.find(({ taskId, trigger }) => taskId !== undefined || trigger === 'policy-change');
  s.revising = s.interrupted = undefined;
  if (s.ending) return;
  if (earlier && !failure) {
    s.revising = earlier.revising;
    s.review = newGate(s, REVIEW_ID, earlier.request);
  } else if (failure || s.unreviewed) {
    const { reason = '', taskId = REVIEW_ID } = failure ?? news.at(-1) ?? {};
    s.error ??= { ...error, message: `${reason.replace(/\.?$/, '.')} No revision took over: ${error.message}`, taskId };
    stop(s, 'stop');
  }
}

function closeReview(s: Scheduler, refusal: TaskError | undefined, explained: boolean): void {
  s.review = undefined;
  s.index.commands.push({ type: 'reviewed', approved: !refusal });
  if (!refusal) {
    // A revision counts only once it has taken over.
    if (!s.revising) s.unreviewed = undefined;
  } else if (explained && mayReplan(s)) {
    s.causes.push(...(s.revising ?? []), { trigger: 'rejection', reason: refusal.message });
    s.revising = undefined;
  } else if (s.revising && !s.unreviewed) {
    keepPlan(s, refusal);
  } else {
    s.revising = undefined;
    s.error ??= { ...refusal, taskId: REVIEW_ID };
    stop(s, 'stop');
  }
}

function close(s: Scheduler, id: string, gate: Gate, { approve, by, comment }: Vote): void {
  const node = s.nodes.get(id);
  if (!node) {
    closeReview(s, approve ? undefined : { code: 'rejected', message: rejection(by, comment) }, comment !== undefined);
  } else if (approve) {
    node.approval = { by: gate.votes, comment: gate.comments.join('\n') || undefined, data: gate.request.data };
    enqueue(s, node);
  } else {
    const error: TaskError = { code: 'rejected', message: rejection(by, comment) };
    node.errors = [...(node.errors ?? []), error];
    fail(s, node, error);
  }
}

function rejection(by: string | undefined, comment: string | undefined): string {
  return `Rejected${by ? ` by ${by}` : ''}${comment ? `: ${comment}` : '.'}`;
}

export function applyVote(s: Scheduler, vote: Vote): Ruling {
  const taskId = vote.taskId ?? (vote.gate === undefined ? undefined : holderOf(s, vote.gate));
  if (taskId === undefined) {
    if (vote.gate !== undefined) return { verdict: 'stale', message: 'No open gate has that token.' };
    return { verdict: 'ambiguous', message: 'Name the gate with "taskId".' };
  }
  const gate = gateOf(s, taskId);
  const refusal = gate ? objection(s, taskId, gate, vote) : noGate(s, taskId);
  if (refusal || !gate) return { taskId, verdict: refusal?.[0] ?? 'not-open', message: refusal?.[1] };

  const edited = isEdit(gate, vote);
  if (edited) Object.assign(gate, { request: { ...gate.request, data: vote.data }, votes: [], comments: [] });
  if (vote.by) gate.votes.push(vote.by);
  if (vote.comment) gate.comments.push(vote.comment);
  const missing = (gate.request.quorum ?? 1) - Math.max(gate.votes.length, 1);
  if (!vote.approve || missing <= 0) {
    close(s, taskId, gate, vote);
    return { taskId, verdict: 'accepted' };
  }
  if (edited) gate.token = issueToken(s, taskId);
  const voided = edited ? ` The edit voids earlier approvals; the gate is now ${gate.token}.` : '';
  return { taskId, verdict: 'accepted', message: `It needs ${missing} more.${voided}` };
}

export function applyResolution(s: Scheduler, { resolution }: Extract<Event, { type: 'resolve' }>): Ruling {
  const { taskId, action, output = { value: null }, by } = resolution;
  const node = s.nodes.get(taskId);
  if (node?.wait?.reason !== 'unknown-outcome' && node?.wait?.reason !== 'manual-retry') {
    if (!exists(s, taskId)) return { taskId, verdict: 'unknown', message: `The run has no task "${taskId}".` };
    const verdict = node?.stage === 'ended' ? 'already-decided' : 'not-open';
    return { taskId, verdict, message: `"${taskId}" is not waiting to be resolved.` };
  }
  const who = by ? ` by ${by}` : '';
  if (action === 'retry') {
    node.failures = 0;
    if (node.status === 'unknown') node.resolved = true;
    enqueue(s, node);
  } else if (action === 'skip') {
    end(s, node, 'skipped', `skipped${who}`);
  } else {
    node.output = output;
    if (node.spec.type === 'conditional')
      node.branch = 'value' in output && isObject(output.value) && !!output.value['result'];
    end(s, node, 'succeeded', `marked done${who}`);
  }
  return { taskId, verdict: 'accepted' };
}
