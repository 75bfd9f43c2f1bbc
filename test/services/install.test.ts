// As a user gets it: these install from the package registry, so they are not part of `npm test`.
import { cpSync, readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { expect, inject, onTestFinished, test } from 'vitest';
import { ROOT } from '../../scripts/compile.js';
import { cleanEnv } from '../support/cli.js';
import { createWorkspace } from '../support/workspace.js';

const timeout = 600_000;

/** The manual's examples, each of which begins with its file's name. */
const EXAMPLES = Object.fromEntries(
  [...readFileSync(`${ROOT}/docs/library.md`, 'utf8').matchAll(/```ts\n\/\/ (\S+)\n([^]*?)```/g)].map((match) =>
    match.slice(1),
  ),
);

async function newProject(files: Record<string, string> = {}) {
  const project = await createWorkspace({
    'package.json': '{"name": "mine", "version": "1.2.3", "type": "module"}',
    ...files,
  });
  // What `npm run` adds would make the inner npm act on this checkout.
  const outside = Object.entries(cleanEnv()).filter(
    ([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)|^INIT_CWD$/.test(name),
  );
  const env = { ...Object.fromEntries(outside), PLANWRIGHT_WORKER_TIMEOUT: '100', NO_COLOR: '1' };
  const run = (command: string, ...args: string[]) =>
    execa(command, args, { cwd: project.dir, env, extendEnv: false, stdin: 'ignore' });
  // The embedded server stops when its project is gone.
  onTestFinished(project.remove, timeout);
  const planwright = (...args: string[]) => run(project.path('node_modules/.bin/planwright'), ...args);
  return { ...project, run, planwright };
}

async function expectToRun({ planwright }: Awaited<ReturnType<typeof newProject>>) {
  await planwright('init');
  const { stdout } = await planwright('run', 'hello.plan.yaml', '--json');
  expect(JSON.parse(stdout).outputs.message).toContain('Hello, world!');
}

test(
  'installed from `npm pack`, the command runs a plan, and the TypeScript of the manual and the examples compiles and runs',
  { timeout },
  async () => {
    const project = await newProject(EXAMPLES);
    const { stdout } = await execa('npm', ['pack', '--silent', '--pack-destination', project.dir], { cwd: ROOT });
    await project.run(
      'npm',
      'install',
      '--no-audit',
      '--prefer-offline',
      `./${stdout.split('\n').at(-1)}`,
      '@types/node@20',
      'tsx@4',
    );
    await expectToRun(project);
    const strictly = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
    await project.run(`${ROOT}/node_modules/.bin/tsc`, ...strictly, ...Object.keys(EXAMPLES));
    expect((await project.run(process.execPath, 'service.js')).stdout).toContain('{ n: 42 }');
    expect((await project.run(process.execPath, 'check.js')).stdout).toBe('2');
    const hosted = await project.run(
      'env',
      `TEMPORAL_ADDRESS=${inject('temporalAddress')}`,
      process.execPath,
      'host.js',
    );
    expect(hosted.stdout).toContain('succeeded');

    cpSync(project.path('node_modules/planwright/examples/document-review'), project.path('review'), {
      recursive: true,
    });
    await project.run(
      `${ROOT}/node_modules/.bin/tsc`,
      ...strictly,
      '--noEmit',
      'review/service.ts',
      'review/worker.ts',
    );
    const reviewed = await project.run('npx', 'tsx', 'review/service.ts', '100');
    expect(reviewed.stdout).toMatch(/^waiting: [^]*^failed: [^]*7\.txt is empty[^]*^succeeded: /m);
    expect(reviewed.stdout).toContain('{"reviewed":100,"risky":10}');
    await project.planwright('down');
  },
);

test('installed from a git URL, the command runs a plan', { timeout }, async () => {
  const project = await newProject();
  await project.run(
    'npm',
    'install',
    '--no-audit',
    '--prefer-offline',
    `git+${pathToFileURL(ROOT).href.replace(/\/$/, '')}`,
  );
  await expectToRun(project);
  await project.planwright('down');
});

test('with no terminal, `npm start` signs off by itself, says so, and leaves a report', { timeout }, async () => {
  const project = await newProject();
  await project.run('git', 'init');
  await project.run('git', 'add', 'package.json');
  await project.run(
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.test',
    'commit',
    '-m',
    'Begin the work',
  );
  const { stdout } = await project.run('npm', '--prefix', ROOT, 'start', '--', project.dir);
  expect(stdout).toContain('sends the approve signal itself');
  expect(await project.read('release-report.md')).toContain('Begin the work');
  await project.run(process.execPath, `${ROOT}/dist/cli/main.js`, 'down');
});
