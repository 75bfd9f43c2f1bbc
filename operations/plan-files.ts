// Plans as the operations read them: with the caller's inputs and budget, and with a line for every problem.
import { experienceOf } from '../src/adapters/learned.js';
import { withNamedPlans } from '../src/adapters/named-plans.js';
import type { Catalog } from '../src/engine/catalog.js';
import type { Learned } from '../src/engine/estimator/index.js';
import { type CheckOptions, checkPlan, type Priced } from '../src/engine/pipeline.js';
import type { Diagnostic } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { bindInputs } from '../src/sources/plan-file.js';
import type { PlanWithInputs } from './fields.js';
import type { Context } from './operation.js';
import { readInputs, readPlanSource } from './request.js';

export interface CheckedPlan extends Partial<Priced> {
  catalog: Catalog;
  learned?: Learned;
  diagnostics: Diagnostic[];
}

/** Everything that a worker started here would check before it published the plan. */
export async function checkSource(
  source: PlanWithInputs,
  context: Context,
  { quick }: Pick<CheckOptions, 'quick'> = {},
): Promise<CheckedPlan> {
  const { budgetUsd } = source;
  const document = await readPlanSource(source, context);
  const inputs = await readInputs(source, document.value?.inputs, context);
  const services = await context.services();
  const whole = document.value && (await withNamedPlans(document.value, services.config));
  const bound = whole?.value ? bindInputs(whole.value, inputs) : whole;
  const draft = bound?.value;
  const catalog = await services.catalog({ tasks: draft?.tasks ?? [] });
  const constraints = budgetUsd === undefined ? draft?.constraints : { ...draft?.constraints, budgetUsd };
  const learned = quick ? undefined : await experienceOf(services).read();
  const checked = draft && checkPlan({ ...draft, constraints }, catalog, { quick, learned, offline: true });
  const found = [...(bound?.diagnostics ?? []), ...(checked?.diagnostics ?? [])];
  return { ...checked, catalog, learned, diagnostics: [...document.diagnostics, ...document.locate(found)] };
}

/** A plan over its budget or its time limit still has an estimate, which is how one finds out why. */
export async function priceSource(source: PlanWithInputs, context: Context): Promise<CheckedPlan & Priced> {
  const checked = await checkSource(source, context);
  const { plan, estimate, diagnostics } = checked;
  if (!plan || !estimate) throw PlanwrightError.from(diagnostics);
  return { ...checked, plan, estimate };
}
