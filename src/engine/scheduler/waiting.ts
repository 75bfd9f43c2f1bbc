// What a run waits for, as people see it. Nothing here changes the scheduler.
import { canonical, isObject, type Json } from '../../plan/json.js';
import { REVIEW_ID } from '../../plan/statuses.js';
import type { Waiting } from '../../contract/status.js';
import type { Stored } from '../../contract/stored.js';
import { usd } from '../../text/format.js';
import { availableUsd, ROUNDING } from './dispatch.js';
import { findGate, openRenewals, questionOf } from './openings.js';
import type { Gate, Scheduler, Wait } from './state.js';

const NAMED_FIELDS = 10;

const valueIn = (stored: Stored | undefined): Json | undefined =>
  stored && 'value' in stored ? stored.value : undefined;

function describeEdit(before: Json | undefined, after: Json | undefined): string {
  if (Array.isArray(before) && Array.isArray(after)) {
    const old = new Set(before.map(canonical));
    const unchanged = after.filter((entry) => old.has(canonical(entry))).length;
    return `: ${unchanged} of ${before.length} kept, ${after.length - unchanged} new or changed`;
  }
  if (!isObject(before) || !isObject(after)) return '';
  const fields = Object.keys({ ...before, ...after }).filter((key) => canonical(before[key]) !== canonical(after[key]));
  return `: ${fields.slice(0, NAMED_FIELDS).join(', ')}${fields.length > NAMED_FIELDS ? ' and more' : ''} changed`;
}

function gateEntry(s: Scheduler, taskId: string, { request, token, votes }: Gate, until?: string): Waiting {
  const { reason, prompt, data, options, approvers, quorum, earlier, work, edit, renews, changes } = request;
  const shown = { data, options, approvers, quorum, votes: quorum === undefined ? undefined : [...votes] };
  const barred = request.selfApproval === false ? s.starter?.by : undefined;
  const entry = { taskId, reason, message: questionOf(request), gate: token, ...shown, barred, until, earlier, work };
  if (!edit) return entry;
  const edited = `${edit.by ?? 'Someone'} edited the data${describeEdit(valueIn(edit.before), valueIn(data))}.`;
  // The task's own prompt was written for the data as it was.
  const question = renews === undefined ? 'Approve it as it now stands?' : prompt;
  const message = [edited, changes, question].filter(Boolean).join(' ');
  return { ...entry, message, edit: { prompt, ...edit } };
}

function waitingEntry(s: Scheduler, taskId: string, { reason, message, until, gate }: Wait): Waiting {
  const time = until === undefined ? undefined : new Date(Math.min(until, 8e15)).toISOString();
  return gate ? gateEntry(s, taskId, gate, time) : { taskId, reason, message, until: time };
}

/** What cannot start even if everything under way turns out to be free. */
function budgetWait(s: Scheduler): Waiting | undefined {
  const node = s.index.queues.first('budget');
  const planning = s.planning?.grantedUsd === undefined ? s.planning?.leastUsd : undefined;
  const needUsd = planning ?? node?.reserveUsd;
  if (needUsd === undefined || s.spentUsd + needUsd <= s.budgetUsd + ROUNDING) return undefined;
  const budgetUsd = Math.ceil((s.budgetUsd - availableUsd(s) + needUsd - ROUNDING) * 100) / 100;
  const message = `It can cost up to ${usd(needUsd)}, which the budget does not cover.`;
  return { taskId: planning === undefined && node ? node.spec.id : REVIEW_ID, reason: 'budget', message, budgetUsd };
}

export function waitingOn(s: Scheduler, id: string): Waiting | undefined {
  const wait = s.nodes.get(id)?.wait;
  if (wait && wait.renews === undefined) return waitingEntry(s, id, wait);
  const gate = findGate(s, id);
  return gate && gateEntry(s, id, gate);
}

/** The questions that no one task holds. */
function questionsOfRun(s: Scheduler): Waiting[] {
  const renewals = openRenewals(s).map(([id, gate]) => gateEntry(s, id, gate));
  return [waitingOn(s, REVIEW_ID), budgetWait(s), ...renewals].filter((waiting) => waiting !== undefined);
}

export function countQuestions(s: Scheduler): number {
  return questionsOfRun(s).length + s.index.questions;
}

/** People first, so that a long list of timers never hides a question. */
export function listWaiting(s: Scheduler, limit: number, offset = 0): Waiting[] {
  const end = offset + limit;
  const people: [string, Wait][] = [];
  const timers: [string, Wait][] = [];
  for (const { spec, wait } of s.index.held) {
    if (people.length >= end) break;
    const list = wait?.reason === 'retry-at' ? timers : people;
    if (wait && wait.renews === undefined && list.length < end) list.push([spec.id, wait]);
  }
  const first = questionsOfRun(s);
  const rest = [...people, ...timers].slice(Math.max(0, offset - first.length), Math.max(0, end - first.length));
  return [...first.slice(offset, end), ...rest.map(([id, wait]) => waitingEntry(s, id, wait))];
}
