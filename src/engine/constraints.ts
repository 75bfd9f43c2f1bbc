// The seven kinds of constraint: how they combine, when they contradict each other, and what they forbid. Budget and
// time are held against a whole plan by the estimator, and approvals are enforced by the scheduler.
import { type Diagnostic, error, hasErrors, type Path, warning } from '../plan/diagnostics.js';
import { referencesIn } from '../plan/expressions/index.js';
import { own } from '../plan/json.js';
import type { Constraints, Step } from '../plan/schema.js';
import { didYouMean, listed } from '../plan/suggest.js';
import { definitionOf, DEFINITIONS } from '../plan/task-types/index.js';
import {
  type Catalog,
  findModel,
  matchesAny,
  matchesPattern,
  type ModelInfo,
  type Placement,
  type ToolInfo,
} from './catalog.js';
import { modelsNamedBy, namesCommandAgent, needsOf, writes } from './traits.js';

const DENIABLE_TYPES = new Set<string>(DEFINITIONS.filter(({ denial }) => denial.byName).map(({ name }) => name));

const union = <T>(a?: T[], b?: T[]): T[] | undefined => (a && b ? [...new Set([...a, ...b])] : (a ?? b));
const least = (a?: number, b?: number): number | undefined =>
  a === undefined || b === undefined ? (a ?? b) : Math.min(a, b);

/** `eu-west-1` lies within `eu`. */
function within(region: string, area: string): boolean {
  return `${region}-`.toLowerCase().startsWith(`${area}-`.toLowerCase());
}

function commonRegion(a: string, b: string): string[] {
  if (within(a, b)) return [a];
  return within(b, a) ? [b] : [];
}

/** A pattern for names that fit both. Where one pattern cannot say that exactly, it errs on the narrow side. */
function commonPattern(a: string, b: string): string[] {
  const [[headA = '', tailA = ''], [headB = '', tailB = '']] = [a.split('*'), b.split('*')];
  const merged = `${headA.length > headB.length ? headA : headB}*${tailA.length > tailB.length ? tailA : tailB}`;
  return [a, b, merged].filter((pattern) => matchesPattern(a, pattern) && matchesPattern(b, pattern)).slice(0, 1);
}

const commonName = (a: string, b: string): string[] => (a === b ? [a] : []);

function intersect(
  a: string[] | undefined,
  b: string[] | undefined,
  common: typeof commonRegion,
): string[] | undefined {
  return a && b ? [...new Set(a.flatMap((x) => b.flatMap((y) => common(x, y))))] : (a ?? b);
}

function both(a: Constraints, b: Constraints): Constraints {
  const allowTools = intersect(a.allowTools, b.allowTools, commonPattern);
  // An empty list would read as a wish for no tools. Allowed and denied at once, they show as the contradiction they are.
  const clash = allowTools?.length === 0 && a.allowTools?.length && b.allowTools?.length ? b.allowTools : undefined;
  return {
    budgetUsd: least(a.budgetUsd, b.budgetUsd),
    timeLimit: least(a.timeLimit, b.timeLimit),
    allowTools: clash ?? allowTools,
    denyTools: union(union(a.denyTools, b.denyTools), clash),
    regions: intersect(a.regions, b.regions, commonRegion),
    compliance: union(a.compliance, b.compliance),
    security: union(a.security, b.security),
    requireApproval: union(a.requireApproval, b.requireApproval),
    approvers: intersect(a.approvers, b.approvers, commonName),
    reviewers: intersect(a.reviewers, b.reviewers, commonName),
  } satisfies Record<keyof Constraints, unknown>;
}

/** Constraints that allow only what every one of these allows. */
export function tighten(...all: (Constraints | undefined)[]): Constraints {
  const combined = all.reduce<Constraints>((sum, next) => both(sum, next ?? {}), {});
  return Object.fromEntries(Object.entries(combined).filter(([, value]) => value !== undefined));
}

function placementRefusal({ regions, compliance }: Placement, constraints: Constraints): string | undefined {
  const areas = constraints.regions;
  if (areas && !(regions?.length && regions.every((region) => areas.some((area) => within(region, area))))) {
    const where = regions?.length ? `runs in ${listed(regions)}` : 'declares no region';
    return `${where}, and "regions" allows only ${listed(areas) || 'none'}`;
  }
  const tags = compliance?.map((tag) => tag.toLowerCase());
  const lacking = constraints.compliance?.filter((tag) => !tags?.includes(tag.toLowerCase())) ?? [];
  return lacking.length > 0 ? `is not marked ${listed(lacking)}, as "compliance" requires` : undefined;
}

