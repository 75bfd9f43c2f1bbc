import { type Diagnostic, error, hasErrors, info } from '../../plan/diagnostics.js';
import { clip, type JsonObject } from '../../plan/json.js';
import type { Analysis } from '../../plan/published.js';
import type { Constraints } from '../../plan/schema.js';
import { listed } from '../../plan/suggest.js';
import { definitionOf } from '../../plan/task-types/index.js';
import type { Domain } from '../../sources/domain/schema.js';
import { contradictions, tighten } from '../constraints.js';
import { recall, type Recollection } from '../memory/recall.js';
import { selectGoal } from '../planner/domain/select.js';
import { MODEL_STRATEGIES, plannerModel } from '../planner/model/choice.js';
import type { Goal, PlanningContext } from '../planner/planner.js';
import { examineGoal } from './findings.js';
import { analyzePlan, describeConstraints, rateComplexity } from './plan.js';
import { statedConstraints } from './stated.js';
import { type Choice, chooseStrategy } from './strategy.js';

export { analyzePlan } from './plan.js';
export { withStated } from './stated.js';

export interface GoalRequest {
  text: string;
  inputs?: JsonObject;
  constraints?: Constraints;
  domain?: Domain;
  options?: JsonObject;
  strategy?: string;
}

export interface AnalyzedGoal extends Choice {
  goal: Goal;
  diagnostics: Diagnostic[];
}

type Context = Pick<PlanningContext, 'catalog' | 'models' | 'surroundings'>;
type Found = Partial<Choice> & { analysis?: Partial<Analysis>; memory?: Recollection; diagnostics?: Diagnostic[] };

const DOMAIN_STRATEGIES = ['graph', 'sequential', 'htn'];

function fromDomain(domain: Domain, text: string): Found {
  const { value: goal, diagnostics } = selectGoal(domain, text);
  if (!goal) return { diagnostics };
  const writing = domain.actions.filter(
    (action) => definitionOf(action).denial.runsProgram && !action.idempotent,
  ).length;
  const analysis = {
    requiredOutputs: goal.outputs ? Object.keys(goal.outputs) : (goal.needs ?? goal.steps ?? []).slice(0, 100),
    dependencies: Object.keys(domain.inputs ?? {}).map((name) => `input ${name}`),
    availableTools: [...new Set(domain.actions.flatMap((action) => action.tool ?? []))],
    risks: writing > 0 ? [`Scripts of the domain that are not safe to repeat: ${writing}`] : [],
    complexity: rateComplexity(domain.actions.length),
  };
  return goal.steps
    ? { analysis, strategy: 'htn', why: `the domain's goal "${goal.name}" lists steps for its methods to break down` }
    : { analysis, strategy: 'graph', why: `the domain's goal "${goal.name}" names facts to work backward from` };
}

async function fromWording(goal: Goal, asked: string | undefined, context: Context): Promise<Found> {
  const { catalog, models, surroundings } = context;
  const { value: plans, diagnostics = [] } = (await surroundings?.memory()) ?? {};
  const memory = plans && (await recall(plans, { ...goal, strategy: asked }, catalog));
  const model = plannerModel(catalog, goal.constraints);
  if (memory?.same) {
    const { plan } = memory.same;
    const analysis = analyzePlan({ ...plan, constraints: goal.constraints }, catalog);
    const strategy = MODEL_STRATEGIES.has(plan.metadata?.strategy ?? '') ? plan.metadata?.strategy : 'graph';
    return { memory, analysis, strategy, why: 'the goal was planned before', diagnostics };
  }
  if (!model.value) return { diagnostics: [...model.diagnostics, ...diagnostics] };
  const findings = await examineGoal({ ...goal, memory }, catalog, models(model.value.name));
  const choice = memory?.form
    ? { strategy: 'graph', why: 'a goal of this kind was planned before' }
    : chooseStrategy(findings, catalog, goal.constraints);
  return { ...findings, ...choice, memory, diagnostics: [...diagnostics, ...findings.diagnostics] };
}

async function find(goal: Goal, asked: string | undefined, context: Context): Promise<Found> {
  if (goal.options?.['hddl'] !== undefined) return { strategy: 'htn', why: 'the problem is written in HDDL' };
  if (goal.domain && (asked === undefined || DOMAIN_STRATEGIES.includes(asked)))
    return fromDomain(goal.domain, goal.text);
  // A planner of the user's own may need no model, so none is paid on its behalf.
  if (asked !== undefined && !MODEL_STRATEGIES.has(asked)) return {};
  if (goal.domain) {
    const hint = `Leave the domain out, or choose ${listed(DOMAIN_STRATEGIES, 'or')}.`;
    return {
      diagnostics: [error('wrong-strategy', `The strategy ${asked} plans with a model, not a domain.`, { hint })],
    };
  }
  return fromWording(goal, asked, context);
}

/** Settles the constraints, makes the six findings and resolves the strategy `auto`. */
export async function analyzeGoal(request: GoalRequest, context: Context): Promise<AnalyzedGoal> {
  const { text, inputs = {}, domain, options } = request;
  const given = tighten(context.catalog.constraints, domain?.constraints, request.constraints);
  const stated = statedConstraints(text, given, context.catalog);
  const constraints = tighten(given, ...stated.map((one) => one.constraints));
  const analysis: Analysis = {
    requiredOutputs: [clip(text, 200)],
    constraints: describeConstraints(constraints),
    dependencies: [],
    availableTools: [],
    risks: [],
    complexity: 'simple',
  };
  const goal = { text, inputs, constraints, domain, options, analysis };
  const diagnostics = [
    ...(text.trim() === '' ? [error('empty-goal', 'The goal is empty.', { hint: 'Say what should be done.' })] : []),
    ...stated.map((one) =>
      info(
        'stated-constraint',
        `"${clip(one.words, 80)}" is read as: ${describeConstraints(one.constraints).join('; ')}.`,
      ),
    ),
    ...contradictions(constraints, context.catalog),
  ];
  const asked = request.strategy === 'auto' ? undefined : request.strategy;
  const found = hasErrors(diagnostics) ? {} : await find(goal, asked, context);
  return {
    goal: { ...goal, analysis: { ...analysis, ...found.analysis }, ...(found.memory && { memory: found.memory }) },
    strategy: asked ?? found.strategy ?? 'graph',
    why: asked === undefined ? (found.why ?? 'it is the default') : 'it was asked for',
    diagnostics: [...diagnostics, ...(found.diagnostics ?? [])],
  };
}
