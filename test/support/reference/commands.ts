import type { Command } from 'commander';
import { createProgram } from '../../../cli/program.js';
import { code } from './markdown.js';

const COMMON = ['--json', '--config'];

function itemsOf(command: Command, parents: string[] = []): string[] {
  const path = [...parents, command.name()];
  const below = command.commands.flatMap((child) => itemsOf(child, path));
  // A command that only holds others has nothing of its own to list.
  if (command.options.length === 0) return below;
  const usage = command.usage().replace(/\[(options|command)\] ?/g, '');
  const flags = command.options.filter(({ hidden, long }) => !hidden && !COMMON.includes(long!));
  const call = code([...path, usage].join(' ').trim());
  return [[`- ${call}: ${command.description()}.`, ...flags.map(({ long }) => code(long!))].join(' '), ...below];
}

/** In the groups and the order of `planwright --help`. */
export function commands(): string {
  const groups = new Map<string, string[]>();
  for (const command of createProgram().commands) {
    const group = command.helpGroup().replace(/:$/, '');
    groups.set(group, [...(groups.get(group) ?? []), ...itemsOf(command)]);
  }
  return [...groups].map(([group, items]) => `## ${group}\n\n${items.join('\n')}`).join('\n\n');
}
