import { Context } from '@temporalio/activity';
import { isPlain } from '../../src/adapters/config/webhooks.js';
import { withStated } from '../../src/engine/analyzer/index.js';
import { contradictions, tighten } from '../../src/engine/constraints.js';
import { rootOf } from '../../src/engine/scheduler/rules.js';
import { DEFAULTS } from '../../src/plan/defaults.js';
import { PlanwrightError, valueOf } from '../../src/plan/failure.js';
import { clip, isObject, type JsonObject } from '../../src/plan/json.js';
import { constraintsSchema, type Plan } from '../../src/plan/schema.js';
import { readPlan, withInputsRead } from '../../src/run/archive.js';
import type { Activities, AnalyzeInput, Handle, Opening, Settings } from '../../src/run/protocol.js';
import { topicsOf } from '../../src/contract/notices.js';
import { keep, load, type Stored } from '../../src/contract/stored.js';
import { readValue } from '../../src/sources/document/index.js';
import { type Activity, errorOf, faultOf, metered, type Runtime } from '../runtime.js';
import { type Brief, briefOfGoal, combine, domainFor, goalOfPlan, requestSchema } from '../brief.js';
import { planningContext } from '../surroundings.js';
import { DRAFT_BYTES, keepDraft, reportable } from './drafts.js';
import { readGivenPlan } from './given-plan.js';

type Result = Awaited<ReturnType<Activities['analyze']>>;

const searchable = new WeakMap<object, Promise<boolean>>();

/** Setting a search attribute that the server does not know would wedge the run, so a query tries them first. */
function hasSearchAttributes({ services }: Runtime): Promise<boolean> {
  const query = "PlanwrightState = 'none' AND PlanwrightWaiting < 0";
  const probe = async (): Promise<boolean> => Boolean(await Context.current().client.workflow.count(query));
  const known = searchable.get(services) ?? probe().catch(() => false);
  searchable.set(services, known);
  return known;
}

async function settingsOf(runtime: Runtime): Promise<Settings> {
  const { worker, constraints, webhooks, encryption, server } = runtime.services.config;
  const topics = webhooks.flatMap((webhook) => (isPlain(webhook) ? [] : topicsOf(webhook.events)));
  return {
    heartbeatSeconds: worker.heartbeatTimeout,
    rollOverEvents: worker.rollOverEvents,
    maxBudgetUsd: constraints?.budgetUsd,
    searchAttributes: await hasSearchAttributes(runtime),
    webhooks: webhooks.some(isPlain),
    topics: topics.length > 0 ? [...new Set(topics)] : undefined,
    encrypted: encryption !== undefined,
    consoleUrl: server?.url,
  };
}

async function openRequest({ store }: Runtime, given: unknown): Promise<JsonObject> {
  let request = given;
  // A retry may refer to a request that was itself a reference.
  while (isObject(request) && isObject(request['request']))
    request = await load(store, request['request'] as unknown as Stored);
  if (isObject(request) && (request['goal'] ?? request['plan']) !== undefined) return withInputsRead(request);
  throw new PlanwrightError('bad-request', 'The input has neither a goal nor a plan.', {
    hint: 'Start the workflow with {"goal": "..."} or {"plan": {"tasks": [...]}}.',
  });
}

/** The first request, with a mended plan in place of whatever it had to plan from. */
async function mendedRequest(activity: Activity, request: unknown, mended: Handle): Promise<JsonObject> {
  const { goal, inputs, constraints } = await openRequest(activity, request);
  const plan = await load(activity.store, mended as Stored);
  return { plan, ...(goal && { goal }), ...(inputs && { inputs }), ...(constraints && { constraints }) };
}

