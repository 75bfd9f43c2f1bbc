// `graph` and `diff`, which take a plan file or a run.
import { extname } from 'node:path';
import { type Command, Option } from 'commander';
import type { Run } from '../client.js';
import { writeAtomically } from '../src/adapters/files.js';
import type { Plan } from '../src/plan/schema.js';
import type { TaskRecord } from '../src/run/status.js';
import type { GraphView } from '../src/views/graph/index.js';
import { command, type CommonOptions, inputOptions, type InputOptions, namesFile, usageError } from './command.js';
import { withRun } from './connect.js';
import { print } from './output.js';

const FORMATS = ['mermaid', 'dot', 'svg', 'html'] as const;

type GraphOptions = InputOptions & { format?: (typeof FORMATS)[number]; out?: string };

export function registerCompare(program: Command): void {
  inputOptions(
    command(
      program,
      'graph [file|run]',
      'Draw a plan or a run (default: the latest)',
      'graph refund.plan.yaml',
      'graph refunds --out run.html',
    ),
  )
    .addOption(new Option('--format <format>', 'default: by the name of --out, or mermaid').choices(FORMATS))
    .option('--out <file>', 'write to a file')
    .action(draw);

  command(
    program,
    'diff [targets...]',
    "Compare two plan files, or two versions of a run's plan",
    'diff old.plan.yaml new.plan.yaml',
    'diff refunds v1 v2',
  )
    .usage('[options] <a> <b> | [run] [v1 v2]')
    .action(compare);
}

async function draw(target: string | undefined, options: GraphOptions): Promise<void> {
  const { out, format = FORMATS.find((name) => `.${name}` === extname(out ?? '').toLowerCase()) ?? 'mermaid' } =
    options;
  const { renderGraph } = await import('../src/views/graph/index.js');
  const view =
    target !== undefined && namesFile(target)
      ? await viewOfFile(target, options)
      : await withRun(target, options, viewOfRun);
  const text = renderGraph(view, format);
  if (out === undefined) return print(options, { format, text }, () => text);
  await writeAtomically(out, `${text}\n`);
  print(options, { format, out }, () => `Wrote ${out}.`);
}

async function viewOfFile(file: string, options: InputOptions): Promise<GraphView> {
  const { checkFile, priced } = await import('./plan-files.js');
  const { plan, catalog, estimate } = priced(await checkFile(file, options));
  return { plan, catalog, estimated: estimate };
}

async function viewOfRun(run: Run): Promise<GraphView> {
  const { estimatePlan } = await import('../src/engine/estimator/index.js');
  const [status, catalog] = await Promise.all([run.status(), run.catalog()]);
  const plan = await run.plan();
  const earlier = await Promise.all(status.plans.slice(0, status.version - 1).map(({ version }) => run.plan(version)));
  const records: TaskRecord[] = [];
  for await (const record of run.records()) records.push(record);
  return { plan, catalog, estimated: estimatePlan(plan, catalog), status, records, earlier };
}

async function compare(targets: string[], options: CommonOptions): Promise<void> {
  const [{ diffPlans }, { renderDiff }] = await Promise.all([
    import('../src/plan/diff.js'),
    import('../src/views/diff.js'),
  ]);
  const [before, after] = await pairOf(targets, options);
  print(options, diffPlans(before, after), (_, view) => renderDiff(before, after, view));
}

async function pairOf(targets: string[], options: CommonOptions): Promise<[Plan, Plan]> {
  const versions = targets.slice(-2).map((target) => Number(/^v?(\d+)$/i.exec(target)?.[1]));
  const [first, second] = targets;
  if (targets.length >= 2 && targets.length <= 3 && versions.every(Number.isInteger)) {
    return withRun(targets.at(-3), options, (run) => Promise.all([run.plan(versions[0]), run.plan(versions[1])]));
  }
  if (targets.length === 2 && first !== undefined && second !== undefined) {
    return [await planIn(first, options), await planIn(second, options)];
  }
  if (targets.length > 1 || (first !== undefined && namesFile(first))) {
    throw usageError('diff needs two plans.', 'Give two files, or a run and two versions: planwright diff RUN v1 v2');
  }
  return withRun(first, options, async (run) => {
    const { plans } = await run.status();
    return Promise.all([run.plan((plans.at(-2) ?? plans.at(-1))?.version), run.plan(plans.at(-1)?.version)]);
  });
}

/** A file need not be valid here to be compared; one that is valid is compared with its estimate. */
async function planIn(target: string, options: CommonOptions): Promise<Plan> {
  if (!namesFile(target)) return withRun(target, options, (run) => run.plan());
  const [{ checkFile, readPlan }, { linkPlan }] = await Promise.all([
    import('./plan-files.js'),
    import('../src/engine/graph/index.js'),
  ]);
  return { ...linkPlan(await readPlan(target)), estimate: (await checkFile(target, options)).plan?.estimate };
}
