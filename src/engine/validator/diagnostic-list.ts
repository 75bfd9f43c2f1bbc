import type { Diagnostic, Path } from '../../plan/diagnostics.js';
import { LIMITS } from '../../plan/limits.js';

/** A bounded list of diagnostics. Only errors can fill it, so no number of warnings can hide one. */
export class DiagnosticList {
  readonly list: Diagnostic[] = [];
  #errors = 0;

  /** There is no use in looking for more. */
  get full(): boolean {
    return this.#errors > LIMITS.diagnostics;
  }

  /** `prefix` leads to where the diagnostics' own paths start. */
  add(diagnostics: readonly Diagnostic[], ...prefix: Path): this {
    for (const diagnostic of diagnostics) {
      const isError = diagnostic.severity === 'error';
      const count = isError ? this.#errors : this.list.length;
      if (isError) this.#errors++;
      if (count <= LIMITS.diagnostics) this.list.push({ ...diagnostic, path: [...prefix, ...(diagnostic.path ?? [])] });
    }
    return this;
  }
}