async function analyzeRequest(activity: Activity, input: Extract<AnalyzeInput, { request: unknown }>): Promise<Result> {
  const { services, store } = activity;
  const given = input.mended ? await mendedRequest(activity, input.request, input.mended) : input.request;
  const { plan: written, ...rest } = await openRequest(activity, given);
  const read = readValue(rest, requestSchema);
  const parsed = written === undefined ? undefined : await readGivenPlan(store, written);
  const [request, plan] = [read.value, parsed?.value];
  const problems = [...read.diagnostics, ...(parsed?.diagnostics ?? [])];
  const open = async (goal: string, budgetUsd: number = DEFAULTS.budgetUsd): Promise<Opening> => ({
    goal: clip(goal, 1000),
    budgetUsd,
    request: await keep(store, given, DRAFT_BYTES),
  });
  if (!request || (parsed && !plan)) {
    return { costUsd: 0, value: { brief: { value: null }, diagnostics: reportable(activity, problems) } };
  }
  if (plan) {
    const { value: goal, diagnostics } = goalOfPlan(plan, request, await services.catalog(plan));
    const brief = await keep(
      store,
      { goal, plan: await keepDraft(activity, plan), setbacks: [] } satisfies Brief,
      DRAFT_BYTES,
    );
    const opening = await open(goal.text, goal.constraints.budgetUsd);
    return { costUsd: 0, opening, value: { brief, diagnostics: reportable(activity, [...problems, ...diagnostics]) } };
  }
  const [catalog, domain] = await Promise.all([services.catalog(), domainFor(activity, request)]);
  // A budget in the goal's words must bind before the analysis is paid for.
  let { budgetUsd } = withStated(
    request.goal ?? '',
    combine(catalog, domain?.constraints, request.constraints),
    catalog,
  );
  const result = await metered(activity, input, async (models) => {
    const { value, diagnostics } = await briefOfGoal(
      activity,
      request,
      domain,
      planningContext(activity, catalog, models),
    );
    budgetUsd = value.goal.constraints.budgetUsd;
    return {
      brief: await keep(store, services.redact(value), DRAFT_BYTES),
      diagnostics: reportable(activity, diagnostics),
    };
  });
  return { ...result, opening: await open(request.goal ?? '', budgetUsd) };
}

async function analyzeSetbacks(
  activity: Activity,
  input: Exclude<AnalyzeInput, { request: unknown }>,
): Promise<Result> {
  const { services, store } = activity;
  const before = await load(store, input.brief as Stored<Brief>);
  const { tasks } = await readPlan(store, input.plan);
  const brief: Brief = { ...before, goal: { ...before.goal }, plan: undefined, setbacks: [...before.setbacks] };
  let edited: Plan | undefined;
  for (const { trigger, reason, taskId, change: stored, plan } of input.causes) {
    const change = stored && (await load(store, stored));
    const task = taskId === undefined ? undefined : tasks.find((each) => each.taskId === rootOf(taskId));
    brief.setbacks.push({ trigger, reason, task });
    const mended = plan ? await load(store, plan) : change?.plan;
    if (mended !== undefined) edited = valueOf(await readGivenPlan(store, mended));
    const constraints = change?.constraints && valueOf(readValue(change.constraints, constraintsSchema));
    brief.goal.text = change?.goal ?? edited?.goal ?? brief.goal.text;
    brief.goal.constraints = tighten(brief.goal.constraints, constraints);
  }
  const catalog = await services.catalog({ tasks: [] });
  // Only the `budget` signal moves the cap, so that there is one ledger.
  brief.goal.constraints = { ...tighten(brief.goal.constraints, catalog.constraints), budgetUsd: input.budgetUsd };
  brief.plan = edited && (await keepDraft(activity, edited));
  const diagnostics = reportable(activity, contradictions(brief.goal.constraints, catalog));
  return { costUsd: 0, value: { brief: await keep(store, services.redact(brief)), diagnostics } };
}

/** Reads the request, or for a replan what went wrong, and settles the goal and its constraints. */
export async function analyze(activity: Activity, input: AnalyzeInput): Promise<Result> {
  if ('brief' in input) return analyzeSetbacks(activity, input);
  // The workflow needs the settings even to report a refusal.
  const result = await analyzeRequest(activity, input).catch((thrown: unknown): Result => {
    if (faultOf(thrown).retryable || activity.signal.aborted) throw thrown;
    return { costUsd: 0, error: errorOf(thrown, activity.services), fault: faultOf(thrown) };
  });
  return { ...result, settings: await settingsOf(activity) };
}