function toolRefusal(tool: ToolInfo, constraints: Constraints): string | undefined {
  const { allowTools, denyTools, security } = constraints;
  if (matchesAny(denyTools, tool.name)) return 'is denied by "denyTools"';
  if (allowTools && !matchesAny(allowTools, tool.name))
    return `is not in "allowTools" (${listed(allowTools) || 'none'})`;
  if (tool.writes && security?.includes('no-writes')) return 'may write, which "no-writes" forbids';
  if (tool.local) return undefined;
  if (security?.includes('no-network')) return 'may use the network, which "no-network" forbids';
  return placementRefusal(tool, constraints);
}

export function toolAllowed(tool: ToolInfo, constraints: Constraints = {}): boolean {
  return toolRefusal(tool, constraints) === undefined;
}

/** A coding agent that stands in for a model is still a program. */
function modelRefusal(model: ModelInfo, constraints: Constraints): string | undefined {
  const rule = constraints.security?.find((name) => name === 'no-scripts' || name === 'no-network');
  if (model.agent !== undefined && rule) return `is a coding agent, which "${rule}" forbids`;
  return placementRefusal(model, constraints);
}

export function modelAllowed(model: ModelInfo, constraints: Constraints = {}): boolean {
  return modelRefusal(model, constraints) === undefined;
}

function unusable(tool: ToolInfo, constraints: Constraints): string | undefined {
  if ((tool.costUsd ?? 0) > (constraints.budgetUsd ?? Infinity)) return 'costs more than "budgetUsd" for one call';
  if ((tool.seconds ?? 0) > (constraints.timeLimit ?? Infinity)) return 'takes longer than "timeLimit" for one call';
  return toolRefusal(tool, constraints);
}

function contradiction(key: keyof Constraints, message: string, hint: string): Diagnostic {
  return error('contradiction', message, { hint, path: ['constraints', key] });
}

function doubt(key: keyof Constraints, message: string, hint?: string): Diagnostic {
  return warning('doubtful-constraint', message, { hint, path: ['constraints', key] });
}

function* checkAllowedTools(constraints: Constraints, catalog: Catalog): Iterable<Diagnostic> {
  const { allowTools = [], denyTools } = constraints;
  const allowed = Object.values(catalog.tools).filter(({ name }) => matchesAny(allowTools, name));
  if (allowTools.length > 0 && allowTools.every((pattern) => matchesAny(denyTools, pattern))) {
    const message = `Every allowed tool (${listed(allowTools)}) is also denied, or is outside another list of allowed tools.`;
    yield contradiction('allowTools', message, 'Change "allowTools" or "denyTools".');
  } else if (allowed.length > 0 && allowed.every((tool) => unusable(tool, constraints))) {
    const reasons = allowed.slice(0, 5).map((tool) => `"${tool.name}" ${unusable(tool, constraints)}`);
    const message = `None of the allowed tools can be used: ${reasons.join('; ')}.`;
    yield contradiction('allowTools', message, 'Allow another tool, or relax that constraint.');
  }
}

function* checkApprovals(constraints: Constraints, catalog: Catalog): Iterable<Diagnostic> {
  const { requireApproval = [], budgetUsd = Infinity } = constraints;
  for (const key of ['approvers', 'reviewers'] as const) {
    const hint = "The worker's, the caller's and the plan's lists must overlap.";
    if (constraints[key]?.length === 0) yield contradiction(key, `Nobody is in every list of "${key}".`, hint);
  }
  if (requireApproval.length > 0 && catalog.rates.approval > budgetUsd) {
    const message = 'Approvals are required, and one costs more than the budget.';
    yield contradiction('requireApproval', message, 'Raise "budgetUsd".');
  }
  for (const name of requireApproval) {
    const tool = own(catalog.tools, name);
    const why = tool && toolRefusal(tool, constraints);
    if (why) yield doubt('requireApproval', `"${name}" is to wait for approval, but it can never run: it ${why}.`);
  }
}

function* checkPlacement(constraints: Constraints, { models, tools }: Catalog): Iterable<Diagnostic> {
  const { regions, compliance } = constraints;
  const remote = [...Object.values(models), ...Object.values(tools).filter((tool) => !tool.local)];
  if (regions?.length !== 0 && remote.length > 0 && remote.every((place) => placementRefusal(place, constraints))) {
    const message = 'No model, and no tool outside the worker, meets the region and compliance constraints.';
    const hint = 'Declare "regions" and "compliance" for models and tools in the configuration.';
    yield doubt(regions || !compliance ? 'regions' : 'compliance', message, hint);
  }
}

function* checkToolNames(given: Constraints | undefined, { tools }: Catalog): Iterable<Diagnostic> {
  for (const key of ['allowTools', 'denyTools'] as const) {
    for (const pattern of given?.[key]?.slice(0, 100) ?? []) {
      const matched = pattern.includes('*') || own(tools, pattern) || DENIABLE_TYPES.has(pattern);
      const hint = matched ? undefined : didYouMean(pattern, Object.keys(tools));
      if (hint) yield doubt(key, `"${key}" names "${pattern}", which is not a tool.`, hint);
    }
  }
}

