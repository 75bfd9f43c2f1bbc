import { own } from '../plan/json.js';
import type { Constraints, Step, Task } from '../plan/schema.js';
import { type AgentInfo, type Catalog, matchesAny, type ToolInfo } from './catalog.js';

const READING_METHODS = new Set(['GET', 'HEAD', 'OPTIONS']);

export function textInput(step: Step, key: string): string | undefined {
  const value = step.inputs?.[key];
  return typeof value === 'string' ? value : undefined;
}

export function toolOf(step: Step, catalog: Catalog): ToolInfo | undefined {
  return step.type === 'tool' && step.tool !== undefined ? own(catalog.tools, step.tool) : undefined;
}

export function agentOf(step: Step, catalog: Catalog): AgentInfo | undefined {
  return step.type === 'agent' && step.agent !== undefined ? own(catalog.agents, step.agent) : undefined;
}

export function isExternalWorkflow(step: Step): boolean {
  return step.type === 'workflow' && step.inputs?.['workflowType'] !== undefined;
}

/** Whether the step itself may change something outside. What it expands into is judged task by task. */
export function writes(step: Step, catalog: Catalog): boolean {
  switch (step.type) {
    case 'script':
      return true;
    case 'tool':
      return toolOf(step, catalog)?.writes ?? true;
    case 'http':
      return !READING_METHODS.has((textInput(step, 'method') ?? 'GET').toUpperCase());
    case 'sql':
      return own(catalog.connections, textInput(step, 'connection') ?? '')?.writable ?? true;
    case 'agent':
      return agentOf(step, catalog)?.kind === 'command';
    case 'workflow':
      return isExternalWorkflow(step);
    case 'llm':
    case 'approval':
    case 'decision':
    case 'conditional':
      return false;
  }
}

/** Whether an interrupted attempt may be repeated without asking anyone. */
export function isRepeatable(step: Step, catalog: Catalog): boolean {
  return !writes(step, catalog) || (step.idempotent ?? toolOf(step, catalog)?.idempotent ?? false);
}

/** Charged its declared cost, because the engine cannot see what it really spends. */
export function isUnmetered(step: Step, catalog: Catalog): boolean {
  return step.type === 'script' || isExternalWorkflow(step) || agentOf(step, catalog)?.kind === 'command';
}

/** Whether policy makes the task wait for a person, whatever the plan says. */
export function needsApproval(task: Task, constraints: Constraints | undefined, catalog: Catalog): boolean {
  const rules = [...(catalog.constraints.requireApproval ?? []), ...(constraints?.requireApproval ?? [])];
  if (rules.length === 0 || task.type === 'approval') return false;
  const names = [task.taskId, task.type, task.tool, task.agent, writes(task, catalog) ? 'writes' : undefined];
  return names.some((name) => name !== undefined && matchesAny(rules, name));
}

/** The host of an `http` step as written, which may be an expression. */
export function hostOf(step: Step): string | undefined {
  const url = step.type === 'http' ? textInput(step, 'url') : undefined;
  return url !== undefined && URL.canParse(url) ? new URL(url).host : url;
}
