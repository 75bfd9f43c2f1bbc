// A picture of thousands of boxes shows nothing, so a large plan is folded into groups of like tasks.
import { type Counts, emptyCounts } from '../../contract/status.js';
import { buildGraph, neighbours } from '../../engine/graph/index.js';
import type { Plan } from '../../plan/schema.js';
import type { TaskStatus } from '../../plan/statuses.js';
import { definitionOf } from '../../plan/task-types/index.js';
import { STATUS_MARKS } from '../status.js';
import { plural, thousands } from '../../text/format.js';
import type { Shown } from './view.js';

/** One task, or a group of them. */
export interface Box {
  members: Shown[];
  title: string;
  subtitle: string;
  /** The most urgent among its members. */
  status?: TaskStatus;
  critical: boolean;
  gate: boolean;
  writes: boolean;
}

export interface Arrow {
  from: number;
  to: number;
  critical: boolean;
  /** For a conditional's branch. */
  label?: 'then' | 'else';
}

export interface Picture {
  boxes: Box[];
  arrows: Arrow[];
}

interface Folding {
  key(shown: Shown, depth: number): string;
  title?(first: Shown): string | undefined;
}

const BANDS = 12;
const URGENCY: TaskStatus[] = [
  'failed',
  'unknown',
  'waiting',
  'running',
  'pending',
  'cancelled',
  'succeeded',
  'skipped',
];

function taskFamily({ task }: Shown): string {
  return task.taskId.replace(/\d+/g, '#');
}

function taskKind({ task }: Shown): string {
  return task.tool ?? task.type;
}

/** For each task, the length of the longest chain of tasks before it. */
function taskDepths(plan: Plan): Int32Array {
  const depths = new Int32Array(plan.tasks.length);
  const { graph } = buildGraph(plan);
  for (const node of graph?.order ?? []) {
    for (const before of neighbours(graph!.predecessors, node))
      depths[node] = Math.max(depths[node]!, depths[before]! + 1);
  }
  return depths;
}

/** From the one that hides least to the one that always fits. */
function foldings({ subGoals = [] }: Plan, deepest: number): Folding[] {
  const tops = new Map<string | undefined, { id: string; goal: string }>();
  for (const subGoal of subGoals) tops.set(subGoal.id, tops.get(subGoal.parent) ?? subGoal);
  const topGoal = ({ task }: Shown): { id: string; goal: string } | undefined => tops.get(task.parent);
  const band = (depth: number): number => Math.floor((depth * BANDS) / (deepest + 1));
  return [
    { key: (shown, depth) => `${depth} ${taskFamily(shown)}` },
    {
      key: (shown) => (topGoal(shown) ? `in ${topGoal(shown)!.id}` : shown.task.taskId),
      title: (first) => topGoal(first)?.goal,
    },
    { key: (shown, depth) => `${band(depth)} ${taskFamily(shown)}` },
    { key: (shown, depth) => `${band(depth)} ${taskKind(shown)}` },
    { key: (_, depth) => `${band(depth)}` },
  ];
}

export function countStatuses(all: { status?: TaskStatus }[]): Counts {
  const counts = emptyCounts();
  for (const { status } of all) if (status) counts[status]++;
  return counts;
}

/** `3 failed, 1,997 succeeded`. */
export function tally(all: { status?: TaskStatus }[]): string {
  const counts = countStatuses(all);
  return URGENCY.flatMap((status) => (counts[status] > 0 ? `${thousands(counts[status])} ${status}` : [])).join(', ');
}

function boxSubtitle(members: Shown[]): string {
  const [{ task, children, status }] = members as [Shown];
  if (members.length > 1) {
    const kinds = new Set(members.map(taskKind));
    return status
      ? tally(members)
      : plural(members.length, 'task') + (kinds.size === 1 ? ` · ${[...kinds].join()}` : '');
  }
  if (children.length > 0) return tally(children);
  return [task.tool ?? task.type, task.forEach !== undefined && 'for each', status].filter(Boolean).join(' · ');
}

function standing(members: Shown[]): Pick<Box, 'subtitle' | 'status'> {
  const present = new Set(members.map((one) => one.status));
  return { subtitle: boxSubtitle(members), status: URGENCY.find((status) => present.has(status)) };
}

