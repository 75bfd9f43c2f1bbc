// Planners with a model that is a function, for tests that need no server.
import { analyzeGoal } from '../../src/engine/analyzer/index.js';
import type { Catalog, ToolInfo } from '../../src/engine/catalog.js';
import type { ModelRequest } from '../../src/engine/model.js';
import { checkPlan } from '../../src/engine/pipeline.js';
import { builtInPlanners } from '../../src/engine/strategies/index.js';
import type { PlanningContext } from '../../src/engine/planner/planner.js';
import { hasErrors } from '../../src/plan/diagnostics.js';
import { catalogWith } from './catalog.js';
import { writeJson } from '../../src/plan/json-text.js';
import { play, type Script, type Seen } from './model-server.js';

export function toolInfo(
  name: string,
  description: string,
  required = {},
  more: Partial<ToolInfo> & { optional?: object } = {},
): ToolInfo {
  const { optional, ...rest } = more;
  const inputSchema = {
    type: 'object',
    properties: { ...required, ...optional },
    required: Object.keys(required),
    additionalProperties: false,
  };
  return { name, description, inputSchema, writes: false, idempotent: true, ...rest };
}

const text = { type: 'string' };
const TOOLS = [
  toolInfo(
    'fetch_sales',
    'Fetches the sales of a month',
    { month: text },
    { optional: { limit: { type: 'integer', minimum: 1 } } },
  ),
  toolInfo('fetch_archive', 'Fetches sales from the archive', { month: text }, { costUsd: 0.5 }),
  toolInfo('send_email', 'Sends an email', { to: text, body: text }, { writes: true, idempotent: false }),
  toolInfo('charge', 'Charges a card', { amount: { type: 'number' } }, { writes: true, idempotent: false }),
  toolInfo('echo', 'Returns its arguments', {}, { inputSchema: { type: 'object' }, pure: true, local: true }),
];

export function planningCatalog(more: Partial<Catalog> = {}, tools: ToolInfo[] = []): Catalog {
  return {
    ...catalogWith(),
    tools: Object.fromEntries([...TOOLS, ...tools].map((tool) => [tool.name, tool])),
    models: { default: { name: 'default', id: 'scripted', price: { input: 1, output: 2 } } },
    allow: { scripts: true, hosts: ['a.example', 'b.example'], workflows: [] },
    ...more,
  };
}

export function scriptedContext(script: Script, catalog = planningCatalog()) {
  const requests: Seen[] = [];
  const models = (name = 'default') => ({
    info: catalog.models[name],
    async generate(body: ModelRequest) {
      const said = [body.system, ...body.messages.map((message: any) => message.content)].join('\n');
      const seen = { model: name, text: said, schema: body.schema, maxTokens: body.maxTokens, body } as Seen;
      const index = requests.push(seen) - 1;
      const reply = await play(script, seen, index);
      const usage = { inputTokens: 1, outputTokens: 1 };
      return {
        text: reply.text ?? writeJson(reply.json),
        toolCalls: [],
        truncated: reply.truncated ?? false,
        usage,
        costUsd: 0,
      };
    },
  });
  return { catalog, models, requests };
}

/** Analyses a goal, then drafts and repairs as the workflow does. */
export async function planWith(
  script: Script,
  request: Partial<Parameters<typeof analyzeGoal>[0]> = {},
  catalog = planningCatalog(),
) {
  const context: PlanningContext & { requests: Seen[] } = scriptedContext(script, catalog);
  const { goal, strategy } = await analyzeGoal({ text: 'Report the sales', ...request }, context);
  const planner = builtInPlanners.find(({ name }) => name === strategy);
  for (let round = 1; ; round++) {
    const draft = await planner.create(goal, context);
    const checked = draft.plan && checkPlan(draft.plan, catalog);
    const diagnostics = [...(draft.diagnostics ?? []), ...(checked?.diagnostics ?? [])];
    if (!hasErrors(diagnostics) || draft.final || round > 3) {
      return {
        plan: hasErrors(diagnostics) ? undefined : draft.plan,
        diagnostics,
        rounds: round,
        requests: context.requests.slice(1),
      };
    }
    context.repair = { round, memo: JSON.parse(JSON.stringify(draft.memo)), diagnostics };
  }
}
