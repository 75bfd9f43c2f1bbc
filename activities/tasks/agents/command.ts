import { callAgent } from '../../../src/adapters/agents/index.js';
import { openAgentLog } from '../../../src/adapters/agents/log.js';
import type { AgentConfig } from '../../../src/adapters/config/schema.js';
import { resolveInside } from '../../../src/adapters/workspace.js';
import { PlanwrightError } from '../../../src/plan/failure.js';
import { own } from '../../../src/plan/json.js';
import { thousands } from '../../../src/text/format.js';
import { taskVariables } from '../command.js';
import type { TaskResult } from '../handler.js';
import { type AgentContext, briefOf } from './brief.js';

function modelFor({ task, inputs }: AgentContext, { models, model }: AgentConfig): string | undefined {
  if (inputs.model !== undefined && !/^\w[\w.:/@[\]-]*$/.test(inputs.model)) {
    throw new PlanwrightError('bad-input', `${JSON.stringify(inputs.model)} is not the name of a model.`);
  }
  const wanted = inputs.model ?? task.complexity ?? 'default';
  return own(models, wanted) ?? inputs.model ?? own(models, 'default') ?? model;
}

export async function runCommandAgent(context: AgentContext, agent: AgentConfig): Promise<TaskResult> {
  const { task, inputs, services, signal, bill } = context;
  const { agent: name = '' } = task;
  if (inputs.mustCall?.length || inputs.tools) {
    throw new PlanwrightError(
      'bad-input',
      `The agent "${name}" is a command, whose tools Planwright can neither limit nor see.`,
      {
        hint: 'Remove `tools` and `mustCall`, and check its work with a task that follows it.',
      },
    );
  }
  const model = modelFor(context, agent);
  const cwd = await resolveInside(services, inputs.cwd ?? '.', 'enter');
  const log = await openAgentLog(services.config, context.runId, context.id);
  try {
    const { text, costUsd, tokens, failure } = await callAgent(services, agent, {
      name,
      prompt: agent.system ? `${agent.system}\n\n${briefOf(context)}` : briefOf(context),
      model,
      cwd,
      capUsd: agent.preset && bill.allowanceUsd > 0 ? bill.allowanceUsd : undefined,
      env: {
        ...(model && { PLANWRIGHT_AGENT_MODEL: model }),
        ...(task.complexity && { PLANWRIGHT_COMPLEXITY: task.complexity }),
        ...taskVariables(context),
      },
      signal,
      onLine: log.write,
    });
    if (tokens) log.write(`${thousands(tokens.inputTokens)} tokens in, ${thousands(tokens.outputTokens)} out`);
    bill.reportedUsd = costUsd;
    if (costUsd === undefined && failure?.effect !== 'none') bill.unseen = name;
    if (!failure) return { output: text };
    // It had only a share of the budget, so it may go on with another.
    if (failure.code === 'over-allowance' && task.idempotent && agent.costUsd === undefined)
      bill.neededUsd = costUsd ?? bill.allowanceUsd;
    throw failure;
  } finally {
    await log.close();
  }
}
