// From a request to a goal, and from a goal to a draft. The stages and a sub-goal's task both plan this way.
import { z } from 'zod';
import { analyzeGoal, analyzePlan } from '../src/engine/analyzer/index.js';
import type { Catalog } from '../src/engine/catalog.js';
import { contradictions, tighten } from '../src/engine/constraints.js';
import { selectGoal } from '../src/engine/planner/domain/index.js';
import type { Draft, Goal, Planner, PlanningContext, Setback } from '../src/engine/planner/planner.js';
import type { Checked } from '../src/plan/diagnostics.js';
import { PlanwrightError, valueOf } from '../src/plan/failure.js';
import { own } from '../src/plan/json.js';
import { type Constraints, constraintsSchema, json, jsonObject, type Plan } from '../src/plan/schema.js';
import { suggest } from '../src/plan/suggest.js';
import type { Handle } from '../src/run/protocol.js';
import { readDomainValue } from '../src/sources/domain/index.js';
import type { Domain } from '../src/sources/domain/schema.js';
import { bindInputs, inputValues } from '../src/sources/plan-file.js';
import type { Runtime } from './runtime.js';

export const requestSchema = z.strictObject({
  goal: z.string().optional(),
  domain: json.optional(),
  inputs: jsonObject.optional(),
  strategy: z.string().optional(),
  options: jsonObject.optional(),
  constraints: constraintsSchema.optional(),
  planOnly: z.boolean().optional(),
  acceptPlan: z.boolean().optional(),
});

export type Request = z.output<typeof requestSchema>;

/** All that planning knows before it writes a plan. */
export interface Brief {
  goal: Goal;
  /** Absent for a plan file. */
  strategy?: string;
  why?: string;
  /** A plan that was given, so that none is written. */
  plan?: Handle;
  setbacks: Setback[];
}

export function plannerNamed({ planners }: Pick<Runtime, 'planners'>, name: string): Planner {
  const planner = planners.findLast((each) => each.name === name);
  if (planner) return planner;
  const hint = suggest(name, ['auto', ...planners.map((each) => each.name)]);
  throw new PlanwrightError('unknown-strategy', `The worker has no strategy "${name}".`, { hint });
}

export async function domainFor(
  { services }: Pick<Runtime, 'services'>,
  request: Request,
): Promise<Domain | undefined> {
  const { domain, goal = '', strategy = 'auto', options } = request;
  if (domain !== undefined && typeof domain !== 'string') return valueOf(readDomainValue(domain));
  if (domain === undefined && (options || !['auto', 'graph', 'htn'].includes(strategy))) return undefined;
  const domains = await services.domains();
  if (domain === undefined) return Object.values(domains).find((each) => selectGoal(each, goal).value);
  const named = own(domains, domain);
  if (named) return named;
  const hint =
    suggest(domain, Object.keys(domains)) ?? `Add it to planwright.config.yaml: domains: { ${domain}: FILE }`;
  throw new PlanwrightError('unknown-domain', `The worker has no domain "${domain}".`, { hint });
}

/** The caller's budget replaces that of the plan or domain, which is the caller's own. All else only tightens. */
export function combine(
  catalog: Catalog,
  written: Constraints | undefined,
  asked: Constraints | undefined,
): Constraints {
  return tighten(catalog.constraints, { ...written, budgetUsd: asked?.budgetUsd ?? written?.budgetUsd }, asked);
}

export function goalOfPlan(plan: Plan, request: Request, catalog: Catalog): Required<Checked<Goal>> {
  const constraints = combine(catalog, plan.constraints, request.constraints);
  const analysis = plan.analysis ?? analyzePlan({ ...plan, constraints }, catalog);
  const value = { text: plan.goal ?? request.goal ?? '', inputs: request.inputs ?? {}, constraints, analysis };
  return { value, diagnostics: contradictions(constraints, catalog) };
}

export async function briefOfGoal(
  runtime: Pick<Runtime, 'planners'>,
  request: Request,
  domain: Domain | undefined,
  context: Pick<PlanningContext, 'catalog' | 'models' | 'surroundings'>,
): Promise<Checked<Brief> & { value: Brief }> {
  const { goal: text = '', inputs, options, strategy: asked } = request;
  if (asked !== undefined && asked !== 'auto') plannerNamed(runtime, asked);
  const constraints = combine(context.catalog, domain?.constraints, request.constraints);
  const { goal, strategy, why, diagnostics } = await analyzeGoal(
    { text, inputs, options, strategy: asked, constraints, domain: domain && { ...domain, constraints } },
    context,
  );
  return { value: { goal, strategy, why, setbacks: [] }, diagnostics };
}

/** Gives a draft's plan the goal's inputs, constraints and findings, whatever the planner made of them. */
export function complete(
  plan: Plan,
  { writtenBy, diagnostics = [] }: Draft,
  { goal, strategy, why }: Brief,
): Checked<Plan> {
  // A planner that was only shown the values need not have declared them.
  const undeclared = strategy === undefined || goal.domain ? [] : Object.keys(goal.inputs).map((name) => [name, {}]);
  const inputs = undeclared.length > 0 ? { ...Object.fromEntries(undeclared), ...plan.inputs } : plan.inputs;
  const budgetUsd = goal.constraints.budgetUsd;
  const constraints = { ...tighten(plan.constraints, goal.constraints), ...(budgetUsd !== undefined && { budgetUsd }) };
  const looks = diagnostics.filter(({ code }) => code === 'looked').map(({ message }) => message);
  const notes = [
    ...new Set([...(why ? [`Strategy ${strategy}: ${why}.`] : []), ...(plan.metadata?.notes ?? []), ...looks]),
  ];
  const agentId = writtenBy ?? plan.metadata?.agentId ?? (goal.domain ? 'domain' : (strategy ?? 'file'));
  const metadata = { ...plan.metadata, agentId, strategy: plan.metadata?.strategy ?? strategy, notes };
  if (diagnostics.some(({ code }) => code === 'copied-value')) metadata.holdsData = true;
  const whole = { ...plan, goal: goal.text || undefined, inputs, constraints, analysis: goal.analysis, metadata };
  return bindInputs(whole, goal.inputs);
}

/** The goal as a revision must see it: with the values that the plan has been running on. */
export function goalInForce(goal: Goal, plan: Plan): Goal {
  return { ...goal, inputs: { ...inputValues(plan), ...goal.inputs } };
}
