import { setMaxListeners } from 'node:events';
import type { Services } from '../src/adapters/services.js';
import type { StandIn } from '../src/adapters/stand-in/index.js';
import type { Tracing } from '../src/adapters/telemetry/tracing.js';
import { builtInPlanners } from '../src/engine/strategies/index.js';
import type { Planner } from '../src/engine/planner/planner.js';
import type { Activities } from '../src/run/protocol.js';
import { type InterviewActivities, interviewActivities } from './interview.js';
import { localOrFull } from './local.js';
import { announce, deliver, notify } from './notify.js';
import { observedStage, observedTask } from './observed.js';
import { phasePlanners } from '../src/phases/worker/index.js';
import { adopt, checkpoint, finish, getText, putJson, putValue, requestCancel } from './results.js';
import { activityOf, patient, type Runtime } from './runtime.js';
import { senderCheck } from './senders.js';
import { Slots } from './slots.js';
import { analyze } from './stages/analyze.js';
import { estimate } from './stages/estimate.js';
import { generate } from './stages/generate.js';
import { graph } from './stages/graph.js';
import { publish } from './stages/publish.js';
import { validate } from './stages/validate.js';
import { vet } from './stages/vet.js';
import { runTask } from './steps/index.js';
import { sprintOf } from './steps/sprint.js';

export function createActivities(
  services: Services,
  planners: Planner[],
  tracing: Tracing,
  standIn: StandIn,
  stopping: AbortSignal,
  slots = new Slots(),
): Activities & InterviewActivities {
  setMaxListeners(0, stopping);
  const runtime: Runtime = {
    services,
    store: patient(services.store, stopping),
    planners: [...builtInPlanners, ...phasePlanners(services), ...planners],
    tracing,
    standIn,
    slots,
    models: (signal) => services.models(signal),
    stopping,
  };
  const takeStep = observedTask(runTask);
  return {
    analyze: localOrFull(runtime, observedStage('analyze', analyze)),
    generate: localOrFull(runtime, observedStage('generate', generate)),
    graph: localOrFull(runtime, observedStage('graph', graph)),
    estimate: localOrFull(runtime, observedStage('estimate', estimate)),
    validate: localOrFull(runtime, observedStage('validate', validate)),
    publish: localOrFull(runtime, observedStage('publish', publish)),
    vet: activityOf(runtime, vet),
    runTask: activityOf(runtime, takeStep),
    runWrite: activityOf(runtime, takeStep),
    sprint: activityOf(runtime, sprintOf(takeStep)),
    checkpoint: activityOf(runtime, checkpoint),
    adopt: activityOf(runtime, adopt),
    finish: localOrFull(runtime, finish),
    notify: activityOf(runtime, notify),
    announce: activityOf(runtime, announce),
    deliver: activityOf(runtime, deliver),
    checkSender: senderCheck(services),
    requestCancel: activityOf(runtime, requestCancel),
    putValue: activityOf(runtime, putValue),
    putJson: activityOf(runtime, putJson),
    getText: activityOf(runtime, getText),
    ...interviewActivities(runtime),
  };
}
