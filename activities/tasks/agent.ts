import { PlanwrightError } from '../../src/plan/failure.js';
import { own } from '../../src/plan/json.js';
import { didYouMean } from '../../src/plan/suggest.js';
import { runCommandAgent } from './agents/command.js';
import { runModelAgent } from './agents/loop.js';
import { runTeam } from './agents/team.js';
import type { TaskHandler } from './handler.js';

export const agent: TaskHandler<'agent'> = (context) => {
  const { task, inputs, services } = context;
  if (task.agent === undefined) {
    return inputs.agents || inputs.capability !== undefined ? runTeam(context) : runModelAgent(context, undefined);
  }
  const settings = own(services.config.agents, task.agent);
  if (settings)
    return (settings.command ?? settings.preset)
      ? runCommandAgent(context, settings)
      : runModelAgent(context, settings);
  throw new PlanwrightError('unknown-agent', `This worker has no agent "${task.agent}".`, {
    hint:
      didYouMean(task.agent, Object.keys(services.config.agents)) ?? 'Add it under `agents` in planwright.config.yaml.',
  });
};
