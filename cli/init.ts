import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { loadConfig } from '../src/adapters/config/index.js';
import { writeAtomically } from '../src/adapters/files.js';
import { createHome } from '../src/adapters/home.js';
import { EXAMPLE_MODEL } from '../src/adapters/models/defaults.js';
import { sandboxFault } from '../src/adapters/sandbox/index.js';
import { oneLine } from '../src/text/format.js';
import { shellWord } from '../src/views/style.js';
import type { CommonOptions } from './command.js';
import { jsonText, print } from './output.js';
import { jsonSchemaOf, type SchemaKind } from '../operations/json-schemas.js';

const PLAN = `goal: Say hello
inputs:
  name: { type: string, default: world }
tasks:
  - taskId: greet
    type: tool
    tool: echo
    inputs: { text: "Hello, \${{ inputs.name }}!" }

  - taskId: node-version
    type: script
    idempotent: true
    inputs: { command: [node, --version] }

  # A reference to a task makes this one wait for it. The two above run side by side.
  - taskId: combine
    type: tool
    tool: echo
    inputs:
      text: \${{ tasks.greet.output.text }} This is Node.js \${{ tasks.node-version.output.stdout.trim() }}.

  # To have a person look first, add a gate:
  # - { taskId: review, type: approval, inputs: { prompt: Is this right?, data: "\${{ tasks.combine.output }}" } }
outputs:
  message: \${{ tasks.combine.output.text }}
`;

const DOMAIN = `goals:
  - { name: describe, phrases: [describe this machine], needs: [description] }
# An action is a task, with the facts that it needs and provides. The planner works back from the goal.
actions:
  - taskId: platform
    provides: [platform]
    type: script
    idempotent: true
    inputs: { command: [node, -p, process.platform] }
  - taskId: describe
    needs: [platform]
    provides: [description]
    type: tool
    tool: echo
    inputs: { text: "This machine runs \${{ facts.platform.stdout.trim() }}." }
`;

const configText = (contains: boolean): string => `# The worker reads this file, and it decides what may run.
allow:
  scripts: true
  hosts: [] # that http tasks may reach
# Programs write only in this folder, and reach no host. To widen that: { hosts: [], write: [], read: [] }
${contains ? 'sandbox: true' : '# sandbox: true # needs Linux, with bubblewrap and socat'}
domains:
  hello: ./hello.domain.yaml
# For free-form goals and llm tasks, name a model here, or set a provider's key such as ANTHROPIC_API_KEY.
# models:
#   default: ${EXAMPLE_MODEL}
`;

const CONFIG_NAME = 'planwright.config.yaml';

const starters = (contains: boolean): [kind: SchemaKind, name: string, text: string][] => [
  ['plan', 'hello.plan.yaml', PLAN],
  ['domain', 'hello.domain.yaml', DOMAIN],
  ['config', CONFIG_NAME, configText(contains)],
];

/** Never overwrites a starter. The schemas are ours, and are brought up to date. */
export async function init(folder: string, options: CommonOptions): Promise<void> {
  const created: string[] = [];
  const kept: string[] = [];
  await createHome(join(folder, '.planwright'));
  const project = { workspace: resolve(folder), env: process.env };
  const fault = existsSync(join(folder, CONFIG_NAME))
    ? undefined
    : await sandboxFault({ ...project, config: await loadConfig({ ...project, config: {} }) });
  for (const [kind, name, text] of starters(!fault)) {
    const schema = `.planwright/schemas/${kind}.json`;
    await writeAtomically(join(folder, schema), `${jsonText(jsonSchemaOf(kind))}\n`);
    const path = join(folder, name);
    const exists = existsSync(path);
    if (!exists) await writeAtomically(path, `# yaml-language-server: $schema=./${schema}\n${text}`);
    (exists ? kept : created).push(path);
  }
  print(options, { created, kept }, (paint) =>
    [
      ...created.map((path) => `${paint.green('created')} ${path}`),
      ...kept.map((path) => `${paint.dim('kept')}    ${path}`),
      ...(fault
        ? [`\n${paint.yellow('Scripts will not be contained.')} ${oneLine(`${fault.message} ${fault.hint}`)}`]
        : []),
      '\nTry:',
      ...(folder === '.' ? [] : [`  cd ${shellWord(folder)}`]),
      '  planwright run hello.plan.yaml --input name=you',
      '  planwright plan "describe this machine" --domain hello.domain.yaml',
    ].join('\n'),
  );
}
