// From a goal or a plan, and the files that they name, to what a run is started with.
import { NAME } from '../src/adapters/config/triggers.js';
import { readNamedPlan } from '../src/adapters/named-plans.js';
import type { Diagnostic } from '../src/plan/diagnostics.js';
import { valueOf } from '../src/plan/failure.js';
import { writeJson } from '../src/plan/json-text.js';
import { type JsonObject, own, put } from '../src/plan/json.js';
import type { Plan } from '../src/plan/schema.js';
import type { RunRequest } from '../src/contract/messages.js';
import { decodeText, type Document } from '../src/sources/document/index.js';
import { readPlanFile, typeOf } from '../src/sources/plan-file.js';
import type { GoalOrPlan, PlanSource, PlanWithInputs } from './fields.js';
import { type Context, usageError } from './operation.js';
import { looksLikeFile, namesFile } from './paths.js';

export interface Prepared {
  request: RunRequest;
  /** Adds files and lines to the diagnostics that the worker gives. */
  locate?: (diagnostics: Diagnostic[]) => Diagnostic[];
}

/** No plan is a single word. Where a file is expected, a file of that name comes first. */
async function planNameIn({ file, plan }: PlanSource, context: Context): Promise<string | undefined> {
  if (file === undefined) return typeof plan === 'string' && NAME.test(plan) ? plan : undefined;
  if (plan !== undefined || !NAME.test(file) || namesFile(file)) return undefined;
  return own((await context.services()).config.plans, file) === undefined ? undefined : file;
}

export async function readPlanSource({ file, plan }: PlanSource, context: Context): Promise<Document<Plan>> {
  const name = await planNameIn({ file, plan }, context);
  if (name !== undefined) return readNamedPlan(name, (await context.services()).config);
  if (file !== undefined && plan === undefined) return readPlanFile(await context.readFile(file), file);
  if (file === undefined && plan !== undefined)
    return readPlanFile(typeof plan === 'string' ? plan : writeJson(plan, 1));
  throw usageError('One plan is needed.', 'Give either `file` or `plan`.');
}

/** Text stays text here: it takes its input's declared type when it is bound. */
export async function readInputs(
  { inputs, inputFiles }: PlanWithInputs,
  declared: Plan['inputs'],
  context: Context,
): Promise<JsonObject | undefined> {
  if (!inputFiles) return inputs;
  const values = { ...inputs };
  const { readInputFile } = await import('../src/sources/input-file.js');
  for (const [name, file] of Object.entries(inputFiles)) {
    const input = own(declared, name) ?? {};
    const read = readInputFile(await context.readFile(file), file, typeOf(input) === 'array' ? 'array' : input.type);
    put(values, name, valueOf(read));
    for (const { message } of read.diagnostics) context.onNotice?.(`${file}: ${message}`);
  }
  return values;
}

export async function prepareRequest(input: GoalOrPlan, context: Context): Promise<Prepared> {
  const { strategy, budgetUsd } = input;
  const { request, locate } = await readSubject(input, context);
  const declared = request.plan?.inputs ?? (typeof request.domain === 'object' ? request.domain.inputs : undefined);
  const inputs = await readInputs(input, declared, context);
  const constraints = budgetUsd === undefined ? input.constraints : { ...input.constraints, budgetUsd };
  return { request: { options: input.options, ...request, inputs, constraints, strategy }, locate };
}

async function readSubject(input: GoalOrPlan, context: Context): Promise<Prepared> {
  const { goal, domain, problem, file, plan } = input;
  const named = typeof domain === 'string' ? domain : undefined;
  if (problem !== undefined || /\.[hp]ddl$/i.test(named ?? '')) return { request: await readHddl(input, context) };
  if ((goal === undefined) === ((file ?? plan) === undefined))
    throw usageError('One goal or plan is needed.', 'Give one of `goal`, `file` and `plan`.');
  // The server reads its own named plans, and takes the name in the plan's place.
  if (context.remote && typeof plan === 'string' && NAME.test(plan)) return { request: { plan: plan as never } };
  if (goal === undefined) {
    const document = await readPlanSource(input, context);
    const locate = (found: Diagnostic[]): Diagnostic[] => [...document.diagnostics, ...document.locate(found)];
    return { request: { plan: valueOf(document) }, locate };
  }
  const isFile = named !== undefined && (context.principal ? looksLikeFile(named) : namesFile(named));
  if (!isFile) return { request: { goal, domain: domain as RunRequest['domain'] } };
  const { readDomainFile } = await import('../src/sources/domain/index.js');
  return { request: { goal, domain: valueOf(readDomainFile(await context.readFile(named), named)) } };
}

async function readHddl({ goal, domain, problem, options }: GoalOrPlan, context: Context): Promise<RunRequest> {
  if (typeof domain !== 'string' || problem === undefined)
    throw usageError('HDDL needs both a domain and a problem.', 'Give --domain D.hddl --problem P.hddl.');
  const reader = await import('../src/sources/hddl/index.js');
  const readText = async (file: string): Promise<string> => decodeText(await context.readFile(file));
  const hddl = { domain: await readText(domain), problem: await readText(problem) };
  const { name } = valueOf(reader.readHddl(hddl, { domain, problem }));
  return { goal: goal || `Solve ${name}`, options: { ...options, hddl } };
}
