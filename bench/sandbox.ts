// What the sandbox adds to a script. Bare and contained runs take turns, so that a busy moment slows both.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { minimalEnv, runProcess } from '../src/adapters/process.js';
import { sandboxFor } from '../src/adapters/sandbox/index.js';
import { openServices } from '../src/adapters/services.js';
import { type BenchContext, ensure, figure, median, type Row, scaled, timed, under } from './harness.js';

const ROUNDS = 100;
const SHELL = ['sh', '-c', 'echo done'];

async function repository(workspace: string, folders: number): Promise<string> {
  for (let n = 0; n < folders; n++) await mkdir(join(workspace, `part-${n % 30}`, String(n)), { recursive: true });
  await writeFile(join(workspace, '.env'), 'KEY=hidden\n');
  await writeFile(join(workspace, 'planwright.config.yaml'), 'sandbox: { hosts: [api.example] }\n');
  await execa('git', ['init', '--quiet'], { cwd: workspace });
  return workspace;
}

async function added(work: string, workspace: string, command: string[]): Promise<Row> {
  const services = await openServices({ workspace, env: process.env });
  const launch = { command, cwd: workspace, env: minimalEnv(process.env) };
  const [bare, contained]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    for (const [times, sandbox] of [
      [bare, undefined],
      [contained, sandboxFor(services)],
    ] as const) {
      const { value, ms } = await timed(() => runProcess({ ...launch, sandbox }));
      ensure(value.stdout === 'done\n', `The script failed: ${value.stderr}`);
      times.push(ms);
    }
  }
  const { stdout } = await runProcess({ ...launch, command: ['cat', '.env'], sandbox: sandboxFor(services) });
  ensure(stdout === '', 'The script was not contained.');
  await services.close();
  const fastest = figure(Math.min(...contained) - Math.min(...bare), 'ms');
  const detail = `medians of ${ROUNDS}; ${fastest} between the fastest runs`;
  return under(work, median(contained) - median(bare), 50, 'ms', detail);
}

export async function sandboxedScript(context: BenchContext): Promise<Row[]> {
  const [folders, many] = scaled(context, 3000);
  const small = await repository(join(context.scratch, 'small'), 100);
  const large = await repository(join(context.scratch, 'large'), folders);
  return [
    await added('Added to a shell script, in a repository of 100 folders', small, SHELL),
    await added('Added to a Node script there', small, [process.execPath, '-p', '"done"']),
    await added(`Added to a shell script, in a repository of ${many} folders`, large, SHELL),
  ];
}
