// How gates open, and where an open one is found.
import { REVIEW_ID } from '../../plan/statuses.js';
import { hold } from './lifecycle.js';
import { note } from './record.js';
import type { Gate, Node, Scheduler } from './state.js';
import type { GateRequest } from './types.js';

export function issueToken(s: Scheduler, id: string): string {
  s.openings.set(id, (s.openings.get(id) ?? 0) + 1);
  s.index.commands.push({ type: 'gate-opened', id });
  s.serial++;
  return `${s.salt}-${s.serial}`;
}

export function questionOf({ prompt, changes }: GateRequest): string {
  return changes === undefined ? prompt : `${changes} Approve that? The task itself asks: ${prompt}`;
}

export function newGate(s: Scheduler, id: string, request: GateRequest): Gate {
  const token = issueToken(s, id);
  const { data, approvers, quorum, selfApproval, subject, version = s.version } = request;
  note(s, {
    type: 'gate-opened',
    taskId: id,
    gate: token,
    comment: questionOf(request),
    data,
    approvers,
    quorum,
    selfApproval,
    subject,
    version,
  });
  return { request, token, votes: [], comments: [] };
}

/** The writes that wait for this gate's approval to be given again. */
export function awaitingRenewal(s: Scheduler, id: string): Node[] {
  return [...s.index.held].filter(({ wait }) => wait?.renews === id);
}

/** A renewal is asked for under the id of its gate, for as long as a write waits for it and the gate itself is shut. */
export function openRenewals(s: Scheduler): [string, Gate][] {
  return (s.renewals ?? []).filter(([id]) => !s.nodes.get(id)?.wait?.gate && awaitingRenewal(s, id).length > 0);
}

export function openGate(s: Scheduler, node: Node, request: GateRequest): void {
  const until = request.expiresIn === undefined ? undefined : s.now + Math.ceil(request.expiresIn * 1000);
  hold(s, node, { reason: request.reason, until, gate: newGate(s, node.spec.id, request) });
}

export function findGate(s: Scheduler, id: string): Gate | undefined {
  if (id === REVIEW_ID) return s.review;
  return s.nodes.get(id)?.wait?.gate ?? openRenewals(s).find(([gateId]) => gateId === id)?.[1];
}

export function findTokenHolder(s: Scheduler, token: string): string | undefined {
  if (s.review?.token === token) return REVIEW_ID;
  const renewal = openRenewals(s).find(([, gate]) => gate.token === token);
  return renewal?.[0] ?? [...s.index.held].find((node) => node.wait?.gate?.token === token)?.spec.id;
}
