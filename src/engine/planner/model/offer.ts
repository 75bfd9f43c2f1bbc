// What a model may put in a plan: the selected tools, and the task types that this worker can run, shown as tools too.
import { type JsonObject, own } from '../../../plan/json.js';
import type { Constraints, Step } from '../../../plan/schema.js';
import { searchTools, usableTools } from '../../analyzer/tools.js';
import type { Catalog, ToolInfo } from '../../catalog.js';
import { violations } from '../../constraints.js';
import { choiceOf, listOf } from '../../structured/strict.js';
import type { Goal } from '../planner.js';
import type { Callable } from './signature.js';

const text = { type: 'string' };
const TOOLS_PER_SEARCH = 3;

function kind(
  name: string,
  description: string,
  required: JsonObject,
  optional: JsonObject,
  gives: string[],
): Callable {
  return {
    name,
    description,
    inputSchema: { type: 'object', properties: { ...required, ...optional }, required: Object.keys(required) },
    outputSchema: { type: 'object', properties: Object.fromEntries(gives.map((field) => [field, {}])) },
  };
}

export function offeredKinds(catalog: Catalog, constraints: Constraints, withAgents: boolean): Callable[] {
  const permits = (step: Step): boolean => violations(step, constraints, catalog).length === 0;
  const { scripts, hosts } = catalog.allow;
  const connections = Object.keys(catalog.connections);
  const agents = Object.values(catalog.agents).filter(({ name }) => permits({ type: 'agent', agent: name }));
  const roster = agents.map(
    ({ name, description, capabilities }) => ` ${name}: ${description ?? capabilities.join(', ')}.`,
  );
  const method = choiceOf(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']);
  const kinds = [
    kind('llm', 'A language model writes or summarises text. It cannot act or look anything up', { prompt: text }, {}, [
      'text',
    ]),
    kind('approval', 'Waits for a person. Only if the goal asks for a sign-off', { prompt: text }, { data: {} }, [
      'comment',
      'data',
    ]),
    scripts &&
      permits({ type: 'script' }) &&
      kind('script', 'Runs a program, with no shell', { command: listOf(text) }, { stdin: text }, [
        'stdout',
        'stderr',
        'exitCode',
      ]),
    hosts.length > 0 &&
      permits({ type: 'http' }) &&
      kind(
        'http',
        `Sends a request to ${hosts.join(', ')}`,
        { method, url: text },
        { headers: { type: 'object' }, body: {} },
        ['status', 'body'],
      ),
    connections.length > 0 &&
      kind(
        'sql',
        'Runs a query. Values go in params',
        { connection: choiceOf(connections), query: text },
        { params: listOf({}) },
        ['rows', 'rowCount'],
      ),
    (agents.length > 0 || withAgents) &&
      kind(
        'agent',
        `Hands open-ended work to an agent.${roster.join('')}`,
        { goal: text },
        {
          ...(agents.length > 0 && { agent: choiceOf(agents.map(({ name }) => name)) }),
          tools: listOf(text),
          context: {},
        },
        [],
      ),
  ];
  return kinds.filter((one) => one !== false).filter(({ name }) => !Object.hasOwn(catalog.tools, name));
}

/** The analysis's tools, then the best matches for each of `searches`. */
export function offeredTools(goal: Goal, catalog: Catalog, searches: string[] = []): ToolInfo[] {
  const usable = usableTools(catalog, goal.constraints);
  const selected = goal.analysis.availableTools.flatMap((name) => own(catalog.tools, name) ?? []);
  const found = searches.flatMap((search) => searchTools(usable, search).slice(0, TOOLS_PER_SEARCH));
  return [...new Set([...selected.filter((tool) => usable.includes(tool)), ...found])];
}
