// What the workflows use of `@temporalio/workflow`, on the simulated server.
import { AsyncLocalStorage } from 'node:async_hooks';
import { CancelledFailure, noopMetricMeter } from '@temporalio/common';
import type { Execution } from './server.js';

export * from '@temporalio/workflow';

const scopes = new AsyncLocalStorage<CancellationScope>();
const execution = () => CancellationScope.current().execution;

export class CancellationScope {
  readonly execution: Execution;
  consideredCancelled = false;
  readonly #listeners: (() => void)[] = [];

  constructor({ cancellable = true, parent = scopes.getStore(), execution: own = parent.execution }: any = {}) {
    this.execution = own;
    if (cancellable && parent?.execution === own) parent.onCancel(() => this.cancel());
  }

  static current = () => scopes.getStore();
  static nonCancellable = (work) => new CancellationScope({ cancellable: false }).run(work);

  get cancelRequested() {
    return new Promise((_, reject) => this.onCancel(() => reject(new CancelledFailure('Cancelled'))));
  }

  onCancel(listener: () => void) {
    if (this.consideredCancelled) listener();
    else this.#listeners.push(listener);
  }

  cancel() {
    this.consideredCancelled = true;
    for (const listener of this.#listeners.splice(0)) listener();
  }

  run<T>(work: () => T): T {
    return scopes.run(this, work);
  }
}

export function condition(holds: () => boolean, timeoutMs?: number) {
  const scope = CancellationScope.current();
  const { clock } = scope.execution.server;
  return new Promise((resolve, reject) => {
    const watcher = () => scope.execution.isClosed || (scope.run(holds) && (resolve(true), true));
    clock.watchers.add(watcher);
    if (timeoutMs !== undefined) clock.after(timeoutMs, () => clock.watchers.delete(watcher) && resolve(false));
    scope.onCancel(() => clock.watchers.delete(watcher) && reject(new CancelledFailure('Cancelled')));
  });
}

export function sleep(ms: number) {
  const scope = CancellationScope.current();
  return new Promise<void>((resolve, reject) => {
    scope.execution.server.clock.after(ms, () => scope.execution.deliver(resolve));
    scope.onCancel(() => reject(new CancelledFailure('Cancelled')));
  });
}

export const scheduleActivity = (name, [input], options) =>
  execution().server.schedule(CancellationScope.current(), name, input, options);

export { scheduleActivity as scheduleLocalActivity };

export const proxyActivities = (options) =>
  new Proxy({}, { get: (_, name) => (input) => scheduleActivity(name, [input], options) });

export { proxyActivities as proxyLocalActivities };

export async function startChild(type, { workflowId, args }) {
  const parent = execution();
  await parent.server.latency();
  const { ended } = parent.server.start(workflowId, type, args[0]);
  return { result: () => ended.then(({ failure }) => failure && !parent.isClosed && Promise.reject(failure)) };
}

export function getExternalWorkflowHandle(id: string) {
  const { server } = execution();
  async function target() {
    await server.latency();
    if (server.executions.get(id)?.isClosed !== false) throw new Error(`There is no open workflow ${id}.`);
    return server.executions.get(id);
  }
  return {
    signal: async (name, payload) => (await target()).signal(name, payload),
    cancel: async () => (await target()).scope.cancel(),
  };
}

export class ContinueAsNew {
  constructor(readonly input: unknown) {}
}

export const continueAsNew = (input) => Promise.reject(new ContinueAsNew(input));
export const setHandler = ({ type, name }, handler) => execution().handlers.set(`${type} ${name}`, handler);
export const setDefaultSignalHandler = (handler) => execution().handlers.set('any signal', handler);
export const allHandlersFinished = () => execution().openUpdates === 0;
export const workflowInfo = () => execution().info;
export const patched = () => true;

const ignore = () => {};
export { ignore as setCurrentDetails, ignore as upsertMemo, ignore as upsertSearchAttributes };
export const log = { warn: ignore, info: ignore, debug: ignore };
export const metricMeter = noopMetricMeter;
export const proxySinks = () => ({ planwright: new Proxy({}, { get: () => ignore }) });
