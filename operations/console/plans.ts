// What is worked out once for each version of a run's plan.
import { setImmediate as breathe } from 'node:timers/promises';
import type { PlanVersion } from '../../src/contract/status.js';
import { estimatePlan } from '../../src/engine/estimator/index.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { type Packed, unpack } from '../../src/run/archive.js';
import { thousands } from '../../src/text/format.js';
import { asPublished } from '../../src/views/describe.js';
import { fold, type Picture } from '../../src/views/graph/fold.js';
import { MOST_BOXES } from '../../src/views/graph/index.js';
import { gatherPlan, type Shown } from '../../src/views/graph/view.js';
import { type Outline, outlinePlan, outlineRevision, type PricedPlan, type Revision } from '../../src/views/outline.js';
import { type Moment, recent } from './moment.js';

export interface Review {
  outline: Outline;
  revision?: Revision;
}

/** A plan is stored in chunks of up to 2,000 tasks. One server answers everybody, so it does not take on any size. */
const MOST_CHUNKS = 125;

const studied = recent({ max: 24, ttl: 10 * 60_000 });

/** Default: the version that is being run or reviewed. */
export async function versionOf(moment: Moment, version?: number): Promise<PlanVersion | undefined> {
  const { plans, version: current } = await moment.status();
  return plans.find((plan) => plan.version === (version ?? current));
}

export async function pricedPlan({ run, context }: Moment, { blob }: PlanVersion): Promise<PricedPlan> {
  const { store } = (await context.client()).session;
  return studied(`priced ${blob}`, '', async () => {
    const packed = await store.get<Packed>(blob);
    if ((packed.chunks?.length ?? 0) > MOST_CHUNKS) {
      throw new PlanwrightError(
        'too-large',
        `The console reads plans of up to ${thousands(MOST_CHUNKS * 2000)} tasks.`,
        {
          hint: 'For this one, use `planwright graph` and `planwright show`.',
        },
      );
    }
    const [plan, catalog] = await Promise.all([unpack(store, packed), run.catalog()]);
    return { plan, catalog: asPublished(catalog, plan), estimated: estimatePlan(plan, catalog) };
  });
}

export function foldedPlan(moment: Moment, version: PlanVersion): Promise<{ tasks: Shown[]; picture: Picture }> {
  return studied(`folded ${version.blob}`, '', async () => {
    const priced = await pricedPlan(moment, version);
    await breathe();
    const tasks = gatherPlan(priced);
    await breathe();
    return { tasks, picture: fold(priced.plan, tasks, priced.estimated.criticalPath, MOST_BOXES.html) };
  });
}

export function reviewOf(moment: Moment, version: PlanVersion): Promise<Review> {
  return studied(`review ${version.blob}`, '', async () => {
    const priced = await pricedPlan(moment, version);
    const earlier = (await moment.status()).plans.filter((plan) => plan.version < version.version);
    const parent = earlier.findLast(({ planId }) => planId === priced.plan.metadata?.parent) ?? earlier.at(-1);
    const revision = parent && outlineRevision(await pricedPlan(moment, parent), priced);
    return { outline: outlinePlan(priced), revision };
  });
}
