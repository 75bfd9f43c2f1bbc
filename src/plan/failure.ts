import type { Code } from './codes.js';
import { type Checked, type Diagnostic, error, errorsIn, hasErrors } from './diagnostics.js';

/**
 * What a failed attempt did outside: `none` is known to be clean, `partial` ran to a definite failure and may have
 * changed something on the way, `unknown` was cut off and may have succeeded.
 */
export type Effect = 'none' | 'partial' | 'unknown';

export interface FailureOptions {
  /** What to do next. */
  hint?: string;
  /** Whether trying again can help. Default: no. */
  retryable?: boolean;
  /** The wait that the other side asked for. */
  retryAfterSeconds?: number;
  /** Default: `none`. */
  effect?: Effect;
  /** Every problem found, when there are several. */
  diagnostics?: Diagnostic[];
  cause?: unknown;
}

/** The one error type for everything that a user can cause or mend. */
export class PlanwrightError extends Error {
  override readonly name = 'PlanwrightError';
  readonly code: Code;
  readonly hint: string | undefined;
  readonly retryable: boolean;
  readonly retryAfterSeconds: number | undefined;
  readonly effect: Effect;
  readonly diagnostics: Diagnostic[];

  constructor(code: Code, message: string, options: FailureOptions = {}) {
    super(message, { cause: options.cause });
    this.code = code;
    this.hint = options.hint;
    this.retryable = options.retryable ?? false;
    this.retryAfterSeconds = options.retryAfterSeconds;
    this.effect = options.effect ?? 'none';
    this.diagnostics = options.diagnostics ?? [error(code, message, { hint: options.hint })];
  }

  static from(diagnostics: Diagnostic[]): PlanwrightError {
    const [first = error('invalid', 'The input is not valid.'), ...others] = errorsIn(diagnostics);
    const more = others.length > 0 ? ` (and ${others.length} more)` : '';
    return new PlanwrightError(first.code, first.message + more, { hint: first.hint, diagnostics });
  }
}

/** The value, unless there is an error: then all of the diagnostics are thrown. */
export function valueOf<T>({ value, diagnostics }: Checked<T>): T {
  if (value === undefined || hasErrors(diagnostics)) throw PlanwrightError.from(diagnostics);
  return value;
}
