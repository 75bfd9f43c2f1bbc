// Everything that can be asked of Planwright, for any front end. A handler imports what is slow to load when it runs.
import type { z } from 'zod';
import { catalog, estimate, schema, simulate, validate } from './check.js';
import { diff, graph } from './compare.js';
import { list, result, show, status } from './inspect.js';
import { call, type Context } from './operation.js';
import { PHASE_RUNS, phaseCheck } from './phases.js';
import { audit, inbox, watch } from './record.js';
import { interviewAnswer, interviewSave, interviewStart, route } from './sources.js';
import { plan, retry, run } from './start.js';
import { approve, budget, cancel, pause, reject, replan, resolve, resume } from './steer.js';
import { plans, triggers, triggersApply, triggersFire } from './triggers.js';

export const OPERATIONS = {
  schema,
  catalog,
  validate,
  estimate,
  simulate,
  graph,
  diff,
  plan,
  run,
  retry,
  status,
  list,
  result,
  show,
  inbox,
  audit,
  watch,
  approve,
  reject,
  resolve,
  budget,
  replan,
  pause,
  resume,
  cancel,
  plans,
  triggers,
  triggers_apply: triggersApply,
  triggers_fire: triggersFire,
  phase_check: phaseCheck,
  ...PHASE_RUNS,
  route,
  interview_start: interviewStart,
  interview_answer: interviewAnswer,
  interview_save: interviewSave,
};

export type OperationName = keyof typeof OPERATIONS;
export type Input<Name extends OperationName> = z.input<(typeof OPERATIONS)[Name]['input']>;
export type Result<Name extends OperationName> = Awaited<ReturnType<(typeof OPERATIONS)[Name]['handle']>>;

export interface Performed<Name extends OperationName> {
  result: Result<Name>;
  /** What `--json` prints. */
  json: unknown;
}

export function perform<Name extends OperationName>(
  name: Name,
  input: Input<Name>,
  context: Context,
): Promise<Performed<Name>> {
  return call(OPERATIONS[name], input, context) as Promise<Performed<Name>>;
}
