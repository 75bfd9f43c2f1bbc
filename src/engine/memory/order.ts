// In what order the chosen tools run, and which waits for which.
import type { Candidate, Evidence } from './evidence.js';
import { chance, logit } from './linear.js';
import type { Past, PastPlan } from './past.js';

const COUNTED = 400;
/** Words by which a clause speaks of what an earlier one gave. */
const REFERS_BACK = /\b(?:it|its|them|their|that|those|these|this|there|results?|based on|using the|same)\b/i;

export interface Scene {
  past: Past;
  evidence: Evidence;
  without?: number;
}

/** Of the past plans that call `tool` and to which `test` applies, the weight of those that pass it, and of all. */
function tally(
  { past, evidence, without }: Scene,
  tool: number,
  test: (plan: PastPlan, tools: number[]) => boolean | undefined,
): [yes: number, all: number] {
  let [yes, all] = [0, 0];
  for (const plan of past.plansOf[tool]!.slice(0, COUNTED)) {
    const passed = plan === without ? undefined : test(past.plans[plan]!, past.toolsOf[plan]!);
    if (passed === undefined) continue;
    const weight = 0.3 + 8 * evidence.likeness[plan]! ** 2;
    all += weight;
    if (passed) yes += weight;
  }
  return [yes, all];
}

/** Zero when there is nothing to go by. */
const leaning = ([yes, all]: [number, number]): number => logit((yes + 0.3) / (all + 0.6));

/** What says that `a` runs before `b`. Swapping the two changes every sign. */
export function orderFeatures(scene: Scene, a: Candidate, b: Candidate): number[] {
  const early = ({ tool }: Candidate): number =>
    leaning(tally(scene, tool, (_, tools) => (tools.length > 1 ? tools[0] === tool : undefined))) -
    leaning(tally(scene, tool, (_, tools) => (tools.length > 1 ? tools.at(-1) === tool : undefined)));
  const before = tally(scene, a.tool, (_, tools) =>
    tools.includes(b.tool) ? tools.indexOf(a.tool) < tools.indexOf(b.tool) : undefined,
  );
  const gap = b.position - a.position;
  return [leaning(before), early(a) - early(b), gap, Math.tanh(10 * gap), Math.sign(b.clause - a.clause)];
}

export function inOrder(scene: Scene, chosen: Candidate[], weights: number[]): Candidate[] {
  const lead = chosen.map(() => 0);
  for (const [first, a] of chosen.entries()) {
    for (const [second, b] of chosen.slice(0, first).entries()) {
      const before = chance(weights, orderFeatures(scene, a, b));
      lead[first]! += before;
      lead[second]! += 1 - before;
    }
  }
  return [...chosen.keys()].toSorted((a, b) => lead[b]! - lead[a]!).map((place) => chosen[place]!);
}

export function waitsFor({ calls, parents }: PastPlan, later: string, earlier: string): boolean {
  return calls.some((call, place) => call === later && parents[place]!.some((parent) => calls[parent] === earlier));
}

/** What says that the tool at `to` waits for the one at `from`. */
export function edgeFeatures(scene: Scene, ordered: Candidate[], from: number, to: number): number[] {
  const [a, b] = [ordered[from]!, ordered[to]!];
  const [earlier, later] = [scene.past.tools[a.tool]!.name, scene.past.tools[b.tool]!.name];
  const adjacent = to === from + 1;
  // In a chain, two tools are joined only where nothing stands between them, so the two cases are counted apart.
  const joined = (asAdjacent: boolean): number =>
    leaning(
      tally(scene, a.tool, (plan, tools) => {
        const distance = tools.indexOf(b.tool) - tools.indexOf(a.tool);
        return distance > 0 && (distance === 1) === asAdjacent ? waitsFor(plan, later, earlier) : undefined;
      }),
    );
  const waits = leaning(
    tally(scene, b.tool, ({ calls, parents }) =>
      calls[0] === later ? undefined : parents[calls.indexOf(later)]!.length > 0,
    ),
  );
  const awaited = leaning(
    tally(scene, a.tool, ({ calls, parents }) =>
      calls.at(-1) === earlier ? undefined : parents.some((some) => some.some((parent) => calls[parent] === earlier)),
    ),
  );
  const refers = Number(REFERS_BACK.test(scene.evidence.clauses[b.clause] ?? ''));
  const features = [1, joined(true), joined(false), waits, awaited, refers];
  const nothing = features.map(() => 0);
  return adjacent ? [...features, ...nothing] : [...nothing, ...features];
}
