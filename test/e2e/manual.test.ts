// The files and commands that the manual shows are tried as they stand.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ROOT } from '../../scripts/compile.js';
import { createHarness } from '../support/harness.js';
import { usualReply } from '../support/interview.js';
import { invoke } from '../support/invoke.js';
import { startModelServer } from '../support/model-server.js';
import { planningScript } from '../support/planning-script.js';
import { echo } from '../support/plans.js';

const pages = [
  'README.md',
  'DEVELOPERS.md',
  ...readdirSync(join(ROOT, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
].map((page) => {
  const text = readFileSync(join(ROOT, page), 'utf8');
  const files = [...text.matchAll(/```yaml\n(# (\S+)\n[^]*?)```/g)].map(([, content, name]) => ({ name, content }));
  const commands = [...text.matchAll(/```sh\n([^]*?)```/g)].flatMap(
    ([, block]) => block.match(/^planwright .*/gm) ?? [],
  );
  return { page, text, files, commands };
});

function wordsOf(line: string) {
  const words = [...line.replace(/\s+# .*/, '').matchAll(/"((?:\\.|[^"])*)"|'([^']*)'|(\S+)/g)];
  return words.slice(1).map(([, double, single, bare]) => double?.replace(/\\(.)/g, '$1') ?? single ?? bare);
}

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

test('every link leads to a file, and to a heading in it', () => {
  const headingsOf = (path) =>
    [...readFileSync(path, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap(({ page, text }) =>
    [...text.replace(/```[^]*?```/g, '').matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, file, heading]) => {
        const path = file ? join(ROOT, dirname(page), file) : join(ROOT, page);
        return !existsSync(path) || (heading !== undefined && !headingsOf(path).includes(heading));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

describe.each(pages.filter(({ files, commands }) => files.length + commands.length > 0))(
  '$page',
  ({ files, commands }) => {
    test('its files are valid and its commands work', async () => {
      for (const { name, content } of files) {
        // A configuration is kept apart, so that it does not replace the one in use.
        const path = name.startsWith('planwright.config') ? `shown/${name}` : name;
        await harness.write(path, content);
        const check = name.includes('.intents.') ? ['route', 'Help me', '--intents', path] : ['validate', path];
        const { exitCode, stdout, stderr } = await cli(check);
        expect.soft(exitCode, `${name}\n${stdout}${stderr}`).toBe(0);
      }
      for (const line of commands) {
        const { exitCode, stdout, stderr } = await cli(wordsOf(line));
        expect.soft(exitCode, `${line}\n${stdout}${stderr}`).toBe(Number(/# exits with (\d)/.exec(line)?.[1] ?? 0));
      }
    });
  },
);
