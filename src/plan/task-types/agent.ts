import { z } from 'zod';
import { effort } from '../chat.js';
import { count, json, names } from '../fields.js';
import { isObject } from '../json.js';
import { defineTaskType, HARMLESS, LIST, TEXT } from './definition.js';
import { invalidInput, listInput, named, namedInList, textInput, words } from './step.js';

export const agent = defineTaskType({
  name: 'agent',
  inputs: z.strictObject({
    goal: z.string().describe('What it is to do.'),
    context: json.optional().describe('Data that the agent is given with its goal.'),
    capability: z.string().optional().describe('Delegates to the cheapest agent that has it.'),
    agents: z
      .array(
        z.union([
          z.string(),
          z.strictObject({
            agent: z.string().optional(),
            capability: z.string().optional(),
            goal: z.string().optional(),
          }),
        ]),
      )
      .min(1)
      .optional()
      .describe('Several at once: names, or `{agent or capability, goal}`.'),
    merge: z.string().optional().describe('`list` (the default), `concat`, or the agent that joins the answers.'),
    model: z.string().optional().describe('The model that it uses.'),
    tools: names.optional().describe("Narrows a configured agent's tools, or gives an unnamed agent its own."),
    maxTurns: count.optional().describe("Narrows the agent's own limit."),
    maxTokens: count.optional().describe('For each turn.'),
    effort: effort.optional(),
    mustCall: names.optional().describe('Tools that a model agent must really have called before its answer counts.'),
    cwd: z.string().optional().describe("Where a command agent runs, or where a model agent's file tools work."),
  }),
  cost: () => ({ by: 'agent' }),
  denial: HARMLESS,
  text: { code: 'none', secrets: [], prose: ['goal'] },
  describe: (step) => words(step.agent && `${step.agent}:`, textInput(step, 'goal')),
  payload: ['cwd'],
  rules({ agents, capability, merge }, step) {
    const shared = (agents ?? capability) !== undefined;
    if (shared && step.agent !== undefined) {
      const message = 'A task that names its "agent" cannot also have "agents" or "capability".';
      return invalidInput(message, 'Keep one of them.');
    }
    if (merge === undefined || shared) return [];
    return invalidInput('"merge" has no effect without "agents".', 'Remove it.', 'merge');
  },
  needs(step) {
    const { merge, capability } = step.inputs ?? {};
    const members = listInput(step, 'agents').map((member) => (isObject(member) ? member : { agent: member }));
    const tools = [...namedInList(step, 'tools'), ...namedInList(step, 'mustCall')];
    return {
      tools: tools.filter(({ name }) => !name.includes('*')),
      agents: [
        ...(step.agent === undefined ? [] : [{ name: step.agent, path: ['agent'] }]),
        ...members.flatMap((member, index) => named(member['agent'], 'inputs', 'agents', index)),
        ...(merge === 'list' || merge === 'concat' ? [] : named(merge, 'inputs', 'merge')),
      ],
      capabilities: [
        ...named(capability, 'inputs', 'capability'),
        ...members.flatMap((member, index) => named(member['capability'], 'inputs', 'agents', index)),
      ],
    };
  },
  similarityKey: (step) => step.agent && `agent ${step.agent}`,
  offer: ({ agents }) =>
    agents !== undefined && {
      description: words(
        'Hands open-ended work to an agent.',
        ...agents.map(({ name, about }) => `${name}: ${about}.`),
      ),
      required: { goal: TEXT },
      optional: {
        ...(agents.length > 0 && { agent: { ...TEXT, enum: agents.map(({ name }) => name) } }),
        tools: { ...LIST, items: TEXT },
        context: {},
      },
      gives: [],
    },
  performer: 'agent',
  expands: true,
});
