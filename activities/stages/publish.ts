import { VERSION } from '../../src/adapters/version.js';
import { policyOf } from '../../src/engine/skeleton/index.js';
import type { RunValues } from '../../src/plan/expressions/index.js';
import { planHash } from '../../src/plan/hash.js';
import { own } from '../../src/plan/json.js';
import { PLAN_FORMAT, type Plan } from '../../src/plan/schema.js';
import { pack, readPlan } from '../../src/run/archive.js';
import { admit } from '../../src/run/checkpoint.js';
import type { Manifest } from '../../src/run/manifest.js';
import { writePages } from '../../src/run/paging.js';
import type { Published, PublishInput } from '../../src/run/protocol.js';
import type { Activity } from '../runtime.js';
import { catalogFor, forgetDrafts, loadDraft, loadIds } from './drafts.js';
import { reviewOf } from './review.js';
import { takeStock } from './stock.js';

function stamp(
  { services }: Activity,
  plan: Plan,
  { runId, version, revision }: PublishInput,
  before: Plan | undefined,
): Plan {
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
    sandbox: services.config.sandbox && (true as const),
  };
  return { ...plan, format: PLAN_FORMAT, metadata };
}

function runValues({ runId, createdAt = Date.now(), scheduledAt = createdAt }: PublishInput): RunValues {
  return { id: runId, startedAt: new Date(createdAt).toISOString(), scheduledAt: new Date(scheduledAt).toISOString() };
}

/** Names the plan by its hash, stores it, and cuts it into the pages that the run reads. */
export async function publish(activity: Activity, input: PublishInput): Promise<Published> {
  const { store } = activity;
  const { revision } = input;
  const before = revision && (await readPlan(store, revision.plan));
  const plan = stamp(activity, await loadDraft(activity, input.plan), input, before);
  forgetDrafts();
  const { blob } = await store.put(await pack(store, plan));
  const version = { version: input.version, planId: plan.metadata?.planId ?? '', blob, reason: revision?.reason };
  const estimated = plan.estimate && {
    costUsd: plan.estimate.costUsd.expected,
    seconds: plan.estimate.seconds.expected,
  };
  if (input.planOnly) return { version, estimated };

  const catalog = await catalogFor(activity, plan);
  const manifest = { ...(await writePages(store, plan, catalog)), version: input.version, run: runValues(input) };
  const first = revision ? undefined : await admit(store, manifest, true);
  const { redo = [], dropped, author } = input;
  const stock =
    revision &&
    (await takeStock(activity, [await store.get<Manifest>(revision.results), manifest], {
      ...revision,
      redo,
      author,
      dropped: await loadIds(activity, dropped),
    }));
  const review = reviewOf(plan, before && stock && { before, stock }, input, catalog);
  const results = (await store.put(manifest)).blob;
  const run = { results, policy: policyOf(plan, catalog), review, redo, admit: first };
  // The engine's own tools, such as that of `phase auto`, find their work as they run, so their estimate says nothing.
  const isOpenEnded = plan.tasks.length > 0 && plan.tasks.every(({ tool = '' }) => own(catalog.tools, tool)?.internal);
  return {
    version,
    estimated: isOpenEnded ? undefined : estimated,
    run: { ...run, dropped, author, waitFor: stock?.waitFor },
  };
}
