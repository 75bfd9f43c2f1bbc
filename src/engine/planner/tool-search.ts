// Finding the few tools, among hundreds, that a goal may need.
import type { Constraints } from '../../plan/schema.js';
import { searchTerms } from '../../text/terms.js';
import type { Catalog, ToolInfo } from '../catalog.js';
import { toolAllowed } from '../constraints.js';
import { indexKeywords, keywordScores } from '../memory/bm25.js';
import { highest } from '../memory/linear.js';

/** Those that the constraints permit. */
export function usableTools(catalog: Catalog, constraints: Constraints): ToolInfo[] {
  return Object.values(catalog.tools).filter((tool) => !tool.internal && toolAllowed(tool, constraints));
}

/** The tools that share words with the text, best first. */
export function searchTools(tools: ToolInfo[], text: string): ToolInfo[] {
  const scores = keywordScores(indexKeywords(tools), tools.length, searchTerms(text));
  return highest(scores, tools.length).map((place) => tools[place]!);
}

/** At most `limit` tools. The queries take turns, so that one long part of a goal cannot crowd out the others. */
export function selectTools(tools: ToolInfo[], queries: string[], limit: number, first: ToolInfo[] = []): ToolInfo[] {
  const rankings = queries.map((query) => searchTools(tools, query));
  const inTurn = Array.from({ length: limit }, (_, rank) => rankings.flatMap((ranking) => ranking[rank] ?? []));
  return [...new Set([...first, ...inTurn.flat(), ...tools])].slice(0, Math.max(limit, first.length));
}
