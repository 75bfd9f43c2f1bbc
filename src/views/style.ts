import { clip } from '../plan/json.js';
import { oneLine, plain } from '../text/format.js';

export interface ViewOptions {
  /** Default: no colour. */
  color?: boolean;
  /** Columns. Default 100. */
  width?: number;
}

const CODES = { bold: [1, 22], dim: [2, 22], red: [31, 39], green: [32, 39], yellow: [33, 39], cyan: [36, 39] };

export type Tone = keyof typeof CODES;
export type Painter = Record<Tone, (text: string) => string>;

export function painter({ color = false }: ViewOptions = {}): Painter {
  const tones = Object.entries(CODES).map(([tone, [on, off]]) => [
    tone,
    (text: string) => (color && text !== '' ? `\u001b[${on}m${text}\u001b[${off}m` : text),
  ]);
  return Object.fromEntries(tones) as Painter;
}

export function widthOf({ width = 100 }: ViewOptions): number {
  return Math.max(width, 60);
}

/** Someone else's text, safe to print and no longer than `length`. */
export function fit(text: string, length: number): string {
  const room = Math.max(length, 12);
  return clip(oneLine(text.slice(0, 4096 + room)), room).replace(/[\p{Surrogate}\ufffe\uffff]/gu, '');
}

/** Someone else's text on lines of its own, each marked so that it cannot pose as one of ours. */
export function quoted(text: string, indent: string, maxLines = 20): string[] {
  const lines = plain(text).trimEnd().split('\n');
  const shown = lines.slice(0, maxLines).map((line) => `${indent}│ ${clip(line, 2000)}`.trimEnd());
  return lines.length > maxLines ? [...shown, `${indent}… ${lines.length - maxLines} more lines`] : shown;
}

/** Aligns cells, which may be painted, in columns. A column that is empty throughout is left out. */
export function table(rows: string[][], indent = '  '): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, plain(cell).length);
  }
  return rows.map((row) => {
    const cells = row.flatMap((cell, at) => (widths[at] ? cell + ' '.repeat(widths[at] - plain(cell).length) : []));
    return (indent + cells.join('  ')).trimEnd();
  });
}

/** Joins blocks of lines with a blank line between them. */
export function paragraphs(...blocks: string[][]): string {
  return blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}

export function section(title: string, lines: string[]): string[] {
  return lines.length === 0 ? [] : [title, ...lines];
}

/** One argument of a command that may be pasted into a shell. */
export function shellWord(text: string): string {
  return /^[\p{L}\p{N}_@%+=:,./-]+$/u.test(text)
    ? text
    : `'${plain(text)
        .replaceAll('\n', ' ')
        .replaceAll("'", String.raw`'\''`)}'`;
}

/** A command of ours that may be pasted into a shell. */
export function commandLine(...words: string[]): string {
  return ['planwright', ...words].map(shellWord).join(' ');
}
