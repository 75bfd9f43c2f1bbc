// What a planner may know of this worker beyond its catalogue.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { tablesOf } from '../src/adapters/databases/tables.js';
import { memoryOf } from '../src/adapters/memory.js';
import type { Catalog } from '../src/engine/catalog.js';
import type { Models } from '../src/engine/model.js';
import type { PlanningContext, Surroundings } from '../src/engine/planner/planner.js';
import { messageOf } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import type { Json } from '../src/plan/json.js';
import { database } from '../src/plan/task-types/database.js';
import type { Activity } from './runtime.js';

const LOOK_MS = 20_000;
const TABLES_MS = 5000;

type Worker = Pick<Activity, 'services' | 'signal'>;

function surroundingsOf({ services, signal: ended }: Worker, catalog: Catalog): Surroundings {
  const within = (ms: number): AbortSignal => AbortSignal.any([ended, AbortSignal.timeout(ms)]);
  return {
    memory: () => memoryOf(services).indexed(catalog),
    async tables() {
      // A database that is down now may be up when the plan runs.
      const found = Object.keys(catalog.connections).map(async (connection) => {
        const tables = await tablesOf(services, connection, within(TABLES_MS)).catch(() => []);
        return tables.map((table) => ({ connection, ...table }));
      });
      return (await Promise.all(found)).flat();
    },
    async read({ taskId, tool, inputs = {} }) {
      const signal = within(LOOK_MS);
      const { workspace, secret } = services;
      const call = async (): Promise<Json> => {
        if (tool === undefined) {
          const { connection, query, params = [] } = database.inputs.parse(inputs);
          return services.databases.query(connection, { text: query, params }, signal);
        }
        const identity = { idempotencyKey: randomUUID(), runId: 'planning', taskId, attempt: 1 };
        const handOver = (): never => {
          throw new PlanwrightError('bad-request', `The tool "${tool}" adds tasks, so it runs only in a plan.`);
        };
        return services.tools.call(tool, inputs, { ...identity, signal, workspace, secret, handOver });
      };
      try {
        return services.redact(await Promise.race([call(), aborted(signal)]));
      } catch (thrown) {
        throw new Error(services.redact(messageOf(thrown)), { cause: thrown });
      }
    },
  };
}

/** A tool of the user's own may not heed its signal. */
async function aborted(signal: AbortSignal): Promise<never> {
  await once(signal, 'abort');
  throw signal.reason;
}

export function planningContext(worker: Worker, catalog: Catalog, models: Models): PlanningContext {
  return { catalog, models, surroundings: surroundingsOf(worker, catalog) };
}
