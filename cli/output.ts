// Results go to stdout, and everything else to stderr.
import { writeAtomically } from '../src/adapters/files.js';
import type { Painter, ViewOptions } from '../src/views/style.js';
import { painter } from '../src/views/style.js';
import type { CommonOptions } from './command.js';

export function viewOf(stream: NodeJS.WriteStream): ViewOptions {
  const { FORCE_COLOR, NO_COLOR, TERM } = process.env;
  const color = FORCE_COLOR ? FORCE_COLOR !== '0' : Boolean(stream.isTTY) && !NO_COLOR && TERM !== 'dumb';
  return { color, width: stream.columns || undefined };
}

/** Prints a command's result: the document with `--json`, and otherwise the text. */
export function print(
  options: CommonOptions,
  json: unknown,
  text: (paint: Painter, view: ViewOptions) => string,
): void {
  const view = viewOf(process.stdout);
  process.stdout.write(`${options.json ? jsonText(json) : text(painter(view), view)}\n`);
}

/** JSON escapes only the first block of control codes; the others could still act on a terminal. */
export function jsonText(value: unknown, indent = 2): string {
  return JSON.stringify(value ?? null, null, indent).replace(
    /[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g,
    (code) => `\\u${code.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export async function savePlan(plan: object, file: string, format: 'json' | 'yaml'): Promise<void> {
  if (format === 'json') return writeAtomically(file, `${jsonText(plan)}\n`);
  const { stringify } = await import('yaml');
  return writeAtomically(file, stringify(plan, { aliasDuplicateObjects: false, lineWidth: 0 }));
}

/** What `say` must take off the screen before it writes. */
export const screen = { clear(): void {} };

export function say(line: string): void {
  screen.clear();
  process.stderr.write(`${line}\n`);
}

/** Whether a person is there to watch and to answer. */
export function interactive(options: CommonOptions): boolean {
  const streams = [process.stdin, process.stdout, process.stderr];
  return !options.json && process.env['TERM'] !== 'dumb' && streams.every((stream) => stream.isTTY);
}
