// A second look at the likeliest tools, each in the light of the others: some go together, and some are rivals.
import type { Candidate, Evidence } from './evidence.js';
import { logit } from './linear.js';
import type { Past } from './past.js';

export interface Rated extends Candidate {
  chance: number;
}

/** Plans are counted up to this many for a tool, which is plenty for a share. */
const COUNTED = 400;

/** For each pair, the share of the first one's plans that call the second too. */
function together({ plansOf, toolsOf }: Past, rated: Rated[], without: number | undefined): number[][] {
  const places = new Map(rated.map(({ tool }, place) => [tool, place]));
  return rated.map(({ tool }) => {
    const plans = plansOf[tool]!.slice(0, COUNTED).filter((plan) => plan !== without);
    const counts = rated.map(() => 0);
    for (const plan of plans) for (const other of toolsOf[plan]!) if (places.has(other)) counts[places.get(other)!]!++;
    return counts.map((count) => count / (plans.length + 1));
  });
}

/** Each near plan votes by how well its whole set of tools fits their chances. */
function voteOfSets({ toolsOf }: Past, { nearest, likeness }: Evidence, rated: Rated[]): Map<number, number> {
  const odds = new Map(rated.map(({ tool, chance }) => [tool, logit(chance)]));
  const ideal = [...odds.values()].reduce((sum, one) => sum + Math.max(0, one), 0);
  const weights = nearest.map((plan) => {
    const fit = toolsOf[plan]!.reduce((sum, tool) => sum + (odds.get(tool) ?? -6), -ideal);
    return Math.exp(0.7 * fit) * likeness[plan]!;
  });
  const total = weights.reduce((a, b) => a + b, 0.02);
  const votes = new Map<number, number>();
  for (const [at, plan] of nearest.entries()) {
    for (const tool of toolsOf[plan]!) votes.set(tool, (votes.get(tool) ?? 0) + weights[at]! / total);
  }
  return votes;
}

function overlap(a: Set<string>, b: Set<string>): number {
  return [...a].filter((term) => b.has(term)).length / Math.max(1, a.size, b.size);
}

/** `rated` is in order of chance. */
export function inCompany(past: Past, evidence: Evidence, rated: Rated[], without?: number): Candidate[] {
  const shares = together(past, rated, without);
  const votes = voteOfSets(past, evidence, rated);
  const expected = rated.reduce((sum, { chance }) => sum + chance, 0);
  return rated.map((one, place) => {
    const strongest = (by: (other: Rated, at: number) => number): number =>
      Math.max(0, ...rated.map((other, at) => (at === place ? 0 : other.chance * by(other, at))));
    const apart = (at: number): number => 1 - Math.max(shares[at]![place]!, shares[place]![at]!);
    const features = [
      1,
      logit(one.chance),
      one.chance / rated[0]!.chance,
      1 / (1 + place),
      expected - one.chance,
      Math.log(evidence.clauses.length),
      votes.get(one.tool) ?? 0,
      strongest((_, at) => shares[at]![place]!),
      strongest((_, at) => shares[place]![at]!),
      strongest((other, at) => apart(at) * overlap(past.nameTerms[one.tool]!, past.nameTerms[other.tool]!)),
      strongest((other, at) => apart(at) * Number(other.clause === one.clause)),
      strongest((other, at) => apart(at) * Math.exp(-10 * Math.abs(other.position - one.position))),
    ];
    return { ...one, features };
  });
}
