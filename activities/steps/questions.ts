// Questions for people: the task's own, and those that policy puts before it.
import { ancestorsOf, pathOf } from '../../src/engine/scheduler/rules.js';
import type { GateRequest, Outcome } from '../../src/engine/scheduler/types.js';
import { needsApproval } from '../../src/engine/traits.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { sha256 } from '../../src/plan/hash.js';
import { canonical, clip, type Json } from '../../src/plan/json.js';
import { LIMITS, tooLarge } from '../../src/plan/limits.js';
import { shownAnswers } from '../../src/run/history.js';
import { headOfData } from '../../src/contract/head.js';
import { keysTo, type Write } from '../../src/contract/record.js';
import { fits, keep } from '../../src/contract/stored.js';
import type { Question } from '../tasks/handler.js';
import { shownInputs } from './inputs.js';
import { isForEach, listOf } from './items.js';
import { type Progress, saveProgress, type StepContext } from './context.js';

/** A status lists a hundred gates, and must fit in one Temporal payload. */
const GATE_BYTES = 12_000;
const INLINE_GATES = 1000;
const SMALL_BYTES = 128;
const GATES_WITH_HEADS = 50;

/** In words, how the writes behind a gate differ from those that it was first asked about. */
export function changesBehind({ history, services }: StepContext, gate: string): string {
  const changes = [...history.owed].flatMap(([taskId, debts]) => {
    const debt = debts.find((each) => each.gate === gate);
    const isRedone = debt && (history.lineage(taskId)?.redoBefore ?? 0) >= debt.since;
    return debt ? `"${taskId}": ${debt.why}${isRedone ? ', and what it has done is to be done again' : ''}.` : [];
  });
  return clip(services.redact(`The plan has changed since "${gate}" was asked. ${changes.join(' ')}`), 2000);
}

/** What people said at earlier openings of the gate. An edit stands for as long as it would edit the same data. */
async function withEarlierAnswers(step: StepContext, gate: GateRequest): Promise<GateRequest> {
  const { request, item, history, store, version } = step;
  const subject = [pathOf(request.id), ...keysTo(item?.identity)].join(' ');
  const answers = await history.answers(store, subject);
  const edited = answers.findLast(({ type }) => type === 'edited');
  const stands = gate.editable && edited && canonical(edited.before) === canonical(gate.data);
  return {
    ...gate,
    ...(stands && { data: edited.data, edit: { by: edited.actor?.name, before: edited.before } }),
    subject: subject === request.id ? undefined : subject,
    earlier: shownAnswers(answers),
    ...(gate.editable &&
      history.renewable.has(request.id) && { version, round: history.round, changes: changesBehind(step, request.id) }),
  };
}

export async function ask(step: StepContext, question: Question, progress: Progress): Promise<Outcome> {
  const { prompt, data, ...rest } = step.services.redact(question);
  const gate: GateRequest = { ...rest, prompt: clip(prompt, 2000) };
  // The scheduler holds every open gate, and a for-each can open thousands.
  const inlineBytes = (step.item?.place.index ?? 0) < INLINE_GATES ? undefined : SMALL_BYTES;
  if (data !== undefined) gate.data = await keep(step.store, data, inlineBytes);
  const hasHead = gate.data && 'blob' in gate.data && (step.item?.place.index ?? 0) < GATES_WITH_HEADS;
  if (fits(gate, GATE_BYTES)) {
    const shown = { ...gate, head: hasHead ? headOfData(data ?? null) : undefined };
    return { kind: 'gate', gate: await withEarlierAnswers(step, shown), memo: await saveProgress(step, progress) };
  }
  throw new PlanwrightError(
    'too-large',
    `Its prompt, options and approvers are over the limit of ${GATE_BYTES} bytes.`,
    {
      hint: 'Move long text into the data.',
    },
  );
}

async function whatWouldRun(step: StepContext): Promise<Json> {
  if (!isForEach(step)) return shownInputs(step, step.scope);
  let bytes = 0;
  return (await listOf(step)).map((item, index) => {
    const inputs = shownInputs(step, { ...step.scope, item, index });
    bytes += JSON.stringify(inputs).length;
    if (bytes <= LIMITS.outputBytes) return inputs;
    throw tooLarge(
      'What its policy gate would show, the inputs of all its items,',
      LIMITS.outputBytes,
      'Split the list, or pass bulk data by its path.',
    );
  });
}

/**
 * Gives the gate that must come first, or the note that a person has passed it. The worker's policy is read at every
 * step, and an approval holds only for the very inputs that were shown, and the approvers who were named.
 */
export async function policyGate(step: StepContext): Promise<{ gate: Outcome } | { passed: Progress }> {
  const { task, constraints, catalog, progress, parent, request } = step;
  const coveredByList = parent?.approved !== undefined && request.undoes === undefined;
  if (coveredByList || !needsApproval(task, constraints, catalog)) return { passed: {} };
  const data = await whatWouldRun(step);
  const { approvers } = constraints;
  const digest = sha256(canonical(approvers ? { data, approvers } : data));
  if (progress.approved === digest) return { passed: {} };
  if (progress.asked === 'policy' && progress.shown === digest && request.approval)
    return { passed: { approved: digest, asked: undefined } };
  const what = task.tool ?? task.agent ?? task.type;
  const prompt = `Policy requires approval before "${request.id}" (${what}) runs with these inputs.`;
  return {
    gate: await ask(step, { reason: 'approval', prompt, data, approvers }, { asked: 'policy', shown: digest }),
  };
}

/** Adds the policy gate that the write has passed, its own or its list's, to the approvals that it runs under. */
export function withPolicyGate({ request, progress, parent }: StepContext, write: Write, passed: Progress): Write {
  if ((parent?.approved ?? passed.approved ?? progress.approved) === undefined) return write;
  const taskId = parent?.approved === undefined ? request.id : (ancestorsOf(request.id).at(-1) ?? request.id);
  return { ...write, approvals: [{ taskId }, ...(write.approvals ?? [])] };
}
