// Seeded random work, and beside it what must be true afterwards. The engine sees only the request.

export interface Job {
  id: string;
  request: any;
  /** Sent as a hand-edited plan while the run is under way. */
  revised?: any;
  /** For a goal: the tasks that the model answers with. */
  drafted?: any[];
  budgetUsd: number;
  /** By task id: whether it may be repeated under one key, and the gates that must be approved first. */
  writes: Map<string, { idempotent: boolean; gates: string[] }>;
  rejected: Set<string>;
}

function writeTask(url, run, taskId, name, idempotent, more = {}) {
  return { taskId, type: 'http', idempotent, inputs: { method: 'POST', url, body: { run, name } }, ...more };
}

export function randomJob({ below, chance, pick }, id: string, url: string): Job {
  const job: Job = { id, request: undefined, budgetUsd: 0.25, writes: new Map(), rejected: new Set() };
  function write(taskId, name, gates, more = {}) {
    const idempotent = chance(0.5);
    job.writes.set(name, { idempotent, gates });
    return writeTask(url, id, taskId, name, idempotent, more);
  }
  if (chance(0.1)) {
    const tasks = [write('a', 'a', ['plan']), write('b', 'b', ['plan'], { dependsOn: ['a'] })];
    for (const facts of job.writes.values()) facts.idempotent = false;
    return {
      ...job,
      budgetUsd: 1,
      request: { goal: `Record the entries of <${id}>`, constraints: { budgetUsd: 1 } },
      drafted: tasks.map(({ idempotent: _, ...task }) => task),
    };
  }

  const gatesAfter = new Map<string, string[]>();
  const tasks = Array.from({ length: 4 + below(7) }, (_, at) => {
    const taskId = `t${at}`;
    const dependsOn = [...new Set(Array.from({ length: at && below(3) }, () => `t${below(at)}`))];
    const gates = [...new Set(dependsOn.flatMap((each) => gatesAfter.get(each)))];
    const kind = pick(['write', 'write', 'long', 'gate', 'each', 'sub', 'llm', 'llm']);
    gatesAfter.set(taskId, [...gates, ...({ gate: [taskId], sub: [`${taskId}/ask`] }[kind] ?? [])]);
    if (kind === 'write') return write(taskId, taskId, gates, { dependsOn });
    if (kind === 'long') return write(taskId, taskId, gates, { dependsOn, timeout: '1h' });
    if (kind === 'gate') {
      if (chance(0.15)) job.rejected.add(taskId);
      return { taskId, type: 'approval', dependsOn };
    }
    if (kind === 'each') {
      const forEach = Array.from({ length: 1 + below(6) }, (__, index) => index);
      const idempotent = chance(0.5);
      for (const index of forEach) job.writes.set(`${taskId}[${index}]`, { idempotent, gates });
      return writeTask(url, id, taskId, `${taskId}[\${{ index }}]`, idempotent, { dependsOn, forEach });
    }
    if (kind === 'sub') {
      const before = write('before', `${taskId}/before`, gates);
      const later = write('later', `${taskId}/later`, gatesAfter.get(taskId), { dependsOn: ['ask'] });
      const plan = { tasks: [before, { taskId: 'ask', type: 'approval', dependsOn: ['before'] }, later] };
      return { taskId, type: 'workflow', dependsOn, inputs: { plan } };
    }
    const inputs = {
      prompt: `Describe <${id}>`,
      maxTokens: 100,
      schema: { type: 'object', properties: { ok: { type: 'boolean' } } },
    };
    return { taskId, type: 'llm', dependsOn, inputs, timeout: '3s', estimate: { costUsd: 0.001 } };
  });
  const settings = {
    retry: { strategy: 'fixed', delay: '100ms', maxAttempts: 20 },
    execution: { onFailure: pick(['stop', 'continue']), maxParallel: 1 + below(6) },
  };
  job.request = { plan: { ...settings, constraints: { budgetUsd: job.budgetUsd }, tasks } };
  if (chance(0.3))
    job.revised = { ...job.request.plan, tasks: [...tasks, writeTask(url, id, 'added', 'added', false)] };
  return job;
}
