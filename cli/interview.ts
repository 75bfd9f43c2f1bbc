import { relative } from 'node:path';
import type { Command } from 'commander';
import type { Interview, Planwright } from '../client.js';
import type { AnsweredTurn } from '../src/interview/io/client.js';
import type { InterviewStatus } from '../src/interview/messages.js';
import { shellWord } from '../src/views/style.js';
import { oneLine, plain, usd } from '../src/text/format.js';
import { asCount, budgetOption, command, type CommonOptions, EXIT, usageError } from './command.js';
import { withClient } from './connect.js';
import { interactive, print, say } from './output.js';

interface Options extends CommonOptions {
  resume?: string | true;
  id?: string;
  answer?: string;
  turn?: number;
  notes?: string;
  agent?: string;
  budget?: number;
  quick?: boolean;
  questionnaire?: boolean;
  out?: string;
  saveContext?: string | true;
  phase?: string;
  cancel?: boolean;
}

export function registerInterview(program: Command): void {
  command(
    program,
    'interview [request]',
    'Talk a change through, and end with a plan and todos',
    'interview "Add rate limiting to the API"',
    'interview --resume',
    'interview --resume limits --turn 3 --answer "1a 2c" --json',
  )
    .option('--id <id>', 'name the interview; the same id attaches to the same one')
    .option('--resume [id]', 'go on with an interview (default: the latest)')
    .option('--answer <text>', 'answer the open question, print the next, and return')
    .option('--turn <n>', 'the turn being answered, so that a repeat is not taken for the next', asCount)
    .option('--notes <file>', "a scout's notes, to use in place of reading the project")
    .option('--agent <name>', 'the configured agent that will carry out the todos')
    .addOption(budgetOption('the most that the interview may spend'))
    .option('--quick', 'skip to the criteria and the todos')
    .option('--questionnaire', 'use no model, and supply the content yourself')
    .option('--out <dir>', 'once finished, copy plan.md, the todos and the plan file there')
    .option('--save-context [dir]', 'once finished, add the decisions to the CONTEXT file there (default: .planning)')
    .option('--phase <phase>', "with --save-context, use that phase's CONTEXT file")
    .option('--cancel', 'end the interview unfinished')
    .action(interview);
}

function checkUsage(request: string | undefined, options: Options): void {
  const { resume, id, answer, turn, phase, saveContext, cancel } = options;
  if (request === undefined && resume === undefined && id === undefined) {
    throw usageError(
      'Say what you want to build, or give --resume.',
      'For example: planwright interview "Add a login page"',
    );
  }
  if (request !== undefined && (resume !== undefined || cancel || (answer !== undefined && id === undefined))) {
    throw usageError(
      'A request begins an interview; --resume, --answer and --cancel apply to one that exists.',
      'Leave out one or the other.',
    );
  }
  const early = (['notes', 'agent', 'budget', 'quick', 'questionnaire'] as const).find(
    (name) => options[name] !== undefined,
  );
  if (request === undefined && early)
    throw usageError(`--${early} applies when an interview begins.`, 'Answer with /help to see what can change later.');
  if (turn !== undefined && answer === undefined) throw usageError('--turn goes with --answer.', 'Add --answer.');
  if (phase !== undefined && !saveContext) throw usageError('--phase goes with --save-context.', 'Add --save-context.');
}

async function readNotes(file: string): Promise<string> {
  const [{ readBytes }, { decodeText }] = await Promise.all([
    import('../src/adapters/files.js'),
    import('../src/sources/document/index.js'),
  ]);
  return decodeText(await readBytes(file));
}

async function open(client: Planwright, request: string | undefined, options: Options): Promise<Interview> {
  const {
    resume,
    id = typeof resume === 'string' ? resume : undefined,
    agent,
    quick,
    questionnaire,
    budget: budgetUsd,
  } = options;
  if (request === undefined) return id === undefined ? client.latestInterview() : client.interview(id);
  const notes = options.notes === undefined ? undefined : await readNotes(options.notes);
  const started = await client.startInterview({ request, notes, agent, quick, questionnaire, budgetUsd }, { id });
  if (started.attached) say(`Attached to the existing interview ${oneLine(started.id)}.`);
  return started;
}

function nearby(path: string): string {
  const way = relative(process.cwd(), path);
  return shellWord(way.startsWith('..') ? path : way);
}

/** Saves what was asked for, and gives the lines that say what to do next. */
async function conclude(held: Interview, status: InterviewStatus, options: Options): Promise<string[]> {
  const { out, saveContext, phase } = options;
  const outcome = status.outcome!;
  if (out !== undefined) outcome.files = await held.saveFiles(out);
  const context = saveContext && (await held.saveContext(saveContext === true ? undefined : saveContext, { phase }));
  return [
    ...(status.spentUsd > 0 ? [`The interview cost ${usd(status.spentUsd)}.`] : []),
    ...(out === undefined ? [] : [`Copied the files to ${oneLine(out)}.`]),
    context
      ? `Saved what was agreed in ${nearby(context)}, for \`roadmap\` and \`phase plan\`.`
      : `Keep what was agreed for \`roadmap\` and \`phase plan\`: planwright interview --resume ${shellWord(held.id)} --save-context`,
    `Run the todos: planwright run ${nearby(outcome.files.runnable)}`,
  ];
}

async function oneTurn(held: Interview, options: Options): Promise<void> {
  const { renderTurn } = await import('../src/interview/view.js');
  const { answer, turn } = options;
  const status: InterviewStatus & Partial<AnsweredTurn> = await (answer === undefined
    ? held.turn()
    : held.answer(answer, { turn }));
  const answering = `Answer: planwright interview --resume ${shellWord(held.id)} --turn ${status.turn} --answer "..."`;
  const next = status.outcome ? await conclude(held, status, options) : [answering];
  if (!status.outcome && (options.out !== undefined || options.saveContext))
    next.push('Nothing is saved until the interview has finished.');
  print(options, status, (_, view) => renderTurn(status, view));
  const refused = status.verdict !== undefined && status.verdict !== 'accepted';
  if (refused) say(`\nThe answer was not used (${status.verdict}).\n${plain(status.refusal ?? '')}`);
  say(`\n${next.join('\n')}`);
  if (refused) process.exitCode = EXIT.failed;
  else process.exitCode = status.outcome ? EXIT.done : EXIT.waiting;
}

function interview(request: string | undefined, options: Options): Promise<void> {
  checkUsage(request, options);
  return withClient(options, async (client) => {
    const held = await open(client, request, options);
    if (options.cancel) {
      const cancelled = await held.cancel();
      return print(
        options,
        { id: held.id, cancelled },
        () => `Interview ${oneLine(held.id)} ${cancelled ? 'is cancelled' : 'had ended already'}.`,
      );
    }
    if (options.answer !== undefined || !interactive(options)) return oneTurn(held, options);
    const status = await (await import('./conversation.js')).converse(held);
    if (status) return say((await conclude(held, status, options)).join('\n'));
    say(`Your place is kept. Come back with: planwright interview --resume ${shellWord(held.id)}`);
    process.exitCode = EXIT.waiting;
  });
}
