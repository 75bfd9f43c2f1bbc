import { experienceOf } from '../../src/adapters/learned.js';
import { price } from '../../src/engine/pipeline.js';
import type { Checks, Handle, StageInput } from '../../src/run/protocol.js';
import type { Activity } from '../runtime.js';
import { catalogFor, fixedTasks, keepDraft, loadDraft, reportable } from './drafts.js';

/** Optimises the plan, then prices and times what will really run. */
export async function estimate(activity: Activity, input: StageInput): Promise<Checks & { plan: Handle }> {
  const draft = await loadDraft(activity, input.plan);
  const [catalog, learned, fixed] = await Promise.all([
    catalogFor(activity, draft),
    experienceOf(activity.services).read(),
    input.fixed && fixedTasks(activity, input),
  ]);
  const priced = price(draft, catalog, { learned, fixed });
  return {
    plan: await keepDraft(activity, priced.plan),
    diagnostics: reportable(activity, priced.estimate.diagnostics),
  };
}
