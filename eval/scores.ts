import { callOf, type Shape } from '../src/engine/memory/shape.js';
import { asText } from '../src/plan/json.js';
import type { Plan } from '../src/plan/schema.js';

/** Over sets, as in TaskBench. Two empty sets agree fully. */
function f1(found: string[], gold: string[]): number {
  const [ours, theirs] = [new Set(found), new Set(gold)];
  if (ours.size + theirs.size === 0) return 1;
  return (2 * [...ours].filter((item) => theirs.has(item)).length) / (ours.size + theirs.size);
}

const edgesOf = ({ calls, parents }: Shape): string[] =>
  parents.flatMap((some, to) => some.map((from) => `${calls[from]} ${calls[to]}`));

export function scoreShape(found: Shape | undefined, gold: Shape): { nodeF1: number; edgeF1: number } {
  if (!found) return { nodeF1: 0, edgeF1: 0 };
  return { nodeF1: f1(found.calls, gold.calls), edgeF1: f1(edgesOf(found), edgesOf(gold)) };
}

/** Each as its tool, its name and its value. In a reference, the task's id gives way to its tool. */
function argumentsOf({ tasks }: Plan): string[] {
  const tools = new Map(tasks.map((task) => [task.taskId, callOf(task)]));
  return tasks.flatMap((task) =>
    Object.entries(task.inputs ?? {}).map(([name, value]) => {
      const text = asText(value).replace(/tasks\.([\w-]+)\.output/g, (whole, id: string) => tools.get(id) ?? whole);
      return `${callOf(task)} ${name} ${text.toLowerCase().replace(/\s/g, '')}`;
    }),
  );
}

export function argumentF1(found: Plan | undefined, gold: Plan): number {
  return found ? f1(argumentsOf(found), argumentsOf(gold)) : 0;
}

export const mean = (values: number[]): number => values.reduce((a, b) => a + b, 0) / values.length;

/** Student's t for 95%, by the number of values, from 2. */
const T = [12.71, 4.3, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26];

/** The mean in percent, with half the width of its 95% interval. */
export function withInterval(values: number[]): string {
  const { length } = values;
  const middle = mean(values);
  if (length < 2) return (100 * middle).toFixed(1);
  const error = Math.sqrt(mean(values.map((value) => (value - middle) ** 2)) / (length - 1));
  return `${(100 * middle).toFixed(1)} ± ${(100 * error * (T[length - 2] ?? 1.96 + 2.6 / (length - 1))).toFixed(1)}`;
}

export function table(header: string[], rows: (string | number)[][]): string {
  return [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
