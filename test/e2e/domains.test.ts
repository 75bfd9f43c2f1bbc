import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { faultIn } from '../../bench/hddl-replay.js';
import { readDomainFile } from '../../src/sources/domain/index.js';
import { readHddl } from '../../src/sources/hddl/index.js';
import { createHarness, type Harness } from '../support/harness.js';
import { COURIER } from '../support/hddl.js';
import { invoke } from '../support/invoke.js';
import { statuses } from '../support/plans.js';

let project: Harness;
beforeAll(async () => {
  project = await createHarness({ files: { 'notes.md': 'TODO: water the plants\n' } });
});
afterAll(() => project.close());

const cli = (...args: string[]) => invoke(args, { cwd: project.dir, env: project.env });
const example = async (name: string) =>
  readDomainFile(await readFile(fileURLToPath(new URL(`../../examples/${name}`, import.meta.url)))).value;

describe('the release report', () => {
  async function report(files: Record<string, object>) {
    for (const [name, content] of Object.entries(files)) await project.write(name, JSON.stringify(content));
    const domain = await example('release-report/release.domain.yaml');
    const run = await project.start({ goal: 'Prepare a release report for this repository', domain });
    const waiting = await run.wait();
    expect(waiting).toMatchObject({ state: 'waiting', waiting: [{ taskId: 'sign-off' }], diagnostics: [] });
    await run.approve('sign-off', { by: 'release-manager' });
    const ended = await run.wait({ throughGates: true });
    expect(ended).toMatchObject({ state: 'succeeded', outputs: { report: 'release-report.md' } });
    return { tasks: statuses(ended), text: await project.read('release-report.md') };
  }

  it('is written for a project with no name, no lock file and no repository', async () => {
    const { tasks, text } = await report({ 'package.json': {} });
    expect(tasks).toMatchObject({ clear: 'succeeded', flag: 'skipped' });
    expect(text).toMatch(/this project unversioned.*Commits since the start: 0.*0 \(no lock file\)/s);
  });

  it('lists the commits since the last tag and flags a shipped copyleft package', async () => {
    const identity = [
      '-c',
      'user.name=test',
      '-c',
      'user.email=test@example.com',
      '-c',
      'commit.gpgsign=false',
      '-c',
      'tag.gpgsign=false',
    ];
    const git = (...args: string[]) => execa('git', [...identity, ...args], { cwd: project.dir });
    await git('init');
    for (const [version, subject] of [
      ['v1', 'Begin'],
      ['v2', 'Escape <b> and ${{ secrets.KEY }}'],
    ]) {
      await project.write('version.txt', version);
      await git('add', 'version.txt');
      await git('commit', '--no-verify', '-m', subject);
      await git('tag', version);
    }
    const packages = {
      '': { license: 'UNLICENSED' },
      'node_modules/free': { license: 'MIT' },
      'node_modules/free/node_modules/@scope/strict': { license: 'GPL-3.0' },
      'node_modules/tool': { license: 'GPL-3.0', dev: true },
      'node_modules/workspace': { link: true },
    };
    const { tasks, text } = await report({
      'package.json': { name: 'shop', version: '2.0.0' },
      'package-lock.json': { packages },
    });
    expect(tasks).toMatchObject({ clear: 'skipped', flag: 'succeeded' });
    expect(text).toMatch(
      /^# Release report: shop 2\.0\.0.*Commits since v1: 1\n.*Escape &lt;b> and \$\{\{ secrets\.KEY }}/s,
    );
    expect(text).toMatch(
      /Locked packages: 3 .*\| GPL-3\.0 \| 2 \|\n\| MIT \| 1 \|.*\n\n- @scope\/strict \(GPL-3\.0\)\n$/s,
    );
  });
});

it('recovers from a failed action with no model, and shows the change as a diff', async () => {
  const run = await project.start({ goal: 'List the open TODOs', domain: await example('recovery/todos.domain.yaml') });
  expect(await run.wait()).toMatchObject({ state: 'succeeded', version: 2, outputs: { todos: ['notes.md:1'] } });
  expect(await run.task('list-files')).toMatchObject({ attempts: 1 });
  expect((await cli('diff', run.id, 'v1', 'v2', '--json')).json).toEqual({
    kept: ['list-files'],
    added: ['scan'],
    changed: ['summarise'],
    removed: ['read-index'],
  });
});

it("replans round a failure inside a conditional's branch, keeping the conditional", async () => {
  const read = (taskId: string, path: string, costUsd: number) =>
    ({ taskId, provides: ['text'], type: 'tool', tool: 'read_file', inputs: { path }, estimate: { costUsd } }) as const;
  const status = await project.run({
    goal: 'read',
    acceptPlan: true,
    domain: {
      execution: { onFailure: 'replan' },
      goals: [{ name: 'read', outputs: { text: '${{ facts.text.text }}' } }],
      actions: [
        { taskId: 'wanted', type: 'conditional', inputs: { if: true, then: ['first'] } },
        read('first', 'absent.md', 0),
        read('second', 'notes.md', 0.01),
      ],
    },
  });
  expect(status).toMatchObject({ state: 'succeeded', version: 2, outputs: { text: 'TODO: water the plants\n' } });
});

describe('the htn strategy', () => {
  it('is chosen for a goal with steps, and backtracks to another method when an action fails', async () => {
    const status = await project.run({
      goal: 'copy the notes',
      domain: {
        execution: { onFailure: 'replan' },
        facts: ['source absent.md', 'source notes.md'],
        goals: [{ name: 'copy the notes', steps: ['copy'], needs: ['copied'] }],
        methods: [{ task: 'copy', needs: ['source ?file'], steps: ['load ?file', 'keep'] }],
        actions: [
          {
            taskId: 'load',
            parameters: ['file'],
            provides: ['text'],
            type: 'tool',
            tool: 'read_file',
            inputs: { path: '${{ args.file }}' },
          },
          {
            taskId: 'keep',
            needs: ['text'],
            provides: ['copied'],
            type: 'tool',
            tool: 'echo',
            inputs: { from: '${{ facts.text.path }}' },
          },
        ],
      },
    });
    expect(status).toMatchObject({ state: 'succeeded', version: 2, outputs: { copied: { from: 'notes.md' } } });
  });

  it('publishes a plan from HDDL whose actions have no tools yet, and refuses to run it', async () => {
    await project.write('d.hddl', COURIER.domain);
    await project.write('p.hddl', COURIER.problem);
    const { exitCode, json: plan } = await cli('plan', '--domain', 'd.hddl', '--problem', 'p.hddl', '--json');
    expect(exitCode).toBe(0);
    expect(plan.tasks[0]).toMatchObject({ tool: 'ride', inputs: { args: ['Depot', 'mill'] } });
    expect(faultIn(plan, readHddl(COURIER).value)).toBeUndefined();
    const refused = await project.run({ goal: 'Deliver', options: { hddl: COURIER } });
    expect(refused).toMatchObject({ state: 'failed', error: { code: 'unknown-tool' } });
  });

  it('reports an HDDL problem that has no plan', async () => {
    const hddl = { ...COURIER, problem: COURIER.problem.replace('(road depot quay)', '') };
    const status = await project.run({ goal: 'Deliver', options: { hddl }, planOnly: true });
    expect(status).toMatchObject({ state: 'failed', error: { code: 'impossible-goal' } });
  });
});
