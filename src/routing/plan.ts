// A routing as a plan that the engine runs.
import { startOf } from '../plan/characters.js';
import { literal, outputTemplate } from '../plan/expressions/index.js';
import { PlanwrightError } from '../plan/failure.js';
import type { JsonObject } from '../plan/json.js';
import type { Plan, Task } from '../plan/schema.js';
import { listed } from '../plan/suggest.js';
import { type Routing, selectedFor } from './routing.js';

export interface PlanOptions {
  /** Leaves out the gate that asks about intents of middling confidence. */
  confirmed?: boolean;
}

/** Steps run in order, and every agent is given the outputs of all earlier steps. */
export function planOfRouting(
  { routing_plan: routing, blocked_intents: blocked }: Routing,
  { confirmed }: PlanOptions = {},
): Plan {
  const { query, steps, synthesizer, metadata } = routing;
  if (steps.length === 0) {
    throw new PlanwrightError('nothing-to-run', 'Every intent is blocked, so there is nothing to run.', {
      hint: `Make ${listed(blocked.map(({ agent, intent }) => agent || `an agent for ${intent}`))} available.`,
    });
  }
  const tasks: Task[] = [];
  const add = (name: string, task: Omit<Task, 'taskId'>): string => {
    let taskId = startOf(name.replace(/[^\p{L}\p{N}_-]+/gu, '_').replace(/^-/, '_'), 100);
    while (taskId === 'plan' || tasks.some((other) => other.taskId === taskId)) taskId += '_';
    tasks.push({ taskId, ...task });
    return taskId;
  };

  const everyone = steps.flatMap((step) => step.agents);
  const routed = new Set(everyone.map(({ intent }) => intent));
  const unsure = metadata.selected_intents.filter((one) => one.needs_confirmation && routed.has(one.intent));
  const prompt = `Is this what you are asking for: ${listed(unsure.map(({ intent }) => intent))}?`;
  const data = unsure.map(({ intent, confidence, rationale }) => ({ intent, confidence, rationale }));
  let dependsOn =
    confirmed || unsure.length === 0
      ? []
      : [add('confirm', { type: 'approval', inputs: { prompt: literal(prompt), data: literal(data) } })];

  let outputs: JsonObject = {};
  for (const step of steps) {
    const added = step.agents.map((one): [string, string] => {
      const { agent, intent, goal, inputs } = one;
      const skills = selectedFor(routing, one)?.skills ?? [];
      const count = everyone.slice(0, everyone.indexOf(one)).filter((other) => other.intent === intent).length;
      const name = count === 0 ? intent : `${intent}_${count + 1}`;
      const given = Object.entries({ query, intent, ...inputs, skills }).map(([key, value]) => [key, literal(value)]);
      const context = { ...Object.fromEntries(given), prior_outputs: outputs };
      return [name, add(name, { type: 'agent', agent, dependsOn, inputs: { goal: literal(goal), context } })];
    });
    dependsOn = added.map(([, taskId]) => taskId);
    outputs = { ...outputs, ...Object.fromEntries(added.map(([intent, taskId]) => [intent, outputTemplate(taskId)])) };
  }

  const goal = 'Combine the earlier outputs into one answer to the query. Where two disagree, the later one stands.';
  const unserved = blocked.length > 0 ? { blocked_intents: literal(blocked.map(({ intent }) => intent)) } : undefined;
  const context = { query: literal(query), order: literal(Object.keys(outputs)), prior_outputs: outputs, ...unserved };
  const synthesis = add('synthesize', {
    type: 'agent',
    agent: synthesizer.agent,
    dependsOn,
    inputs: { goal, context },
  });
  return { goal: query, tasks, outputs: { answer: outputTemplate(synthesis), intents: outputs } };
}
