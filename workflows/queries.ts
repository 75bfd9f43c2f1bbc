import { defineQuery, setHandler } from '@temporalio/workflow';
import { countQuestions, listWaiting, recordOf, waitingOn } from '../src/engine/scheduler/index.js';
import type { Queries } from '../src/run/protocol.js';
import { headOf } from '../src/contract/stored.js';
import type { Run } from './run.js';

const ANSWER_BYTES = 1_500_000;
const MOST_QUESTIONS = 1000;

const DESCRIPTIONS: Record<keyof Queries, string> = {
  status: 'The state, tasks, open gates and spend of the run.',
  task: 'One task, unless it has moved to the store.',
  records: 'The tasks that have begun and are not in the store yet.',
  questions: 'A page of all that waits for a person: {"offset": 0, "limit": 100}, or {"taskId": "..."}.',
  verdict: 'The verdict on the message with this answerId.',
  record: 'Where the record is stored, and its newer entries that follow this number.',
};

export function answerQueries(run: Run): void {
  const { scheduler } = run;
  const queries: Queries = {
    status() {
      const status = run.final ?? run.status();
      if (run.final || !scheduler.finished) return status;
      // Until the outputs are known, a run whose tasks have all ended is still running.
      return { ...status, state: status.state === 'cancelled' ? 'cancelling' : 'running' };
    },
    task(taskId) {
      const node = scheduler.nodes.get(taskId);
      return node ? recordOf(node) : null;
    },
    records() {
      const begun = [...scheduler.nodes.values()].filter(
        ({ spec, status }) => spec.type !== 'batch' && status !== 'pending',
      );
      let bytes = 0;
      return begun.map(recordOf).filter((record) => {
        bytes += JSON.stringify(record).length;
        return bytes < ANSWER_BYTES;
      });
    },
    questions({ offset = 0, limit = MOST_QUESTIONS, taskId } = {}) {
      const found =
        taskId === undefined
          ? listWaiting(scheduler, Math.min(limit, MOST_QUESTIONS), offset)
          : [waitingOn(scheduler, taskId)];
      const items = found.flatMap((waiting) => (waiting && waiting.reason !== 'retry-at' ? waiting : []));
      return { items: headOf(items, ANSWER_BYTES), total: countQuestions(scheduler) };
    },
    verdict: (id) => scheduler.answers.find(({ answerId }) => answerId === id) ?? null,
    record(after = 0) {
      const { blob, tail = [], length = 0 } = scheduler.record ?? {};
      return {
        blob,
        tail: headOf(
          tail.filter(({ seq }) => seq >= after),
          ANSWER_BYTES,
        ),
        length,
      };
    },
  };
  for (const [name, description] of Object.entries(DESCRIPTIONS)) {
    setHandler(defineQuery<unknown, never[]>(name), queries[name as keyof Queries] as (...args: never[]) => unknown, {
      description,
    });
  }
}
