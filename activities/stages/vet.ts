// Tries a `replan` message out before the run accepts it, so that one which cannot take effect changes nothing.
import { plannerModel } from '../../src/engine/planner/model/choice.js';
import { type Diagnostic, hasErrors } from '../../src/plan/diagnostics.js';
import { PlanwrightError, valueOf } from '../../src/plan/failure.js';
import { constraintsSchema } from '../../src/plan/schema.js';
import type { Handle, Metered, VetInput, Vetted } from '../../src/run/protocol.js';
import { load, type Stored } from '../../src/contract/stored.js';
import { readValue } from '../../src/sources/document/index.js';
import { type Activity, errorOf } from '../runtime.js';
import { analyze } from './analyze.js';
import { type Brief, plannerNamed } from '../brief.js';
import { estimate } from './estimate.js';
import { generate } from './generate.js';
import { graph } from './graph.js';
import { validate } from './validate.js';

const FREE = { allowanceUsd: 0 };

function passed<T extends { diagnostics: Diagnostic[] }>(checked: T): T {
  if (hasErrors(checked.diagnostics)) throw PlanwrightError.from(checked.diagnostics);
  return checked;
}

function resultOf<T>(result: Metered<T>): T | undefined {
  if ('error' in result) throw new PlanwrightError(result.error.code, result.error.message, result.error);
  return 'value' in result ? result.value : undefined;
}

/** A model is asked once, and paid, so what it will write cannot be tried out. Nor can a planner of the user's own. */
async function isForeseeable(activity: Activity, handle: Handle): Promise<boolean> {
  const { plan, goal, strategy } = await load(activity.store, handle as Stored<Brief>);
  if (plan || goal.domain) return true;
  const hasOwnWay = strategy !== undefined && plannerNamed(activity, strategy).replan !== undefined;
  return !hasOwnWay && plannerModel(await activity.services.catalog(), goal.constraints).value === undefined;
}

async function tryOut(activity: Activity, { subject, revision }: VetInput): Promise<void> {
  const analyzed = resultOf(await analyze(activity, { ...subject, ...FREE }));
  if (!analyzed || !(await isForeseeable(activity, passed(analyzed).brief))) return;
  const { brief } = analyzed;
  const draft = resultOf(await generate(activity, { brief, revision, ...FREE }));
  const plan = draft && passed(draft).plan;
  if (!plan) return;
  const linked = await graph(activity, { plan, brief });
  const input = { plan: linked.plan, brief, fixed: draft.fixed };
  const priced = hasErrors(linked.diagnostics) ? undefined : await estimate(activity, input);
  passed(await validate(activity, { ...input, plan: priced?.plan ?? linked.plan }));
  if (priced) passed(priced);
}

async function askedBudget({ store }: Activity, { subject }: VetInput): Promise<number | undefined> {
  const change = subject.causes.at(-1)?.change;
  const { constraints } = change ? await load(store, change) : {};
  const { budgetUsd } = constraints ? valueOf(readValue(constraints, constraintsSchema)) : {};
  if (budgetUsd === undefined || budgetUsd <= subject.budgetUsd) return budgetUsd;
  throw new PlanwrightError('contradiction', `Constraints can only tighten, and the budget is $${subject.budgetUsd}.`, {
    hint: 'Raise it with `planwright budget`.',
  });
}

export async function vet(activity: Activity, input: VetInput): Promise<Vetted> {
  try {
    const budgetUsd = await askedBudget(activity, input);
    await tryOut(activity, {
      ...input,
      subject: { ...input.subject, budgetUsd: budgetUsd ?? input.subject.budgetUsd },
    });
    return { budgetUsd };
  } catch (thrown) {
    if (!(thrown instanceof PlanwrightError) || thrown.retryable) throw thrown;
    return { error: errorOf(thrown, activity.services) };
  }
}
