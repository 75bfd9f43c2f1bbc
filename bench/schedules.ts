// How short the optimizer's schedules are. Each is the one that `estimate` reports, checked here on its own terms.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Catalog } from '../src/engine/catalog.js';
import { simulate, type Slot } from '../src/engine/estimator/index.js';
import { checkPlan } from '../src/engine/pipeline.js';
import type { Plan, Task } from '../src/plan/schema.js';
import { type BenchContext, corpusFolder, ensure, figure, mean, type Row, timed, under } from './harness.js';
import { benchCatalog } from './plans.js';
import { psplibPlan } from './psplib-file.js';

const ROUNDING = 1e-6;

function ensureFeasible({ tasks, resources = {}, execution }: Plan, schedule: Slot[]): void {
  const slots = new Map(schedule.map((slot) => [slot.taskId, slot]));
  const placed = tasks.map((task) => ({ ...task, ...slots.get(task.taskId)! }));
  for (const { taskId, start, end, dependsOn = [], estimate } of placed) {
    ensure(Math.abs(end - start - estimate!.duration!) < ROUNDING, `${taskId} does not take its duration.`);
    for (const id of dependsOn) ensure(slots.get(id)!.end <= start + ROUNDING, `${taskId} starts before ${id} ends.`);
    const running = placed.filter((other) => other.start <= start + ROUNDING && other.end > start + ROUNDING);
    ensure(running.length <= execution!.maxParallel!, `Too many tasks run beside ${taskId}.`);
    for (const [name, capacity] of Object.entries(resources)) {
      const used = running.reduce((sum, other) => sum + (other.uses?.[name] ?? 0), 0);
      ensure(used <= capacity, `${name} is over its capacity when ${taskId} starts.`);
    }
  }
}

async function solve(plan: Plan, catalog: Catalog): Promise<{ makespan: number; criticalPath: number; ms: number }> {
  const { value: checked, ms } = await timed(() => checkPlan(plan, catalog));
  ensure(checked.plan && checked.estimate, `The plan was refused: ${checked.diagnostics[0]?.message}`);
  const { expected: makespan, criticalPath } = checked.estimate.estimate.seconds;
  ensureFeasible(plan, checked.estimate.schedule);
  ensure(Math.max(...checked.estimate.schedule.map(({ end }) => end)) === makespan, 'The schedule has another length.');
  ensure(simulate(checked.plan, catalog).seconds === makespan, '`simulate` and `estimate` disagree.');
  return { makespan, criticalPath, ms };
}

async function readTable(file: string): Promise<Record<string, string>[]> {
  const lines = (await readFile(file, 'utf8')).trim().split(/\r?\n/);
  const [names = [], ...rows] = lines.map((line) => line.split(','));
  return rows.map((row) => Object.fromEntries(names.map((name, column) => [name, row[column] ?? ''])));
}

/** Spread evenly, because a set is sorted by its parameters and so by how hard it is. */
function sampleOf<T>(items: T[], size = items.length): T[] {
  const count = Math.min(size, items.length);
  return Array.from({ length: count }, (_, at) => items[Math.floor(((at + 0.5) * items.length) / count)]!);
}

const SETS = [
  { set: 'j30', reference: 'the optimum', target: 0.1 },
  { set: 'j60', reference: 'the best known' },
  { set: 'j120', reference: 'the best known', target: 2 },
];

export async function psplib(context: BenchContext): Promise<Row[]> {
  const folder = corpusFolder(context, 'psplib');
  const catalog = await benchCatalog(context);
  const known = await readTable(join(folder, 'optimum.csv'));
  const rows: Row[] = [];
  for (const { set, reference, target } of SETS) {
    const excesses: number[] = [];
    const times: number[] = [];
    const instances = known.filter((row) => row['set'] === set);
    for (const { instance = '', best_known: best } of sampleOf(instances, context.sample)) {
      const { makespan, ms } = await solve(psplibPlan(await readFile(join(folder, set, instance), 'utf8')), catalog);
      excesses.push(100 * (makespan / Number(best) - 1));
      times.push(ms / 1000);
    }
    const work = `PSPLIB ${set}: mean excess over ${reference}`;
    const detail = `${times.length} instances, ${figure(mean(times), 's')} each, ${figure(Math.max(...times), 's')} at most`;
    const row = under(work, mean(excesses), target ?? Infinity, '%', detail);
    rows.push(target === undefined ? { work, result: row.result } : row);
  }
  return rows;
}

interface WfInstance {
  workflow: {
    specification: { tasks: { id: string; parents: string[] }[] };
    execution: { tasks: { id: string; runtimeInSeconds: number }[] };
  };
}

const SLOTS = 8;

function wfPlan({ workflow: { specification, execution } }: WfInstance): Plan {
  const durations = new Map(execution.tasks.map((task) => [task.id, task.runtimeInSeconds]));
  const tasks = specification.tasks.map(({ id, parents }): Task => ({
    taskId: id,
    type: 'tool',
    tool: 'echo',
    dependsOn: parents,
    estimate: { duration: durations.get(id) },
  }));
  return { execution: { maxParallel: SLOTS }, tasks };
}

export async function wfCommons(context: BenchContext): Promise<Row[]> {
  const folder = corpusFolder(context, 'wfinstances');
  const catalog = await benchCatalog(context);
  const references = await readTable(join(folder, 'reference.csv'));
  const excesses: number[] = [];
  const times: number[] = [];
  let exact = 0;
  for (const { instance = '', critical_path_s: path, total_work_s: work } of references) {
    const plan = wfPlan(JSON.parse(await readFile(join(folder, instance), 'utf8')) as WfInstance);
    const { makespan, criticalPath, ms } = await solve(plan, catalog);
    if (Math.abs(criticalPath - Number(path)) < ROUNDING) exact++;
    excesses.push(100 * (makespan / Math.max(Number(path), Number(work) / SLOTS) - 1));
    times.push(ms / 1000);
  }
  const all = references.length;
  const detail = `${figure(Math.max(...times), 's')} at most`;
  return [
    {
      work: 'WfCommons: critical paths that are exact',
      result: `${exact} of ${all}`,
      target: 'all',
      met: exact === all,
    },
    under(`WfCommons on ${SLOTS} slots: mean excess over the lower bound`, mean(excesses), 8, '%', detail),
  ];
}
