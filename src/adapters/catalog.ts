import { type AgentInfo, type Catalog, matchesAny, type ToolInfo } from '../engine/catalog.js';
import { isObject, own } from '../plan/json.js';
import type { Step, Task } from '../plan/schema.js';
import type { Config } from './config/index.js';
import type { AgentConfig } from './config/schema.js';
import type { ToolListing } from './tools/index.js';

export interface Needs {
  tasks: readonly (Step & Pick<Task, 'compensate'>)[];
}

/** The tools, and patterns of tools, that some tasks may call, in sub-plans and through agents too. */
export function* toolsNamed(needs: Needs, config: Pick<Config, 'agents'>): Iterable<string> {
  const steps: unknown[] = [...needs.tasks];
  for (const step of steps) {
    if (!isObject(step)) continue;
    const { type, tool, agent, compensate, inputs } = step;
    if (typeof tool === 'string') yield tool;
    if (typeof agent === 'string') yield* own(config.agents, agent)?.tools ?? [];
    if (compensate) steps.push(compensate);
    if (type === 'tool' || !isObject(inputs)) continue;
    const { tools, plan } = inputs;
    if (Array.isArray(tools)) yield* tools.filter((name) => typeof name === 'string');
    if (isObject(plan) && Array.isArray(plan['tasks'])) for (const task of plan['tasks']) steps.push(task);
  }
}

/** A name with no wildcard is kept even if there is no such tool, so that validation can say so. */
export function expandTools(patterns: string[], tools: Record<string, ToolInfo>): string[] {
  const matched = Object.values(tools).filter((tool) => !tool.internal && matchesAny(patterns, tool.name));
  return [...new Set([...patterns.filter((pattern) => !pattern.includes('*')), ...matched.map((tool) => tool.name)])];
}

function agentInfo(name: string, agent: AgentConfig, listing: ToolListing): AgentInfo {
  const { description, capabilities = [], maxTurns, maxTokens, effort, costUsd, maxParallel } = agent;
  const { preset } = agent;
  const kind = (agent.command ?? preset) ? 'command' : 'model';
  const tools = expandTools(agent.tools ?? [], listing.tools);
  const model = kind === 'command' ? undefined : agent.model;
  return {
    name,
    kind,
    preset,
    description,
    capabilities,
    model,
    tools,
    maxTurns,
    maxTokens,
    effort,
    costUsd,
    maxParallel,
  };
}

export function buildCatalog(config: Config, models: Catalog['models'], listing: ToolListing): Catalog {
  const { scripts, hosts, workflows } = config.allow;
  const agents = Object.entries(config.agents).map(([name, agent]) => [name, agentInfo(name, agent, listing)] as const);
  const connections = Object.entries(config.connections).map(
    ([name, { writable = false }]) => [name, { writable }] as const,
  );
  return {
    ...listing,
    models,
    agents: Object.fromEntries(agents),
    connections: Object.fromEntries(connections),
    secrets: config.secrets,
    secretHosts: config.secretHosts,
    scriptSecrets: config.scriptSecrets,
    sandbox: config.sandbox && true,
    allow: { scripts, hosts, workflows },
    constraints: config.constraints,
    rates: config.rates,
  };
}
