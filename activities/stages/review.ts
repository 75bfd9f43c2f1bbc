// Whether a plan waits for a person, and what that person is told.
import type { Catalog } from '../../src/engine/catalog.js';
import { reviewNeeded } from '../../src/engine/replanner/index.js';
import type { GateRequest } from '../../src/engine/scheduler/types.js';
import { clip } from '../../src/plan/json.js';
import type { Plan } from '../../src/plan/schema.js';
import { REVIEW_ID } from '../../src/plan/statuses.js';
import { shownAnswers } from '../../src/run/history.js';
import type { PublishInput } from '../../src/run/protocol.js';
import type { Work } from '../../src/contract/status.js';
import { plural, someOf, thousands, usd } from '../../src/text/format.js';
import type { Stock } from './stock.js';

/** A review settles only what it lists. Anything further is asked about when it is reached. */
const LISTED_TASKS = 20;

function describeWork({ taskId, done, left, unsure }: Work): string {
  const parts = [
    `${thousands(done)} done`,
    unsure > 0 && `${thousands(unsure)} that may repeat earlier writes`,
    left === undefined ? 'the rest known only when it runs' : `${thousands(left)} left`,
  ];
  return `"${taskId}" has ${parts.filter(Boolean).join(', ')}.`;
}

function describeStock(work: Work[], { abandoned, reopened }: Stock): string[] {
  const again = work.reduce((sum, each) => sum + each.again, 0);
  const rerun = reopened.filter((id) => !work.some(({ taskId }) => taskId === id));
  const takenAsDone = work.some(({ unsure }) => unsure > 0) ? ', and takes what may be a repeat as done' : '';
  return [
    ...work.map(describeWork),
    ...(again > 0
      ? [`Approving does only the rest${takenAsDone}. With --redo, ${thousands(again)} would happen again.`]
      : []),
    ...(rerun.length > 0 ? [`It does finished work again (${someOf(rerun)}).`] : []),
    ...abandoned
      .slice(0, LISTED_TASKS)
      .map(([id, done]) => `It drops "${id}", of which ${thousands(done)} done stay done.`),
  ];
}

export function reviewOf(
  plan: Plan,
  revised: { before: Plan; stock: Stock } | undefined,
  input: PublishInput,
  catalog: Catalog,
): GateRequest | undefined {
  const { before, stock } = revised ?? {};
  const approvers = plan.constraints?.reviewers;
  // Accepting plans in advance settles no doubt, allows no change to finished work, and stands in for nobody by name.
  const isDoubtful = stock !== undefined && (stock.reopened.length > 0 || stock.work.some(({ unsure }) => unsure > 0));
  if (input.acceptPlan && !isDoubtful && !approvers) return undefined;
  const work = stock?.work.toSorted((a, b) => b.unsure - a.unsure).slice(0, LISTED_TASKS) ?? [];
  const reasons = [
    ...(stock ? describeStock(work, stock) : []),
    ...(before ? reviewNeeded(before, plan, catalog) : []),
  ];
  if (before ? input.revision?.unreviewed : input.byModel) reasons.push(`${plan.metadata?.agentId} wrote it.`);
  if (reasons.length === 0) return undefined;
  const cost = plan.estimate ? `, about ${usd(plan.estimate.costUsd.expected)}` : '';
  const prompt = `Run version ${input.version} of the plan (${plural(plan.tasks.length, 'task')}${cost})? It needs review: ${reasons.join(' ')}`;
  const rejections = stock?.answers.get(REVIEW_ID)?.filter(({ type }) => type === 'rejected') ?? [];
  const details = { approvers, work: work.length > 0 ? work : undefined, earlier: shownAnswers(rejections) };
  return { reason: 'review', prompt: clip(prompt, 6000), version: input.version, ...details };
}
