import { z } from 'zod';
import { type Diagnostic, error, warning } from '../diagnostics.js';
import { hasExpression } from '../braces.js';
import { json, scalar } from '../fields.js';
import { type JsonObject } from '../json.js';
import { always, defineTaskType, fields, LIST, never, TEXT } from './definition.js';
import { exactlyOne, textInput, textsInput, words } from './step.js';

const PATH_START = /^(?:\.{0,2}\/|[A-Z]:\\)/;
const ONE_WORD = /^(\S+|\$\{\{.*\}\})$/;

function checkCommand({ command }: JsonObject): Diagnostic[] {
  const [program, ...args] = Array.isArray(command) ? command : [];
  if (typeof program !== 'string' || args.length > 0 || hasExpression(program) || !/\s/.test(program)) return [];
  const message = '"command" is one string with spaces in it, which would all be taken as the name of a program.';
  const hint = 'Give a list, such as [git, log, --oneline], or use "run" for shell text.';
  const report = PATH_START.test(program) ? warning : error;
  return [report('invalid-value', message, { path: ['inputs', 'command'], hint })];
}

export const script = defineTaskType({
  name: 'script',
  inputs: z.strictObject({
    command: z.array(scalar).min(1).optional().describe('An argument list, run with no shell.'),
    run: z.string().optional().describe('Or text for `sh -e`, with no expression.'),
    env: z.record(z.string(), scalar).optional().describe('Variables, by name.'),
    cwd: z.string().optional().describe('A folder in the workspace.'),
    stdin: json.optional().describe('Anything but text arrives as JSON.'),
    okExitCodes: z.array(z.number().int()).optional().describe('Exit codes that count as success. Default [0].'),
  }),
  cost: () => ({
    by: 'declaration',
    factor: 'compute',
    unmetered: true,
    usual: { seconds: 5, spread: 1, failureRate: 0, cpu: 1, memory: 256, network: 0 },
  }),
  denial: { byName: true, runsProgram: true, callsOut: never, writes: always },
  text: {
    code: {
      input: 'run',
      instead: 'Pass the value in "env" and write "$NAME", or use "command", which is a list and has no shell.',
    },
    secrets: ['env', 'stdin', 'command'],
    commandLine: 'command',
  },
  describe: (step) =>
    textInput(step, 'run') ??
    words(...textsInput(step, 'command').map((word) => (ONE_WORD.test(word) ? word : JSON.stringify(word)))),
  payload: ['cwd', 'env', 'stdin'],
  rules: (inputs) => [...exactlyOne(inputs, 'script', ['command', 'run']), ...checkCommand(inputs)],
  synonyms: { run: ['script', 'shell', 'cmd'] },
  output: () => fields({ exitCode: {}, stdout: TEXT, stderr: TEXT, stdoutBase64: TEXT }),
  offer: ({ scripts, permitted }) =>
    scripts &&
    permitted && {
      description: 'Runs a program, with no shell',
      required: { command: { ...LIST, items: TEXT } },
      optional: { stdin: TEXT },
      gives: ['stdout', 'stderr', 'exitCode'],
    },
  asUndo: 'suggested',
});
