// Short ways to write tasks, and a tool that tests can count, hold and make fail.
import { z } from 'zod';
import { defineTool } from '../../src/adapters/define-tool.js';
import { PlanwrightError } from '../../src/plan/failure.js';

export const echo = (taskId, inputs = {}, more = {}) => ({ taskId, type: 'tool', tool: 'echo', inputs, ...more });
export const approval = (taskId, inputs = {}, more = {}) => ({ taskId, type: 'approval', inputs, ...more });
export const shell = (taskId, run, more = {}) => ({ taskId, type: 'script', inputs: { run }, ...more });
export const probe = (taskId, name, more = {}) => ({ taskId, type: 'tool', tool: 'probe', inputs: { name }, ...more });
export const after = (...dependsOn) => ({ dependsOn });

export const codes = (checked) => (checked.diagnostics ?? []).map(({ code }) => code);
export const statuses = (status) => Object.fromEntries(status.tasks.map((task) => [task.taskId, task.status]));

/** Calls are told apart by `name`, so tests that share a worker give names of their own. */
export function createProbe(facts = {}) {
  const calls = [];
  const holds = new Map();
  const faults = new Map();
  let running = 0;
  const tool = defineTool({
    name: 'probe',
    description: 'Records its calls.',
    input: z.looseObject({ name: z.string() }),
    writes: false,
    ...facts,
    async run({ name }, { signal, idempotencyKey }) {
      calls.push({ name, idempotencyKey, beside: running++ });
      try {
        const aborted = new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
        aborted.catch(() => {});
        await Promise.race([holds.get(name), aborted]);
        const fault = faults.get(name)?.shift();
        if (fault) throw new PlanwrightError('probe', `${name} broke`, fault);
        return { name };
      } finally {
        running--;
      }
    },
  });
  return {
    tool,
    calls: (prefix) => calls.filter(({ name }) => name.startsWith(prefix)),
    count: (name) => calls.filter((call) => call.name === name).length,
    /** Keeps calls of this name open until the function that it gives is called. */
    hold(name) {
      let release;
      holds.set(name, new Promise((resolve) => (release = resolve)));
      return release;
    },
    /** The next calls of this name fail, one for each set of options. */
    fail: (name, ...options) => faults.set(name, options.length > 0 ? options : [{}]),
  };
}
