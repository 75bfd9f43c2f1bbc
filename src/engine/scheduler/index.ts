// The one scheduler: `step` maps an event to commands, with no clock, I/O or Temporal of its own.
export { restore, type Snapshot, snapshot } from './nodes.js';
export { countsOf, recordOf, type Report, report, stateOf, waitingIn, waitingOn, wantsTasks } from './report.js';
export { createScheduler, type Scheduler } from './state.js';
export { nextWake, step } from './step.js';
export type * from './types.js';
