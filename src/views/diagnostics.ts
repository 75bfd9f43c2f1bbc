import type { Diagnostic } from '../plan/diagnostics.js';
import { own } from '../plan/json.js';
import { painter, type ViewOptions, widthOf } from './style.js';
import { oneLine, plain, plural } from '../text/format.js';

export interface DiagnosticsOptions extends ViewOptions {
  /** The text of each file, by name, so that the line at fault can be shown. */
  sources?: Record<string, string>;
}

const TONES = { error: 'red', warning: 'yellow', info: 'cyan' } as const;
const ORDER = Object.keys(TONES);
const MOST_SHOWN = 50;

function placeOf({ file, line, column, taskId }: Diagnostic): string {
  if (line === undefined) return [file, taskId && `task ${taskId}`].filter(Boolean).join(', ');
  if (file === undefined) return `line ${line}${column === undefined ? '' : `, column ${column}`}`;
  return [file, line, column].filter((part) => part !== undefined).join(':');
}

function lineAt(source: string, line: number): string | undefined {
  let start = 0;
  for (let passed = 1; passed < line; passed++) {
    start = source.indexOf('\n', start) + 1;
    if (start === 0) return undefined;
  }
  const end = source.indexOf('\n', start);
  return source.slice(start, end < 0 ? undefined : end);
}

function excerpt({ file, line, column = 1, severity }: Diagnostic, options: DiagnosticsOptions): string[] {
  const source = file === undefined ? undefined : own(options.sources, file);
  const text = source === undefined || line === undefined ? undefined : lineAt(source, line);
  if (!text?.trim()) return [];
  const room = widthOf(options) - 16;
  const start = column > room ? column - Math.floor(room / 2) : 0;
  const part = (end: number): string => plain(text.slice(start, end)).replaceAll('\t', ' ');
  const paint = painter(options);
  const gutter = (label: string): string => paint.dim(`  ${label.padStart(String(line).length)} │ `);
  return [
    gutter(String(line)) + part(start + room),
    gutter('') + ' '.repeat(part(column - 1).length) + paint[TONES[severity]]('^'),
  ];
}

/** Errors first, each with its place and what to do next. */
export function renderDiagnostics(diagnostics: readonly Diagnostic[], options: DiagnosticsOptions = {}): string {
  const paint = painter(options);
  const sorted = diagnostics.toSorted((a, b) => ORDER.indexOf(a.severity) - ORDER.indexOf(b.severity));
  const lines = sorted.slice(0, MOST_SHOWN).flatMap((diagnostic) => {
    const { severity, code, message, hint } = diagnostic;
    const place = oneLine(placeOf(diagnostic));
    const hanging = (text: string): string => plain(text).trim().replaceAll('\n', '\n    ');
    return [
      `${paint[TONES[severity]](paint.bold(severity))}: ${hanging(message)} ${paint.dim(`[${oneLine(code)}]`)}`,
      ...(place ? [`  ${paint.dim('at')} ${place}`] : []),
      ...excerpt(diagnostic, options),
      ...(hint ? [`  ${paint.cyan('hint')}: ${hanging(hint)}`] : []),
    ];
  });
  const rest = sorted.length - MOST_SHOWN;
  if (rest > 0) lines.push(`… and ${plural(rest, 'more problem')}. --json lists them all.`);
  return lines.join('\n');
}
