import { Command } from 'commander';
import { VERSION } from '../src/adapters/version.js';
import { registerCheck } from './check.js';
import { registerCompare } from './compare.js';
import { registerInspect } from './inspect.js';
import { registerInterview } from './interview.js';
import { registerMemory } from './memory.js';
import { registerPhase } from './phase.js';
import { registerRecord } from './record.js';
import { registerRoute } from './route.js';
import { registerRun } from './run.js';
import { registerServer } from './server.js';
import { registerSetup } from './setup.js';
import { registerSteer } from './steer.js';
import { registerSuggest } from './suggest.js';
import { registerTeam } from './team.js';
import { registerTriggers } from './triggers.js';

const EPILOGUE = `
Example:
  planwright init && planwright run hello.plan.yaml

Exit codes: 0 done, 1 invalid, failed or refused, 2 wrong usage or configuration, 3 waiting for a person.`;

/** Each group imports what is slow to load only when one of its commands runs. */
export function createProgram(): Command {
  const program = new Command('planwright')
    .description('Turn a goal into a plan that can be read, priced and approved, then carry it out on Temporal.')
    .version(VERSION)
    .exitOverride()
    .configureOutput({ outputError: () => {} })
    .configureHelp({
      subcommandTerm: (command) => `${command.name()} ${command.usage().replace('[options]', '').trim()}`,
    })
    .addHelpText('after', EPILOGUE);
  registerRun(program.commandsGroup('Plan and run:'));
  registerTriggers(program);
  registerInspect(program.commandsGroup('Look at runs:'));
  registerRecord(program);
  registerSteer(program.commandsGroup('Answer and steer:'));
  registerCheck(program.commandsGroup('Check a plan, with no server and no model:'));
  registerCompare(program);
  registerPhase(program.commandsGroup('Other ways to a plan:'));
  registerRoute(program);
  registerInterview(program);
  registerSuggest(program);
  registerMemory(program);
  registerSetup(program.commandsGroup('Set up and operate:'));
  registerServer(program);
  registerTeam(program);
  return program.helpCommand(true);
}
