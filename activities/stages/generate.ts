import { withNamedPlans } from '../../src/adapters/named-plans.js';
import { createDraft } from '../../src/engine/planner/model/remembered.js';
import type { Draft, PlanningContext, PlanState } from '../../src/engine/planner/planner.js';
import { defaultReplan, isFromDomain, reconcile } from '../../src/engine/replanner/index.js';
import { rootOf } from '../../src/engine/scheduler/rules.js';
import { type Diagnostic, error } from '../../src/plan/diagnostics.js';
import { diffPlans } from '../../src/plan/diff.js';
import { clip, type Json, put } from '../../src/plan/json.js';
import type { Plan } from '../../src/plan/schema.js';
import { readPlan, readRecords } from '../../src/run/archive.js';
import type { Generated, GenerateInput, Metered, Revision } from '../../src/run/protocol.js';
import { type Entry, readEntries } from '../../src/contract/record.js';
import { isFinished } from '../../src/contract/status.js';
import { keep, load, type Stored } from '../../src/contract/stored.js';
import { readPlanValue } from '../../src/sources/plan-file.js';
import { someOf } from '../../src/text/format.js';
import { type Activity, metered } from '../runtime.js';
import { type Brief, complete, goalInForce, plannerNamed } from '../brief.js';
import { planningContext } from '../surroundings.js';
import { keepDraft, loadDraft, reportable } from './drafts.js';

/** A model sees the start of this many outputs, which is already more than a prompt has room for. */
const PREVIEWS = 200;

const TOLD = { items: 30, tasks: 20, answers: 20 };

function describeRecord(entries: Entry[], finished: PlanState['finished']): string[] {
  const done = new Map<string, Map<string | undefined, string>>();
  const answers: string[] = [];
  for (const { type, taskId = '', outcome, action, item, target, idempotencyKey, actor, comment, data } of entries) {
    const root = rootOf(taskId);
    if ((outcome === 'done' || action === 'done') && !Object.hasOwn(finished, root)) {
      done.set(root, (done.get(root) ?? new Map()).set(idempotencyKey, item ?? target ?? taskId));
    }
    if (type !== 'approved' && type !== 'rejected' && type !== 'edited') continue;
    const detail = comment ?? (data && 'value' in data ? JSON.stringify(data.value) : undefined);
    answers.push(`${actor?.name ?? 'Someone'} ${type} "${taskId}"${detail ? `: ${clip(detail, 300)}` : ''}`);
  }
  const writes = Array.from(
    done,
    ([root, items]) => `"${root}" has done ${items.size}: ${someOf([...items.values()], TOLD.items)}`,
  );
  return [...writes.slice(-TOLD.tasks), ...answers.slice(-TOLD.answers)];
}

async function stateOf(
  { store, services }: Activity,
  brief: Brief,
  { plan: blob, results, active, unknown, record: head }: Revision,
): Promise<PlanState> {
  const plan = await readPlan(store, blob);
  const finished: PlanState['finished'] = {};
  let previews = 0;
  for await (const { taskId, status, output } of readRecords(store, results)) {
    if (!isFinished(status) || rootOf(taskId) !== taskId) continue;
    const value = output && previews++ < PREVIEWS ? await load(store, output) : undefined;
    put(finished, taskId, { status, preview: value === undefined ? '' : clip(JSON.stringify(value), 400) });
  }
  const record = services.redact(describeRecord(await readEntries(store, head), finished));
  return { goal: goalInForce(brief.goal, plan), plan, finished, active, unknown, record, setbacks: brief.setbacks };
}

async function draftOf(
  activity: Activity,
  brief: Brief,
  state: PlanState | undefined,
  context: PlanningContext,
): Promise<Draft> {
  if (brief.plan) return { plan: await loadDraft(activity, brief.plan), final: true };
  const planner = brief.strategy === undefined ? undefined : plannerNamed(activity, brief.strategy);
  if (!state) return planner ? createDraft(planner, brief.goal, context) : {};
  const draft = await (planner?.replan ? planner.replan(state, context) : defaultReplan(state, context));
  // With nobody to write another, the plan may still satisfy a new policy as it stands.
  const cause = state.setbacks.at(-1);
  const onlyPolicy = cause?.trigger === 'policy-change' && !cause.task;
  return !draft.plan && draft.final && onlyPolicy ? { plan: state.plan, final: true } : draft;
}

/** A planner of the user's own is not bound by our types at run time. */
function wellFormed(activity: Activity, brief: Brief, plan: Plan): { value?: Plan; diagnostics: Diagnostic[] } {
  const trusted = brief.plan !== undefined || brief.goal.domain !== undefined;
  return trusted ? { value: plan, diagnostics: [] } : readPlanValue(activity.services.redact(plan));
}

/** One round of the planner: a first draft, a repair, or a revision. */
export async function generate(activity: Activity, input: GenerateInput): Promise<Metered<Generated>> {
  const { services, store } = activity;
  const brief = await load(store, input.brief as Stored<Brief>);
  const catalog = await services.catalog(brief.plan && !input.revision ? { tasks: [] } : undefined);
  const state = input.revision && (await stateOf(activity, brief, input.revision));
  const memo = input.repair?.memo && (await load(store, input.repair.memo as Stored<Json>));
  const repair = input.repair && { ...input.repair, memo };
  return metered(activity, input, async (models): Promise<Generated> => {
    const draft = await draftOf(activity, brief, state, { ...planningContext(activity, catalog, models), repair });
    const diagnostics = [...(draft.diagnostics ?? [])];
    const pass = <T>(checked: { value?: T; diagnostics: Diagnostic[] }): T | undefined => {
      diagnostics.push(...checked.diagnostics);
      return checked.value;
    };
    let plan = draft.plan && pass(wellFormed(activity, brief, draft.plan));
    plan &&= pass(await withNamedPlans(plan, services.config));
    const drafter = draft.whole ? 'model' : 'planner';
    const reconciled = plan && state && reconcile(state, plan, catalog, brief.plan ? 'person' : drafter);
    if (reconciled) plan = pass({ value: reconciled.plan, diagnostics: reconciled.diagnostics });
    plan &&= pass(complete(plan, draft, state && !brief.plan ? { ...brief, goal: state.goal } : brief));
    if (!plan && diagnostics.length === 0)
      diagnostics.push(error('no-plan', `The strategy "${brief.strategy}" gave no plan.`));
    // A model whose reply was cut off has already had all the room there is.
    const isCutOff = diagnostics.some(({ code }) => code === 'output-limit');
    const redo = new Set(reconciled?.redo);
    const changed = new Set((brief.plan ?? draft.whole) && state && plan ? diffPlans(state.plan, plan).changed : []);
    const underWay = state?.active.filter((id) => !changed.has(id)) ?? [];
    const fixed = state && [...Object.keys(state.finished), ...underWay].filter((id) => !redo.has(id));
    const byDomain = state && !brief.plan && isFromDomain(state) ? 'domain' : undefined;
    return {
      plan: plan && (await keepDraft(activity, plan)),
      diagnostics: reportable(activity, diagnostics),
      repairable: !draft.final && !isCutOff && (draft.writtenBy !== undefined || draft.memo !== undefined),
      memo: draft.memo === undefined ? undefined : await keep(store, services.redact(draft.memo)),
      byModel: draft.writtenBy !== undefined,
      fixed: fixed && (await keep(store, fixed)),
      redo: reconciled?.redo,
      dropped: reconciled && (await keep(store, reconciled.dropped)),
      author: draft.writtenBy === undefined ? byDomain : 'model',
    };
  });
}
