// The routes under /api/v1. Each is an operation, from which its role, its fields and its description come.
import { OPERATIONS } from '../operations/index.js';
import type { Operation } from '../operations/operation.js';
import { tasks, value } from '../operations/values.js';
import { byOffset, bySeq, type NextPage } from './paging.js';
import type { RESULTS } from './results.js';

export interface Route {
  method: 'GET' | 'POST';
  /** Each `{name}` is a field of the operation. The others come from the query of a GET, and the body of a POST. */
  path: string;
  operation: Operation;
  /** Its result is a verdict, and the status is 200 only for `accepted`. */
  givesVerdict?: boolean;
  result?: keyof typeof RESULTS;
  next?: NextPage;
}

const route =
  (method: Route['method']) =>
  (path: string, operation: Operation, more?: Partial<Route>): Route => ({ method, path, operation, ...more });
const [get, post] = [route('GET'), route('POST')];

const MESSAGES = ['approve', 'reject', 'resolve', 'budget', 'replan', 'pause', 'resume', 'cancel'] as const;

/** The phase operations and `route` have none, as they read the files of the machine that they run on. */
export const ROUTES: Route[] = [
  get('/runs', OPERATIONS.list, { result: 'Runs', next: byOffset }),
  post('/runs', OPERATIONS.run, { result: 'Started' }),
  get('/runs/{run}', OPERATIONS.status, { result: 'Status' }),
  get('/runs/{run}/audit', OPERATIONS.audit, { result: 'Audit', next: bySeq }),
  get('/runs/{run}/result', OPERATIONS.result),
  get('/runs/{run}/values/{blob}', value),
  get('/runs/{run}/tasks', tasks, { next: byOffset }),
  get('/runs/{run}/tasks/{task}', OPERATIONS.show),
  get('/runs/{run}/graph', OPERATIONS.graph),
  get('/runs/{run}/diff', OPERATIONS.diff),
  ...MESSAGES.map((name) => post(`/runs/{run}/${name}`, OPERATIONS[name], { givesVerdict: true, result: 'Receipt' })),
  post('/runs/{run}/retry', OPERATIONS.retry, { result: 'Started' }),
  get('/inbox', OPERATIONS.inbox, { result: 'Inbox', next: byOffset }),
  get('/plans', OPERATIONS.plans),
  get('/triggers', OPERATIONS.triggers),
  post('/triggers/apply', OPERATIONS.triggers_apply),
  post('/triggers/{name}/fire', OPERATIONS.triggers_fire, { result: 'Started' }),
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
