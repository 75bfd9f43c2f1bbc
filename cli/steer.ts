import { type Command, Option } from 'commander';
import type { Receipt } from '../operations/steer.js';
import type { Json } from '../src/plan/json.js';
import { describeReceipt } from '../src/views/waiting.js';
import { shellWord } from '../src/views/style.js';
import { asJson, type CommonOptions, EXIT, usageError } from './command.js';
import { type Invocation, operationCommand } from './operation.js';
import { print } from './output.js';

const ACTIONS = { retry: 'run it again', done: 'it took effect', skip: 'go on without it' };

type GivenData = { value: Json } | { file: string };
type Action = keyof typeof ACTIONS;
type Answering = Invocation<'approve' | 'reject', { data?: GivenData; edit?: boolean }>;

export function registerSteer(program: Command): void {
  const flags = { gate: '--gate <token>', data: null };
  const data = (): Option =>
    new Option('--data <json>', "an edited payload or a decision's choice, or @file").argParser(asData);
  operationCommand(
    program,
    'approve',
    {
      usage: '<run> [task]',
      examples: [
        'approve refunds review --by finance',
        'approve refunds review --data @approved.json',
        'approve refunds plan --redo',
      ],
      flags,
      options: [data(), new Option('--edit', 'edit the payload in $VISUAL or $EDITOR first').conflicts('data')],
    },
    answer,
  );
  operationCommand(
    program,
    'reject',
    {
      usage: '<run> [task]',
      examples: ['reject refunds plan --comment "Leave out the emails"'],
      flags,
      options: [data()],
    },
    answer,
  );

  operationCommand(
    program,
    'resolve',
    {
      usage: '<run> <task>',
      examples: ['resolve refunds charge --done'],
      flags: { action: null },
      options: Object.entries(ACTIONS).map(([name, help]) => new Option(`--${name}`, help)),
    },
    resolve,
  );

  operationCommand(
    program,
    'replan',
    { usage: '<run>', examples: ['replan refunds --reason "The API has moved"'], flags: { file: '--plan <file>' } },
    send,
  );
  operationCommand(
    program,
    'budget',
    { usage: '<run>', examples: ['budget refunds --set 10'], flags: { budgetUsd: '--set <usd>' } },
    send,
  );
  for (const verb of ['pause', 'resume', 'cancel'] as const)
    operationCommand(program, verb, { usage: '<run>', examples: [`${verb} refunds`] }, send);
}

async function send(invocation: { options: CommonOptions; perform(): Promise<{ result: Receipt }> }): Promise<void> {
  printReceipt((await invocation.perform()).result, invocation.options);
}

function asData(text: string): GivenData {
  return text.startsWith('@') ? { file: text.slice(1) } : asJson(text);
}

async function answer({ input, options, context, perform }: Answering): Promise<void> {
  const { data, edit } = options;
  const sendWith = async (more: Partial<typeof input>): Promise<Receipt> => (await perform(more)).result;
  const { editAndSend, readDataFile } = await import('./gate-data.js');
  if (edit) return printReceipt(await editAndSend(input, context, sendWith), options);
  printReceipt(await sendWith({ data: data && 'file' in data ? await readDataFile(data.file) : data?.value }), options);
}

async function resolve({
  input,
  options,
  perform,
}: Invocation<'resolve', Partial<Record<Action, true>>>): Promise<void> {
  const [action, second] = (Object.keys(ACTIONS) as Action[]).filter((name) => options[name]);
  if (!action || second)
    throw usageError('Give exactly one of --retry, --done and --skip.', 'Check first whether the task took effect.');
  if (input.output !== undefined && action !== 'done') throw usageError('--output goes with --done.', 'Leave it out.');
  printReceipt((await perform({ action })).result, options);
}

function printReceipt(receipt: Receipt, options: CommonOptions): void {
  const status = `planwright status ${shellWord(receipt.id)}`;
  const accepted = receipt.verdict === 'accepted';
  const advice = receipt.verdict === 'ambiguous' ? 'Put the task after the run. To see which' : 'See how it stands';
  const next = accepted ? `Follow it: ${status} --watch` : `${advice}: ${status}`;
  print(options, receipt, (paint) => `${paint[accepted ? 'green' : 'red'](describeReceipt(receipt))}\n${next}`);
  process.exitCode = accepted ? EXIT.done : EXIT.failed;
}
