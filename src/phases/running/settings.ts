export interface RunSettings {
  agent: string;
  /** The branch that the work is merged into. */
  branch: string;
  /** Set when that is not the checkout's branch: the commit at which it starts, if it is new. */
  from?: string;
  /** The project's own check, in place of the worker's. */
  check?: string;
  repairs?: number;
  /** The model that reads each diff against CONTEXT. */
  judge?: string;
  /** Shell text that prepares each new worktree. */
  setup?: string;
  /** Seconds for a task's verify commands, and for `setup`. */
  timeout?: number;
  maxParallel?: number;
}
