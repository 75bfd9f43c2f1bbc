// Plan files as the commands read them: with the caller's inputs and budget, and with a line for every problem.
import { readBytes } from '../src/adapters/files.js';
import { readLearned } from '../src/adapters/learned.js';
import type { Catalog } from '../src/engine/catalog.js';
import type { Learned } from '../src/engine/estimator/index.js';
import { type CheckOptions, checkPlan, type Priced } from '../src/engine/pipeline.js';
import type { Diagnostic } from '../src/plan/diagnostics.js';
import { PlanwrightError, valueOf } from '../src/plan/failure.js';
import { type JsonObject, own } from '../src/plan/json.js';
import type { Plan } from '../src/plan/schema.js';
import { decodeText } from '../src/sources/document/index.js';
import { bindInputs, readInputFile, readPlanFile } from '../src/sources/plan-file.js';
import { type InputOptions, usageError } from './command.js';
import { withServices } from './connect.js';
import { sources } from './errors.js';

export type PlanDocument = ReturnType<typeof readPlanFile>;

export interface CheckedPlan extends Partial<Priced> {
  catalog: Catalog;
  learned?: Learned;
  diagnostics: Diagnostic[];
}

type Checking = InputOptions & Pick<CheckOptions, 'quick'>;

const QUOTABLE_BYTES = 4_000_000;

export async function readSource(file: string): Promise<Buffer> {
  const bytes = await readBytes(file);
  if (bytes.length < QUOTABLE_BYTES)
    Object.defineProperty(sources, file, { get: () => decodeText(bytes), configurable: true });
  return bytes;
}

export async function readPlan(file: string): Promise<Plan> {
  return valueOf(readPlanFile(await readSource(file), file));
}

/** Text stays text here: it takes its input's declared type when it is bound. */
export async function readInputs(pairs: string[] = [], declared?: Plan['inputs']): Promise<JsonObject> {
  const entries = [];
  for (const pair of pairs) {
    const [, key, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (key === undefined || value === undefined)
      throw usageError(`--input ${pair} is not key=value.`, 'Write key=value, or key=@file.');
    const file = /^@[^@]/.test(value) ? value.slice(1) : undefined;
    const read = file && readInputFile(await readSource(file), file, own(declared, key)?.type);
    entries.push([key, read ? valueOf(read) : value.replace(/^@@/, '@')]);
  }
  return Object.fromEntries(entries);
}

/** Everything that a worker started here would check before it published the plan. */
export async function checkDocument(
  document: PlanDocument,
  options: Checking & { inputs?: JsonObject },
): Promise<CheckedPlan> {
  const { inputs, budget, quick } = options;
  const bound = document.value && bindInputs(document.value, inputs);
  const draft = bound?.value;
  return withServices(options, async (services) => {
    const catalog = await services.catalog({ tasks: draft?.tasks ?? [] });
    const constraints = budget === undefined ? draft?.constraints : { ...draft?.constraints, budgetUsd: budget };
    const learned = quick ? undefined : await readLearned(services.home);
    const checked = draft && checkPlan({ ...draft, constraints }, catalog, { quick, learned, offline: true });
    const found = [...(bound?.diagnostics ?? []), ...(checked?.diagnostics ?? [])];
    return { ...checked, catalog, learned, diagnostics: [...document.diagnostics, ...document.locate(found)] };
  });
}

export async function checkFile(file: string, options: Checking): Promise<CheckedPlan> {
  const document = readPlanFile(await readSource(file), file);
  return checkDocument(document, { ...options, inputs: await readInputs(options.input, document.value?.inputs) });
}

/** A plan over its budget or its time limit still has an estimate, which is how one finds out why. */
export function priced(checked: CheckedPlan): CheckedPlan & Priced {
  const { plan, estimate, diagnostics } = checked;
  if (!plan || !estimate) throw PlanwrightError.from(diagnostics);
  return { ...checked, plan, estimate };
}
