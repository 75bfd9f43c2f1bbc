// What the commands have in common: options, exit codes and the parsing of values.
import { statSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import type { Json } from '../src/plan/json.js';
import { parseDuration, parseUsd } from '../src/plan/units.js';

export const EXIT = { done: 0, failed: 1, usage: 2, waiting: 3, interrupted: 130 } as const;

export interface CommonOptions {
  json?: boolean;
  config?: string;
}

export interface InputOptions extends CommonOptions {
  input?: string[];
  budget?: number;
}

export interface RequestOptions extends InputOptions {
  domain?: string;
  problem?: string;
  strategy?: string;
}

export interface FollowOptions extends CommonOptions {
  id?: string;
  detach?: boolean;
  wait?: boolean;
  yes?: boolean;
}

/** Adds a command with `--json`, `--config` and examples in its help. */
export function command(
  parent: Command,
  usage: string,
  description: string,
  ...examples: [string, ...string[]]
): Command {
  const lines = examples.map((example) => `  ${example.startsWith('planwright ') ? '' : 'planwright '}${example}`);
  return parent
    .command(usage)
    .description(description)
    .option('--json', 'print one JSON document')
    .option('--config <file>', 'the configuration (default: planwright.config.yaml)')
    .addHelpText('after', `\nExample${examples.length > 1 ? 's' : ''}:\n${lines.join('\n')}`);
}

export function budgetOption(description = 'the most that may be spent'): Option {
  return new Option('--budget <usd>', description).argParser(asUsd);
}

export function inputOptions(target: Command): Command {
  return target
    .option('--input <key=value>', 'a value for one of the inputs, or key=@file; repeatable', collect)
    .addOption(budgetOption());
}

export function requestOptions(target: Command): Command {
  return inputOptions(target)
    .option('--domain <file>', 'plan from a domain file, an HDDL domain or a configured domain, with no model')
    .option('--problem <file>', 'the HDDL problem')
    .option('--strategy <name>', 'auto, sequential, graph, hierarchical, tree-search, react, planner-executor or htn');
}

export function followOptions(target: Command): Command {
  return target
    .option('--id <id>', 'name the run; the same id attaches to the same run', asId)
    .option('--detach', 'start the run and return')
    .option('--wait', 'stay until the run ends, through approvals')
    .option('--yes', "accept the plan review; never a task's gate");
}

export function checkFollowOptions({ detach, wait }: FollowOptions): void {
  if (detach && wait) throw usageError('--detach and --wait contradict each other.', 'Give one of them.');
}

export function usageError(message: string, hint: string): PlanwrightError {
  return new PlanwrightError('usage', message, { hint });
}

/** Tells a file from a goal or a run's id. A mistyped file name must not go to a model as a goal. */
export function namesFile(argument: string): boolean {
  try {
    if (!statSync(argument).isDirectory()) return true;
  } catch {
    // Any text may be a goal, such as one that is too long for a file name.
  }
  return /^\S+\.(ya?ml|jsonc?)$|^\.{0,2}\/\S+$/i.test(argument);
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function asUsd(text: string): number {
  return parseUsd(text) ?? refuse('Give US dollars, such as 5 or 0.25.');
}

export function asSeconds(text: string): number {
  return parseDuration(text) ?? refuse('Give a duration, such as 90s, 12h or 30d.');
}

export function asCount(text: string): number {
  return /^[1-9]\d*$/.test(text) ? Number(text) : refuse('Give a whole number above zero.');
}

/** Boxed, because commander turns a parsed `null` into an empty string. */
export function asJson(text: string): { value: Json } {
  try {
    return { value: JSON.parse(text) };
  } catch (thrown) {
    return refuse(`It is not JSON (${messageOf(thrown)}). Text needs quotes of its own: '"like this"'.`);
  }
}

function asId(text: string): string {
  return /^[^\s\p{C}-][^\p{C}]{0,199}$/u.test(text)
    ? text
    : refuse('An id has 1 to 200 printable characters and does not start with "-".');
}

function refuse(reason: string): never {
  throw new InvalidArgumentError(reason);
}
