import { existsSync } from 'node:fs';
import { Ajv } from 'ajv';
import type { Command } from 'commander';
import { afterAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { createProgram } from '../../cli/program.js';
import { cleanEnv, runCli } from '../support/cli.js';
import { invoke } from '../support/invoke.js';
import { createWorkspace } from '../support/workspace.js';

const PLAN = `goal: Two steps
inputs: { name: { type: string, default: world } }
tasks:
  - { taskId: a, type: script, inputs: { command: [echo, "\${{ inputs.name }}"] }, estimate: { duration: 2s, costUsd: 1 } }
  - { taskId: b, type: script, inputs: { command: [echo] }, dependsOn: [a], estimate: { duration: 3s } }
`;

const project = await createWorkspace({
  'good.yaml': PLAN,
  'next.yaml': `${PLAN.replace('3s', '4s')}  - { taskId: c, type: tool, tool: echo }\n`,
  'bad.yaml':
    'tasks:\n  - { taskId: a, type: tool, tool: ecko }\n  - { taskId: b, type: tool, tool: echo, dependsOn: [c] }\n',
  'broken/planwright.config.yaml': 'alow: { scripts: true }\n',
});
afterAll(project.remove);
const cli = (...args: string[]) => invoke(args, { cwd: project.dir, env: cleanEnv() });

describe('validate', () => {
  test('reports every problem with its line, as one document, and starts nothing', async () => {
    const { exitCode, json } = await runCli(['validate', 'bad.yaml', '--json'], { cwd: project.dir });
    expect(exitCode).toBe(1);
    expect(json.ok).toBe(false);
    expect(json.diagnostics).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ severity: 'error', code: 'unknown-tool', file: 'bad.yaml', line: 2, taskId: 'a' }),
        expect.objectContaining({ severity: 'error', code: 'unknown-dependency', line: 3, taskId: 'b' }),
      ]),
    );
    expect(existsSync(project.path('.planwright'))).toBe(false);
  });

  test('quotes the line at fault and suggests the nearest name', async () => {
    const { stdout } = await cli('validate', 'bad.yaml');
    expect(stdout).toContain('tool: ecko');
    expect(stdout).toMatch(/hint: .*echo/);
  });

  test('applies the inputs and the budget that are given', async () => {
    expect((await cli('validate', 'good.yaml')).exitCode).toBe(0);
    expect((await cli('validate', 'good.yaml', '--budget', '$0.50')).exitCode).toBe(1);
    const { json } = await cli('validate', 'good.yaml', '--input', 'nmae=x', '--json');
    expect(json.diagnostics).toMatchObject([{ code: 'unknown-input' }]);
  });

  test('knows a configuration file by its name', async () => {
    const { exitCode, stdout } = await cli('validate', 'broken/planwright.config.yaml');
    expect(exitCode).toBe(1);
    expect(stdout).toMatch(/hint: .*allow/);
  });
});

test('estimate and simulate agree on fixed durations', async () => {
  const estimate = (await cli('estimate', 'good.yaml', '--json')).json;
  expect(estimate.costUsd.expected).toBeCloseTo(1, 2);
  expect(estimate.seconds).toMatchObject({ expected: 5, criticalPath: 5 });
  expect(estimate.schedule).toMatchObject([
    { taskId: 'a', start: 0, end: 2 },
    { taskId: 'b', start: 2, end: 5 },
  ]);
  expect((await cli('simulate', 'good.yaml', '--json')).json).toMatchObject({ state: 'succeeded', seconds: 5 });
  const failed = await cli('simulate', 'good.yaml', '--fail', 'a', '--json');
  expect(failed.json).toMatchObject({ state: 'failed', counts: { failed: 1, cancelled: 1 } });
});

test('graph writes to stdout, or to a file in the format that its name gives', async () => {
  expect((await cli('graph', 'good.yaml')).stdout).toMatch(/^flowchart/m);
  expect((await cli('graph', 'good.yaml', '--format', 'dot')).stdout).toMatch(/^digraph/);
  await cli('graph', 'good.yaml', '--out', 'plan.svg');
  expect(await project.read('plan.svg')).toContain('<svg');
});

test('diff lists task ids', async () => {
  expect((await cli('diff', 'good.yaml', 'next.yaml', '--json')).json).toEqual({
    kept: ['a'],
    added: ['c'],
    changed: ['b'],
    removed: [],
  });
});

