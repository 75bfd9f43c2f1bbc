// A run's record, for reading and for spreadsheets.
import type { JsonObject } from '../plan/json.js';
import type { RunEvent, WriteOutcome } from '../contract/record.js';
import { fit, painter, type Tone, type ViewOptions } from './style.js';
import { plural, thousands, usd } from '../text/format.js';
import { editLines } from './waiting.js';

export const OUTCOMES: Record<WriteOutcome, string> = {
  done: 'done',
  failed: 'failed',
  unknown: 'outcome unknown',
  skipped: 'skipped',
  kept: 'done before, not sent again',
};

const TONES: Partial<Record<string, Tone>> = {
  approved: 'green',
  done: 'green',
  rejected: 'red',
  failed: 'red',
  unknown: 'red',
  edited: 'yellow',
  'gate-opened': 'yellow',
};

export const AUDIT_COLUMNS = [
  'seq',
  'time',
  'type',
  'taskId',
  'actor',
  'verified',
  'comment',
  'version',
  'item',
  'target',
  'outcome',
  'approvals',
  'request',
  'idempotencyKey',
  'gate',
  'action',
  'budgetUsd',
  'state',
  'data',
  'before',
];

function approvalsText({ approvals = [] }: RunEvent): string {
  return approvals.map(({ taskId, by = [] }) => (by.length > 0 ? `${taskId} (${by.join(', ')})` : taskId)).join(', ');
}

/** An event with nothing nested but a gate's data. */
export function auditRow(event: RunEvent): JsonObject {
  const { actor } = event;
  const [data, before] = [event.data, event.before].map((one) => (one && 'value' in one ? one.value : one));
  const row = {
    ...event,
    actor: actor?.name,
    verified: actor?.verified,
    approvals: approvalsText(event),
    data,
    before,
  };
  return row as JsonObject;
}

function detailsOf(event: RunEvent): string {
  const { type, taskId, item, target, outcome, actor, version, action, budgetUsd, state, comment } = event;
  const isAboutPlan = type === 'planned' || type === 'replanned';
  const approvals = approvalsText(event);
  const parts = [
    isAboutPlan && version !== undefined && `version ${version}`,
    taskId,
    item && `(${item})`,
    target && `${target}:`,
    outcome && OUTCOMES[outcome],
    approvals && `· approved at ${approvals}`,
    action && `(${action})`,
    budgetUsd !== undefined && `budget ${usd(budgetUsd)}`,
    state,
    actor && `by ${actor.name}${actor.verified ? ' (verified)' : ''}`,
    comment && `"${comment}"`,
  ];
  return parts.flatMap((part) => (part ? fit(part, 500) : [])).join(' ');
}

/** The columns have fixed widths, so that lines which come one at a time still align. */
export function renderEvent(event: RunEvent, options: ViewOptions = {}): string {
  const paint = painter(options);
  const { seq, time, type, outcome, state, before, data } = event;
  const tone = TONES[outcome ?? state ?? type] ?? 'cyan';
  const when = paint.dim(`${String(seq).padStart(4)}  ${time.replace(/\.\d+Z$/, 'Z')}`);
  const line = `${when}  ${paint[tone](type.padEnd(11))}  ${detailsOf(event)}`.trimEnd();
  const changes = type === 'edited' ? editLines(before, data, options) : [];
  return [line, ...changes.map((change) => ' '.repeat(39) + change)].join('\n');
}

export function renderAudit(events: RunEvent[], options: ViewOptions = {}): string {
  const outcomes = Object.entries(OUTCOMES).flatMap(([outcome, words]) => {
    const count = events.filter((event) => event.type === 'write' && event.outcome === outcome).length;
    return count > 0 ? `${thousands(count)} ${words}` : [];
  });
  const summary = [
    `${plural(events.length, 'event')}.`,
    outcomes.length > 0 && `Writes: ${outcomes.join('; ')}.`,
    events.some(({ actor }) => actor && !actor.verified) &&
      'A name is as its sender gave it, unless it is marked verified.',
  ];
  return [...events.map((event) => renderEvent(event, options)), '', summary.filter(Boolean).join(' ')]
    .join('\n')
    .replace(/^\n/, '');
}
