// Cuts a published plan into the pages that the scheduler is fed from.
import { cheapGroups } from '../engine/skeleton/batches.js';
import type { Catalog } from '../engine/catalog.js';
import { branchesOf, buildGraph, neighbours } from '../engine/graph/index.js';
import { gatesBefore } from '../engine/replanner/approvals.js';
import type { NodeSpec } from '../engine/scheduler/types.js';
import { nodeOf, ranksOf } from '../engine/skeleton/index.js';
import { referencesIn } from '../plan/expressions/index.js';
import { PlanwrightError } from '../plan/failure.js';
import type { Plan, Task } from '../plan/schema.js';
import { chunksOf } from './archive.js';
import type { Homes, Manifest, Page, PageEntry, Skeleton } from './manifest.js';
import { keep, type Store } from '../contract/stored.js';

const PAGE_TASKS = 1000;
const BATCH_TASKS = 5000;
/** A page's nodes travel in one activity result. Edges to other pages are folded away before that. */
const PAGE_WEIGHT = 400_000;

interface Part {
  members: number[];
  batch?: true;
}

function weightOf({ taskId, dependsOn = [], files = [], uses = {} }: Task): number {
  const names = [...dependsOn.slice(0, PAGE_TASKS), ...files, ...Object.keys(uses)];
  return 200 + taskId.length + 2 * names.reduce((sum, name) => sum + name.length + 3, 0);
}

function* byWeight(members: number[], taskAt: (index: number) => Task): Generator<number[]> {
  let part: number[] = [];
  let weight = 0;
  for (const member of members) {
    const more = weightOf(taskAt(member));
    if (weight + more > PAGE_WEIGHT && part.length > 0) {
      yield part;
      [part, weight] = [[], 0];
    }
    part.push(member);
    weight += more;
  }
  yield part;
}

function entriesFor<T>(tasks: Task[], values: ReadonlyMap<string, T>): [string, T][] {
  return tasks.flatMap(({ taskId }) => (values.has(taskId) ? [[taskId, values.get(taskId) as T]] : []));
}

export async function writePages(store: Store, plan: Plan, catalog: Catalog): Promise<Manifest> {
  const { graph, diagnostics } = buildGraph(plan);
  if (!graph) throw PlanwrightError.from(diagnostics);
  const taskAt = (index: number): Task => plan.tasks[index] as Task;
  const parts: Part[] = [];
  const batched = new Uint8Array(plan.tasks.length);
  for (const group of cheapGroups(plan, graph, catalog)) {
    for (const member of group) batched[member] = 1;
    for (const members of chunksOf(group, BATCH_TASKS, taskAt)) parts.push({ members, batch: true });
  }
  const singles = Array.from(graph.order.filter((index) => !batched[index]));
  const ordinary = [...chunksOf(singles, PAGE_TASKS, taskAt)].flatMap((members) => [...byWeight(members, taskAt)]);
  parts.unshift(...ordinary.map((members) => ({ members })));
  const pageOf = new Int32Array(plan.tasks.length);
  for (const [page, { members }] of parts.entries()) for (const member of members) pageOf[member] = page;
  const homeOf = (index: number): number => pageOf[index] ?? 0;

  const ranks = ranksOf(plan, graph.order);
  const branches = branchesOf(plan);
  const gates = gatesBefore(plan.tasks, catalog);
  const head = await keep(store, {
    inputs: plan.inputs,
    constraints: plan.constraints,
    retry: plan.retry,
    resources: plan.resources,
  });
  const pages: PageEntry[] = [];
  for (const [number, { members, batch }] of parts.entries()) {
    const outside = new Set<number>();
    const awaited = new Set<number>();
    let followers: [number, number] | undefined;
    for (const member of members) {
      for (const before of neighbours(graph.predecessors, member)) if (homeOf(before) !== number) outside.add(before);
      for (const after of neighbours(graph.successors, member)) {
        const page = homeOf(after);
        if (page === number) continue;
        awaited.add(member);
        followers = [Math.min(followers?.[0] ?? page, page), Math.max(followers?.[1] ?? page, page)];
      }
    }
    const homes: Homes = Array.from(outside, (index) => [taskAt(index).taskId, homeOf(index)]);
    const page: Page = { head, tasks: members.map(taskAt), homes };
    if (gates.size > 0) page.gates = entriesFor(page.tasks, gates);
    let skeleton: Skeleton;
    if (batch) {
      page.branches = entriesFor(page.tasks, branches);
      const node: NodeSpec = {
        id: `(batch ${number})`,
        type: 'batch',
        rank: ranks[members[0] ?? 0] ?? 0,
        awaited: true,
      };
      const after = [...new Set(homes.map(([, home]) => home))].filter((home) => parts[home]?.batch);
      skeleton = { nodes: [node], homes: homes.filter(([, home]) => !parts[home]?.batch), after };
    } else {
      const nodes = members.map((index): NodeSpec => {
        const task = taskAt(index);
        const node = nodeOf(task, ranks[index] ?? 0, branches.get(task.taskId), plan, catalog);
        return awaited.has(index) ? { ...node, awaited: true } : node;
      });
      skeleton = { nodes, homes };
    }
    const [stored, storedSkeleton] = await Promise.all([store.put(page), store.put(skeleton)]);
    const size = members.length;
    pages.push({
      page: stored.blob,
      skeleton: storedSkeleton.blob,
      size,
      batch,
      followers,
      segments: [],
      left: size,
      stale: true,
    });
  }
  const homes: Homes = referencesIn(plan.outputs).tasks.map((id) => [id, homeOf(graph.indexOf(id))]);
  return { pages, outputs: await keep(store, { head, homes, outputs: plan.outputs }), redone: [] };
}
