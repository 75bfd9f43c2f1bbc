// Gates, and what people's answers do to them.
import { canonical, isObject } from '../../plan/json.js';
import { REVIEW_ID } from '../../plan/statuses.js';
import { mayAnswer } from '../../contract/identity.js';
import type { TaskError, Verdict } from '../../contract/status.js';
import { hasChange } from './changes.js';
import { end, enqueue, mayReplan, refuse, stop } from './lifecycle.js';
import { findGate, findTokenHolder, issueToken } from './openings.js';
import { note } from './record.js';
import { grantRenewal, refuseRenewal } from './renewals.js';
import { keepPlan } from './revisions.js';
import { rootOf, type Ruling } from './rules.js';
import type { Gate, Scheduler } from './state.js';
import type { Event, Vote } from './types.js';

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
  const { approvers, quorum = 1, options, editable, selfApproval } = gate.request;
  if (vote.gate === undefined ? (s.openings.get(id) ?? 0) > 1 : vote.gate !== gate.token) {
    return ['stale', `The gate of "${id}" has changed. Look at it again, then answer with the gate ${gate.token}.`];
  }
  if (approvers && !mayAnswer({ approvers }, { name: vote.by ?? '', groups: vote.groups })) {
    const subject = vote.verified ? `${vote.by} may not answer this gate: an approver` : '"by"';
    return ['not-allowed', `${subject} must be one of ${approvers.join(', ')}.`];
  }
  if (!vote.approve) return undefined;
  if (vote.redo && id !== REVIEW_ID) return ['not-allowed', `Only the review of a plan, "${REVIEW_ID}", takes "redo".`];
  if (quorum > 1 && !vote.by) return ['not-allowed', `It needs ${quorum} different people, so "by" is required.`];
  if (selfApproval === false && !vote.by) return ['not-allowed', 'It has `selfApproval: false`, so "by" is required.'];
  if (selfApproval === false && vote.by === s.starter?.by)
    return ['not-allowed', `${vote.by} started the run, so someone else must answer this gate.`];
  if (options) {
    const chosen = options.some((option) => canonical({ value: option }) === canonical(vote.data));
    return chosen ? undefined : ['not-allowed', `"data" must be one of ${JSON.stringify(options)}.`];
  }
  if (isEdit(gate, vote)) return editable ? undefined : ['not-allowed', 'What this gate shows cannot be edited.'];
  return vote.by && gate.votes.includes(vote.by) ? ['already-decided', `${vote.by} has already approved.`] : undefined;
}

function closeReview(s: Scheduler, refusal: TaskError | undefined, { comment, redo }: Vote): void {
  s.review = undefined;
  s.index.commands.push({ type: 'reviewed', approved: !refusal, redo });
  if (!refusal) {
    // A revision counts only once it has taken over.
    if (!s.revising) s.unreviewed = undefined;
  } else if (comment !== undefined && mayReplan(s)) {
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

function close(s: Scheduler, id: string, gate: Gate, vote: Vote): void {
  const refusal: TaskError | undefined = vote.approve
    ? undefined
    : { code: 'rejected', message: rejection(vote.by, vote.comment) };
  if (id === REVIEW_ID) return closeReview(s, refusal, vote);
  if (refusal) refuseRenewal(s, id, refusal);
  else grantRenewal(s, id, gate);
  const node = s.nodes.get(id);
  if (node?.wait?.gate !== gate) return;
  if (refusal) return refuse(s, node, refusal);
  node.approval = { by: gate.votes, comment: gate.comments.join('\n') || undefined, data: gate.request.data };
  enqueue(s, node);
}

function applyEdit(s: Scheduler, taskId: string, gate: Gate, { by, verified, data }: Vote): void {
  const { request } = gate;
  const before = request.edit ? request.edit.before : request.data;
  note(s, { type: 'edited', taskId, by, verified, gate: gate.token, subject: request.subject, before, data });
  const edit = hasChange(s, 'record') ? { by, before } : undefined;
  Object.assign(gate, { request: { ...request, data, edit }, votes: [], comments: [] });
}

function rejection(by: string | undefined, comment: string | undefined): string {
  return `Rejected${by ? ` by ${by}` : ''}${comment ? `: ${comment}` : '.'}`;
}

export function applyVote(s: Scheduler, vote: Vote): Ruling {
  const taskId = vote.taskId ?? (vote.gate === undefined ? undefined : findTokenHolder(s, vote.gate));
  if (taskId === undefined) {
    if (vote.gate !== undefined) return { verdict: 'stale', message: 'No open gate has that token.' };
    return { verdict: 'ambiguous', message: 'Name the gate with "taskId".' };
  }
  const gate = findGate(s, taskId);
  const refusal = gate ? objection(s, taskId, gate, vote) : noGate(s, taskId);
  if (refusal || !gate) return { taskId, verdict: refusal?.[0] ?? 'not-open', message: refusal?.[1] };

  const edited = isEdit(gate, vote);
  const { subject, options, version = s.version } = gate.request;
  // A decision is answered with its choice as the data, which is no edit of anything.
  if (options) gate.request = { ...gate.request, data: vote.data ?? gate.request.data };
  else if (edited) applyEdit(s, taskId, gate, vote);
  const { by, verified, comment, answerId } = vote;
  const answer = { data: options && vote.data, action: vote.approve && vote.redo ? 'redo' : undefined };
  const type = vote.approve ? 'approved' : 'rejected';
  note(s, { type, taskId, by, verified, comment, answerId, gate: gate.token, subject, version, ...answer });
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
  const { taskId, action, output = { value: null }, by, verified, answerId } = resolution;
  const node = s.nodes.get(taskId);
  if (node?.wait?.reason !== 'unknown-outcome' && node?.wait?.reason !== 'manual-retry') {
    if (!exists(s, taskId)) return { taskId, verdict: 'unknown', message: `The run has no task "${taskId}".` };
    const verdict = node?.stage === 'ended' ? 'already-decided' : 'not-open';
    return { taskId, verdict, message: `"${taskId}" is not waiting to be resolved.` };
  }
  note(s, {
    type: 'resolved',
    taskId,
    by,
    verified,
    answerId,
    action,
    ...node.write,
    output: action === 'done' ? output : undefined,
  });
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
