// Gates that are asked again, for writes which their approval did not cover. One answer settles all those writes,
// whether they come to the gate before it or after.
import { canonical } from '../../plan/json.js';
import type { TaskError } from '../../contract/status.js';
import { enqueue, hold, refuse } from './lifecycle.js';
import { awaitingRenewal, newGate } from './openings.js';
import { rootOf } from './rules.js';
import type { Gate, Node, Scheduler } from './state.js';
import type { GateRequest, Grant } from './types.js';

const termsOf = ({ version, round, approvers, selfApproval }: GateRequest | Grant): string =>
  canonical([version, round, approvers, selfApproval]);

export function awaitRenewal(s: Scheduler, node: Node, id: string, request: GateRequest): void {
  const refusal = s.refusals?.find(({ gate, version = 0 }) => gate === id && version >= (request.version ?? 0));
  if (refusal) return refuse(s, node, refusal.error);
  const covers = (grant: Grant): boolean =>
    grant.gate === id && termsOf(grant) === termsOf(request) && Math.max(grant.by.length, 1) >= (request.quorum ?? 1);
  // It was given while the step was under way.
  if (s.grants?.some(covers)) return enqueue(s, node);
  const current = s.renewals?.find(([gateId]) => gateId === id)?.[1];
  const isCurrent = current?.request.version === request.version && current?.request.round === request.round;
  const isOpen = isCurrent && awaitingRenewal(s, id).length > 0;
  hold(s, node, { reason: request.reason, renews: id });
  if (!isOpen) s.renewals = [...(s.renewals ?? []).filter(([gateId]) => gateId !== id), [id, newGate(s, id, request)]];
}

function forget(s: Scheduler, id: string): void {
  s.renewals = s.renewals?.filter(([gateId]) => gateId !== id);
}

/** The writes that waited for the approval start again, and each looks for itself whether it is now covered. */
export function grantRenewal(s: Scheduler, id: string, { request, votes }: Gate): void {
  const { version, round, approvers, selfApproval } = request;
  if (version === undefined) return;
  forget(s, id);
  s.grants = [...(s.grants ?? []), { gate: id, version, round, by: votes, approvers, selfApproval }];
  for (const node of awaitingRenewal(s, id)) if (node.stage === 'held') enqueue(s, node);
}

/** It stands until a retry or the next version. */
export function refuseRenewal(s: Scheduler, id: string, error: TaskError): void {
  // Only the plan's own tasks can be owed an approval.
  if (id !== rootOf(id)) return;
  forget(s, id);
  s.refusals = [...(s.refusals ?? []).filter(({ gate }) => gate !== id), { gate: id, version: s.version, error }];
  // The first refusal may have stopped the rest.
  for (const node of awaitingRenewal(s, id)) if (node.stage === 'held') refuse(s, node, error);
}
