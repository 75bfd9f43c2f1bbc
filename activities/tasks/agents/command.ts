import type { AgentConfig } from '../../../src/adapters/config/schema.js';
import { PlanwrightError } from '../../../src/plan/failure.js';
import { own } from '../../../src/plan/json.js';
import { runCommand } from '../command.js';
import type { TaskResult } from '../handler.js';
import { type AgentContext, briefOf } from './brief.js';

function modelFor({ task, inputs }: AgentContext, { models, model }: AgentConfig): string | undefined {
  if (inputs.model !== undefined && !/^\w[\w.:/@[\]-]*$/.test(inputs.model)) {
    throw new PlanwrightError('bad-input', `${JSON.stringify(inputs.model)} is not the name of a model.`);
  }
  const wanted = inputs.model ?? task.complexity ?? 'default';
  return own(models, wanted) ?? inputs.model ?? own(models, 'default') ?? model;
}

/** `{goal}` and `{model}` stand only for whole arguments, so that neither can land inside shell text. */
function argumentsOf(command: string[], goal: string, model: string | undefined): string[] {
  return command.flatMap((argument, index) => {
    // A goal such as "- fix the tests" must not be read as an option.
    if (argument === '{goal}') return goal.startsWith('-') ? ` ${goal}` : goal;
    if (argument === '{model}') return model ?? [];
    return model === undefined && argument.startsWith('-') && command[index + 1] === '{model}' ? [] : argument;
  });
}

export async function runCommandAgent(context: AgentContext, agent: AgentConfig): Promise<TaskResult> {
  const { task, inputs } = context;
  const { command = [], system } = agent;
  if (inputs.mustCall?.length || inputs.tools) {
    throw new PlanwrightError(
      'bad-input',
      `The agent "${task.agent}" is a command, whose tools Planwright can neither limit nor see.`,
      {
        hint: 'Remove `tools` and `mustCall`, and check its work with a task that follows it.',
      },
    );
  }
  const goal = system ? `${system}\n\n${briefOf(context)}` : briefOf(context);
  const model = modelFor(context, agent);
  const { stdout } = await runCommand(context, {
    label: `The agent "${task.agent}"`,
    command: argumentsOf(command, goal, model),
    cwd: inputs.cwd,
    inherit: agent.env,
    env: {
      ...(model && { PLANWRIGHT_AGENT_MODEL: model }),
      ...(task.complexity && { PLANWRIGHT_COMPLEXITY: task.complexity }),
    },
    stdin: command.includes('{goal}') ? undefined : goal,
  });
  return { output: stdout.trim() };
}
