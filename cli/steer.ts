import { userInfo } from 'node:os';
import type { Command } from 'commander';
import type { Run } from '../client.js';
import type { Json } from '../src/plan/json.js';
import type { AnswerReceipt, Verdict } from '../src/run/status.js';
import { shellWord } from '../src/views/style.js';
import { oneLine } from '../src/views/text.js';
import type { Constraints } from '../src/plan/schema.js';
import { asJson, asUsd, command, type CommonOptions, EXIT, usageError } from './command.js';
import { withRun } from './connect.js';
import { print } from './output.js';

interface AnswerOptions extends CommonOptions {
  by?: string;
  comment?: string;
  data?: { value: Json };
  gate?: string;
}

type ResolveOptions = CommonOptions & { by?: string; output?: { value: Json } } & Partial<
    Record<(typeof ACTIONS)[number], true>
  >;
type ReplanOptions = CommonOptions & { reason: string; goal?: string; plan?: string; constraints?: { value: Json } };

const ACTIONS = ['retry', 'done', 'skip'] as const;

const VERDICTS: Record<Verdict, string> = {
  accepted: 'Accepted',
  'not-open': 'Not open',
  stale: 'Stale',
  unknown: 'Unknown',
  ambiguous: 'Ambiguous',
  'already-decided': 'Already decided',
  'not-allowed': 'Not allowed',
};

export function registerSteer(program: Command): void {
  for (const [verb, description, example] of [
    ['approve', 'Approve a gate; the plan review is the gate "plan"', 'approve refunds review --by finance'],
    ['reject', 'Reject a gate', 'reject refunds plan --comment "Leave out the emails"'],
  ] as const) {
    command(program, `${verb} <run> [task]`, description, example)
      .option('--by <name>', 'who answers (default: your user name)')
      .option('--comment <text>', 'why')
      .option('--data <json>', "an edited payload, or a decision's choice", asJson)
      .option('--gate <token>', 'the opening of the gate that you looked at')
      .action(
        (id: string, task: string | undefined, { by = userName(), comment, data, gate, ...options }: AnswerOptions) =>
          send(id, options, (run) => run[verb](task, { by, comment, data: data?.value, gate })),
      );
  }

  command(
    program,
    'resolve <run> <task>',
    'Settle a manual retry, or a write whose outcome is unknown',
    'resolve refunds charge --done',
  )
    .option('--retry', 'run it again')
    .option('--done', 'it took effect')
    .option('--skip', 'go on without it')
    .option('--output <json>', 'with --done, the output that it would have given', asJson)
    .option('--by <name>', 'who answers (default: your user name)')
    .action(resolve);

  command(
    program,
    'replan <run>',
    "Revise a run's plan, keeping its finished work",
    'replan refunds --reason "The API has moved"',
  )
    .requiredOption('--reason <text>', 'what has changed')
    .option('--goal <text>', 'a new goal')
    .option('--constraints <json>', 'a change of policy, which can only tighten', asJson)
    .option('--plan <file>', 'a revised plan of your own')
    .action(async (id: string, { reason, goal, plan: file, ...options }: ReplanOptions) => {
      const plan = file === undefined ? undefined : await (await import('./plan-files.js')).readPlan(file);
      const constraints = options.constraints?.value as Constraints | undefined;
      await send(id, options, (run) => run.replan({ reason, goal, constraints, plan }));
    });

  command(program, 'budget <run>', "Change a run's budget", 'budget refunds --set 10')
    .requiredOption('--set <usd>', 'the new budget, with what is already spent', asUsd)
    .action((id: string, options: CommonOptions & { set: number }) =>
      send(id, options, (run) => run.budget(options.set)),
    );

  for (const [verb, description] of [
    ['pause', 'Start no more tasks; those that are running finish'],
    ['resume', 'Continue a paused run'],
    ['cancel', 'Stop a run and its tasks'],
  ] as const) {
    command(program, `${verb} <run>`, description, `${verb} refunds`).action((id: string, options: CommonOptions) =>
      send(id, options, (run) => run[verb]()),
    );
  }
}

function resolve(id: string, task: string, options: ResolveOptions): Promise<void> {
  const [action, second] = ACTIONS.filter((name) => options[name]);
  if (!action || second)
    throw usageError('Give exactly one of --retry, --done and --skip.', 'Check first whether the task took effect.');
  if (options.output && action !== 'done') throw usageError('--output goes with --done.', 'Leave it out.');
  return send(id, options, (run) =>
    run.resolve(task, action, { by: options.by ?? userName(), output: options.output?.value }),
  );
}

async function send(id: string, options: CommonOptions, message: (run: Run) => Promise<AnswerReceipt>): Promise<void> {
  const receipt = await withRun(id, options, message);
  const accepted = receipt.verdict === 'accepted';
  const next = accepted
    ? `Follow it: planwright status ${shellWord(id)} --watch`
    : `${receipt.verdict === 'ambiguous' ? 'Put the task after the run. To see which' : 'See how it stands'}: planwright status ${shellWord(id)}`;
  print(
    options,
    { id, ...receipt },
    (paint) => `${paint[accepted ? 'green' : 'red'](describeReceipt(receipt))}\n${next}`,
  );
  process.exitCode = accepted ? EXIT.done : EXIT.failed;
}

export function describeReceipt({ verdict, taskId, message }: AnswerReceipt): string {
  return oneLine(`${VERDICTS[verdict]}${taskId ? ` (${taskId})` : ''}${message ? `: ${message}` : '.'}`);
}

/** Nothing in a container that runs under a bare user id. */
export function userName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    return undefined;
  }
}
