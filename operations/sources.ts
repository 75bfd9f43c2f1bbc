// The other ways to a plan: routing and the interview.
import { z } from 'zod';
import { PLANNING_DIR } from '../src/phases/options.js';
import { hasErrors } from '../src/plan/diagnostics.js';
import { operation } from './operation.js';

export const route = operation({
  description: 'Map a query to intents and agents, in order. The `plan` in the result can be given to `run`.',
  // It reads any file of the machine that it runs on.
  role: 'admin',
  readOnly: true,
  input: z.strictObject({
    query: z.string(),
    intents: z.string().describe('The path of the intent domain.'),
    rules: z.string().optional().describe('The path of the sequencing rules.'),
    agents: z.array(z.string()).optional().describe('The agents that are available.'),
    selected: z.array(z.string()).optional().describe('Intents that were already chosen.'),
  }),
  async handle(input, context) {
    const [router, { planOfRouting }] = await Promise.all([
      import('../src/routing/route.js'),
      import('../src/routing/plan.js'),
    ]);
    const { routing, diagnostics } = await router.route({
      ...input,
      encoder: (await context.services()).config.encoder,
    });
    const runnable = !hasErrors(diagnostics) && routing.routing_plan.steps.length > 0;
    return { ...routing, diagnostics, plan: runnable ? planOfRouting(routing) : undefined };
  },
});

export const interviewStart = operation({
  description:
    'Begin a planning interview. Put each question to the user, and pass on their words with `interview_answer`.',
  role: 'operator',
  input: z.strictObject({
    request: z.string().describe('What the user wants to build or change.'),
    notes: z.string().optional().describe('What you already know of the repository.'),
    id: z.string().optional(),
  }),
  async handle({ id, ...request }, context) {
    const client = await context.client();
    return (await client.startInterview(request, { id })).turn();
  },
});

export const interviewSave = operation({
  description: 'Add what a finished interview settled to a CONTEXT file. `roadmap` and `phase_plan` work from it.',
  // It writes on the machine that it runs on.
  role: 'admin',
  input: z.strictObject({
    id: z.string(),
    dir: z.string().optional().describe('The planning folder (default: .planning).'),
    phase: z.string().optional().describe("Use this phase's CONTEXT file, and not the project's."),
  }),
  async handle({ id, dir = PLANNING_DIR, phase }, context) {
    const { resolveInside } = await import('../src/adapters/workspace.js');
    const folder = await resolveInside(await context.services(), dir, 'write');
    return { file: await (await context.client()).interview(id).saveContext(folder, { phase }) };
  },
});

export const interviewAnswer = operation({
  description:
    "Answer an interview's open question and get the next. With no answer, it gives the open question again.",
  role: 'operator',
  input: z.strictObject({
    id: z.string(),
    answer: z.string().optional(),
    turn: z.number().int().optional().describe('The turn being answered, so that a repeat is not taken for the next.'),
  }),
  async handle({ id, answer, turn }, context) {
    const interview = (await context.client()).interview(id);
    return answer === undefined ? interview.turn() : interview.answer(answer, { turn });
  },
});
