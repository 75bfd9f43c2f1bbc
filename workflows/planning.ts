// Puts what the pipeline publishes into effect: a first plan, a revision, or the same plan again for a retry.
import { CancellationScope, condition } from '@temporalio/workflow';
import { hasChange, type ReplanCause } from '../src/engine/scheduler/index.js';
import { rootOf } from '../src/engine/scheduler/rules.js';
import { error as diagnostic, warning } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { clip } from '../src/plan/json.js';
import type { AdoptInput, Handle, VetInput } from '../src/run/protocol.js';
import type { TaskError } from '../src/contract/status.js';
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

export async function planFirst(run: Run, request: unknown, mended?: Handle): Promise<void> {
  const { facts } = run;
  try {
    const { published, brief, diagnostics } = await untilEnding(run, () => planOnce(run, { request, mended }));
    Object.assign(facts, { brief, diagnostics, estimated: published.estimated });
    if (!published.run) return run.apply({ type: 'published' });
    const { results, policy, review, admit } = published.run;
    if (run.scheduler.ending) return;
    facts.current = { version: published.version, results, policy };
    if (review) run.apply({ type: 'review', gate: review });
    run.apply({ type: 'begin', policy, version: published.version.version });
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

type UnderWay = Record<'active' | 'started' | 'expanded' | 'unknown' | 'unknownIds' | 'stepping', string[]>;

/** The plan's own tasks that have begun. A planner must leave the `active` ones alone, and may change the `started`. */
function underWay({ scheduler }: Run): UnderWay {
  const found: UnderWay = { active: [], started: [], expanded: [], unknown: [], unknownIds: [], stepping: [] };
  for (const { spec, stage, status, group, startedAt, parent, phase, write } of scheduler.nodes.values()) {
    if (status === 'unknown') found.unknown.push(rootOf(spec.id));
    if (status === 'unknown' && !write) found.unknownIds.push(spec.id);
    if (stage === 'stepping' || (stage === 'ended' && parent === '')) found.stepping.push(rootOf(spec.id));
    if (parent !== '' || startedAt === undefined) continue;
    if (group) found.expanded.push(spec.id);
    const hasItems = phase === 'join' && stage !== 'ended' && hasChange(scheduler, 'record');
    const committed = stage === 'stepping' || stage === 'ended' || status === 'unknown' || group !== undefined;
    found[committed && !hasItems ? 'active' : 'started'].push(spec.id);
  }
  return { ...found, unknown: [...new Set(found.unknown)], stepping: [...new Set(found.stepping)] };
}

/** What the stages of a revision are told of the run. All that has ended must have been saved. */
export function situation(run: Run, causes: ReplanCause[]): VetInput {
  const { current, brief, key } = run.facts;
  if (!current || !brief) throw new PlanwrightError('no-plan', 'The run has no plan to revise.');
  const { stepping: _stepping, ...tasks } = underWay(run);
  const { blob: plan, version } = current.version;
  // A few dozen failures say as much as a thousand, but no request of a person's may be left out.
  const told = causes.filter(({ change, plan: mended }, at) => at < 50 || (change ?? mended) !== undefined);
  return {
    subject: { brief, plan, causes: told, budgetUsd: run.scheduler.budgetUsd },
    revision: { ...tasks, plan, version, results: current.results, runKey: key, record: run.record() },
  };
}

/** A loan or a batch belongs to one version's pages, and is over in a moment. */
function loansEnded({ scheduler }: Run): boolean {
  return ![...scheduler.nodes.values()].some(
    ({ spec, stage, lent }) => lent ?? (spec.type === 'batch' && stage === 'stepping'),
  );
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
    await condition(() => loansEnded(run));
    await results.saveAll();
    const { subject, revision } = situation(run, causes);
    const reason = clip(
      causes
        .map((cause) => (cause.taskId && !cause.plan ? `${cause.taskId}: ${cause.reason}` : cause.reason))
        .join('; '),
      1000,
    );
    const unreviewed = scheduler.unreviewed !== undefined;
    facts.proposal = await untilEnding(run, () => planOnce(run, subject, { ...revision, reason, unreviewed }));
    const review = facts.proposal.published.run?.review;
    if (review && !scheduler.ending) run.apply({ type: 'review', gate: review });
    else await adoptProposal(run, results);
  } catch (thrown) {
    keepPlan(run, thrown, true);
  }
}

type Current = NonNullable<RunFacts['current']>;

async function adopt(run: Run, next: Current, input: AdoptInput, causes?: ReplanCause[]): Promise<void> {
  const { facts, scheduler } = run;
  const { version } = next.version;
  const { active, started, expanded, unknownIds, stepping } = underWay(run);
  const undoable = [...new Set(scheduler.undo.map(({ undoes }) => rootOf(undoes)))];
  // Only what has a step in flight must go on as it is.
  const tasks = hasChange(scheduler, 'record')
    ? { active: stepping, started: [...active, ...started] }
    : { active, started };
  const stock = { runKey: facts.key, version: facts.current?.version.version, record: run.record(), unknownIds };
  const options = { summary: `Carrying finished work into version ${version}`, heavy: scheduler.remaining > 0 };
  run.adopting = hasChange(scheduler, 'record');
  try {
    const { results, carried } = await call(
      run,
      'adopt',
      { ...tasks, expanded, undoable, ...stock, ...input },
      options,
    );
    facts.current = { ...next, results };
    const { planId, reason: comment } = next.version;
    if (input.next !== undefined) run.apply({ type: 'note', note: { type: 'replanned', version, planId, comment } });
    run.apply({ type: 'begin', policy: next.policy, carried, version, causes });
  } finally {
    run.adopting = false;
  }
}

/** What these tasks are doing now must be in the record before another version decides what is left. */
async function letFinish(run: Run, roots: string[]): Promise<void> {
  const { scheduler } = run;
  const changed = new Set(roots);
  const busy = (): string | undefined =>
    [...scheduler.nodes.values()].find(({ spec, stage }) => stage === 'stepping' && changed.has(rootOf(spec.id)))?.spec
      .id;
  if (!hasChange(scheduler, 'record') || busy() === undefined) return;
  run.doing(`The revision takes over when the running steps that it changes, such as "${busy()}", have ended.`);
  await condition(() => scheduler.ending !== undefined || busy() === undefined);
  run.doing(undefined);
}

/** `approval` is given when a person has reviewed it. */
export async function adoptProposal(run: Run, results: Results, approval?: { redo?: boolean }): Promise<void> {
  const { facts, scheduler } = run;
  try {
    const waitedFor = facts.proposal?.published.run?.waitFor;
    if (waitedFor?.length) await letFinish(run, waitedFor);
    await results.saveAll(async (manifest) => {
      const { published, brief, diagnostics } = facts.proposal ?? {};
      if (!published?.run || scheduler.ending) throw new PlanwrightError('stopped', 'The run stopped first.');
      const { results: next, policy, redo, dropped, author, review } = published.run;
      const answer = { ...approval, tasks: review?.work?.map(({ taskId }) => taskId) ?? [] };
      const input = { results: manifest, next, redo, dropped, author, waitedFor, answer };
      await adopt(run, { version: published.version, results: next, policy }, input);
      Object.assign(facts, { brief, diagnostics, estimated: published.estimated, proposal: undefined });
    });
  } catch (thrown) {
    keepPlan(run, thrown, false);
  }
}

/** Tries the failed tasks and items of an open run again. */
export async function retryFailed(run: Run, results: Results): Promise<void> {
  try {
    // A for-each that is collecting its outputs can take no item back.
    const isJoining = (): boolean =>
      [...run.scheduler.nodes.values()].some(({ phase, stage }) => phase === 'join' && stage === 'stepping');
    await condition(() => loansEnded(run) && !isJoining());
    await results.saveAll((manifest) => adopt(run, run.facts.current as Current, { results: manifest, failed: true }));
  } catch (thrown) {
    keepPlan(run, thrown, false);
  }
}

/** Continues a run that had ended. With `causes`, its plan is revised before anything starts. */
export async function resume(
  run: Run,
  current: Current,
  options: Pick<AdoptInput, 'only' | 'failed'>,
  causes: ReplanCause[],
): Promise<void> {
  try {
    await adopt(run, current, { results: current.results, ended: run.facts.unsaved, ...options }, causes);
    run.facts.unsaved = undefined;
  } catch (thrown) {
    run.apply({ type: 'fail', error: failureOf(thrown) });
  }
}
