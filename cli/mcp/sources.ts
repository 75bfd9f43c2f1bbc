// The other ways to a plan: phases, routing and the interview.
import { z } from 'zod';
import { checkFolder } from '../../src/adapters/phases/folder.js';
import { route } from '../../src/adapters/routing.js';
import { hasErrors } from '../../src/plan/diagnostics.js';
import { planOfRouting } from '../../src/sources/routing/plan.js';
import type { CommonOptions } from '../command.js';
import { withClient } from '../connect.js';
import type { AddTool } from './tool.js';

export function addSourceTools(add: AddTool, options: CommonOptions): void {
  add('phase_check', {
    description: 'Check a .planning folder, or one phase of it: dependencies, waves and conflicts over files.',
    input: { dir: z.string().default('.planning'), strict: z.boolean().optional() },
    readOnly: true,
    run: ({ dir, strict }) => checkFolder(dir, { strict }),
  });

  add('route', {
    description: 'Map a query to intents and agents, in order. The `plan` in the result can be given to `run`.',
    input: {
      query: z.string(),
      intents: z.string().describe('The path of the intent domain.'),
      rules: z.string().optional().describe('The path of the sequencing rules.'),
      agents: z.array(z.string()).optional().describe('The agents that are available.'),
      selected: z.array(z.string()).optional().describe('Intents that were already chosen.'),
    },
    readOnly: true,
    async run(args) {
      const { routing, diagnostics } = await route(args);
      const runnable = !hasErrors(diagnostics) && routing.routing_plan.steps.length > 0;
      return { ...routing, diagnostics, plan: runnable ? planOfRouting(routing) : undefined };
    },
  });

  add('interview_start', {
    description:
      'Begin a planning interview. Put each question to the user, and pass on their words with `interview_answer`.',
    input: {
      request: z.string().describe('What the user wants to build or change.'),
      notes: z.string().optional().describe('What you already know of the repository.'),
      id: z.string().optional(),
    },
    run: ({ id, ...request }) =>
      withClient(options, async (client) => (await client.startInterview(request, { id })).turn()),
  });

  add('interview_answer', {
    description:
      "Answer an interview's open question and get the next. With no answer, it gives the open question again.",
    input: {
      id: z.string(),
      answer: z.string().optional(),
      turn: z
        .number()
        .int()
        .optional()
        .describe('The turn being answered, so that a repeat is not taken for the next.'),
    },
    run: ({ id, answer, turn }) =>
      withClient(options, (client) =>
        answer === undefined ? client.interview(id).turn() : client.interview(id).answer(answer, { turn }),
      ),
  });
}
