// What a model may put in a plan: the selected tools, and the task types that this worker can run, shown as tools too.
import { own } from '../../../plan/json.js';
import type { Constraints, Step } from '../../../plan/schema.js';
import type { Offer } from '../../../plan/task-types/definition.js';
import { definitionOf, DEFINITIONS } from '../../../plan/task-types/index.js';
import { searchTools, usableTools } from '../tool-search.js';
import type { Catalog, ToolInfo } from '../../catalog.js';
import { violations } from '../../constraints.js';
import { callOf } from '../../memory/shape.js';
import type { Goal } from '../planner.js';
import type { Callable } from './signature.js';

const TOOLS_PER_SEARCH = 3;
/** Those that need nothing of the worker come first. */
const IN_ORDER = [...new Set([definitionOf({ type: 'llm' }), definitionOf({ type: 'approval' }), ...DEFINITIONS])];

function callable(name: string, { description, required, optional, gives }: Offer): Callable {
  return {
    name,
    description,
    inputSchema: { type: 'object', properties: { ...required, ...optional }, required: Object.keys(required) },
    outputSchema: { type: 'object', properties: Object.fromEntries(gives.map((field) => [field, {}])) },
  };
}

export function offeredKinds(catalog: Catalog, constraints: Constraints, withAgents: boolean): Callable[] {
  const permits = (step: Step): boolean => violations(step, constraints, catalog).length === 0;
  const agents = Object.values(catalog.agents)
    .filter(({ name }) => permits({ type: 'agent', agent: name }))
    .map(({ name, description, capabilities }) => ({ name, about: description ?? capabilities.join(', ') }));
  const worker = {
    ...catalog.allow,
    connections: Object.keys(catalog.connections),
    agents: agents.length > 0 || withAgents ? agents : undefined,
  };
  // Whether a query writes depends on its connection.
  const readOnly = worker.connections.find((name) => !catalog.connections[name]!.writable);
  return IN_ORDER.flatMap(({ name, offer }) => {
    const offered = offer?.({ ...worker, permitted: permits({ type: name, inputs: { connection: readOnly ?? '' } }) });
    return offered && !Object.hasOwn(catalog.tools, name) ? callable(name, offered) : [];
  });
}

export const SIGN_OFF = /\b(?:approv|sign(?:s|ed)?[ -](?:\w+ )?off|confirm|review)/i;

/** A small model pads a plan with these, to "verify" or "confirm" its work. */
const ASKED_FOR: Record<string, RegExp> = {
  approval: SIGN_OFF,
  llm: /\b(?:summar|translat|draft|compos|writ|rewrit|rephras|explain|describ|classif|extract|analy[sz])/i,
};

/**
 * Where memory knows similar goals: without the kinds that neither their plans nor this goal's words call for.
 * A gate can be asked for in any words, so it stays wherever there may be a write to guard.
 */
export function kindsCalledFor(kinds: Callable[], tools: ToolInfo[], { text, memory }: Goal): Callable[] {
  if (!memory?.suggested.length) return kinds;
  const mayWrite = tools.some(({ writes }) => writes) || kinds.some(({ name }) => !own(ASKED_FOR, name));
  const wanted = [
    ...memory.suggested,
    ...memory.examples.flatMap(({ plan }) => plan.tasks.map(callOf)),
    ...(mayWrite ? ['approval'] : []),
  ];
  return kinds.filter(({ name }) => wanted.includes(name) || (own(ASKED_FOR, name)?.test(text) ?? true));
}

/** The analysis's tools, then the best matches for each of `searches`. */
export function offeredTools(goal: Goal, catalog: Catalog, searches: string[] = []): ToolInfo[] {
  const usable = usableTools(catalog, goal.constraints);
  const selected = goal.analysis.availableTools.flatMap((name) => own(catalog.tools, name) ?? []);
  const found = searches.flatMap((search) => searchTools(usable, search).slice(0, TOOLS_PER_SEARCH));
  return [...new Set([...selected.filter((tool) => usable.includes(tool)), ...found])];
}
