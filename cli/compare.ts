// `graph` and `diff`, which take a plan file or a run.
import { extname } from 'node:path';
import { type Command, Option } from 'commander';
import { writeAtomically } from '../src/adapters/files.js';
import { GRAPH_FORMATS } from '../operations/compare.js';
import type { Input } from '../operations/index.js';
import { namesFile } from '../operations/paths.js';
import { usageError } from './command.js';
import { type Invocation, operationCommand } from './operation.js';
import { print } from './output.js';

type GraphOptions = Pick<Input<'graph'>, 'format'> & { out?: string };

export function registerCompare(program: Command): void {
  operationCommand(
    program,
    'graph',
    {
      usage: '[file|run]',
      examples: ['graph refund.plan.yaml', 'graph refunds --out run.html'],
      flags: { run: null, format: null },
      options: [
        new Option('--format <format>', 'default: by the name of --out, or mermaid').choices(GRAPH_FORMATS),
        new Option('--out <file>', 'write to a file'),
      ],
    },
    draw,
  );

  operationCommand(
    program,
    'diff',
    {
      usage: '[targets...]',
      examples: ['diff old.plan.yaml new.plan.yaml', 'diff refunds v1 v2'],
      flags: { run: null, before: null, after: null },
    },
    async ({ args, options, perform }) => {
      const { before, after, changes } = (await perform(sidesOf(args))).result;
      const { renderDiff } = await import('../src/views/diff.js');
      print(options, changes, (_, view) => renderDiff(before, after, view));
    },
  ).usage('[options] <a> <b> | [run] [v1 v2]');
}

async function draw({ args: [target], options, perform }: Invocation<'graph', GraphOptions>): Promise<void> {
  const { out } = options;
  const format = options.format ?? GRAPH_FORMATS.find((name) => `.${name}` === extname(out ?? '').toLowerCase());
  const { result } = await perform({ ...fileOrRun(target), format });
  if (out === undefined) return print(options, result, () => result.text);
  await writeAtomically(out, `${result.text}\n`);
  print(options, { format: result.format, out }, () => `Wrote ${out}.`);
}

function fileOrRun(target?: string): { file?: string; run?: string } {
  return target !== undefined && namesFile(target) ? { file: target } : { run: target };
}

function sidesOf(targets: string[]): Input<'diff'> {
  const [from, to] = targets.slice(-2).map((target) => Number(/^v?(\d+)$/i.exec(target)?.[1]));
  const [first, second] = targets;
  if (targets.length <= 3 && [from, to].every(Number.isInteger))
    return { run: targets.at(-3), before: { version: from }, after: { version: to } };
  if (targets.length === 2) return { before: fileOrRun(first), after: fileOrRun(second) };
  if (targets.length > 2 || fileOrRun(first).file !== undefined)
    throw usageError('diff needs two plans.', 'Give two files, or a run and two versions: planwright diff RUN v1 v2');
  return { run: first };
}
