// What a step does on this worker: its type's definition, and the configuration of what it names.
import { own } from '../plan/json.js';
import type { Constraints, Step, Task } from '../plan/schema.js';
import type { Cost, Needs } from '../plan/task-types/definition.js';
import { definitionOf } from '../plan/task-types/index.js';
import { type Named, named } from '../plan/task-types/step.js';
import { type AgentInfo, type Catalog, matchesAny, type ToolInfo } from './catalog.js';

export type TieredStep = Step & Pick<Task, 'complexity'>;

export function needsOf(step: Step): Needs {
  return definitionOf(step).needs?.(step) ?? {};
}

export function costOf(step: Step): Cost {
  return definitionOf(step).cost(step);
}

export function toolOf(step: Step, catalog: Catalog): ToolInfo | undefined {
  return step.tool !== undefined && definitionOf(step).performer === 'tool' ? own(catalog.tools, step.tool) : undefined;
}

export function agentOf(step: Step, catalog: Catalog): AgentInfo | undefined {
  if (step.agent === undefined || definitionOf(step).performer !== 'agent') return undefined;
  return own(catalog.agents, step.agent);
}

/** Whether the step itself sends a request to a model. An agent does not: its turns do. */
export function callsModel(step: Step): boolean {
  return costOf(step).by === 'model';
}

export function asksPerson(step: Step): boolean {
  return costOf(step).by === 'person';
}

export function isExternalWorkflow(step: Step): boolean {
  return definitionOf(step).isExternal?.(step) ?? false;
}

function goesToCommandAgent(step: Step, catalog: Catalog): boolean {
  return agentOf(step, catalog)?.kind === 'command';
}

/** Also as a member of a team, or to merge its answers. */
export function namesCommandAgent(step: Step, catalog: Catalog): boolean {
  return needsOf(step).agents?.some(({ name }) => own(catalog.agents, name)?.kind === 'command') ?? false;
}

/** Whether the step itself may change something outside. What it expands into is judged task by task. */
export function writes(step: Step, catalog: Catalog): boolean {
  const tool = toolOf(step, catalog);
  if (tool) return tool.writes;
  const { connection } = needsOf(step);
  const writable = connection && own(catalog.connections, connection.name)?.writable;
  return writable ?? (goesToCommandAgent(step, catalog) || definitionOf(step).denial.writes(step));
}

/** Whether an interrupted attempt may be repeated without asking anyone. */
export function isRepeatable(step: Step, catalog: Catalog): boolean {
  return !writes(step, catalog) || (step.idempotent ?? toolOf(step, catalog)?.idempotent ?? false);
}

/** Charged its declared cost, because the engine cannot see what it really spends. */
export function isUnmetered(step: Step, catalog: Catalog): boolean {
  const cost = costOf(step);
  return (cost.by === 'declaration' && cost.unmetered) || goesToCommandAgent(step, catalog);
}

/** Whether policy makes the task wait for a person, whatever the plan says. */
export function needsApproval(task: Task, constraints: Constraints | undefined, catalog: Catalog): boolean {
  const rules = [...(catalog.constraints.requireApproval ?? []), ...(constraints?.requireApproval ?? [])];
  if (rules.length === 0 || definitionOf(task).isGate) return false;
  const names = [task.taskId, task.type, task.tool, task.agent, writes(task, catalog) ? 'writes' : undefined];
  return names.some((name) => name !== undefined && matchesAny(rules, name));
}

/** The host of a request as written, which may be an expression. */
export function hostOf(step: Step): string | undefined {
  const { url } = needsOf(step);
  return url !== undefined && URL.canParse(url) ? new URL(url).host : url;
}

/** The models that the step or its agents will call, as far as the plan shows. */
export function modelsNamedBy(step: TieredStep, catalog: Catalog): Named[] {
  if (definitionOf(step).performer !== 'agent' && !callsModel(step)) return [];
  const { model, agents, capability } = step.inputs ?? {};
  // A command agent takes any name for its model, and which agent has a capability is settled when the task runs.
  const mayBeCommand = capability !== undefined || namesCommandAgent(step, catalog);
  if (model !== undefined) return mayBeCommand ? [] : named(model, 'inputs', 'model');
  const tier = step.complexity ?? 'default';
  if (callsModel(step) || (step.agent ?? agents ?? capability) === undefined) return named(tier, 'type');
  return (needsOf(step).agents ?? []).flatMap(({ name, path }) => {
    const agent = own(catalog.agents, name);
    return agent?.kind === 'model' ? named(agent.model ?? tier, ...path) : [];
  });
}
