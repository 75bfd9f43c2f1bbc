import type { Plan, Task } from '../src/plan/schema.js';

function numbersUnder(text: string, heading: string): number[][] {
  const section = text.slice(text.indexOf(heading)).split('***')[0] ?? '';
  return section
    .split('\n')
    .filter((line) => /^[\d\s]+$/.test(line) && line.trim() !== '')
    .map((line) => line.trim().split(/\s+/).map(Number));
}

/** A PSPLIB `.sm` instance as a plan with declared durations and as many slots as jobs. */
export function psplibPlan(text: string): Plan {
  const successors = numbersUnder(text, 'PRECEDENCE RELATIONS');
  const [capacities = []] = numbersUnder(text, 'RESOURCEAVAILABILITIES');
  const named = (amounts: number[]): Record<string, number> =>
    Object.fromEntries(amounts.flatMap((amount, index) => (amount > 0 ? [[`r${index + 1}`, amount]] : [])));
  const tasks = numbersUnder(text, 'REQUESTS/DURATIONS').map(([job = 0, , duration, ...demands]): Task => ({
    taskId: `j${job}`,
    type: 'tool',
    tool: 'echo',
    dependsOn: successors.filter((row) => row.slice(3).includes(job)).map(([before]) => `j${before}`),
    uses: named(demands),
    estimate: { duration },
  }));
  return { resources: named(capacities), execution: { maxParallel: tasks.length }, tasks };
}
