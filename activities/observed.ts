// The spans and timings of stages and tasks.
import { Context } from '@temporalio/activity';
import type { Span } from '../src/adapters/telemetry/tracing.js';
import type { StepRequest, StepResult } from '../src/run/protocol.js';
import type { Activity } from './runtime.js';

type Work<Input, Output> = (activity: Activity, input: Input) => Promise<Output>;

async function observe<T>(
  span: Span,
  metric: string,
  tags: Record<string, string>,
  work: () => Promise<T>,
): Promise<T> {
  const start = performance.now();
  try {
    const output = await work();
    span.end();
    return output;
  } catch (thrown) {
    span.end({}, thrown);
    throw thrown;
  } finally {
    const histogram = Context.current().metricMeter.createHistogram(metric, 'int', 'ms');
    histogram.record(Math.round(performance.now() - start), tags);
  }
}

export function observedStage<Input, Output>(stage: string, work: Work<Input, Output>): Work<Input, Output> {
  return (activity, input) => {
    const runId = Context.current().info.workflowExecution?.workflowId ?? '';
    const span = activity.tracing.start(runId, 'run', stage, { 'planwright.stage': stage });
    return observe(span, 'planwright_stage_duration', { stage }, () => work({ ...activity, span }, input));
  };
}

export function observedTask(work: Work<StepRequest, StepResult>): Work<StepRequest, StepResult> {
  return (activity, request) => {
    const { id, phase, run, attemptsInAll } = request;
    const attempt = attemptsInAll + Context.current().info.attempt;
    const attributes = { 'planwright.task.id': id, 'planwright.task.phase': phase, 'planwright.task.attempt': attempt };
    const span = activity.tracing.start(run.id, 'execute', `task ${id}`, attributes);
    return observe(span, 'planwright_task_duration', { phase }, () => work({ ...activity, span }, request));
  };
}
