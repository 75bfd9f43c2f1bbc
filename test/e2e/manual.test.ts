// The files and commands that the manual shows are tried as they stand.
import { readdirSync, readFileSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { ROOT } from '../../scripts/compile.js';
import { runCli } from '../support/cli.js';
import { createHarness } from '../support/harness.js';
import { usualReply } from '../support/interview.js';
import { invoke } from '../support/invoke.js';
import { startModelServer } from '../support/model-server.js';
import { planningScript } from '../support/planning-script.js';
import { echo } from '../support/plans.js';
import { until } from '../support/until.js';
import { createWorkspace } from '../support/workspace.js';

const TUTORIAL = 'docs/tutorial.md';

type Step = { line: string } | { name: string; content: string; how: 'write' | 'add' | 'patch' };

/** A block whose first line names a file writes it, adds to it or patches it. An `sh` block gives its `planwright` lines. */
function stepsOf(text: string): Step[] {
  return [...text.matchAll(/```(yaml|diff|sh)\n([^]*?)```/g)].flatMap<Step>(([, language, content]) => {
    if (language === 'sh') return (content.match(/^planwright .*/gm) ?? []).map((line) => ({ line }));
    const [, name, adds] = /^# (\S+)( \(add this\))?\n/.exec(content) ?? [];
    if (!name) return [];
    return language === 'diff' ? { name, content, how: 'patch' } : { name, content, how: adds ? 'add' : 'write' };
  });
}

const pages = [
  'README.md',
  'DEVELOPERS.md',
  ...readdirSync(join(ROOT, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
].map((page) => {
  const steps = stepsOf(readFileSync(join(ROOT, page), 'utf8'));
  return {
    page,
    steps,
    files: steps.filter((step) => 'name' in step),
    commands: steps.filter((step) => 'line' in step),
  };
});

const exitCodeOf = (line: string) => Number(/# exits with (\d)/.exec(line)?.[1] ?? 0);

function wordsOf(line: string) {
  const words = [...line.replace(/\s+# .*/, '').matchAll(/"((?:\\.|[^"])*)"|'([^']*)'|(\S+)/g)];
  return words.slice(1).map(([, double, single, bare]) => double?.replace(/\\(.)/g, '$1') ?? single ?? bare);
}

describe('the pages', () => {
  let harness;
  let model;
  const cli = (args) => invoke([...args], { cwd: harness.dir, env: harness.env });
  beforeAll(async () => {
    const planning = planningScript({ plans: [{ tasks: [echo('a')] }], analysis: { tools: ['read_file'] } });
    model = await startModelServer((seen, index) =>
      seen.text.includes('rate limit') ? usualReply(seen) : planning(seen, index),
    );
    const config = {
      models: { default: model.entry() },
      secrets: ['PAYMENTS_KEY'],
      agents: { writer: { model: 'default' }, developer: { command: ['cat'] } },
      connections: { billing: 'sqlite:billing.db' },
      allow: { hosts: ['*.example'] },
    };
    // The manual's run ids must not meet those of other tests.
    harness = await createHarness({ namespace: 'manual', config, env: { PAYMENTS_KEY: 'dummy-key' } });
    await cp(join(ROOT, 'examples'), harness.path('examples'), { recursive: true });
  });
  afterAll(() => Promise.all([harness.close(), model.close()]));

  test.each(pages.filter(({ page, steps }) => page !== TUTORIAL && steps.length > 0))(
    '$page has valid files, and commands that work',
    async ({ files, commands }) => {
      for (const { name, content } of files) {
        // A configuration is kept apart, so that it does not replace the one in use.
        const path = name.startsWith('planwright.config') ? `shown/${name}` : name;
        await harness.write(path, content);
        const check = name.includes('.intents.') ? ['route', 'Help me', '--intents', path] : ['validate', path];
        const { exitCode, stdout, stderr } = await cli(check);
        expect.soft(exitCode, `${name}\n${stdout}${stderr}`).toBe(0);
      }
      for (const { line } of commands) {
        const { exitCode, stdout, stderr } = await cli(wordsOf(line));
        expect.soft(exitCode, `${line}\n${stdout}${stderr}`).toBe(exitCodeOf(line));
      }
    },
  );
});

/** What the reader does in the browser, by the requests that the console's page sends. */
async function approveWithoutTestRow(link: string) {
  const { origin } = new URL(link);
  const { headers: signedIn } = await fetch(link, { redirect: 'manual' });
  const headers = { cookie: signedIn.getSetCookie()[0].split(';')[0], origin };
  const post = async (path: string, body: object): Promise<any> =>
    (await fetch(`${origin}/api/v1${path}`, { method: 'POST', headers, body: JSON.stringify(body) })).json();
  const { runId, taskId, gate, data } = await until(async () => (await post('/console/questions', {})).items[0]);
  const edited = data.value.filter(({ name }) => name !== 'Test');
  expect(await post(`/runs/${runId}/approve`, { taskId, gate, data: edited })).toMatchObject({ verdict: 'accepted' });
}

test('the tutorial can be followed in an empty folder, on the embedded server', async () => {
  const project = await createWorkspace();
  const cli = (args: string[]) => runCli(args, { cwd: project.dir, env: { PLANWRIGHT_WORKER_TIMEOUT: '100' } });
  onTestFinished(async () => {
    await cli(['down']);
    await project.remove();
  });
  const printed: Record<string, string> = {};
  for (const step of pages.find(({ page }) => page === TUTORIAL).steps) {
    if ('name' in step) {
      const { name, content, how } = step;
      const before = how === 'write' ? '' : await project.read(name);
      const side = (mark: string) =>
        content
          .split('\n')
          .find((line) => line.startsWith(mark))
          .slice(1);
      await project.write(name, how === 'patch' ? before.replace(side('-'), side('+')) : before + content);
      continue;
    }
    const words = wordsOf(step.line);
    const opens = words[0] === 'open';
    const { exitCode, stdout, stderr } = await cli(opens ? [...words, '--no-browser'] : words);
    expect(exitCode, `${step.line}\n${stdout}${stderr}`).toBe(exitCodeOf(step.line));
    printed[words.join(' ')] = stdout;
    if (opens) await approveWithoutTestRow(stdout.trim());
  }
  expect(readdirSync(project.path('out')).toSorted()).toEqual(['Ada.txt', 'Grace.txt']);
  expect(printed['retry thanks --plan thanks.plan.yaml']).toContain('Thank you, Ada!');
  expect(printed['audit thanks']).toMatch(/edited .*\(verified\)[^]*Writes: 2 done/);
  expect(printed['triggers apply']).toMatch(/monday +created +Mon .* 09:00:00 Europe\/Berlin/);
});
