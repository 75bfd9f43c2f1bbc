// What the scheduler is told of a plan: ids, edges, limits and cost ceilings, and no value.
import { posix } from 'node:path';
import { DEFAULTS } from '../../plan/defaults.js';
import { clip, own } from '../../plan/json.js';
import type { Plan, Retry, Step, Task } from '../../plan/schema.js';
import { definitionOf } from '../../plan/task-types/index.js';
import type { Catalog } from '../catalog.js';
import { ceilingOf } from '../cost.js';
import { branchesOf, buildGraph, readsOf } from '../graph/index.js';
import type { NodeSpec, Policy, RetryPolicy, StepSpec } from '../scheduler/types.js';
import { agentOf, costOf, isExternalWorkflow, isRepeatable, needsApproval, writes } from '../traits.js';

/** A task that says it may take longer than this would hold up a roll-over. */
const LONG_SECONDS = 60;
/** With less than this left, a coding agent waits for a larger budget. */
const LEAST_SHARE_USD = 0.01;

export type Settings = Pick<Plan, 'inputs' | 'constraints' | 'retry'>;

/** These only look at values or ask a person, so they never take a slot. */
export function isFree({ type }: Step): boolean {
  return type === 'approval' || type === 'conditional';
}

function retryOf(...given: (Retry | undefined)[]): RetryPolicy {
  const policy: RetryPolicy = { ...DEFAULTS.retry };
  for (const retry of given) {
    if (!retry) continue;
    const { strategy = policy.strategy, maxAttempts = policy.maxAttempts, delay = policy.delay } = retry;
    Object.assign(policy, {
      strategy,
      maxAttempts,
      delay,
      maxDelay: retry.maxDelay ?? policy.maxDelay,
    });
  }
  return policy;
}

/** It waits for no model, person or program, and adds no tasks. */
function isPlainCall(step: Step): boolean {
  const { by } = costOf(step);
  const { denial, expands } = definitionOf(step);
  return (by === 'declaration' || by === 'nothing') && !denial.runsProgram && !expands;
}

function stepSpec(step: Step, plan: Settings, catalog: Catalog): StepSpec {
  const spec: StepSpec = { type: step.type };
  const reserveUsd = ceilingOf(step, plan, catalog);
  const agent = agentOf(step, catalog);
  const isCommand = agent?.kind === 'command';
  const timeout = step.timeout ?? (isCommand ? DEFAULTS.commandAgentTimeoutSeconds : undefined);
  const expands = (step.type === 'agent' || step.type === 'workflow') && !isCommand && !isExternalWorkflow(step);
  const declaredSeconds = isFree(step) || expands ? 0 : Math.max(timeout ?? 0, step.estimate?.duration ?? 0);
  if (reserveUsd > 0) spec.reserveUsd = reserveUsd;
  if (agent?.preset && agent.costUsd === undefined)
    Object.assign(spec, { elastic: true, reserveUsd: Math.max(reserveUsd, LEAST_SHARE_USD) });
  if (writes(step, catalog)) spec.writes = true;
  if (!isRepeatable(step, catalog)) spec.unsafe = true;
  if (isCommand || isExternalWorkflow(step) || declaredSeconds > LONG_SECONDS) spec.long = true;
  if (timeout !== undefined) spec.timeout = timeout;
  else if (declaredSeconds * 2 > DEFAULTS.timeoutSeconds) spec.timeout = declaredSeconds * 2;
  if (expands && timeout !== undefined) spec.within = timeout;
  if (step.retry) spec.retry = { ...retryOf(plan.retry, step.retry), declared: true };
  if (!(spec.writes ?? spec.reserveUsd ?? spec.long) && isPlainCall(step)) spec.free = true;
  return spec;
}

