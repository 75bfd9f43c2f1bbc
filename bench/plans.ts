// The plans and the catalogue that several benchmarks share.
import { EXAMPLE_MODEL } from '../src/adapters/models/defaults.js';
import { openServices } from '../src/adapters/services.js';
import type { Catalog } from '../src/engine/catalog.js';
import { seededRandom } from '../src/engine/random.js';
import type { Task } from '../src/plan/schema.js';
import type { BenchContext } from './harness.js';

const WINDOW = 1000;

/** The built-in tools, and one model with a price. */
export async function benchCatalog({ scratch }: BenchContext): Promise<Catalog> {
  const config = { models: { default: EXAMPLE_MODEL } };
  const services = await openServices({ workspace: scratch, env: {}, config, embedded: true });
  return services.catalog().finally(() => services.close());
}

/** For each task, up to two dependencies drawn from the thousand tasks before it. */
export function randomEdges(size: number): number[][] {
  const random = seededRandom(size);
  return Array.from({ length: size }, (_, task) => {
    const draw = (): number => task - 1 - Math.floor(random() * Math.min(task, WINDOW));
    return task === 0 ? [] : [...new Set([draw(), draw()])];
  });
}

export function chainEdges(size: number): number[][] {
  return Array.from({ length: size }, (_, task) => (task === 0 ? [] : [task - 1]));
}

export function echoTask(n: number, before: number[] = []): Task {
  return { taskId: `t${n}`, type: 'tool', tool: 'echo', inputs: { n }, dependsOn: before.map((task) => `t${task}`) };
}

export function echoTasks(edges: number[][]): Task[] {
  return edges.map((before, n) => echoTask(n, before));
}
