import { PlanwrightError } from '../plan/failure.js';
import type { Constraints } from '../plan/schema.js';
import { didYouMean } from '../plan/suggest.js';
import { type AgentInfo, type Catalog, findModel } from './catalog.js';
import { violations } from './constraints.js';
import { usageCost } from './cost.js';

/** A few turns with a few tool results: enough to compare a model's price with a command's declared cost. */
const TYPICAL_TASK = { inputTokens: 8000, outputTokens: 1500 };

/** An unknown cost is never the lowest. */
function typicalCost(agent: AgentInfo, catalog: Catalog): number {
  if (agent.kind === 'command') return agent.costUsd ?? Infinity;
  const model = findModel(catalog, agent.model);
  return model?.price ? usageCost(TYPICAL_TASK, model) : Infinity;
}

/** Chooses among the agents that have the capability (`*` for any) and meet the constraints. A tie goes to the first. */
export function chooseAgent(
  capability: string,
  catalog: Catalog,
  constraints: Constraints,
  policy: 'cheapest' | 'first' = 'cheapest',
): AgentInfo {
  const agents = Object.values(catalog.agents);
  const capable = agents.filter((agent) => capability === '*' || agent.capabilities.includes(capability));
  const faults = capable.map(({ name }) => violations({ type: 'agent', agent: name }, constraints, catalog)[0]);
  const [first, ...others] = capable.filter((_, index) => faults[index] === undefined);
  if (first && policy === 'first') return first;
  if (first)
    return others.reduce(
      (best, agent) => (typicalCost(agent, catalog) < typicalCost(best, catalog) ? agent : best),
      first,
    );
  if (faults[0]) {
    const message = `No agent with the capability "${capability}" meets the constraints. ${faults[0].message}`;
    throw new PlanwrightError('no-agent', message, { hint: faults[0].hint });
  }
  const offered = agents.flatMap((agent) => agent.capabilities);
  const hint = didYouMean(capability, offered) ?? "Add it to an agent's `capabilities` in planwright.config.yaml.";
  throw new PlanwrightError('no-agent', `No agent has the capability "${capability}".`, { hint });
}
