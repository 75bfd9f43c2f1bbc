import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { messageOf } from '../src/plan/diagnostics.js';
import { type BenchContext, figure, type Row, timed } from './harness.js';
import { renderResults, writeResults } from './report.js';

interface Benchmark {
  run(context: BenchContext): Promise<Row[]>;
  needsCorpus?: true;
}

const BENCHMARKS: Record<string, Benchmark> = {
  'in-memory': { run: async (context) => (await import('./in-memory.js')).inMemory(context) },
  dag: { run: async (context) => (await import('./in-memory.js')).dagPeers(context) },
  psplib: { run: async (context) => (await import('./schedules.js')).psplib(context), needsCorpus: true },
  wfcommons: { run: async (context) => (await import('./schedules.js')).wfCommons(context), needsCorpus: true },
  replan: { run: async (context) => (await import('./domains.js')).replan(context) },
  hddl: { run: async (context) => (await import('./domains.js')).hddl(context), needsCorpus: true },
  'validate-small': { run: async (context) => (await import('./validate.js')).validateSmall(context) },
  'validate-large': { run: async (context) => (await import('./validate.js')).validateLarge(context) },
  'phase-check': { run: async (context) => (await import('./phases.js')).phaseCheck(context), needsCorpus: true },
  publish: { run: async (context) => (await import('./latency.js')).publish(context) },
  reads: { run: async (context) => (await import('./reads.js')).reads(context) },
  writes: { run: async (context) => (await import('./writes.js')).writes(context) },
  skewed: { run: async (context) => (await import('./latency.js')).skewed(context) },
  workers: { run: async (context) => (await import('./throughput.js')).twoWorkers(context) },
  'roll-over': { run: async (context) => (await import('./large-runs.js')).rollOver(context) },
  scattered: { run: async (context) => (await import('./large-runs.js')).scattered(context) },
  million: { run: async (context) => (await import('./large-runs.js')).million(context) },
  killed: { run: async (context) => (await import('./large-runs.js')).millionKilled(context) },
  sandbox: { run: async (context) => (await import('./sandbox.js')).sandboxedScript(context) },
  console: { run: async (context) => (await import('./console.js')).consolePages(context) },
};

function positive(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be a number over 0.');
}

const names = Object.keys(BENCHMARKS);
const program = new Command('npm run bench --')
  .argument('[names...]', `only the benchmarks whose name holds one of these: ${names.join(', ')}`)
  .option('--corpus <folder>', 'the folder that holds psplib/, wfinstances/ and hddl/')
  .option('--baseline <folder>', 'another built checkout, to measure beside this one')
  .option('--sample <count>', 'solve only this many instances of each PSPLIB set', positive)
  .option('--scale <factor>', 'multiply the numbers of tasks, for a quick look; targets are not judged', positive, 1)
  .option('--write', 'put the results in docs/performance.md')
  .parse();
const { write, ...options } = program.opts<Omit<BenchContext, 'scratch'> & { write?: true }>();
const unknown = program.args.find((part) => !names.some((name) => name.includes(part)));
if (unknown !== undefined) program.error(`No benchmark is called ${unknown}. There are: ${names.join(', ')}.`);
if (write && options.scale !== 1) program.error('--write takes only results at full size. Leave out --scale.');
const [corpus, baseline] = [options.corpus, options.baseline].map(
  (folder) => folder && resolve(process.env['INIT_CWD'] ?? '.', folder),
);

const results = new Map<string, Row[]>();
for (const [name, benchmark] of Object.entries(BENCHMARKS)) {
  if (program.args.length > 0 && !program.args.some((part) => name.includes(part))) continue;
  if (benchmark.needsCorpus && !corpus) {
    console.error(`${name}: not run, because it needs --corpus.`);
    if (program.args.length > 0) process.exitCode = 1;
    continue;
  }
  const scratch = await mkdtemp(join(tmpdir(), 'planwright-bench-'));
  try {
    const { value: rows, ms } = await timed(() => benchmark.run({ ...options, corpus, baseline, scratch }));
    results.set(name, options.scale === 1 ? rows : rows.map(({ work, result }) => ({ work, result })));
    console.error(`${name}: done in ${figure(ms / 1000, 's')}.`);
  } catch (thrown) {
    const cause = thrown instanceof Error && thrown.cause ? ` ${messageOf(thrown.cause)}` : '';
    console.error(`${name}: failed. ${messageOf(thrown)}${cause}`);
    process.exitCode = 1;
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}
console.log(`\n${renderResults(results)}`);
if (write) await writeResults(names, results);
if ([...results.values()].flat().some((row) => row.met === false)) process.exitCode = 1;
