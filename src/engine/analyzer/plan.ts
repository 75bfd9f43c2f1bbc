// The findings that can be read off a plan, with no model.
import type { Analysis } from '../../plan/published.js';
import type { Constraints, Plan, Task } from '../../plan/schema.js';
import { listed } from '../../plan/suggest.js';
import type { Catalog } from '../catalog.js';
import { agentOf, hostOf, isRepeatable, isUnmetered, needsOf } from '../traits.js';

export function describeConstraints(constraints: Constraints = {}): string[] {
  const {
    budgetUsd,
    timeLimit,
    allowTools,
    denyTools,
    regions,
    compliance,
    security = [],
    requireApproval,
  } = constraints;
  const findings = [
    budgetUsd !== undefined && `spend at most $${budgetUsd}`,
    timeLimit !== undefined && `finish within ${timeLimit} s`,
    allowTools && `use only ${listed(allowTools) || 'tasks that call no tool'}`,
    denyTools?.length && `do not use ${listed(denyTools, 'or')}`,
    regions && `run in ${listed(regions, 'or')}`,
    compliance?.length && `comply with ${listed(compliance)}`,
    ...security.map((rule) => rule.replace('-', ' ')),
    requireApproval?.length && `a person approves ${listed(requireApproval)}`,
  ];
  return findings.filter((finding) => typeof finding === 'string');
}

export function rateComplexity(steps: number): Analysis['complexity'] {
  if (steps <= 3) return 'simple';
  return steps <= 12 ? 'medium' : 'complex';
}

function outsideDependency(task: Task): string | undefined {
  const { url, connection } = needsOf(task);
  if (url !== undefined) return `host ${hostOf(task)}`;
  if (connection) return `connection ${connection.name}`;
  return task.agent === undefined ? undefined : `agent ${task.agent}`;
}

export function analyzePlan(plan: Plan, catalog: Catalog): Analysis {
  const tools = new Set<string>();
  const dependencies = new Set(Object.keys(plan.inputs ?? {}).map((name) => `input ${name}`));
  const unrepeatable: string[] = [];
  const unmetered: string[] = [];
  for (const task of plan.tasks) {
    const dependency = outsideDependency(task);
    if (dependency !== undefined) dependencies.add(dependency);
    if (task.tool !== undefined) tools.add(task.tool);
    if (!isRepeatable(task, catalog)) unrepeatable.push(task.taskId);
    if (isUnmetered(task, catalog) && !agentOf(task, catalog)?.preset) unmetered.push(task.taskId);
  }
  const risks = [
    ...(unrepeatable.length > 0 ? [`Not safe to repeat if interrupted: ${listed(unrepeatable)}`] : []),
    ...(unmetered.length > 0 ? [`Spend cannot be metered: ${listed(unmetered)}`] : []),
  ];
  return {
    requiredOutputs: Object.keys(plan.outputs ?? {}),
    constraints: describeConstraints(plan.constraints),
    dependencies: [...dependencies].slice(0, 100),
    availableTools: [...tools],
    risks,
    complexity: rateComplexity(plan.tasks.length),
  };
}
