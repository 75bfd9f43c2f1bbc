// What an activity is told of a step that the scheduler has started.
import { workflowInfo } from '@temporalio/workflow';
import { hasChange, hasRoom, type Start } from '../src/engine/scheduler/index.js';
import { clip } from '../src/plan/json.js';
import type { Known, StepRequest } from '../src/run/protocol.js';
import { oneLine } from '../src/text/format.js';
import { DEFAULT_HEARTBEAT_SECONDS } from './calls.js';
import type { Run } from './run.js';

/** With two hundred steps starting at once, this keeps one workflow task well under Temporal's 4 MB. */
export const KNOWN_BYTES = 8192;

/** Short enough for Temporal's 400 bytes in any script. */
export function summaryOf({ id, spec, phase }: Start): string {
  const what = spec.type === 'batch' ? `${spec.size} tasks` : (spec.label ?? spec.type);
  return clip(oneLine(`${id}: ${what}${phase === 'run' ? '' : ` (${phase})`}`), 90);
}

export function heartbeatSecondsOf({ facts }: Run): number {
  return facts.settings?.heartbeatSeconds ?? DEFAULT_HEARTBEAT_SECONDS;
}

export function knownOf({ scheduler }: Run, { id, spec }: Start): Known[] {
  const { nodes, index } = scheduler;
  const children = nodes.get(id)?.group ? [...index.ended].filter(({ parent }) => parent === id) : [];
  const read = (spec.reads ?? []).flatMap((each) => nodes.get(each) ?? []);
  return [...read, ...children].map(({ spec: { id: taskId }, status, output, reason, branch }) => ({
    taskId,
    status,
    output,
    reason,
    branch,
  }));
}

export function aboutRun({ facts }: Run): Pick<StepRequest, 'run' | 'results'> {
  return {
    run: { id: workflowInfo().workflowId, key: facts.key, acceptPlan: facts.acceptPlan },
    results: facts.current?.results ?? '',
  };
}

export function requestOf(run: Run, start: Start, known: Known[], about = aboutRun(run)): StepRequest {
  const { type: _type, ticket: _ticket, spec, ...rest } = start;
  const { scheduler } = run;
  return Object.assign(rest, about, {
    origin: scheduler.nodes.get(start.id)?.origin ?? start.origin,
    known,
    batch: spec.type === 'batch' || undefined,
    unsafe: spec.unsafe,
    writes: start.phase === 'run' && hasChange(scheduler, 'record') ? (spec.writes ?? spec.unsafe) : undefined,
    lacksRoom: start.phase === 'run' && !hasRoom(spec) ? (true as const) : undefined,
    timeout: spec.timeout,
  });
}
