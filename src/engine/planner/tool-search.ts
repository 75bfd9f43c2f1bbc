// Finding the few tools, among hundreds, that a goal may need.
import type { Constraints } from '../../plan/schema.js';
import { splitWords, stem } from '../../text/words.js';
import { setOf } from '../../text/format.js';
import type { Catalog, ToolInfo } from '../catalog.js';
import { toolAllowed } from '../constraints.js';

const NOISE =
  setOf(`a an and any are as at be by can could do for from help i if in into is it its me my need of on or our please
   that the then this to use using want was we will with would you your api tool`);
const BM25 = { saturation: 1.2, lengthPenalty: 0.6 };
/** Longer stems are cut, so that `calculator` finds `calculate` and `authorise` finds `authorize`. */
const TERM_LENGTH = 6;

function searchTerms(text: string): string[] {
  const spaced = text.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2').replace(/\p{N}+/gu, ' ');
  return splitWords(spaced).flatMap((word) => (NOISE.has(word) ? [] : stem(word).slice(0, TERM_LENGTH)));
}

/** Those that the constraints permit. */
export function usableTools(catalog: Catalog, constraints: Constraints): ToolInfo[] {
  return Object.values(catalog.tools).filter((tool) => !tool.internal && toolAllowed(tool, constraints));
}

/** The tools that share words with the text, best first by BM25. A word of the name counts twice. */
export function searchTools(tools: ToolInfo[], text: string): ToolInfo[] {
  const entries = tools.map((tool) => ({
    tool,
    terms: searchTerms(`${tool.name} ${tool.name} ${tool.description}`),
    score: 0,
  }));
  const meanLength = entries.reduce((sum, { terms }) => sum + terms.length, 0) / entries.length;
  const holders = new Map<string, Map<(typeof entries)[number], number>>(
    searchTerms(text).map((term) => [term, new Map()]),
  );
  for (const entry of entries) {
    for (const term of entry.terms) holders.get(term)?.set(entry, (holders.get(term)?.get(entry) ?? 0) + 1);
  }
  for (const counts of holders.values()) {
    const rarity = Math.log(1 + (entries.length - counts.size + 0.5) / (counts.size + 0.5));
    for (const [entry, count] of counts) {
      const length = 1 - BM25.lengthPenalty + (BM25.lengthPenalty * entry.terms.length) / meanLength;
      entry.score += (rarity * count) / (count + BM25.saturation * length);
    }
  }
  return entries
    .filter(({ score }) => score > 0)
    .toSorted((a, b) => b.score - a.score)
    .map(({ tool }) => tool);
}

/** At most `limit` tools. The queries take turns, so that one long part of a goal cannot crowd out the others. */
export function selectTools(tools: ToolInfo[], queries: string[], limit: number, first: ToolInfo[] = []): ToolInfo[] {
  const rankings = queries.map((query) => searchTools(tools, query));
  const inTurn = Array.from({ length: limit }, (_, rank) => rankings.flatMap((ranking) => ranking[rank] ?? []));
  return [...new Set([...first, ...inTurn.flat(), ...tools])].slice(0, Math.max(limit, first.length));
}
