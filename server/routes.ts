// The routes under /api/v1. Each is an operation, from which its role, its fields and its description come.
import { OPERATIONS } from '../operations/index.js';
import type { Operation } from '../operations/operation.js';

export interface Route {
  method: 'GET' | 'POST';
  /** Each `{name}` is a field of the operation. The others come from the query of a GET, and the body of a POST. */
  path: string;
  operation: Operation;
  /** Its result is a verdict, and the status is 200 only for `accepted`. */
  givesVerdict?: boolean;
}

const get = (path: string, operation: Operation): Route => ({ method: 'GET', path, operation });
const post = (path: string, operation: Operation): Route => ({ method: 'POST', path, operation });

const MESSAGES = ['approve', 'reject', 'resolve', 'budget', 'replan', 'pause', 'resume', 'cancel'] as const;

/** The phase operations and `route` have none, as they read the files of the machine that they run on. */
export const ROUTES: Route[] = [
  get('/runs', OPERATIONS.list),
  post('/runs', OPERATIONS.run),
  get('/runs/{run}', OPERATIONS.status),
  get('/runs/{run}/audit', OPERATIONS.audit),
  get('/runs/{run}/result', OPERATIONS.result),
  get('/runs/{run}/tasks/{task}', OPERATIONS.show),
  get('/runs/{run}/graph', OPERATIONS.graph),
  get('/runs/{run}/diff', OPERATIONS.diff),
  ...MESSAGES.map((name) => ({ ...post(`/runs/{run}/${name}`, OPERATIONS[name]), givesVerdict: true })),
  post('/runs/{run}/retry', OPERATIONS.retry),
  get('/inbox', OPERATIONS.inbox),
  get('/plans', OPERATIONS.plans),
  get('/triggers', OPERATIONS.triggers),
  post('/triggers/apply', OPERATIONS.triggers_apply),
  post('/triggers/{name}/fire', OPERATIONS.triggers_fire),
  get('/schema', OPERATIONS.schema),
  get('/catalog', OPERATIONS.catalog),
  post('/validate', OPERATIONS.validate),
  post('/estimate', OPERATIONS.estimate),
  post('/simulate', OPERATIONS.simulate),
  post('/graph', OPERATIONS.graph),
  post('/diff', OPERATIONS.diff),
  post('/plan', OPERATIONS.plan),
  post('/interviews', OPERATIONS.interview_start),
  post('/interviews/{id}/answer', OPERATIONS.interview_answer),
];
