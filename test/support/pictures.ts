// Plans and runs to draw.
import { estimatePlan } from '../../src/engine/estimator/index.js';
import type { Plan } from '../../src/plan/schema.js';
import { emptyCounts, type RunStatus, type TaskRecord } from '../../src/contract/status.js';
import type { GraphView } from '../../src/views/graph/index.js';
import { catalogWith } from './catalog.js';
import { echo, llm, planOf } from './estimating.js';

/** Markup, quotes and terminal codes for every format at once. */
export const HOSTILE =
  '"]; </title></script><img src=x onerror="window.hit=1"> & \\N `$$x$$` \u001b[2J\u0007\u202e\uffff\nerror: forged';

export function viewOf(plan: Plan, more: Partial<GraphView> = {}): GraphView {
  const catalog = catalogWith();
  const estimated = estimatePlan(plan, catalog);
  return { plan: { ...plan, estimate: estimated.estimate }, catalog, estimated, ...more };
}

export function statusOf(records: TaskRecord[], more: Partial<RunStatus> = {}): RunStatus {
  const counts = emptyCounts();
  for (const { status } of records) counts[status]++;
  const spentUsd = records.reduce((sum, { costUsd = 0 }) => sum + costUsd, 0);
  const nothing = { waiting: [], answers: [], outputs: {}, plans: [], diagnostics: [] };
  return {
    id: 'r1',
    state: 'running',
    goal: 'A goal',
    version: 1,
    spentUsd,
    budgetUsd: 5,
    counts,
    tasks: records.slice(0, 100),
    ...nothing,
    ...more,
  };
}

export function record(taskId: string, start: number, end: number, more: Partial<TaskRecord> = {}): TaskRecord {
  return { taskId, status: 'succeeded', attempts: 1, startedAt: start * 1000, endedAt: end * 1000, ...more };
}

/** Five tasks, on their second version, with a for-each of `items` and an open gate. */
export function smallRun(text = 'Review the contracts', items = 40) {
  const tasks = (source: string) => [
    echo(source, { description: text, inputs: { from: source }, estimate: { duration: 4 } }),
    llm('review', { prompt: text }, { forEach: Array.from({ length: 20 }, (_, n) => n), dependsOn: [source] }),
    echo('count', { dependsOn: [source], estimate: { duration: 2 } }),
    { taskId: 'sign-off', type: 'approval', inputs: { prompt: text }, dependsOn: ['review', 'count'] },
    { taskId: 'publish', type: 'http', inputs: { method: 'POST', url: 'https://a.example/' }, dependsOn: ['sign-off'] },
  ];
  const records = [
    record('archive', 0, 6, { output: { value: text } }),
    record('count', 6, 7),
    record('review', 6, 24),
    ...Array.from({ length: items }, (_, n) =>
      record(`review[${n}]`, 6, 24, n === 7 ? { status: 'failed', reason: text } : { costUsd: 1.2 / items }),
    ),
    record('sign-off', 24, 0, { status: 'waiting', endedAt: undefined }),
  ];
  const status = statusOf(records, {
    state: 'waiting',
    goal: text,
    version: 2,
    seconds: 30,
    waiting: [{ taskId: 'sign-off', reason: 'approval', message: text, gate: 'g1', data: { value: text } }],
  });
  const earlier = [viewOf(planOf(tasks('live'), { goal: text, metadata: { version: 1 } })).plan];
  return viewOf(planOf(tasks('archive'), { goal: text, metadata: { version: 2, reason: text } }), {
    status,
    records,
    earlier,
  });
}

/** Two stages for each document between a split and a merge: `size` tasks in all. */
export function widePlan(size: number) {
  const documents = Array.from({ length: (size - 2) / 2 }, (_, n) => n);
  const tasks = [
    echo('split'),
    ...documents.map((n) => echo(`fetch-${n}`, { dependsOn: ['split'], estimate: { duration: 2 } })),
    ...documents.map((n) => llm(`review-${n}`, { maxTokens: 10 }, { dependsOn: [`fetch-${n}`] })),
    echo('merge', { dependsOn: documents.map((n) => `review-${n}`) }),
  ];
  return planOf(tasks, { goal: 'Review every document' });
}
