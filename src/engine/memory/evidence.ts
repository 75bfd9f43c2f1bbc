// What speaks for each tool: similar past goals, words that went with it before, and its own description.
import { clausesOf, searchTerms } from '../../text/terms.js';
import { keywordScores } from './bm25.js';
import { dot, highest, solve } from './linear.js';
import type { Embedding } from './encoder.js';
import type { Past } from './past.js';

const NEIGHBOURS = 80;
const DESCRIPTIONS = 16;
const RIDGE = 0.5;
/** The encoder's part in how alike two texts are. */
const MEANING_SHARE = 0.4;
/** How many tools each kind of evidence may put forward. */
const PROPOSED = 12;
const SHARPNESS = 4;

export interface Query {
  goal: string;
  /** Of the texts that `partsOf` gives. */
  embeddings?: Embedding[];
  /** A past plan to do without, so that it can stand for a new request. */
  without?: number;
}

export interface Candidate {
  tool: number;
  features: number[];
  /** Where the goal asks for it, from 0 at its start to 1 at its end. */
  position: number;
  /** The clause that asks for it. */
  clause: number;
}

export interface Evidence {
  candidates: Candidate[];
  clauses: string[];
  /** The most similar past plans, best first. */
  nearest: number[];
  likeness: Float64Array;
}

export function partsOf(goal: string): string[] {
  return [goal, ...clausesOf(goal)];
}

const most = (scores: Float64Array): number => scores.reduce((a, b) => Math.max(a, b), 1e-9);

/** Ridge regression over the nearest texts alone. Unlike a vote, it gives each word's credit to the tool that explains it. */
function regress({ texts, embeddings, toolsOf, tools }: Past, places: number[], likeness: Float64Array): Float64Array {
  const size = places.length;
  const matrix = texts.among(places);
  for (let row = 0; row < size; row++) {
    for (let column = 0; embeddings && column <= row; column++) {
      const meaning = dot(embeddings[places[row]!]!, embeddings[places[column]!]!);
      matrix[row * size + column]! += MEANING_SHARE * (meaning - matrix[row * size + column]!);
    }
    matrix[row * size + row]! += RIDGE;
  }
  const shares = solve(
    matrix,
    places.map((place) => likeness[place]!),
  );
  const scores = new Float64Array(tools.length);
  for (const [at, place] of places.entries()) for (const tool of toolsOf[place]!) scores[tool]! += shares[at]!;
  return scores;
}

function vote(
  { toolsOf, tools }: Past,
  nearest: number[],
  likeness: Float64Array,
): Record<'votes' | 'closest', Float64Array> {
  const [votes, closest] = [new Float64Array(tools.length), new Float64Array(tools.length)];
  // The weight of an empty plan that is somewhat alike, so that distant plans decide nothing.
  const total = nearest.reduce((sum, plan) => sum + likeness[plan]! ** SHARPNESS, 0.15 ** SHARPNESS);
  for (const plan of nearest) {
    for (const tool of toolsOf[plan]!) {
      votes[tool]! += likeness[plan]! ** SHARPNESS / total;
      closest[tool] = Math.max(closest[tool]!, likeness[plan]!);
    }
  }
  return { votes, closest };
}

/** For each tool, the share of the past goals with this term whose plans called it. */
function association({ texts, toolsOf, tools }: Past, term: string, without: number | undefined): Float64Array {
  const shares = new Float64Array(tools.length);
  const holders = texts.holding(term);
  let count = 2;
  for (let at = 0; at < holders.length; at++) {
    if (holders[at] === without) continue;
    count++;
    for (const tool of toolsOf[holders[at]!]!) shares[tool]!++;
  }
  return shares.map((share) => share / count);
}

