// What the operations need of runs. The client gives it through Temporal, and the command line can through a server.
import type * as client from '../client.js';

type Looking = 'status' | 'outline' | 'watch' | 'wait' | 'outputs' | 'load' | 'questions' | 'audit' | 'events';
type Reading = 'plan' | 'catalog' | 'task' | 'records';
type Steering = 'approve' | 'reject' | 'resolve' | 'replan' | 'budget' | 'pause' | 'resume' | 'cancel';

export interface Run extends Pick<client.Run, 'id' | 'url' | 'attached' | Looking | Reading | Steering> {
  retry(options?: client.RetryOptions): Promise<Run>;
  /** Given when a server decides in whose name each answer goes. */
  readonly signedInAs?: string;
}

export interface Runs extends Pick<client.Planwright, 'list' | 'inbox' | 'plan'> {
  start(request: client.RunRequest, options?: client.StartOptions): Promise<Run>;
  run(id: string): Run;
  latest(): Promise<Run>;
}
