import { buildGraph, linkPlan } from '../../src/engine/graph/index.js';
import type { Checks, Handle, StageInput } from '../../src/run/protocol.js';
import type { Activity } from '../runtime.js';
import { keepDraft, loadDraft, reportable } from './drafts.js';

/** Lists every dependency in `dependsOn`, and checks that they form a DAG. */
export async function graph(activity: Activity, input: StageInput): Promise<Checks & { plan: Handle }> {
  const plan = linkPlan(await loadDraft(activity, input.plan));
  return { plan: await keepDraft(activity, plan), diagnostics: reportable(activity, buildGraph(plan).diagnostics) };
}
