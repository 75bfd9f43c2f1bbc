import { searchTerms } from '../../text/terms.js';

export interface Described {
  name: string;
  description: string;
}

const SATURATION = 1.2;
const LENGTH_PENALTY = 0.6;

/** For each term: the places of the tools that have it, and what it adds to their scores. */
export type KeywordIndex = Map<string, [place: number, score: number][]>;

/** BM25 over names and descriptions. A word of the name counts twice. */
export function indexKeywords(tools: Described[]): KeywordIndex {
  const texts = tools.map(({ name, description }) => searchTerms(`${name} ${name} ${description}`));
  const meanLength = texts.reduce((sum, terms) => sum + terms.length, 0) / texts.length;
  const counts = new Map<string, Map<number, number>>();
  for (const [place, terms] of texts.entries()) {
    for (const term of terms) {
      const holders = counts.get(term) ?? new Map<number, number>();
      counts.set(term, holders.set(place, (holders.get(place) ?? 0) + 1));
    }
  }
  const index: KeywordIndex = new Map();
  for (const [term, holders] of counts) {
    const rarity = Math.log(1 + (tools.length - holders.size + 0.5) / (holders.size + 0.5));
    const scored = Array.from(holders, ([place, count]): [number, number] => {
      const length = 1 - LENGTH_PENALTY + (LENGTH_PENALTY * texts[place]!.length) / meanLength;
      return [place, (rarity * count) / (count + SATURATION * length)];
    });
    index.set(term, scored);
  }
  return index;
}

export function keywordScores(index: KeywordIndex, tools: number, terms: string[]): Float64Array {
  const scores = new Float64Array(tools);
  for (const term of new Set(terms)) for (const [place, score] of index.get(term) ?? []) scores[place]! += score;
  return scores;
}
