import { PlanwrightError } from '../../src/plan/failure.js';
import { asText, mapValues } from '../../src/plan/json.js';
import { runCommand } from './command.js';
import type { TaskHandler } from './handler.js';

export const script: TaskHandler<'script'> = async (context) => {
  const { run, cwd, env = {}, stdin, okExitCodes } = context.inputs;
  // The worker that validated the plan may have been another one.
  if (!context.services.config.allow.scripts) {
    throw new PlanwrightError('scripts-not-allowed', 'This worker does not run scripts.', {
      hint: 'Add "allow: { scripts: true }" to planwright.config.yaml.',
    });
  }
  const misnamed = Object.keys(env).find((name) => !/^[^=\0]+$/.test(name));
  if (misnamed !== undefined) {
    throw new PlanwrightError(
      'bad-input',
      `${JSON.stringify(misnamed)} cannot be the name of an environment variable.`,
    );
  }
  // With -e a line that fails ends the script, where a plain shell would report only its last.
  const command = run === undefined ? (context.inputs.command ?? []).map(String) : ['sh', '-e', '-c', run];
  const output = await runCommand(context, {
    label: run === undefined ? JSON.stringify(command[0]) : 'The script',
    command,
    cwd,
    env: mapValues(env, String),
    stdin: stdin === undefined ? undefined : asText(stdin),
    okExitCodes,
  });
  return { output };
};
