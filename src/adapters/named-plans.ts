// The plans that the configuration names. Each is read when it is wanted, so an edit needs no restart.
import { type Checked, type Diagnostic, error, errorsIn, hasErrors, type Path } from '../plan/diagnostics.js';
import { PlanwrightError } from '../plan/failure.js';
import { clip, isObject, type Json, type JsonObject, own } from '../plan/json.js';
import { LIMITS } from '../plan/limits.js';
import type { Plan } from '../plan/schema.js';
import { suggest } from '../plan/suggest.js';
import { workflow } from '../plan/task-types/workflow.js';
import type { Document } from '../sources/document/index.js';
import { readPlanFile } from '../sources/plan-file.js';
import type { Config } from './config/index.js';
import { readBytes } from './files.js';

type Named = Pick<Config, 'plans'>;

interface Lookup extends Named {
  /** The names that lead to the plan at hand. */
  within: string[];
  /** Many tasks may name one plan. */
  read: Map<string, Promise<Document<Plan>>>;
}

/** How many tasks each named plan has with its named sub-plans, through which a few small files can multiply. */
const sizes = new WeakMap<Plan, number>();

async function readWhole(name: string, lookup: Lookup): Promise<Document<Plan>> {
  const { plans = {}, within } = lookup;
  const file = own(plans, name);
  if (file === undefined) {
    const hint = suggest(name, Object.keys(plans)) ?? 'Add it to planwright.config.yaml: plans: { NAME: FILE }';
    throw new PlanwrightError('unknown-plan', `There is no plan named "${clip(name, 100)}".`, { hint });
  }
  const document = readPlanFile(await readBytes(file), file);
  if (!document.value) return document;
  const { value, diagnostics } = await inline(document.value, { ...lookup, within: [...within, name] });
  return { ...document, value, diagnostics: [...document.diagnostics, ...document.locate(diagnostics)] };
}

async function subPlanNamed(name: string, lookup: Lookup): Promise<Checked<Plan>> {
  const { within, read } = lookup;
  if (within.includes(name)) {
    const message = `The plan "${name}" includes itself: ${[...within.slice(within.indexOf(name)), name].join(' -> ')}.`;
    return { diagnostics: [error('cycle', message, { hint: 'For repeated work, use "forEach".' })] };
  }
  const reading = read.get(name) ?? readWhole(name, lookup);
  read.set(name, reading);
  try {
    return await reading;
  } catch (thrown) {
    if (!(thrown instanceof PlanwrightError)) throw thrown;
    return { diagnostics: thrown.diagnostics };
  }
}

const hasSubPlan = (step: Json | undefined): step is JsonObject =>
  isObject(step) &&
  (step['type'] === workflow.name || (isObject(step['compensate']) && hasSubPlan(step['compensate'])));

async function inline(plan: Plan, lookup: Lookup): Promise<Checked<Plan>> {
  const diagnostics: Diagnostic[] = [];
  const reported = new Set<string>();
  let included = 0;

  async function inPlan(written: Json, path: Path): Promise<Json> {
    if (typeof written === 'string') {
      const found = await subPlanNamed(written, lookup);
      // A fault in the other file has its own line. One in the name belongs where the name stands.
      const faults = reported.has(written) ? [] : errorsIn(found.diagnostics);
      reported.add(written);
      included += (found.value && sizes.get(found.value)) ?? 0;
      for (const fault of faults.slice(0, LIMITS.diagnostics - diagnostics.length))
        diagnostics.push(
          fault.line === undefined ? { ...fault, path, file: undefined } : { ...fault, path: undefined },
        );
      return (found.value as Json | undefined) ?? written;
    }
    if (!isObject(written) || !Array.isArray(written['tasks']) || !written['tasks'].some(hasSubPlan)) return written;
    const tasks = [...written['tasks']];
    for (const [at, task] of tasks.entries())
      if (hasSubPlan(task)) tasks[at] = await inStep(task, [...path, 'tasks', at]);
    return { ...written, tasks };
  }

  async function inStep(step: JsonObject, path: Path): Promise<JsonObject> {
    const { type, inputs, compensate } = step;
    const whole = { ...step };
    if (type === workflow.name && isObject(inputs) && inputs['plan'] !== undefined)
      whole['inputs'] = { ...inputs, plan: await inPlan(inputs['plan'], [...path, 'inputs', 'plan']) };
    if (hasSubPlan(compensate)) whole['compensate'] = await inStep(compensate, [...path, 'compensate']);
    return whole;
  }

  const value = (await inPlan(plan as Json, [])) as Plan;
  if (included > LIMITS.tasks) {
    const message = `Its named sub-plans come to more tasks than the limit of ${LIMITS.tasks}.`;
    diagnostics.push(error('too-large', message, { hint: 'For repeated work, use "forEach".' }));
  }
  sizes.set(value, plan.tasks.length + included);
  return hasErrors(diagnostics) ? { diagnostics } : { value, diagnostics };
}

/** With its own named sub-plans in place. Fails with `unknown-plan`, or if the file cannot be read. */
export function readNamedPlan(name: string, { plans }: Named): Promise<Document<Plan>> {
  return readWhole(name, { plans, within: [], read: new Map() });
}

/** Puts each named sub-plan in the place of its name, so that what is priced and reviewed is what runs. */
export function withNamedPlans(plan: Plan, { plans }: Named): Promise<Checked<Plan>> {
  return inline(plan, { plans, within: [], read: new Map() });
}
