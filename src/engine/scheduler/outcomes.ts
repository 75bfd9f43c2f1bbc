// What follows each way in which a step can end.
import type { TaskError } from '../../contract/status.js';
import { blame, end, endIfHalted, enqueue, expand, fail, hold, isAborting } from './lifecycle.js';
import { move, releaseClaims, setMembers } from './nodes.js';
import { openGate } from './openings.js';
import { noteWrite } from './record.js';
import { awaitRenewal } from './renewals.js';
import { askForRoom } from './room.js';
import { type Fault, nextAttemptIn } from './rules.js';
import type { Node, Scheduler } from './state.js';
import type { Outcome } from './types.js';

/** A lost worker is not the task's fault, but a task that takes every worker down with it must stop somewhere. */
const MAX_INTERRUPTIONS = 10;
const KEPT_ERRORS = 10;

const WORKER_LOST: TaskError = { code: 'interrupted', message: 'The worker was lost while it ran.' };

const isUnsafe = (node: Node): boolean => node.spec.unsafe === true && node.phase === 'run';

export function spend(s: Scheduler, usd: number): void {
  s.spentUsd = Math.round((s.spentUsd + usd) * 1e12) / 1e12;
}

function noteErrors(node: Node, errors: TaskError[]): void {
  node.errors = [...(node.errors ?? []), ...errors].slice(-KEPT_ERRORS);
}

function loseAttempt(node: Node, error: TaskError): void {
  noteErrors(node, [error]);
  node.lost++;
  node.attempting = false;
}

function outcomeUnknown(s: Scheduler, node: Node, error: TaskError): void {
  const message = error.code === 'unrecorded' ? error.message : `${error.message} It may or may not have taken effect.`;
  askPerson(s, node, message);
}

function askPerson(s: Scheduler, node: Node, doubt: string): void {
  // The id holds a place in a list, which a revision may have reordered by the time that a person looks it up.
  const message = node.write?.item === undefined ? doubt : `Item ${node.write.item}: ${doubt}`;
  if (isAborting(s, node)) end(s, node, 'unknown', message);
  else hold(s, node, { reason: 'unknown-outcome', message });
}

function failed(s: Scheduler, node: Node, error: TaskError, fault: Fault): void {
  loseAttempt(node, error);
  node.failures++;
  if (isUnsafe(node) && fault.effect === 'unknown') return outcomeUnknown(s, node, error);
  const retry = node.spec.retry ?? s.policy?.retry;
  const seconds = retry && nextAttemptIn(fault, retry, node.failures, isUnsafe(node));
  if (seconds === 0) return enqueue(s, node);
  if (seconds === undefined && (retry?.strategy !== 'manual' || s.ending)) return fail(s, node, error);
  if (endIfHalted(s, node)) return;
  if (seconds === undefined) hold(s, node, { reason: 'manual-retry', message: error.message });
  else hold(s, node, { reason: 'retry-at', message: error.message, until: s.now + Math.ceil(seconds * 1000) });
}

function interrupted(s: Scheduler, node: Node): void {
  loseAttempt(node, WORKER_LOST);
  if (isUnsafe(node)) return outcomeUnknown(s, node, WORKER_LOST);
  if (++node.interruptions < MAX_INTERRUPTIONS) return enqueue(s, node);
  const hint = "Look in the worker's log for what ends it, then retry the run.";
  fail(s, node, { code: 'interrupted', message: `The worker was lost ${MAX_INTERRUPTIONS} times while it ran.`, hint });
}

function aborted(s: Scheduler, node: Node): void {
  // A process that was ended has certainly not finished, but a request that was cut off may have.
  const isProcess = node.spec.type === 'script' || node.spec.type === 'agent';
  if (isUnsafe(node) && !isProcess) outcomeUnknown(s, node, { code: 'aborted', message: 'It was stopped as it ran.' });
  else if (!endIfHalted(s, node)) interrupted(s, node);
}

export function applyOutcome(s: Scheduler, node: Node, outcome: Outcome): void {
  const billUnknown = node.phase === 'run' && (outcome.kind === 'interrupted' || outcome.kind === 'aborted');
  const costUsd = outcome.costUsd ?? (billUnknown ? node.reserveUsd : 0);
  spend(s, costUsd);
  // Leaving the step frees its slot and its reservation before the phase or the ceiling can change.
  move(s, node, 'blocked', node.status);
  if (node.spec.elastic) node.reserveUsd = node.spec.reserveUsd ?? 0;
  if (outcome.unseen !== undefined) s.unseenSpend = [...new Set([...(s.unseenSpend ?? []), outcome.unseen])];
  node.ticket = undefined;
  node.costUsd += costUsd;
  node.inputs = outcome.inputs ?? node.inputs;
  node.memo = outcome.memo ?? node.memo;
  node.lost += (outcome.attempts ?? 1) - 1;
  node.failures += (outcome.attempts ?? 1) - 1;
  if (outcome.errors) noteErrors(node, outcome.errors);
  noteWrite(s, node, outcome);

  switch (outcome.kind) {
    case 'succeeded':
      node.output = outcome.output;
      node.branch = outcome.branch;
      if (outcome.counts) setMembers(s, node, outcome.counts);
      node.finishedItem = outcome.finishedItem;
      end(s, node, 'succeeded', outcome.kept);
      if (outcome.failure) blame(s, node, outcome.failure);
      return;
    case 'skipped':
      node.attempting = false;
      return end(s, node, 'skipped', outcome.reason);
    case 'unsure':
      node.attempting = false;
      if (!endIfHalted(s, node)) askPerson(s, node, outcome.message);
      return;
    case 'proceed':
      node.phase = 'run';
      node.approval = undefined;
      return enqueue(s, node);
    case 'needs':
      node.reserveUsd = outcome.reserveUsd;
      if (outcome.roomBytes) askForRoom(s, node, outcome.roomBytes);
      if (!node.group) releaseClaims(s, node);
      return enqueue(s, node);
    case 'gate':
      node.approval = undefined;
      if (endIfHalted(s, node)) return;
      return outcome.gate.renews === undefined
        ? openGate(s, node, outcome.gate)
        : awaitRenewal(s, node, outcome.gate.renews, outcome.gate);
    case 'expand':
      node.approval = undefined;
      node.failures = 0;
      node.reserveUsd = node.spec.reserveUsd ?? 0;
      return expand(s, node, outcome.expansion);
    case 'failed':
      return failed(s, node, outcome.error, outcome);
    case 'interrupted':
      return interrupted(s, node);
    case 'aborted':
      return aborted(s, node);
  }
}
