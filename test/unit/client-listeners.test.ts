import { getEventListeners } from 'node:events';
import { QueryNotRegisteredError } from '@temporalio/client';
import { expect, it, onTestFinished, vi } from 'vitest';
import { answered } from '../../src/client/answered.js';
import { watch } from '../../src/client/watch.js';

const MORE_THAN_NODE_EXPECTS = 12;

function spyOnWarnings() {
  const warn = vi.spyOn(process, 'emitWarning');
  onTestFinished(() => warn.mockRestore());
  return warn;
}

/** As the SDK does for each call that it makes. */
const listenTo = (signal) => signal.addEventListener('abort', () => {});

it('a call that is repeated many times prints no warning', async () => {
  const warn = spyOnWarnings();
  let inScope;
  let calls = 0;
  const temporal = {
    withAbortSignal(signal, work) {
      inScope = signal;
      return work();
    },
  };
  async function call() {
    listenTo(inScope);
    calls += 1;
    if (calls < MORE_THAN_NODE_EXPECTS) throw new QueryNotRegisteredError('Rolling over', 3);
    return 'answer';
  }
  const patience = {
    ms: 300_000,
    expectsWorker: async () => true,
    onNotice() {},
    signal: new AbortController().signal,
  };
  expect(await answered(temporal, call, patience)).toBe('answer');
  expect(warn).not.toHaveBeenCalled();
});

it('long waits that share a signal print no warning, and end when it is aborted', async () => {
  const warn = spyOnWarnings();
  const shared = new AbortController();
  const run = {
    status: async () => ({ state: 'running' }),
    ending(signal) {
      for (let poll = 0; poll < MORE_THAN_NODE_EXPECTS; poll++) listenTo(signal);
      return new Promise(() => {});
    },
  };
  const waits = Array.from({ length: MORE_THAN_NODE_EXPECTS }, () => watch(run, shared.signal));
  await Promise.all(waits.map((wait) => wait.next()));
  expect(getEventListeners(shared.signal, 'abort')).toEqual([]);
  const ends = waits.map((wait) => wait.next().catch((thrown) => thrown));
  shared.abort('enough');
  expect(await Promise.all(ends)).toEqual(waits.map(() => 'enough'));
  expect(warn).not.toHaveBeenCalled();
});