/** Constraints that no plan could meet, alone or with the worker's own. It needs no plan and no model. */
export function contradictions(given: Constraints | undefined, catalog: Catalog): Diagnostic[] {
  const constraints = tighten(catalog.constraints, given);
  const diagnostics: Diagnostic[] = [];
  if (constraints.timeLimit === 0) {
    diagnostics.push(contradiction('timeLimit', 'Nothing can finish in a time limit of 0.', 'Raise it, or remove it.'));
  }
  if (constraints.regions?.length === 0) {
    const hint = "The worker's, the caller's and the goal's regions must overlap.";
    diagnostics.push(contradiction('regions', 'No region is allowed by all of the constraints.', hint));
  }
  return [
    ...diagnostics,
    ...checkAllowedTools(constraints, catalog),
    ...checkApprovals(constraints, catalog),
    ...checkPlacement(constraints, catalog),
    ...checkToolNames(given, catalog),
  ];
}

function violation(message: string, path: Path): Diagnostic {
  const hint = 'Do the work another way, or relax the constraint where it is set.';
  return error('constraint-violation', message, { path, hint });
}

function limitsSteps({ allowTools, denyTools, regions, compliance, security }: Constraints): boolean {
  return (allowTools ?? denyTools ?? regions ?? compliance ?? security) !== undefined;
}

function forbidden(step: Step, constraints: Constraints, catalog: Catalog): Diagnostic[] {
  if (!limitsSteps(constraints)) return [];
  const diagnostics: Diagnostic[] = [];
  const refuse = (path: Path, subject: string, why: string | undefined): void => {
    if (why) diagnostics.push(violation(`${subject} ${why}.`, path));
  };
  for (const { name, path } of needsOf(step).tools ?? []) {
    const tool = own(catalog.tools, name);
    refuse(path, `The tool "${name}"`, tool && toolRefusal(tool, constraints));
  }
  for (const { name, path } of modelsNamedBy(step, catalog)) {
    const model = findModel(catalog, name);
    refuse(path, `The model "${model?.id}"`, model && modelRefusal(model, constraints));
  }
  return definitionOf(step).performer === 'tool'
    ? diagnostics
    : diagnostics.concat(forbiddenByType(step, constraints, catalog));
}

function forbiddenByType(step: Step, constraints: Constraints, catalog: Catalog): Diagnostic[] {
  const { security = [], denyTools, regions, compliance } = constraints;
  const { denial } = definitionOf(step);
  const commandAgent = namesCommandAgent(step, catalog);
  const runsProgram = denial.runsProgram || commandAgent;
  const callsOut = denial.callsOut(step) || commandAgent;
  const rules = [
    { rule: 'no-scripts', applies: runsProgram, what: 'runs a program' },
    { rule: 'no-network', applies: runsProgram || callsOut, what: 'may use the network' },
    { rule: 'no-writes', applies: commandAgent || writes(step, catalog), what: 'may write' },
  ] as const;
  const diagnostics = rules
    .filter(({ rule, applies }) => applies && security.includes(rule))
    .map(({ rule, what }) => violation(`This ${step.type} task ${what}, which "${rule}" forbids.`, ['type']));
  if (denial.byName && denyTools?.includes(step.type)) {
    diagnostics.push(violation(`The task type "${step.type}" is denied by "denyTools".`, ['type']));
  }
  if (callsOut && (regions || compliance?.length)) {
    const message = `The region and compliance of what this ${step.type} task calls are not known, so they are not checked.`;
    const hint = 'Check them yourself, or use a tool that declares them.';
    diagnostics.push(warning('unchecked-placement', message, { path: ['type'], hint }));
  }
  return diagnostics;
}

/** Like `violations`, for a step whose inputs are evaluated, and so refer to nothing. */
export function refusals(step: Step, constraints: Constraints | undefined, catalog: Catalog): Diagnostic[] {
  const given = constraints ? forbidden(step, constraints, catalog) : [];
  if (hasErrors(given)) return given;
  const workers = forbidden(step, catalog.constraints, catalog);
  return workers.length > 0 ? workers : given;
}

/** What these constraints, and the worker's own, forbid in a step. Paths start at the step. */
export function violations(step: Step, constraints: Constraints | undefined, catalog: Catalog): Diagnostic[] {
  const diagnostics = refusals(step, constraints, catalog);
  const noSecrets =
    constraints?.security?.includes('no-secrets') || catalog.constraints.security?.includes('no-secrets');
  const [secret] = noSecrets ? referencesIn(step.inputs).secrets : [];
  if (secret === undefined) return diagnostics;
  return [...diagnostics, violation(`The secret ${secret} is used, which "no-secrets" forbids.`, ['inputs'])];
}
