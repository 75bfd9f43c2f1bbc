// Judges a run from the ledger, the model's bills, the operator's diary and Temporal's raw histories. It imports
// nothing of the engine.
import type { Diary } from './operator.js';

const decode = (payloads) => JSON.parse(Buffer.from(payloads.payloads[0].data).toString());

export async function historiesOf(workflows, { job, runIds }: Diary) {
  const all = [];
  for (const last of runIds) {
    const chain = [];
    for (let runId = last; runId;) {
      const { events } = await workflows.getHandle(job.id, runId).fetchHistory();
      chain.unshift(events);
      runId = events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
    }
    all.push(...chain);
  }
  return all;
}

function repeatsIn(histories): string[] {
  const recorded = new Set();
  const faults = [];
  for (const events of histories) {
    const scheduled = new Map();
    for (const event of events) {
      const activity = event.activityTaskScheduledEventAttributes;
      const child = event.startChildWorkflowExecutionInitiatedEventAttributes;
      const completed = event.activityTaskCompletedEventAttributes;
      const signal = event.workflowExecutionSignaledEventAttributes;
      const started =
        activity?.activityType.name === 'runTask' ? decode(activity.input) : child && decode(child.input).request;
      if (started) scheduled.set(String(event.eventId), started.id);
      if (started && recorded.has(started.id))
        faults.push(`${started.id} was started again after its result was recorded`);
      const id = completed && scheduled.get(String(completed.scheduledEventId));
      const ended = id
        ? { id, outcome: decode(completed.result) }
        : signal?.signalName === '__stepEnded' && decode(signal.input);
      if (ended && ended.outcome.kind === 'succeeded') recorded.add(ended.id);
    }
  }
  return faults;
}

function ledgerFaults({ job, approvedAt, status }: Diary, entries): string[] {
  const faults = [];
  const writes = new Map(job.writes);
  const isRevised = status.tasks.some(({ taskId }) => taskId === 'added');
  if (job.revised && isRevised) writes.set('added', { idempotent: false, gates: ['plan'] });
  for (const { name } of entries) if (!writes.has(name)) faults.push(`${name} was written, and is in no approved plan`);
  for (const [name, { idempotent, gates }] of writes) {
    const made = entries.filter((entry) => entry.name === name);
    const isOwed = !gates.some((gate) => job.rejected.has(gate));
    if (isOwed && made.length === 0) faults.push(`${name} was lost`);
    if (!idempotent && made.length > 1) faults.push(`${name} was written ${made.length} times`);
    if (new Set(made.map(({ key }) => key)).size > 1) faults.push(`${name} was sent under several keys`);
    const early = made.length > 0 && gates.find((gate) => !(approvedAt.get(gate) < made[0].at));
    if (early) faults.push(`${name} was written before ${early} was approved`);
  }
  return faults;
}

function spendFaults({ budgets, status }: Diary, bills): string[] {
  let billed = 0;
  for (const { usd, at } of bills) {
    billed += usd;
    const cap = Math.max(...budgets.filter((budget) => budget.at <= at).map((budget) => budget.usd));
    if (billed > cap + 1e-9) return [`$${billed} was billed under a budget of $${cap}`];
  }
  return status.spentUsd < billed - 1e-9 ? [`it reports $${status.spentUsd} of the $${billed} that was billed`] : [];
}

export function violationsOf(diary: Diary, histories, entries, bills): string[] {
  const { job, stuck, status, lostAnswers } = diary;
  const mine = ({ run }) => run === job.id;
  const faults = stuck
    ? [`it did not end: ${stuck}`]
    : [
        ...(status.state === 'succeeded' || job.rejected.size > 0
          ? []
          : [`it ended as ${status.state}: ${status.error?.message}`]),
        ...lostAnswers.map((taskId) => `an accepted answer to ${taskId} was lost`),
        ...repeatsIn(histories),
        ...ledgerFaults(diary, entries.filter(mine)),
        ...spendFaults(diary, bills.filter(mine)),
      ];
  return faults.map((fault) => `${job.id}: ${fault}`);
}
