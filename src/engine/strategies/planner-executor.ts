import { z } from 'zod';
import { error } from '../../plan/diagnostics.js';
import { taskId } from '../../plan/schema.js';
import { choiceOf, closedObject, listOf } from '../structured/strict.js';
import { agentTask } from '../planner/model/agent-task.js';
import { executorModel } from '../planner/model/choice.js';
import { offeredTools } from '../planner/model/offer.js';
import { describeGoal, paragraphs, section } from '../planner/model/prompt.js';
import { signature } from '../planner/model/signature.js';
import { ask, impossible, modelFor, planOf, refused } from '../planner/model/write.js';
import type { Planner } from '../planner/planner.js';

const TURNS_PER_STEP = 6;

const INSTRUCTIONS = `You outline the work for less able agents, who each carry out one step with the tools that you give them.
Write each step's goal so that it can be done with no other knowledge than the results of the steps in its dependsOn.
If the tools cannot achieve the goal, write no steps and say in missing what is lacking. Reply with JSON on one line:
{"steps":[{"id":"prices","goal":"Find the current price of SKU 12","tools":["get_price"],"dependsOn":[]}],"missing":[]}`;

const names = z.array(z.string()).default([]);
const outline = z.object({
  steps: z.array(z.object({ id: taskId, goal: z.string(), tools: names, dependsOn: names })),
  missing: names,
});

/** The planner model outlines; an agent on the cheapest model works out each step's calls when it runs. */
export const plannerExecutor: Planner = {
  name: 'planner-executor',
  async create(goal, context) {
    const model = modelFor(goal, context);
    const tools = offeredTools(goal, context.catalog);
    const text = { type: 'string' };
    const allowed = tools.length > 0 && { tools: listOf(choiceOf(tools.map((tool) => tool.name))) };
    const step = closedObject({ id: text, goal: text, ...allowed, dependsOn: listOf(text) });
    const question = {
      system: INSTRUCTIONS,
      prompt: paragraphs(
        section(
          'Tools',
          tools.map((tool) => signature(tool, 'brief')),
        ),
        describeGoal(goal),
      ),
      schema: closedObject({ steps: listOf(step), missing: listOf(text) }),
      reply: outline,
    };
    const answer = await ask(model, question, context.repair);
    if (!answer.value) return refused(answer, model);

    const { steps, missing } = answer.value;
    const draft = { writtenBy: model.info.id, memo: { reply: answer.text } };
    if (steps.length === 0) {
      const final = missing.length > 0;
      return {
        ...draft,
        final,
        diagnostics: [final ? impossible(missing) : error('bad-reply', 'The outline has no steps.')],
      };
    }
    const executor = executorModel(context.catalog, goal.constraints) ?? model.info;
    const tasks = steps.map((one) => agentTask(one, goal, { model: executor.name, maxTurns: TURNS_PER_STEP }));
    const notes = [`${model.info.id} outlined the steps, and ${executor.id} carries them out.`];
    return { ...draft, plan: planOf(goal, tasks, { metadata: { notes } }) };
  },
};