describe('init and schema', () => {
  test('the starters are valid, by Planwright and by their schemas, and are never overwritten', async () => {
    expect((await cli('init', 'new', '--json')).json.created).toHaveLength(3);
    for (const [kind, file] of [
      ['plan', 'hello.plan.yaml'],
      ['domain', 'hello.domain.yaml'],
      ['config', 'planwright.config.yaml'],
    ]) {
      expect((await cli('validate', `new/${file}`, '--json')).json).toEqual({ ok: true, diagnostics: [] });
      const check = new Ajv({ strict: false, validateFormats: false }).compile((await cli('schema', kind!)).json);
      expect(check(parse(await project.read(`new/${file}`))), JSON.stringify(check.errors)).toBe(true);
    }
    expect(await project.read('new/.planwright/.gitignore')).toBe('*\n');
    await project.write('new/hello.plan.yaml', 'mine');
    expect((await cli('init', 'new', '--json')).json.created).toEqual([]);
    expect(await project.read('new/hello.plan.yaml')).toBe('mine');
  });

  test("the plan's schema knows each type's inputs, and lets an expression stand for any of them", async () => {
    const check = new Ajv({ strict: false }).compile((await cli('schema')).json);
    const accepts = (type: string, inputs: object) => check({ tasks: [{ taskId: 'a', type, inputs }] });
    expect(accepts('http', { url: 'https://example.test', method: '${{ inputs.method }}' })).toBe(true);
    expect(accepts('conditional', { if: 'inputs.n > 1', then: ['b'] })).toBe(true);
    expect(accepts('http', { uri: 'https://example.test' })).toBe(false);
    expect(accepts('approval', { quorum: 'two' })).toBe(false);
  });
});

test('doctor names what is missing, and fails only on what would stop a run', async () => {
  const { exitCode, json } = await cli('doctor', '--json');
  expect(exitCode).toBe(0);
  expect(json.checks).toContainEqual(
    expect.objectContaining({ name: 'model', status: 'warning', hint: expect.any(String) }),
  );
  await project.write('keyless.yaml', 'models: { default: anthropic/claude-sonnet-5-5 }');
  expect((await cli('doctor', '--config', 'keyless.yaml')).stdout).toMatch(/has no key\n +Export ANTHROPIC_API_KEY/);
  const broken = await cli('doctor', '--config', 'broken/planwright.config.yaml');
  expect(broken.exitCode).toBe(2);
  expect(broken.stdout).toContain('planwright.config.yaml:1');
});

test.each([
  [['valdate', 'good.yaml'], /validate/],
  [['validate'], /missing required argument/],
  [['validate', 'absent.yaml'], /does not exist/],
  [['validate', 'good.yaml', '--input', 'name'], /key=value/],
  [['validate', 'good.yaml', '--config', 'broken/planwright.config.yaml'], /alow/],
  [['graph', 'good.yaml', '--format', 'png'], /mermaid/],
  [['run'], /goal or a plan file/],
  [['run', 'absent.plan.yaml'], /does not exist/],
  [['run', 'broken'], /it is a folder/],
  [['validate', 'broken'], /it is a folder/],
  [['run', 'good.yaml', '--budget', 'lots'], /US dollars/],
  [['run', 'good.yaml', '--detach', '--wait'], /contradict/],
  [['plan', '--domain', 'd.hddl'], /problem/],
  [['approve', 'r', 't', '--data', '{'], /not JSON/],
  [['resolve', 'r', 't', '--done', '--skip'], /exactly one/],
  [['diff', 'good.yaml'], /two plans/],
])('%j is wrong usage, and says what to do', async (args, message) => {
  const { exitCode, json, stderr } = await cli(...args, '--json');
  expect(exitCode).toBe(2);
  expect(json).toMatchObject({
    ok: false,
    error: { message: expect.stringMatching(message), hint: expect.any(String) },
  });
  expect(stderr).toMatch(message);
});

test("every command's help has an example", async () => {
  const leaves = (command: Command, path: string[] = []): string[][] =>
    command.commands.length === 0
      ? [path]
      : command.commands.flatMap((child) => leaves(child, [...path, child.name()]));
  for (const path of [[], ...leaves(createProgram())]) {
    const { exitCode, stdout } = await cli(...path, '--help');
    expect(exitCode).toBe(0);
    expect(stdout).toMatch(new RegExp(`Examples?:\n +planwright ${path.join(' ')}`));
  }
});
