// `npm start [FOLDER]`: plans and writes a release report for an npm project, with the commands that a user would type.
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { execa } from 'execa';
import { EXIT } from '../cli/command.js';
import { interactive } from '../cli/output.js';
import { shellWord } from '../src/views/style.js';
import { compile, ROOT } from './compile.js';

const GOAL = 'Prepare a release report for this repository';
const cwd = process.argv[2] ? resolve(process.env['INIT_CWD'] ?? '.', process.argv[2]) : ROOT;
const domain = relative(cwd, join(ROOT, 'examples/release-report/release.domain.yaml'));
const id = `release-report-${randomBytes(3).toString('hex')}`;

function isBuilt(): boolean {
  const bundle = join(ROOT, 'dist/workflow-bundle.js');
  const folders = ['src', 'workflows', 'activities', 'operations', 'console', 'cli'].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' }).map((name) => join(folder, name)),
  );
  const changedAt = Math.max(
    ...['client.ts', 'worker.ts', ...folders].map((name) => statSync(join(ROOT, name)).mtimeMs),
  );
  return existsSync(bundle) && statSync(bundle).mtimeMs >= changedAt;
}

async function planwright(...args: string[]): Promise<number> {
  console.log(`\n$ planwright ${args.map(shellWord).join(' ')}`);
  const options = { cwd, stdio: 'inherit', reject: false } as const;
  return (await execa(process.execPath, [join(ROOT, 'dist/cli/main.js'), ...args], options)).exitCode ?? EXIT.failed;
}

async function demonstrate(): Promise<number> {
  const planned = await planwright('plan', GOAL, '--domain', domain);
  if (planned !== EXIT.done) return planned;
  const ran = await planwright('run', GOAL, '--domain', domain, '--id', id);
  if (ran !== EXIT.waiting || interactive({})) return ran;
  console.log(
    '\nThere is no terminal on which to ask for the sign-off, so `npm start` sends the approve signal itself.',
  );
  return (await planwright('approve', id, 'sign-off', '--by', 'npm-start')) || planwright('status', id, '--wait');
}

if (!existsSync(cwd)) {
  console.error(`There is no folder ${cwd}. Use \`npm start\`, or \`npm start FOLDER\`.`);
  process.exit(EXIT.usage);
}
// Ctrl-C reaches the command too, which says how to come back.
process.on('SIGINT', () => {});
if (!isBuilt()) await compile(join(ROOT, 'dist'));
process.exitCode = await demonstrate();
if (process.exitCode === EXIT.done && !process.env['TEMPORAL_ADDRESS']) {
  console.log(
    '\nThe server and its Web UI stay up until they have been idle for a while; `npx planwright down` stops them.',
  );
}
