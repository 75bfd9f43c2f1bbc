// Plan files as the commands read them: with the caller's inputs and budget, and with a line for every problem.
import { readBytes } from '../src/adapters/files.js';
import { homeOf } from '../src/adapters/home.js';
import { readLearned } from '../src/adapters/learned.js';
import type { Catalog } from '../src/engine/catalog.js';
import { type Estimation, estimatePlan } from '../src/engine/estimator/index.js';
import { checkPlan } from '../src/engine/pipeline.js';
import { type Checked, type Diagnostic, hasErrors } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { type JsonObject, own } from '../src/plan/json.js';
import type { Plan } from '../src/plan/schema.js';
import { decodeText } from '../src/sources/document/index.js';
import { bindInputs, readInputFile, readPlanFile } from '../src/sources/plan-file.js';
import { type InputOptions, usageError } from './command.js';
import { withServices } from './connect.js';
import { sources } from './errors.js';

export type PlanDocument = ReturnType<typeof readPlanFile>;

export interface CheckedPlan {
  /** Absent when there are errors. */
  plan?: Plan;
  catalog: Catalog;
  diagnostics: Diagnostic[];
}

const QUOTABLE_BYTES = 4_000_000;

export async function readSource(file: string): Promise<Buffer> {
  const bytes = await readBytes(file);
  if (bytes.length < QUOTABLE_BYTES)
    Object.defineProperty(sources, file, { get: () => decodeText(bytes), configurable: true });
  return bytes;
}

export function valueOf<T>({ value, diagnostics }: Checked<T>): T {
  if (value === undefined || hasErrors(diagnostics)) throw PlanwrightError.from(diagnostics);
  return value;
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

/** Everything that a worker with this catalogue would check before it published the plan. */
export function checkDocument(
  document: PlanDocument,
  catalog: Catalog,
  given: { inputs?: JsonObject; budget?: number },
): CheckedPlan {
  const bound = document.value && bindInputs(document.value, given.inputs ?? {});
  const plan = bound?.value;
  const budgetUsd =
    given.budget === undefined ? undefined : Math.min(given.budget, plan?.constraints?.budgetUsd ?? Infinity);
  const checked =
    plan &&
    checkPlan(budgetUsd === undefined ? plan : { ...plan, constraints: { ...plan.constraints, budgetUsd } }, catalog);
  const diagnostics = [
    ...document.diagnostics,
    ...document.locate([...(bound?.diagnostics ?? []), ...(checked?.diagnostics ?? [])]),
  ];
  return { plan: hasErrors(diagnostics) ? undefined : checked?.plan, catalog, diagnostics };
}

export async function checkFile(file: string, options: InputOptions): Promise<CheckedPlan> {
  const document = readPlanFile(await readSource(file), file);
  const inputs = await readInputs(options.input, document.value?.inputs);
  const catalog = await withServices(options, (services) => services.catalog({ tasks: document.value?.tasks ?? [] }));
  return checkDocument(document, catalog, { inputs, budget: options.budget });
}

export async function validFile(file: string, options: InputOptions): Promise<Required<CheckedPlan>> {
  const { plan, catalog, diagnostics } = await checkFile(file, options);
  return { plan: valueOf({ value: plan, diagnostics }), catalog, diagnostics };
}

/** With what this project's earlier runs have taught. */
export async function estimateOf(plan: Plan, catalog: Catalog): Promise<Estimation> {
  return estimatePlan(plan, catalog, { learned: await readLearned(homeOf(process.cwd(), process.env)) });
}
