import type { Code } from './codes.js';

export type Severity = 'error' | 'warning' | 'info';

/** A place in a parsed document, such as `['tasks', 3, 'inputs', 'url']`. */
export type Path = (string | number)[];

export interface Diagnostic {
  severity: Severity;
  /** Stable and kebab-case: programs match on it. */
  code: Code;
  message: string;
  /** What to do next. */
  hint?: string;
  taskId?: string;
  /** Checks know only the path; whoever holds the source text turns it into a line and a column. */
  path?: Path;
  file?: string;
  line?: number;
  column?: number;
}

export type DiagnosticDetails = Omit<Diagnostic, 'severity' | 'code' | 'message'>;

/** `value` is absent when an error made it impossible to produce one. */
export interface Checked<T> {
  value?: T;
  diagnostics: Diagnostic[];
}

const withSeverity =
  (severity: Severity) =>
  (code: Code, message: string, details: DiagnosticDetails = {}): Diagnostic => ({
    severity,
    code,
    message,
    ...details,
  });

export const error = withSeverity('error');
export const warning = withSeverity('warning');
export const info = withSeverity('info');

export function errorsIn(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  return diagnostics.filter((diagnostic) => diagnostic.severity === 'error');
}

export function hasErrors(diagnostics: readonly Diagnostic[]): boolean {
  return diagnostics.some((diagnostic) => diagnostic.severity === 'error');
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}
