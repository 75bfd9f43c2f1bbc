// What a step learns from the run's history just before it acts: whether it was done already, and whether it may be.
import { isGranted } from '../../src/engine/replanner/approvals.js';
import { type Candidate, type Deed, findPrecedent } from '../../src/engine/replanner/deeds.js';
import { isSettled } from '../../src/engine/replanner/heirs.js';
import { describeWrite, itemKind } from '../../src/engine/replanner/identity.js';
import { isCompensation, rootOf } from '../../src/engine/scheduler/rules.js';
import type { FinishedItem, Outcome } from '../../src/engine/scheduler/types.js';
import { writes } from '../../src/engine/traits.js';
import type { JsonObject } from '../../src/plan/json.js';
import type { Task } from '../../src/plan/schema.js';
import { definitionOf } from '../../src/plan/task-types/index.js';
import { shownAnswers } from '../../src/run/history.js';
import type { Write } from '../../src/contract/record.js';
import { shownInputs } from './inputs.js';
import { isForEach } from './items.js';
import { changesBehind } from './questions.js';
import type { StepContext } from './context.js';

export interface Prospect {
  write?: Write;
  finishedItem?: FinishedItem;
  /** The step is not to be taken, and ends like this. */
  instead?: Outcome;
}

/** `shown` is asked for only where the answer depends on it. */
export function kindOfItem(task: Task, shown: () => JsonObject): string {
  const { isGate, chooses } = definitionOf(task);
  return itemKind(task, isGate || chooses ? shown() : undefined);
}

function prospectOf(step: StepContext): Prospect {
  const { request, task, item, idempotencyKey, services } = step;
  if (isForEach(step)) return {};
  const shown = (): JsonObject => shownInputs(step, step.scope);
  if (writes(task, step.catalog)) {
    const approvals = step.gates.length > 0 ? step.gates.map((taskId) => ({ taskId })) : undefined;
    const label = item && services.redact(item.label);
    return { write: { ...describeWrite(task, shown(), item?.identity), item: label, idempotencyKey, approvals } };
  }
  return request.item && item ? { finishedItem: { ...item.identity, kind: kindOfItem(task, shown) } } : {};
}

const when = ({ taskId, version, target }: Deed): string =>
  `as "${taskId}" in version ${version}${target ? ` (${target})` : ''}`;

function standIn(deed: Deed): Outcome {
  if (deed.outcome === 'skipped') return { kind: 'skipped', reason: `it was skipped ${when(deed)}` };
  return { kind: 'succeeded', output: deed.output ?? { value: null }, kept: `already done ${when(deed)}` };
}

function unsure(deed: Deed, isSame: boolean): Outcome {
  const fate = deed.outcome === 'unknown' ? 'may or may not have taken effect' : `was ${deed.outcome}`;
  const doubt = isSame
    ? `It was sent ${when(deed)}, and ${fate}.`
    : `It may repeat a write that ${fate} ${when(deed)}.`;
  return { kind: 'unsure', message: `${doubt} Nothing has been sent now.` };
}

/** Describes what the step is about to do, and finds out whether an earlier version has done it. */
export async function lookBack(step: StepContext): Promise<Prospect> {
  const { request, history, item, store } = step;
  const prospect = prospectOf(step);
  const { write, finishedItem } = prospect;
  const lineage = history.lineage(rootOf(request.id));
  if (!lineage || (!write && !finishedItem) || isCompensation(request.id)) return prospect;
  const candidate: Candidate = {
    ...(write ?? { likeness: { item: item?.identity }, kind: finishedItem?.kind }),
    taskId: request.id,
    item,
    numbered: step.head.numbered,
    siblings: step.siblings,
  };
  const { deed, grade } = findPrecedent(candidate, await history.deeds(store), history) ?? {};
  if (!deed) return prospect;
  const wasReviewed = grade === 'likely' && lineage.reviewed && (item !== undefined || !request.id.includes('/'));
  const isSame = grade === 'same' || wasReviewed === true;
  // One piece of work has one key, so that the other side can tell a repeat too.
  const same =
    write && isSame
      ? { ...prospect, write: { ...write, idempotencyKey: deed.idempotencyKey ?? write.idempotencyKey } }
      : prospect;
  if (isSame && isSettled(deed)) return { ...same, instead: standIn(deed) };
  const isHarmless = deed.outcome === 'failed' || (isSame && !request.unsafe && deed.request === write?.request);
  return isHarmless || request.resolved ? same : { ...same, instead: unsure(deed, isSame) };
}

/** Gives the gate that must be passed again before this write, if there is one. */
export async function renewalNeeded(step: StepContext): Promise<Outcome | undefined> {
  const { request, history, store, version } = step;
  if (isCompensation(request.id)) return undefined;
  const debt = history.owed.get(rootOf(request.id))?.find((each) => !isGranted(each, request.grants));
  if (!debt) return undefined;
  const { gate, approvers, quorum, selfApproval, data, edit } = debt;
  const earlier = shownAnswers(await history.answers(store, gate));
  const prompt = `${changesBehind(step, gate)} Approve that?`;
  return {
    kind: 'gate',
    gate: {
      reason: 'approval',
      renews: gate,
      version,
      round: history.round,
      prompt,
      approvers,
      quorum,
      selfApproval,
      data,
      edit,
      earlier,
    },
  };
}
