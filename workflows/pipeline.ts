// The one pipeline, for a first plan and for every revision: analyze, generate, graph, estimate, validate, publish.
import { ApplicationFailure, condition, isCancellation, workflowInfo } from '@temporalio/workflow';
import { DEFAULTS } from '../src/plan/defaults.js';
import { type Diagnostic, hasErrors } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { isObject } from '../src/plan/json.js';
import type {
  AnalyzeInput,
  GenerateInput,
  Handle,
  Metered,
  Published,
  PublishInput,
  Allowance,
} from '../src/run/protocol.js';
import { call, type CallOptions, causeOf, errorIn, millisecondsIn } from './calls.js';
import type { Run } from './run.js';

/** Room for a few calls of the size that was asked for, so that each does not need an activity of its own. */
const ALLOWANCE_FACTOR = 4;
const MODEL_TRIES = 5;

type Subject = AnalyzeInput extends infer Each ? (Each extends Allowance ? Omit<Each, keyof Allowance> : never) : never;

export interface PlanningResult {
  published: Published;
  brief: Handle;
  diagnostics: Diagnostic[];
}

const isEnding = (run: Run): boolean => run.scheduler.ending !== undefined;

function stage(run: Run, summary: string, heavy: boolean): CallOptions {
  if (isEnding(run)) throw new PlanwrightError('stopped', 'The run stopped while it was being planned.');
  run.doing(summary);
  // While a first plan is made, the run has no task that a local activity could hold up.
  return { summary, heavy, local: !run.facts.current, unless: () => isEnding(run) };
}

async function allowance(run: Run, leastUsd: number): Promise<number> {
  if (leastUsd === 0) return 0;
  run.apply({ type: 'reserve', leastUsd, mostUsd: leastUsd * ALLOWANCE_FACTOR });
  await condition(() => run.scheduler.planning?.grantedUsd !== undefined || isEnding(run));
  return run.scheduler.planning?.grantedUsd ?? 0;
}

/** Runs a stage that may call a model. It starts with nothing, and is given money when it says what a call can cost. */
async function paid<T>(run: Run, attempt: (allowance: Allowance) => Promise<Metered<T>>): Promise<T> {
  let needsUsd = 0;
  let replies: Handle | undefined;
  for (let failures = 0; ;) {
    const allowanceUsd = await allowance(run, needsUsd);
    const result = await attempt({ allowanceUsd, replies }).catch((thrown: unknown): Metered<T> => {
      const cause = causeOf(thrown);
      const final =
        thrown instanceof PlanwrightError ||
        isCancellation(thrown) ||
        (cause instanceof ApplicationFailure && cause.nonRetryable);
      const error =
        thrown instanceof PlanwrightError ? { code: thrown.code, message: thrown.message } : errorIn(thrown);
      return {
        costUsd: thrown instanceof PlanwrightError ? 0 : allowanceUsd,
        error,
        fault: { retryable: !final, effect: 'unknown' },
      };
    });
    run.apply({ type: 'charge', usd: result.costUsd });
    if ('value' in result) return result.value;
    replies = result.replies ?? replies;
    if ('needsUsd' in result) {
      needsUsd = result.needsUsd;
      continue;
    }
    const { error, fault } = result;
    if (!fault.retryable || ++failures >= MODEL_TRIES) throw new PlanwrightError(error.code, error.message, error);
    const ms = millisecondsIn(Math.max(fault.retryAfterSeconds ?? 0, 2 ** (failures - 1)));
    run.plannerWait = { message: error.message, until: Date.now() + ms };
    await condition(() => isEnding(run), ms);
    run.plannerWait = undefined;
  }
}

async function analyze(
  run: Run,
  subject: Subject,
  heavy: boolean,
): Promise<{ brief: Handle; diagnostics: Diagnostic[] }> {
  const { facts } = run;
  return paid(run, async (allowance) => {
    const options = { ...stage(run, 'Analyzing the goal', heavy), paid: allowance.allowanceUsd > 0 };
    const { settings, opening, ...result } = await call(run, 'analyze', { ...subject, ...allowance }, options);
    facts.settings ??= settings;
    if (opening && !facts.request) {
      Object.assign(facts, { goal: opening.goal, request: opening.request });
      run.scheduler.budgetUsd = opening.budgetUsd;
    }
    return result;
  });
}

/** Gives a published plan, or throws a `PlanwrightError` with the diagnostics that stopped it. */
export async function planOnce(
  run: Run,
  subject: Subject,
  revision?: PublishInput['revision'],
): Promise<PlanningResult> {
  run.takeUpChanges();
  const { planOnly, acceptPlan, plans, createdAt, scheduledAt } = run.facts;
  const isLarge =
    'request' in subject ? isObject(subject.request) && 'request' in subject.request : run.scheduler.remaining > 0;
  const { brief, diagnostics: findings } = await analyze(run, subject, isLarge);
  if (hasErrors(findings)) throw PlanwrightError.from(findings);
  let repair: GenerateInput['repair'];
  for (let round = 1; ; round++) {
    const draft = await paid(run, async (allowance) => {
      const options = stage(run, repair ? `Repairing the plan (round ${repair.round})` : 'Writing the plan', isLarge);
      return call(
        run,
        'generate',
        { brief, repair, revision, ...allowance },
        { ...options, paid: allowance.allowanceUsd > 0 },
      );
    });
    let diagnostics = draft.diagnostics;
    if (draft.plan) {
      const input = { plan: draft.plan, brief, fixed: draft.fixed, planOnly };
      const linked = await call(run, 'graph', input, stage(run, 'Building the graph', isLarge));
      const priced = hasErrors(linked.diagnostics)
        ? { plan: linked.plan, diagnostics: [] }
        : await call(run, 'estimate', { ...input, plan: linked.plan }, stage(run, 'Estimating cost and time', isLarge));
      const checked = { ...input, plan: priced.plan };
      const validated = await call(run, 'validate', checked, stage(run, 'Validating the plan', isLarge));
      diagnostics = [...diagnostics, ...validated.diagnostics, ...priced.diagnostics];
      if (!hasErrors(diagnostics)) {
        const { redo, byModel, dropped, author } = draft;
        const version = plans.length + 1;
        const request = {
          ...checked,
          runId: workflowInfo().workflowId,
          createdAt,
          scheduledAt,
          version,
          acceptPlan,
          revision,
          redo,
          byModel,
          dropped,
          author,
        };
        const published = await call(run, 'publish', request, stage(run, `Publishing version ${version}`, isLarge));
        plans.push(published.version);
        const { planId, reason: comment } = published.version;
        const starter = version === 1 ? run.scheduler.starter : undefined;
        run.apply({ type: 'note', note: { type: 'planned', version, planId, comment, ...starter } });
        return { published, brief, diagnostics: [...findings, ...diagnostics] };
      }
    }
    if (!draft.repairable || round > DEFAULTS.repairs) throw PlanwrightError.from(diagnostics);
    repair = { round, memo: draft.memo, diagnostics };
  }
}
