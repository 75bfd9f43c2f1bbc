// Questions for people: the task's own, and those that policy puts before it.
import type { GateRequest, Outcome } from '../../src/engine/scheduler/types.js';
import { needsApproval } from '../../src/engine/traits.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { sha256 } from '../../src/plan/hash.js';
import { canonical, clip, type Json } from '../../src/plan/json.js';
import { fits, keep } from '../../src/run/stored.js';
import type { Question } from '../tasks/handler.js';
import { shownInputs } from './inputs.js';
import { isForEach, listOf } from './items.js';
import { type Progress, saveProgress, type Step } from './step.js';

/** A status lists a hundred gates, and must fit in one Temporal payload. */
const GATE_BYTES = 12_000;

export async function ask(step: Step, question: Question, progress: Progress): Promise<Outcome> {
  const { prompt, data, ...rest } = step.services.redact(question);
  const gate: GateRequest = { ...rest, prompt: clip(prompt, 2000) };
  if (data !== undefined) gate.data = await keep(step.store, data);
  if (fits(gate, GATE_BYTES)) return { kind: 'gate', gate, memo: await saveProgress(step, progress) };
  throw new PlanwrightError(
    'too-large',
    `Its prompt, options and approvers are over the limit of ${GATE_BYTES} bytes.`,
    {
      hint: 'Move long text into the data.',
    },
  );
}

async function whatWouldRun(step: Step): Promise<Json> {
  if (!isForEach(step)) return shownInputs(step, step.scope);
  return (await listOf(step)).map((item, index) => shownInputs(step, { ...step.scope, item, index }));
}

/**
 * Gives the gate that must come first, or the note that a person has passed it. The worker's policy is read at every
 * step, and an approval holds only for the very inputs that were shown.
 */
export async function policyGate(step: Step): Promise<{ gate: Outcome } | { passed: Progress }> {
  const { task, constraints, catalog, progress, parent, request } = step;
  const coveredByList = parent?.approved !== undefined && request.undoes === undefined;
  if (coveredByList || !needsApproval(task, constraints, catalog)) return { passed: {} };
  const data = await whatWouldRun(step);
  const digest = sha256(canonical(data));
  if (progress.approved === digest) return { passed: {} };
  if (progress.asked === 'policy' && progress.shown === digest && request.approval)
    return { passed: { approved: digest, asked: undefined } };
  const what = task.tool ?? task.agent ?? task.type;
  const prompt = `Policy requires approval before "${request.id}" (${what}) runs with these inputs.`;
  return { gate: await ask(step, { reason: 'approval', prompt, data }, { asked: 'policy', shown: digest }) };
}
