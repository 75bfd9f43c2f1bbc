// A run's tasks: drawn, listed, and one at a time.
import { setImmediate as breathe } from 'node:timers/promises';
import { z } from 'zod';
import type { Counts, TaskRecord } from '../../src/contract/status.js';
import type { Stored } from '../../src/contract/stored.js';
import { pathOf } from '../../src/engine/scheduler/rules.js';
import { asText, clip, isObject, type Json } from '../../src/plan/json.js';
import { TASK_STATUSES, type TaskStatus } from '../../src/plan/statuses.js';
import { costChart, timeline } from '../../src/views/graph/charts.js';
import { countStatuses, type Picture, refold } from '../../src/views/graph/fold.js';
import { toMarkup } from '../../src/views/graph/markup.js';
import { drawGraph } from '../../src/views/graph/svg.js';
import { type Shown, withProgress } from '../../src/views/graph/view.js';
import { actionOf, outlineStep } from '../../src/views/outline.js';
import { withSubTasks } from '../../src/views/plan.js';
import { run } from '../fields.js';
import { operation } from '../operation.js';
import { offset, PAGE, search } from './lists.js';
import { Moment } from './moment.js';
import { foldedPlan, pricedPlan, versionOf } from './plans.js';

export interface Items {
  taskId: string;
  counts: Counts;
  /** The first of them. */
  items: { taskId: string; status: TaskStatus; label?: string }[];
}

const MOST_LISTS = 8;
const MOST_ITEMS = 120;

async function standing(moment: Moment): Promise<{ tasks: Shown[]; picture: Picture }> {
  const version = await versionOf(moment);
  if (!version) return { tasks: [], picture: { boxes: [], arrows: [] } };
  return moment.derived('standing', async () => {
    const [folded, status, records] = await Promise.all([
      foldedPlan(moment, version),
      moment.status(),
      moment.records(),
    ]);
    // Other requests get their turn between the steps, each of which is long for a large run.
    await breathe();
    const tasks = withProgress(folded.tasks, { status, records });
    await breathe();
    return { tasks, picture: refold(folded.picture, tasks) };
  });
}

function labelOf(item: Json | undefined): string | undefined {
  return item === undefined
    ? undefined
    : clip(isObject(item) ? Object.values(item).map(asText).join(' · ') : asText(item), 120);
}

/** The list of a for-each that has not succeeded yet, which is the only account of the items that have not begun. */
async function listOf({ run: from }: Moment, { task, record }: Shown): Promise<Json[]> {
  if (task.forEach === undefined || !record?.memo) return [];
  const { list } = await from.load(record.memo as Stored<{ list?: Stored<Json[]> }>);
  return list ? from.load(list) : [];
}

/** What a task has expanded into, in order, with the items that are still to come. */
async function expansionOf(moment: Moment, shown: Shown): Promise<(TaskRecord & { label?: string })[]> {
  const { taskId: id, forEach } = shown.task;
  if (forEach === undefined) return shown.children;
  const list = await listOf(moment, shown);
  const byItem = new Map<number, TaskRecord[]>();
  for (const child of shown.children) {
    const at = Number.parseInt(child.taskId.slice(id.length + 1));
    if (!byItem.get(at)?.push(child)) byItem.set(at, [child]);
  }
  const rest: TaskStatus = shown.status === 'cancelled' || shown.status === 'failed' ? 'cancelled' : 'pending';
  const positions = [...new Set([...list.keys(), ...byItem.keys()])].toSorted((a, b) => a - b);
  return positions.flatMap((at) => {
    const records = byItem.get(at) ?? [{ taskId: `${id}[${at}]`, status: rest, attempts: 0 }];
    return records.map((record) => ({ ...record, label: labelOf(list[at]) }));
  });
}

async function itemsOf(moment: Moment, shown: Shown): Promise<Items> {
  const all = (await expansionOf(moment, shown)).filter(({ taskId }) => !taskId.includes('/'));
  const items = all.slice(0, MOST_ITEMS).map(({ taskId, status, label }) => ({ taskId, status, label }));
  return { taskId: shown.task.taskId, counts: countStatuses(all), items };
}

