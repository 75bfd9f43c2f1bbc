// What the operator uses of the client, on the simulated server.
import { load, type Store } from '../../../src/contract/stored.js';
import { readPlan, readRecord, storeRequest } from '../../../src/run/archive.js';
import type { Dice } from '../dice.js';
import type { Server } from './server.js';

function runOn(server: Server, store: Store, dice: Dice, id: string) {
  const current = () => server.executions.get(id);
  const ending = ({ result, failure } = current()) => failure?.details ?? [result, result.retry];
  const status = () => (current().isClosed ? ending()[0] : current().query('status'));
  let messages = 0;

  async function send(name: string, fields: object = {}) {
    const message = { ...fields, answerId: `message-${++messages}` };
    await server.latency();
    const verdict = () =>
      current().isClosed
        ? (status().answers.find(({ answerId }) => answerId === message.answerId) ?? { verdict: 'not-open' })
        : current().query('verdict', message.answerId);
    if (!current().isClosed && dice.chance(0.3)) return current().update(name, message);
    current().signal(name, message);
    await server.clock.until(verdict);
    return verdict();
  }

  return {
    status: async () => status(),
    wait: () => server.clock.until(() => current().isClosed).then(status),
    load: (stored) => load(store, stored),
    plan: (version = status().version) => readPlan(store, status().plans[version - 1].blob),
    async task(taskId: string) {
      const live = !current().isClosed && current().query('task', taskId);
      const { inputs, output } = live || (await readRecord(store, status().results, taskId));
      return { inputs: inputs && (await load(store, inputs)), output: output && (await load(store, output)) };
    },
    approve: (taskId, answer) => send('approve', { ...answer, taskId }),
    reject: (taskId, answer) => send('reject', { ...answer, taskId }),
    resolve: (taskId, action) => send('resolve', { taskId, action }),
    replan: (message) => send('replan', message),
    budget: (budgetUsd) => send('budget', { budgetUsd }),
    pause: () => send('pause'),
    resume: () => send('resume'),
    async retry({ plan, failed }) {
      const { verdict, message } = current().isClosed ? { verdict: 'not-open', message: '' } : await send('retry');
      if (verdict === 'accepted') return;
      if (verdict !== 'not-open') throw new Error(message);
      await server.clock.until(() => current().isClosed);
      const [, retry] = ending();
      if (!retry) throw new Error('It has nothing to continue from.');
      server.start(id, 'planWorkflow', { retry, failed, plan: plan && { value: plan } });
      await server.latency();
    },
  };
}

export function clientOf(server: Server, store: Store, dice: Dice) {
  return {
    async start(request, { id }) {
      server.start(id, 'planWorkflow', await storeRequest(store, request));
      await server.latency();
    },
    run: (id: string) => runOn(server, store, dice, id),
  };
}
