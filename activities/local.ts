// A stage, or the saving of results, is first tried as a local activity, which saves a round trip but holds the whole run
// up while it lasts. So it declines as soon as it would call a model or someone else's planner, or is kept waiting.
import { once } from 'node:events';
import { Context } from '@temporalio/activity';
import type { Models } from '../src/engine/model.js';
import { builtInPlanners } from '../src/engine/strategies/index.js';
import { type Declined, DECLINED } from '../src/run/protocol.js';
import { Lease } from './lease.js';
import { type Activity, activityOf, type Runtime } from './runtime.js';

/** Counted in ticks, so that a long computation, which a second try would only repeat, passes as one. */
const PATIENCE = { ticks: 10, ms: 100 };

async function tryLocally<Output>(
  runtime: Runtime,
  work: (activity: Activity) => Promise<Output>,
): Promise<Output | Declined> {
  const declining = new AbortController();
  const decline = (): never => {
    declining.abort();
    throw declining.signal.reason;
  };
  const { services, planners } = runtime;
  const models: Models = (name) => ({ info: services.models()(name).info, generate: decline });
  let ticks = 0;
  const timer = setInterval(() => ++ticks >= PATIENCE.ticks && declining.abort(), PATIENCE.ms);
  const declined = once(declining.signal, 'abort').then(() => DECLINED);
  const working = work({
    ...runtime,
    lease: new Lease(runtime.standIn, runtime.stopping),
    signal: declining.signal,
    models: () => models,
    planners: planners.map((planner) =>
      builtInPlanners.includes(planner) ? planner : Object.create(planner, { create: { value: decline } }),
    ),
  });
  try {
    const result = await Promise.race([declined, working]);
    return declining.signal.aborted ? DECLINED : result;
  } catch {
    // The second try reports the failure, with the retries that it is owed.
    return DECLINED;
  } finally {
    clearInterval(timer);
  }
}

export function localOrFull<Input, Output>(
  runtime: Runtime,
  work: (activity: Activity, input: Input) => Promise<Output>,
): (input: Input) => Promise<Output> {
  const inFull = activityOf(runtime, work);
  return (input) =>
    Context.current().info.isLocal
      ? (tryLocally(runtime, (activity) => work(activity, input)) as Promise<Output>)
      : inFull(input);
}
