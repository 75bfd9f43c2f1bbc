// A coding agent in the place of the `planner` model, so that its subscription is enough to plan with.
import { z } from 'zod';
import type { Catalog, ModelInfo } from '../../engine/catalog.js';
import { BilledFailure, type Model, type ModelReply, type ModelRequest } from '../../engine/model.js';
import { extractJson } from '../../engine/structured/extract.js';
import type { ChatMessage } from '../../plan/chat.js';
import { PlanwrightError } from '../../plan/failure.js';
import { writeJson } from '../../plan/json-text.js';
import { asText } from '../../plan/json.js';
import { json } from '../../plan/schema.js';
import type { Config } from '../config/index.js';
import { withThrowawayCopy } from '../project-files.js';
import type { Services } from '../services.js';

const DEFAULT_CAP_USD = 2;
const SETTING =
  'You are planning, not building. The current folder is a copy of the project: read and search it with your own tools, and change nothing. Your last message is your reply.';

const toolUse = z.object({ toolCalls: z.array(z.object({ name: z.string(), input: json })).min(1) });

/** The models, with the agent that is marked as the planner. With no model to plan, any agent with a preset will do. */
export function withPlanningAgent(models: Catalog['models'], { agents }: Config): Catalog['models'] {
  const all = Object.entries(agents);
  const able = all.filter(([, { preset, planner }]) => preset !== undefined && planner !== false);
  const standIn =
    (models['planner'] ?? models['default']) ? undefined : (able.find(([name]) => name === 'developer') ?? able[0]);
  const chosen = all.find(([, { planner }]) => planner) ?? standIn;
  if (!chosen) return models;
  const [agent, { preset, costUsd = preset ? DEFAULT_CAP_USD : 0 }] = chosen;
  const price = { input: 0, output: 0, perRequest: costUsd };
  return { ...models, planner: { name: 'planner', id: `agent/${agent}`, agent, price } };
}

function spoken(message: ChatMessage): string {
  if (message.role === 'user') return message.content;
  if (message.role === 'tool') return `# What ${message.name} gave\n${asText(message.output)}`;
  const { content, toolCalls = [] } = message;
  return `# Your earlier reply\n${toolCalls.length > 0 ? writeJson({ toolCalls }) : content}`;
}

/** The program keeps no conversation, and cannot be handed tools, so both go into its prompt. */
function promptFor({ system = '', messages, schema, tools = [] }: ModelRequest): string {
  const shape = schema && writeJson(schema);
  return [
    SETTING,
    system,
    shape && !system.includes(shape) && `Reply with only JSON that fits this schema: ${shape}`,
    tools.length > 0 &&
      `Planwright can call these tools for you: ${JSON.stringify(tools)}\nTo use them, reply with only {"toolCalls": [{"name": "...", "input": {...}}]}, and you will be asked again with the results.`,
    ...messages.map(spoken),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function agentAsModel(services: Services, info: ModelInfo, name: string, signal?: AbortSignal): Model {
  const agent = services.config.agents[name]!;
  async function generate(request: ModelRequest): Promise<ModelReply> {
    const { callAgent } = await import('./index.js');
    const project = { ...services, workspace: request.folder ?? services.workspace };
    const { text, costUsd, tokens, failure } = await withThrowawayCopy(project, (cwd) =>
      callAgent(services, agent, {
        name,
        prompt: promptFor(request),
        cwd,
        model: agent.models?.['complex'] ?? agent.models?.['default'] ?? agent.model,
        capUsd: (agent.preset && info.price?.perRequest) || undefined,
        readOnly: true,
        signal: signal ?? new AbortController().signal,
      }),
    );
    const charged = costUsd ?? (failure?.effect === 'none' ? 0 : (agent.costUsd ?? 0));
    // The cap is the agent's own, so more of the run's budget would not get it further.
    if (failure?.code === 'over-allowance') {
      const hint = `Raise the cap with agents.${name}.costUsd.`;
      throw new BilledFailure(new PlanwrightError('agent-failed', failure.message, { hint }), charged);
    }
    if (failure) throw new BilledFailure(failure, charged);
    const calls = request.tools?.length ? toolUse.safeParse(extractJson(text)).data?.toolCalls : undefined;
    return {
      text: calls ? '' : text,
      toolCalls: (calls ?? []).map((call, index) => ({ ...call, id: `call-${request.messages.length}-${index}` })),
      truncated: false,
      usage: tokens ?? { inputTokens: 0, outputTokens: 0 },
      costUsd: charged,
      unseen: costUsd === undefined || undefined,
    };
  }
  return { info, generate };
}
