// The one scheduler: `step` maps an event to commands, with no clock, I/O or Temporal of its own.
export { type Change, CHANGES, hasChange } from './changes.js';
export { isFreeStep, lend, type Lending, subPlanOf } from './loans.js';
export { findGate } from './openings.js';
export { countsOf, recordOf, type Report, report, stateOf, waitingIn, wantsTasks } from './report.js';
export { objectionToReplan } from './revisions.js';
export { hasRoom } from './room.js';
export { restore, type Snapshot, snapshot, SNAPSHOT_FORMAT } from './snapshot.js';
export { createScheduler, type Scheduler } from './state.js';
export { nextWake, step } from './step.js';
export type * from './types.js';
export { countQuestions, listWaiting, waitingOn } from './waiting.js';