/** One spelling for a path, whatever the file system's view of case. A pattern claims the folder that it starts in. */
export function claimedPath(path: string): string {
  const parts = posix.normalize(path.replaceAll('\\', '/').toLowerCase()).split('/');
  const wild = parts.findIndex((part) => /[*?]|\$\{\{/.test(part));
  return (wild < 0 ? parts : parts.slice(0, wild)).filter((part) => part !== '' && part !== '.').join('/');
}

const agentResource = (name: string): string => `agent ${name}`;

export function nodeOf(
  task: Task,
  rank: number,
  branches: Record<string, boolean> | undefined,
  plan: Settings,
  catalog: Catalog,
): NodeSpec {
  const node: NodeSpec = { id: task.taskId, rank, ...stepSpec(task, plan, catalog) };
  const label = task.name ?? task.tool ?? task.agent;
  const reads = readsOf(task);
  const agent = agentOf(task, catalog);
  if (label !== undefined) node.label = clip(label, 60);
  if (task.priority) node.priority = task.priority;
  if (task.dependsOn?.length) node.deps = task.dependsOn;
  if (reads.length > 0) node.reads = reads;
  if (branches) node.branches = branches;
  if (task.uses) node.uses = task.uses;
  if (agent?.maxParallel !== undefined) node.uses = { ...node.uses, [agentResource(agent.name)]: 1 };
  if (task.files?.length) node.files = [...new Set(task.files.map(claimedPath))];
  if (task.compensate) node.undo = stepSpec(task.compensate, plan, catalog);
  const decidesFirst = task.when !== undefined || task.forEach !== undefined || isFree(task);
  if (decidesFirst || needsApproval(task, plan.constraints, catalog)) node.prepare = true;
  return node;
}

/** Each task's place in the start order, given the tasks' indices in topological order. */
export function ranksOf(plan: Plan, order: Int32Array): Int32Array {
  const ranks = new Int32Array(order.length);
  const scheduled = new Map(plan.schedule?.order.map((id, rank) => [id, rank]));
  order.forEach((index, position) => {
    ranks[index] = scheduled.get(plan.tasks[index]?.taskId ?? '') ?? scheduled.size + position;
  });
  return ranks;
}

/** The nodes of a linked plan with a sound graph, in start order. */
export function nodesOf(plan: Plan, catalog: Catalog): NodeSpec[] {
  const ranks = ranksOf(plan, buildGraph(plan).graph?.order ?? Int32Array.from(plan.tasks.keys()));
  const branches = branchesOf(plan);
  return plan.tasks
    .map((task, index) => nodeOf(task, ranks[index] ?? index, branches.get(task.taskId), plan, catalog))
    .toSorted((a, b) => a.rank - b.rank);
}

export function policyOf(plan: Omit<Plan, 'tasks'>, catalog: Catalog): Policy {
  const {
    maxParallel = DEFAULTS.maxParallel,
    onFailure = 'stop',
    maxReplans = DEFAULTS.maxReplans,
  } = plan.execution ?? {};
  const resources = { ...plan.resources };
  for (const { name, maxParallel: limit } of Object.values(catalog.agents)) {
    if (limit !== undefined) resources[agentResource(name)] = limit;
  }
  const { timeLimit } = plan.constraints ?? {};
  return {
    maxParallel,
    onFailure,
    maxReplans,
    resources,
    retry: retryOf(plan.retry),
    timeLimit,
    lanes: plan.schedule?.lanes,
  };
}

/** The nodes of a sub-plan, with its ids and its own resources named apart. `owners` are those of the plans above it. */
export function childNodes(
  plan: Plan,
  prefix: string,
  catalog: Catalog,
  above: Record<string, string> = {},
): { nodes: NodeSpec[]; resources: Record<string, number>; owners: Record<string, string> } {
  const limit = plan.execution?.maxParallel;
  const declared = { ...plan.resources, ...(limit && { '*': limit }) };
  const owners = { ...above, ...Object.fromEntries(Object.keys(declared).map((name) => [name, prefix])) };
  const renamed = <T>(record: Record<string, T>, prefixOf: (name: string) => string | undefined): Record<string, T> =>
    Object.fromEntries(Object.entries(record).map(([name, value]) => [(prefixOf(name) ?? '') + name, value]));
  const nodes = nodesOf(plan, catalog).map((node) => ({
    ...node,
    id: prefix + node.id,
    deps: node.deps?.map((id) => prefix + id),
    reads: node.reads?.map((id) => prefix + id),
    branches: node.branches && renamed(node.branches, () => prefix),
    uses:
      node.uses || limit ? renamed({ ...node.uses, ...(limit && { '*': 1 }) }, (name) => own(owners, name)) : undefined,
    retry: node.retry ?? (plan.retry && retryOf(plan.retry)),
  }));
  return { nodes, resources: renamed(declared, () => prefix), owners };
}
