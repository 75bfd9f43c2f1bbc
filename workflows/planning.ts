// Puts what the pipeline publishes into effect: a first plan, a revision, or the same plan again for a retry.
import { CancellationScope, condition } from '@temporalio/workflow';
import type { ReplanCause } from '../src/engine/scheduler/index.js';
import { rootOf } from '../src/engine/scheduler/rules.js';
import { error as diagnostic, warning } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { clip } from '../src/plan/json.js';
import type { AdoptInput } from '../src/run/protocol.js';
import type { TaskError } from '../src/run/status.js';
import { call, errorIn } from './calls.js';
import { planOnce } from './pipeline.js';
import type { Results } from './results.js';
import type { Run, RunFacts } from './run.js';

function failureOf(thrown: unknown): TaskError {
  return thrown instanceof PlanwrightError
    ? { code: thrown.code, message: thrown.message, hint: thrown.hint }
    : errorIn(thrown);
}

/** Ends a model call that is under way when the run stops, so that no more is spent. */
async function untilEnding<T>(run: Run, work: () => Promise<T>): Promise<T> {
  const scope = new CancellationScope();
  let done = false;
  void condition(() => done || run.scheduler.ending !== undefined).then(() => done || scope.cancel());
  try {
    return await scope.run(work);
  } finally {
    done = true;
    run.doing(undefined);
  }
}

export async function planFirst(run: Run, request: unknown): Promise<void> {
  const { facts } = run;
  try {
    const { published, brief, diagnostics } = await untilEnding(run, () => planOnce(run, { request }));
    Object.assign(facts, { brief, diagnostics, estimated: published.estimated });
    if (!published.run) return run.apply({ type: 'published' });
    const { results, policy, review, admit } = published.run;
    if (run.scheduler.ending) return;
    facts.current = { version: published.version, results, policy };
    if (review) run.apply({ type: 'review', gate: review });
    run.apply({ type: 'begin', policy });
    if (admit) run.apply(admit);
  } catch (thrown) {
    const error = failureOf(thrown);
    if (!run.scheduler.ending) {
      facts.diagnostics =
        thrown instanceof PlanwrightError
          ? thrown.diagnostics
          : [diagnostic(error.code, error.message, { hint: error.hint })];
    }
    run.apply({ type: 'fail', error });
  }
}

/** The plan's own tasks that have begun: those that a revision cannot touch, and those that it may replace. */
function underWay({ scheduler }: Run): Record<'active' | 'started' | 'unknown', string[]> {
  const found = { active: [] as string[], started: [] as string[], unknown: new Set<string>() };
  for (const { spec, stage, status, group, startedAt, parent } of scheduler.nodes.values()) {
    if (status === 'unknown') found.unknown.add(rootOf(spec.id));
    if (parent !== '' || startedAt === undefined) continue;
    const committed = stage === 'stepping' || stage === 'ended' || status === 'unknown' || group !== undefined;
    found[committed ? 'active' : 'started'].push(spec.id);
  }
  return { ...found, unknown: [...found.unknown] };
}

/** A batch belongs to one version's pages, and is over in a moment. */
function batchesEnded({ scheduler }: Run): boolean {
  return ![...scheduler.nodes.values()].some(({ spec, stage }) => spec.type === 'batch' && stage === 'stepping');
}

function keepPlan(run: Run, thrown: unknown, unwritten: boolean): void {
  const error = failureOf(thrown);
  const why =
    thrown instanceof PlanwrightError
      ? thrown.diagnostics
      : [diagnostic(error.code, error.message, { hint: error.hint })];
  const notes = why.map(({ message, hint, taskId }) =>
    warning('replan-failed', `The plan was not revised: ${message}`, { hint, taskId }),
  );
  run.apply({ type: 'keep-plan', error, unwritten });
  if (!run.scheduler.review) run.facts.proposal = undefined;
  const shown = run.facts.proposal ?? run.facts;
  shown.diagnostics = [...notes, ...shown.diagnostics].slice(0, 100);
}

export async function revise(run: Run, results: Results, causes: ReplanCause[]): Promise<void> {
  const { facts, scheduler } = run;
  try {
    await condition(() => batchesEnded(run));
    await results.saveAll();
    const { current, brief } = facts;
    if (!current || !brief) throw new PlanwrightError('no-plan', 'The run has no plan to revise.');
    const { active, unknown } = underWay(run);
    const reason = clip(
      causes.map((cause) => (cause.taskId ? `${cause.taskId}: ${cause.reason}` : cause.reason)).join('; '),
      1000,
    );
    const plan = current.version.blob;
    const revision = {
      plan,
      results: current.results,
      active,
      unknown,
      reason,
      unreviewed: scheduler.unreviewed !== undefined,
    };
    const subject = { brief, plan, causes: causes.slice(0, 50), budgetUsd: scheduler.budgetUsd };
    facts.proposal = await untilEnding(run, () => planOnce(run, subject, revision));
    const review = facts.proposal.published.run?.review;
    if (review && !scheduler.ending) run.apply({ type: 'review', gate: review });
    else await adoptProposal(run, results);
  } catch (thrown) {
    keepPlan(run, thrown, true);
  }
}

async function adopt(run: Run, next: NonNullable<RunFacts['current']>, input: AdoptInput): Promise<void> {
  const summary = `Carrying finished work into version ${next.version.version}`;
  const { results, carried } = await call(run, 'adopt', input, { summary, heavy: run.scheduler.remaining > 0 });
  run.facts.current = { ...next, results };
  run.apply({ type: 'begin', policy: next.policy, carried });
}

export async function adoptProposal(run: Run, results: Results): Promise<void> {
  const { facts, scheduler } = run;
  try {
    await results.saveAll(async (manifest) => {
      const { published, brief, diagnostics } = facts.proposal ?? {};
      if (!published?.run || scheduler.ending) throw new PlanwrightError('stopped', 'The run stopped first.');
      const { results: next, policy, redo } = published.run;
      const { active, started } = underWay(run);
      const undoable = [...new Set(scheduler.undo.map(({ undoes }) => rootOf(undoes)))];
      await adopt(
        run,
        { version: published.version, results: next, policy },
        { results: manifest, next, active, started, undoable, redo },
      );
      Object.assign(facts, { brief, diagnostics, estimated: published.estimated, proposal: undefined });
    });
  } catch (thrown) {
    keepPlan(run, thrown, false);
  }
}

export async function resume(
  run: Run,
  current: NonNullable<RunFacts['current']>,
  only: string | undefined,
): Promise<void> {
  try {
    await adopt(run, current, { results: current.results, ended: run.facts.unsaved, only });
    run.facts.unsaved = undefined;
  } catch (thrown) {
    run.apply({ type: 'fail', error: failureOf(thrown) });
  }
}