export const picture = operation({
  description: "A run's graph, timeline and costs as markup, and how far each for-each has got.",
  role: 'viewer',
  input: z.strictObject({ run }),
  async handle(input, context) {
    const moment = await Moment.of(input.run, context);
    return moment.derived('picture', async () => {
      const { tasks, picture: drawn } = await standing(moment);
      const lists = tasks.filter(({ task, children }) => task.forEach !== undefined && children.length > 0);
      const open = lists.toSorted((a, b) => Number(a.status === 'succeeded') - Number(b.status === 'succeeded'));
      return {
        graph: toMarkup(drawGraph(drawn, 'The tasks and their order')),
        timeline: toMarkup(timeline(drawn)),
        costs: toMarkup(costChart(drawn)),
        boxes: drawn.boxes.map(({ subtitle, members }) => ({
          subtitle,
          taskId: members.length === 1 ? members[0]!.task.taskId : undefined,
        })),
        lists: await Promise.all(open.slice(0, MOST_LISTS).map((shown) => itemsOf(moment, shown))),
      };
    });
  },
});

/** The items of a list that has succeeded are named only in the record of their writes. */
async function writtenItems(moment: Moment): Promise<Map<string | undefined, string | undefined>> {
  return new Map((await moment.events()).flatMap(({ taskId, item }) => (item ? [[taskId, item] as const] : [])));
}

export const tasks = operation({
  description: "A page of a run's tasks, each followed by what it expanded into.",
  role: 'viewer',
  input: z.strictObject({
    run,
    status: z.enum(TASK_STATUSES).optional(),
    search,
    box: offset.unwrap().optional().describe('Only those in this box of the graph.'),
    offset,
  }),
  async handle({ run: id, status, search: words = '', box, offset: from }, context) {
    const moment = await Moment.of(id, context);
    const { tasks: all, picture: drawn } = await standing(moment);
    const written = all.some(({ children }) => children.length > 0) ? await writtenItems(moment) : undefined;
    const wanted = words.trim().toLowerCase();
    const found: { record: TaskRecord; label?: string; shown?: Shown }[] = [];
    const consider = (record: TaskRecord, label?: string, shown?: Shown): void => {
      if (wanted === '' || `${record.taskId} ${label ?? ''}`.toLowerCase().includes(wanted))
        found.push({ record, label, shown });
    };
    for (const shown of box === undefined ? all : (drawn.boxes[box]?.members ?? [])) {
      const { taskId, name } = shown.task;
      consider(shown.record ?? { taskId, status: 'pending', attempts: 0 }, name, shown);
      if (shown.children.length === 0) continue;
      for (const child of await expansionOf(moment, shown)) consider(child, written?.get(child.taskId) ?? child.label);
    }
    const matching = status ? found.filter(({ record }) => record.status === status) : found;
    const catalog = await moment.run.catalog();
    const items = matching.slice(from, from + PAGE).map(({ record, label, shown }) => {
      const { taskId, attempts, startedAt, endedAt, reason } = record;
      const about = label ?? (shown && actionOf(shown.task, catalog));
      const costUsd = shown?.spentUsd ?? record.costUsd ?? 0;
      return { taskId, status: record.status, attempts, startedAt, endedAt, reason, about, costUsd, isChild: !shown };
    });
    return { items, total: matching.length, counts: countStatuses(found.map(({ record }) => record)) };
  },
});

export const task = operation({
  description: "A task's inputs, output and attempts, and what the record says of it.",
  role: 'viewer',
  input: z.strictObject({ run, task: z.string() }),
  async handle({ run: id, task: taskId }, context) {
    const moment = await Moment.of(id, context);
    const [version, records, events] = await Promise.all([versionOf(moment), moment.records(), moment.events()]);
    const priced = version && (await pricedPlan(moment, version));
    const written = priced && withSubTasks(priced.plan.tasks).find((one) => one.taskId === pathOf(taskId));
    const begun = records.find((record) => record.taskId === taskId);
    // The client has the words for an id that names nothing.
    if (!begun && !written) await moment.run.task(taskId);
    const { inputs, output, memo: _, ...record }: TaskRecord = begun ?? { taskId, status: 'pending', attempts: 0 };
    const own = events.filter((event) => event.taskId === taskId).slice(-PAGE);
    return {
      ...record,
      step: written && outlineStep(written, priced),
      inputs: await moment.value(inputs),
      output: await moment.value(output),
      events: own.map((event) => ({ ...event, data: undefined, before: undefined })),
      isAsking: (await moment.questions({ taskId })).items.length > 0,
    };
  },
});