function toBox(members: Shown[], folding?: Folding): Box {
  const [first] = members as [Shown];
  const family = taskFamily(first);
  const groupTitle = (): string =>
    folding?.title?.(first) ??
    (members.every((one) => taskFamily(one) === family) ? family.replaceAll('#', '*') : `${first.task.taskId} …`);
  return {
    members,
    title: members.length === 1 ? first.task.taskId : groupTitle(),
    ...standing(members),
    critical: members.some((one) => one.critical),
    gate: members.some((one) => one.gate !== undefined),
    writes: members.some((one) => one.writes),
  };
}

export function markedTitle({ title, status }: Box): string {
  return status ? `${STATUS_MARKS[status].mark} ${title}` : title;
}

function groupIntoBoxes(plan: Plan, tasks: Shown[], most: number): Box[] {
  if (tasks.length <= most) return tasks.map((shown) => toBox([shown]));
  const depths = taskDepths(plan);
  const all = foldings(
    plan,
    depths.reduce((deepest, depth) => Math.max(deepest, depth), 0),
  );
  for (const folding of all) {
    const groups = new Map<string, Shown[]>();
    const fits = tasks.every((shown, at) => {
      const key = folding.key(shown, depths[at]!);
      if (!groups.get(key)?.push(shown)) groups.set(key, [shown]);
      return groups.size <= Math.max(most / 2, BANDS);
    });
    if (fits) return [...groups.values()].map((members) => toBox(members, folding));
  }
  return [toBox(tasks)];
}

/** The arrows that no chain of others implies. */
function essential(arrows: Arrow[], boxCount: number): Arrow[] {
  const next = Array.from({ length: boxCount }, () => new Set<number>());
  for (const { from, to } of arrows) next[from]!.add(to);
  return arrows.filter(({ from, to, critical, label }) => {
    if (critical || label) return true;
    next[from]!.delete(to);
    const reached = new Set([from]);
    for (const box of reached) for (const after of next[box]!) reached.add(after);
    if (!reached.has(to)) next[from]!.add(to);
    return !reached.has(to);
  });
}

/** With at most `most` boxes. A folded or crowded picture loses the arrows that others imply. */
export function fold(plan: Plan, tasks: Shown[], criticalPath: string[], most: number): Picture {
  const boxes = groupIntoBoxes(plan, tasks, most);
  const boxAt = new Map(boxes.flatMap((box, at) => box.members.map(({ task }) => [task.taskId, at] as const)));
  const criticalBefore = new Map(criticalPath.map((id, at) => [id, criticalPath[at - 1]]));
  const arrows = new Map<number, Arrow>();
  for (const { task } of tasks) {
    const to = boxAt.get(task.taskId)!;
    for (const id of task.dependsOn ?? []) {
      const from = boxAt.get(id);
      if (from === undefined || from === to) continue;
      const { members } = boxes[from]!;
      const chooser =
        members.length === 1 && definitionOf(members[0]!.task).branches ? members[0]!.task.inputs : undefined;
      const label =
        chooser && (['then', 'else'] as const).find((branch) => [chooser[branch]].flat().includes(task.taskId));
      const key = from * boxes.length + to;
      const critical = criticalBefore.get(task.taskId) === id || arrows.get(key)?.critical === true;
      arrows.set(key, { from, to, critical, label });
    }
  }
  const crowded = most !== Infinity && (boxes.length < tasks.length || arrows.size > Math.max(40, 2 * boxes.length));
  if (!crowded) return { boxes, arrows: [...arrows.values()] };
  const needed = essential([...arrows.values()], boxes.length);
  const stillTooMany = needed.length > 3 * most && boxes.length > 2 * BANDS;
  return stillTooMany ? fold(plan, tasks, criticalPath, Math.floor(boxes.length / 2)) : { boxes, arrows: needed };
}

/** The same boxes and arrows, for the same tasks at another moment of their run. */
export function refold({ boxes, arrows }: Picture, tasks: Shown[]): Picture {
  const now = new Map(tasks.map((shown) => [shown.task, shown]));
  const updated = boxes.map((box) => {
    const members = box.members.map(({ task }) => now.get(task)!);
    return { ...box, members, ...standing(members) };
  });
  return { boxes: updated, arrows };
}