export function gatherEvidence(past: Past, { goal, embeddings: asked, without }: Query): Evidence {
  const { plans, tools, embeddings, keywords } = past;
  const clauses = clausesOf(goal);
  const clauseTerms = clauses.map(searchTerms);
  const terms = clauseTerms.flat();
  const said = new Set(terms);

  const likeness = past.texts.likeness(terms);
  for (let at = 0; asked && embeddings && at < embeddings.length; at++)
    likeness[at]! += MEANING_SHARE * (dot(embeddings[at]!, asked[0]!) - likeness[at]!);
  if (without !== undefined) likeness[without] = 0;
  const nearest = highest(likeness.subarray(0, plans.length), NEIGHBOURS);
  const described = highest(likeness.subarray(plans.length), DESCRIPTIONS).map((tool) => plans.length + tool);
  const regressed = regress(past, [...nearest, ...described], likeness);
  const { votes, closest } = vote(past, nearest, likeness);
  const associated = new Map(Array.from(said, (term) => [term, association(past, term, without)]));

  const whole = keywordScores(keywords, tools.length, terms);
  const byClause = clauseTerms.map((some) => keywordScores(keywords, tools.length, some));
  const meanings = (asked ?? []).map((part) =>
    Float64Array.from(tools, (_, tool) => dot(embeddings![plans.length + tool]!, part)),
  );
  const proposed = new Set([
    ...[regressed, votes, whole, ...meanings.slice(0, 1)].flatMap((scores) => highest(scores, PROPOSED)),
    ...[...byClause, ...meanings.slice(1)].flatMap((scores) => highest(scores, 2)),
  ]);
  const [bestRegressed, bestWhole] = [most(regressed), most(whole)];
  const [bestOfClause, bestMeanings] = [byClause.map(most), meanings.map(most)];

  const candidates = Array.from(proposed, (tool): Candidate => {
    const uses = past.plansOf[tool]!.length - Number(past.toolsOf[without ?? -1]?.includes(tool) ?? false);
    const name = [...past.nameTerms[tool]!];
    const named = name.filter((term) => said.has(term)).length / Math.max(1, name.length);
    const [first = 0, second = 0] = Array.from(associated.values(), (shares) => shares[tool]!).toSorted(
      (a, b) => b - a,
    );
    const wins = byClause.map((scores, at) => (scores[tool]! / bestOfClause[at]!) ** 3 * (scores[tool]! / bestWhole));
    const [meant = 0, ...meantByClause] = meanings.map((scores) => scores[tool]!);
    const meaningWins = meanings.map((scores, at) => Math.exp(15 * (scores[tool]! - bestMeanings[at]!)));
    const keyword = whole[tool]! / bestWhole;
    const novelty = 1 / (1 + uses);
    const features = [
      1,
      regressed[tool]!,
      regressed[tool]! / bestRegressed,
      Math.sqrt(Math.max(0, regressed[tool]!)),
      votes[tool]!,
      Math.sqrt(votes[tool]!),
      closest[tool]!,
      first,
      second,
      keyword,
      Math.max(...wins),
      named,
      Number(named === 1),
      novelty,
      novelty * keyword,
      novelty * Math.max(...wins),
      // A tool that many plans have done without is unlikely to be needed now.
      novelty * Math.log1p(plans.length / tools.length),
      Math.log((uses + 0.5) / (plans.length + tools.length / 4)),
      Math.log(clauses.length),
      ...(asked
        ? [
            meant,
            Math.max(...meantByClause),
            meaningWins[0]!,
            Math.max(...meantByClause.map((score, at) => score * meaningWins[at + 1]!)),
            novelty * Math.max(...meantByClause.map((score, at) => score * meaningWins[at + 1]!)),
          ]
        : []),
    ];
    // Each term pulls the tool towards its own place, by how much it says for it.
    const pulls = terms.map((term) => associated.get(term)![tool]! ** 2 + (past.nameTerms[tool]!.has(term) ? 0.15 : 0));
    const pull = pulls.reduce((a, b) => a + b, 1e-6);
    const position = pulls.reduce((sum, one, at) => sum + (one * (at + 0.5)) / terms.length, 5e-7) / pull;
    const clause =
      highest(
        wins.map((win, at) => win + (meantByClause[at] ?? 0) * (meaningWins[at + 1] ?? 0)),
        1,
      )[0] ?? 0;
    return { tool, features, position, clause };
  });
  return { candidates, clauses, nearest, likeness };
}
