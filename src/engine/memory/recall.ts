// What memory has to say about one goal. It is plain data in the brief, so planning from it can be repeated.
import { hasErrors } from '../../plan/diagnostics.js';
import { type JsonObject, leavesOf, own } from '../../plan/json.js';
import type { Constraints, Plan } from '../../plan/schema.js';
import { TASK_TYPES } from '../../plan/task-types/index.js';
import { bindInputs, missingInputs } from '../../sources/plan-file.js';
import { clausesOf, searchTerms } from '../../text/terms.js';
import { splitWords } from '../../text/words.js';
import type { Catalog } from '../catalog.js';
import { tighten, toolAllowed } from '../constraints.js';
import { readsOf } from '../graph/index.js';
import { checkPlan } from '../pipeline.js';
import { formerWords, withoutWords } from './blanks.js';
import { hashOfInputs, type MemoryEntry } from './entry.js';
import type { PlanMemory, Suggestion } from './index.js';
import { type Template, templateOf } from './template.js';

const SURE = { confidence: 0.8, agreeing: 2, likeness: 0.6 };
const EXAMPLES = { count: 2, likeness: 0.15, tasks: 12 };
/** The strategies that a filled-in plan can stand in for. */
const LISTING = new Set([undefined, 'graph', 'sequential']);
const NEGATION = /\b(?:not|no|never|without|except|unless|only|skip)\b|n['’]t\b/gi;

export interface Recollection {
  /** The plan that worked for this very goal. */
  same?: { id: string; plan: Plan };
  /** The plan of a goal that surely differs only in its values. */
  form?: Template;
  examples: Template[];
  /** The likeliest tools, best first. */
  ranked: Suggestion['ranked'];
  /** What similar plans called, in order. */
  suggested: string[];
  /** Whether tasks in similar plans wait for each other without reading from each other. */
  chained: boolean;
  remarks: { id: string; text: string }[];
}

interface Request {
  text: string;
  inputs: JsonObject;
  constraints: Constraints;
  /** The strategy that was asked for. */
  strategy?: string;
}

type Source = Suggestion['from'][number];

function serves({ plan, onlyFor }: MemoryEntry, { inputs, constraints, strategy }: Request, catalog: Catalog): boolean {
  const { strategy: used = strategy, holdsData } = plan.metadata ?? {};
  if (holdsData || (strategy !== undefined && strategy !== used)) return false;
  if (onlyFor !== undefined && onlyFor !== hashOfInputs(inputs)) return false;
  const { value: bound } = bindInputs({ ...plan, constraints: tighten(plan.constraints, constraints) }, inputs);
  if (!bound || missingInputs(bound).length > 0) return false;
  return !hasErrors(checkPlan(bound, catalog, { quick: true }).diagnostics);
}

/** A plan that was bound to regions or to compliance rules is not shown to a model that may be under neither. */
function mayBeShown({ plan }: MemoryEntry, { constraints }: Request): boolean {
  const { regions, compliance = [] } = plan.constraints ?? {};
  const within = !regions || (constraints.regions?.every((region) => regions.includes(region)) ?? false);
  return within && compliance.every((tag) => constraints.compliance?.includes(tag));
}

/** Where inputs or data were written into the tasks, no word of the goal tells them from the rest. */
const canBeEmptied = ({ plan, onlyFor }: MemoryEntry): boolean => onlyFor === undefined && !plan.metadata?.holdsData;

/** All that has gone from the goal stood in the tasks' inputs, and about as much has come in its place. */
function differsInValues({ goal: past, plan }: MemoryEntry, goal: string): boolean {
  const values = new Set(plan.tasks.flatMap(({ inputs = {} }) => leavesOf(inputs).flatMap(splitWords)));
  const [gone, come] = [formerWords(past, goal), formerWords(goal, past)];
  return [...gone].every((word) => values.has(word) || /\d/.test(word)) && come.size <= 2 * gone.size;
}

/** Worded alike, and no word that named one of its steps has gone: "and flag each" is no twin of "and refund each". */
function isTwin(entry: MemoryEntry, likeness: number, goal: string): boolean {
  const { goal: past, plan } = entry;
  if (likeness < SURE.likeness && !differsInValues(entry, goal)) return false;
  if (clausesOf(past).length !== clausesOf(goal).length) return false;
  const said = new Set(searchTerms(goal));
  const named = new Set(plan.tasks.flatMap(({ taskId, tool = '' }) => searchTerms(`${taskId} ${tool}`)));
  const verbs = clausesOf(past).flatMap((clause) => searchTerms(clause).slice(0, 1));
  return [...verbs, ...searchTerms(past).filter((term) => named.has(term))].every((term) => said.has(term));
}

function isSure({ calls, confidence, from }: Suggestion, source: Source, entry: MemoryEntry, goal: string): boolean {
  const negations = (text: string): string => String(text.toLowerCase().match(NEGATION));
  const agrees = ({ plan }: Source): boolean => [...new Set(plan.calls)].join() === [...new Set(calls)].join();
  if (negations(entry.goal) !== negations(goal)) return false;
  // A tool's name says what a task does, and a task type's does not. Nor do names say how often a tool is called.
  const isTold = entry.plan.tasks.every(({ tool }) => tool) && source.plan.calls.length === calls.length;
  const isUsual =
    isTold && agrees(source) && confidence >= SURE.confidence && from.filter(agrees).length >= SURE.agreeing;
  return isUsual || ((agrees(source) || differsInValues(entry, goal)) && isTwin(entry, source.likeness, goal));
}

export async function recall(memory: PlanMemory, request: Request, catalog: Catalog): Promise<Recollection> {
  const { text, inputs, constraints, strategy } = request;
  const same = memory.sameGoal(text).find((entry) => serves(entry, request, catalog));
  if (same) {
    const { id, plan } = same;
    return { same: { id, plan }, examples: [], ranked: [], suggested: [], chained: false, remarks: [] };
  }
  const allowed = (name: string): boolean => {
    const tool = own(catalog.tools, name);
    return tool ? !tool.internal && toolAllowed(tool, constraints) : TASK_TYPES.some((type) => type === name);
  };
  const suggestion = await memory.suggest(text, allowed);
  const entryOf = ({ plan }: Source): MemoryEntry => memory.entry(plan.id);
  const templateFor = (source: Source): Template => templateOf(entryOf(source), text);
  const sources = suggestion.from.filter(
    ({ plan, likeness }) => likeness >= EXAMPLES.likeness && plan.calls.every(allowed),
  );
  const shown = sources.filter((source) => mayBeShown(entryOf(source), request) && canBeEmptied(entryOf(source)));
  const remarked = memory.remarked(text).filter((entry) => mayBeShown(entry, request));

  const namesOf = (values: object = {}): string => Object.keys(values).toSorted().join();
  const isReusable = (source: Source): boolean => {
    const entry = entryOf(source);
    // What people objected to since may be in the structure itself.
    const isDisputed = remarked.some(({ outcome, time }) => outcome === 'rejected' && time >= entry.time);
    return !isDisputed && namesOf(entry.plan.inputs) === namesOf(inputs) && isSure(suggestion, source, entry, text);
  };
  const forms = LISTING.has(strategy) ? shown.filter(isReusable).map(templateFor) : [];
  const followers = sources.flatMap((source) => entryOf(source).plan.tasks.slice(1));
  const waiting = followers.filter((task) => task.dependsOn?.length && readsOf(task).length === 0);
  return {
    form: forms.find(({ whole }) => whole),
    examples: shown
      .filter(({ plan }) => plan.calls.length <= EXAMPLES.tasks)
      .slice(0, EXAMPLES.count)
      .map(templateFor),
    ranked: suggestion.ranked.filter(({ name }) => own(catalog.tools, name)),
    suggested: sources.length > 0 ? suggestion.calls : [],
    chained: waiting.length * 2 > followers.length,
    remarks: remarked.flatMap(({ id, goal, remarks = [] }) =>
      remarks.map((one) => ({ id, text: withoutWords(one, formerWords(goal, text)) })),
    ),
  };
}
