import { VERSION } from '../../src/adapters/version.js';
import type { Catalog } from '../../src/engine/catalog.js';
import { reviewNeeded } from '../../src/engine/replanner/index.js';
import { rootOf } from '../../src/engine/scheduler/rules.js';
import type { GateRequest } from '../../src/engine/scheduler/types.js';
import { policyOf } from '../../src/engine/skeleton.js';
import { planHash } from '../../src/plan/hash.js';
import { clip } from '../../src/plan/json.js';
import { PLAN_FORMAT, type Plan } from '../../src/plan/schema.js';
import { pack, readPlan, readRecords } from '../../src/run/archive.js';
import { unchangedBy } from '../../src/run/carry.js';
import { admit } from '../../src/run/checkpoint.js';
import { writePages } from '../../src/run/paging.js';
import type { Published, PublishInput, Revision } from '../../src/run/protocol.js';
import { plural, usd } from '../../src/views/text.js';
import type { Activity } from '../runtime.js';
import { catalogFor, forgetDrafts, loadDraft } from './drafts.js';

function stamp(plan: Plan, { runId, version, revision }: PublishInput, before: Plan | undefined): Plan {
  const now = new Date().toISOString();
  const metadata = {
    ...plan.metadata,
    planId: planHash(plan),
    workflowId: runId,
    version,
    goal: plan.goal,
    priority: plan.metadata?.priority ?? 0,
    createdAt: before?.metadata?.createdAt ?? now,
    updatedAt: now,
    plannerVersion: VERSION,
    parent: before?.metadata?.planId,
    reason: revision?.reason,
  };
  return { ...plan, format: PLAN_FORMAT, metadata };
}

/** Tasks that a revision starts afresh when some of their items or steps have already succeeded. */
async function partlyDone(
  { store }: Activity,
  before: Plan,
  after: Plan,
  { results, active }: Revision,
  redo: string[] = [],
): Promise<string[]> {
  const isUnchanged = unchangedBy(before, after, redo);
  const remain = new Set(after.tasks.map(({ taskId }) => taskId));
  for (const id of active) remain.delete(id);
  const begun = new Set<string>();
  const finished = new Set<string>();
  for await (const { taskId, status } of readRecords(store, results)) {
    if (status === 'succeeded') (rootOf(taskId) === taskId ? finished : begun).add(rootOf(taskId));
  }
  return [...begun].filter((id) => remain.has(id) && !finished.has(id) && !isUnchanged(id));
}

function reviewOf(
  plan: Plan,
  before: Plan | undefined,
  redo: string[],
  input: PublishInput,
  catalog: Catalog,
): GateRequest | undefined {
  const reasons = before ? reviewNeeded(before, plan, catalog) : [];
  if (before ? input.revision?.unreviewed : input.byModel) reasons.push(`${plan.metadata?.agentId} wrote it`);
  // Accepting plans in advance is not consent to do finished work again.
  if (input.acceptPlan && redo.length === 0) return undefined;
  if (redo.length > 0) reasons.unshift(`it does finished work again (${redo.slice(0, 20).join(', ')})`);
  if (reasons.length === 0) return undefined;
  const cost = plan.estimate ? `, about ${usd(plan.estimate.costUsd.expected)}` : '';
  const prompt = `Run version ${input.version} of the plan (${plural(plan.tasks.length, 'task')}${cost})? It needs review: ${reasons.join('; ')}`;
  return { reason: 'review', prompt: clip(prompt, 2000) };
}

/** Names the plan by its hash, stores it, and cuts it into the pages that the run reads. */
export async function publish(activity: Activity, input: PublishInput): Promise<Published> {
  const { store } = activity;
  const { revision } = input;
  const before = revision && (await readPlan(store, revision.plan));
  const plan = stamp(await loadDraft(activity, input.plan), input, before);
  forgetDrafts();
  const { blob } = await store.put(await pack(store, plan));
  const version = { version: input.version, planId: plan.metadata?.planId ?? '', blob, reason: revision?.reason };
  const estimated = plan.estimate && {
    costUsd: plan.estimate.costUsd.expected,
    seconds: plan.estimate.seconds.expected,
  };
  if (input.planOnly) return { version, estimated };

  const catalog = await catalogFor(activity, plan);
  const manifest = await writePages(store, plan, catalog);
  const first = revision ? undefined : await admit(store, manifest, true);
  const unfinished = before && revision ? await partlyDone(activity, before, plan, revision, input.redo) : [];
  const redo = [...new Set([...(input.redo ?? []), ...unfinished])];
  const review = reviewOf(plan, before, redo, input, catalog);
  const results = (await store.put(manifest)).blob;
  return { version, estimated, run: { results, policy: policyOf(plan, catalog), review, redo, admit: first } };
}
