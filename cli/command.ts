// What the commands have in common: options, exit codes and the parsing of values.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { RUN_ID, RUN_ID_RULE } from '../operations/fields.js';
import { usageError } from '../operations/operation.js';
import { messageOf } from '../src/plan/diagnostics.js';
import type { Json } from '../src/plan/json.js';
import { readJson } from '../src/plan/json-text.js';
import { parseDuration, parseUsd } from '../src/plan/units.js';

export { usageError };

export const EXIT = { done: 0, failed: 1, usage: 2, waiting: 3, interrupted: 130 } as const;

export interface CommonOptions {
  json?: boolean;
  config?: string;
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

export function stayOptions(): Option[] {
  return [
    new Option('--detach', 'start the run and return'),
    new Option('--wait', 'stay until the run ends, through approvals'),
  ];
}

export function followOptions(target: Command): Command {
  for (const option of stayOptions()) target.addOption(option);
  return target
    .option('--id <id>', 'name the run; the same id attaches to the same run', asId)
    .option('--yes', "accept the plan review; never a task's gate");
}

export function checkFollowOptions({ detach, wait }: FollowOptions): void {
  if (detach && wait) throw usageError('--detach and --wait contradict each other.', 'Give one of them.');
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

export function asPosition(text: string): number {
  return /^\d+$/.test(text) ? Number(text) : refuse('Give a whole number.');
}

/** Boxed, because commander turns a parsed `null` into an empty string. */
export function asJson(text: string): { value: Json } {
  try {
    return { value: readJson(text) };
  } catch (thrown) {
    return refuse(`It is not JSON (${messageOf(thrown)}). Text needs quotes of its own: '"like this"'.`);
  }
}

export function asId(text: string): string {
  return RUN_ID.test(text) ? text : refuse(RUN_ID_RULE);
}

function refuse(reason: string): never {
  throw new InvalidArgumentError(reason);
}
