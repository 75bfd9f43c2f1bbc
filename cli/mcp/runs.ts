import { z } from 'zod';
import type { Run } from '../../client.js';
import { valueOf } from '../../src/plan/failure.js';
import { json } from '../../src/plan/schema.js';
import type { RunRequest } from '../../src/run/messages.js';
import type { RunStatus } from '../../src/run/status.js';
import { answerCommands } from '../../src/views/status.js';
import { type CommonOptions, usageError } from '../command.js';
import { withClient, withRun } from '../connect.js';
import { goalRequest } from '../request.js';
import { documentOf, planArguments } from './plans.js';
import type { AddTool } from './tool.js';

const requestArguments = {
  goal: z.string().optional().describe('What is wanted, in words. It needs a domain or a configured model.'),
  domain: z.string().optional().describe('The path of a domain file, or the name of a configured domain.'),
  strategy: z.string().optional(),
  ...planArguments,
};
const run = z.string().describe("The run's id.");
const latest = z.string().optional().describe("The run's id. Default: the latest run.");
// Clients commonly give up on a call after a minute.
const waitSeconds = z.number().min(0).max(3600).describe('How long to wait for it to end or to need a person.');
const WAIT_SECONDS = 40;

async function requestOf(args: z.output<z.ZodObject<typeof requestArguments>>): Promise<RunRequest> {
  const { goal, domain, strategy, file, plan, inputs, budgetUsd } = args;
  if ((goal === undefined) === ((file ?? plan) === undefined))
    throw usageError('One goal or plan is needed.', 'Give one of `goal`, `file` and `plan`.');
  const subject = goal === undefined ? { plan: valueOf(await documentOf(args)) } : await goalRequest(goal, domain);
  return { ...subject, strategy, inputs, constraints: budgetUsd === undefined ? undefined : { budgetUsd } };
}

async function report(
  handle: Run,
  seconds: number,
  signal: AbortSignal,
): Promise<RunStatus & { url?: string; answerWith: string[] }> {
  const deadline = Date.now() + seconds * 1000;
  const status = await handle
    .wait({ signal: AbortSignal.any([signal, AbortSignal.timeout(Math.ceil(seconds * 1000))]) })
    .catch((thrown: unknown) => {
      if (signal.aborted || Date.now() < deadline - 100) throw thrown;
      return handle.status();
    });
  return {
    ...status,
    url: handle.url,
    answerWith: status.waiting.flatMap((waiting) => answerCommands(status.id, waiting)),
  };
}

export function addRunTools(add: AddTool, options: CommonOptions): void {
  add('plan', {
    description:
      'Turn a goal or a plan into a published plan with its estimate. No task runs, but a model that plans is paid.',
    input: requestArguments,
    run: (args) => withClient(options, async (client) => client.plan(await requestOf(args))),
  });

  add('run', {
    description: 'Plan and carry out a goal or a plan. Gives the status; the run goes on after the call returns.',
    input: {
      ...requestArguments,
      id: z.string().optional().describe('The same id attaches to the same run, so a repeated call is safe.'),
      waitSeconds: waitSeconds.default(WAIT_SECONDS),
    },
    run: (args, signal) =>
      withClient(options, async (client) =>
        report(await client.start(await requestOf(args), args), args.waitSeconds, signal),
      ),
  });

  add('status', {
    description: "A run's state, tasks, spend, open questions and outputs.",
    input: { run: latest, waitSeconds: waitSeconds.default(0) },
    readOnly: true,
    run: (args, signal) => withRun(args.run, options, (handle) => report(handle, args.waitSeconds, signal)),
  });

  add('list', {
    description: 'Runs, newest first.',
    input: {
      waiting: z.boolean().optional().describe('Only those that wait for a person.'),
      limit: z.number().int().positive().optional(),
    },
    readOnly: true,
    run: (args) => withClient(options, async (client) => ({ runs: await client.list(args) })),
  });

  add('show', {
    description: "A task's inputs, output, errors and attempts.",
    input: { run: latest, task: z.string() },
    readOnly: true,
    run: (args) => withRun(args.run, options, (handle) => handle.task(args.task)),
  });

  add('retry', {
    description: 'Continue a failed run, keeping its finished work.',
    input: { run, task: z.string().optional(), waitSeconds: waitSeconds.default(WAIT_SECONDS) },
    run: (args, signal) =>
      withRun(args.run, options, async (handle) =>
        report(await handle.retry({ taskId: args.task }), args.waitSeconds, signal),
      ),
  });

  add('cancel', {
    description: 'Stop a run and its tasks.',
    input: { run },
    run: (args) => withRun(args.run, options, (handle) => handle.cancel()),
  });
}

/** Whatever a run leaves to a person. Replanning is among them, since a new plan could go round a gate. */
export function addGateTools(add: AddTool, options: CommonOptions): void {
  const by = z.string().default('assistant').describe('Who answers.');
  for (const verb of ['approve', 'reject'] as const) {
    add(verb, {
      description: `${verb === 'approve' ? 'Approve' : 'Reject'} an open gate. The plan review is the task "plan". Gives the verdict.`,
      input: {
        run,
        task: z.string(),
        gate: z.string().optional().describe('The token in `waiting`.'),
        by,
        comment: z.string().optional(),
        data: json.optional().describe("An edited payload, or a decision's choice."),
      },
      run: ({ run: id, task, ...answer }) => withRun(id, options, (handle) => handle[verb](task, answer)),
    });
  }

  add('resolve', {
    description: 'Settle a manual retry, or a write whose outcome is unknown.',
    input: { run, task: z.string(), action: z.enum(['retry', 'done', 'skip']), output: json.optional(), by },
    run: ({ run: id, task, action, ...more }) => withRun(id, options, (handle) => handle.resolve(task, action, more)),
  });

  add('budget', {
    description: "Set a run's budget, with what is already spent.",
    input: { run, budgetUsd: z.number().nonnegative() },
    run: (args) => withRun(args.run, options, (handle) => handle.budget(args.budgetUsd)),
  });

  add('replan', {
    description: "Revise a run's plan, keeping its finished work.",
    input: { run, reason: z.string(), goal: z.string().optional() },
    run: ({ run: id, ...message }) => withRun(id, options, (handle) => handle.replan(message)),
  });
}
