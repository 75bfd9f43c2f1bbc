// The pure stages between a draft and a plan that may run. The workflow runs them one activity each.
import { type Diagnostic, hasErrors } from '../plan/diagnostics.js';
import { planHash } from '../plan/hash.js';
import type { Plan } from '../plan/schema.js';
import type { Catalog } from './catalog.js';
import { estimateCost, estimatePlan } from './estimator/index.js';
import type { Learned } from './estimator/learned.js';
import { linkPlan } from './graph/index.js';
import { optimize } from './optimizer/index.js';
import { validatePlan } from './validator/index.js';

export interface PricingOptions {
  learned?: Learned;
  /** Tasks that have begun or finished, which the optimizer leaves alone. */
  fixed?: Set<string>;
}

export interface Priced {
  /** Optimised, and with its `estimate`. */
  plan: Plan;
  estimate: ReturnType<typeof estimatePlan>;
}

/** A plan that was published and has not been edited since runs exactly as it was read. */
function isAsPublished(plan: Plan): boolean {
  return plan.metadata?.planId !== undefined && plan.metadata.planId === planHash(plan);
}

/** Optimises and estimates a linked plan whose graph is sound. */
export function price(linked: Plan, catalog: Catalog, { learned, fixed }: PricingOptions = {}): Priced {
  const { plan, notes } = isAsPublished(linked) ? { plan: linked, notes: [] } : optimize(linked, catalog, { fixed });
  const estimate = estimatePlan(plan, catalog, { learned });
  const metadata =
    notes.length > 0 ? { ...plan.metadata, notes: [...(plan.metadata?.notes ?? []), ...notes] } : plan.metadata;
  return { plan: { ...plan, metadata, estimate: estimate.estimate }, estimate };
}

export interface CheckOptions extends PricingOptions {
  /** The plan is not to be run, so its tools need not exist. */
  planOnly?: boolean;
  /** No worker is at hand, so the lack of a model is only a warning. */
  offline?: boolean;
  /** Only the diagnostics are wanted, so no schedule is searched for or simulated. */
  quick?: boolean;
}

/** Links, validates, optimises and estimates. `plan` is absent when it is too broken to be priced. */
export function checkPlan(
  draft: Plan,
  catalog: Catalog,
  options: CheckOptions = {},
): Partial<Priced> & { diagnostics: Diagnostic[] } {
  const linked = linkPlan(draft);
  const diagnostics = validatePlan(linked, catalog, options);
  if (hasErrors(diagnostics)) return { diagnostics };
  if (options.quick) {
    const { plan } = optimize(linked, catalog, { order: false });
    return { plan, diagnostics: [...diagnostics, ...estimateCost(plan, catalog).diagnostics] };
  }
  const priced = price(linked, catalog, options);
  return { ...priced, diagnostics: [...diagnostics, ...priced.estimate.diagnostics] };
}
