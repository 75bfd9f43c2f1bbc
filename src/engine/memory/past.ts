// Past plans and the tools at hand, indexed. Nothing here is trained, so a new plan counts at once.
import { searchTerms } from '../../text/terms.js';
import { type Described, indexKeywords, type KeywordIndex } from './bm25.js';
import type { Embedding } from './encoder.js';
import type { Shape } from './shape.js';
import { TextIndex } from './texts.js';

export interface PastPlan extends Shape {
  id: string;
  goal: string;
}

export interface Past {
  plans: PastPlan[];
  /** Those given, then any other that a past plan calls. A tool is known by its place here. */
  tools: Described[];
  nameTerms: Set<string>[];
  keywords: KeywordIndex;
  /** The plans' goals, then the tools' descriptions: each of those is one more example of its tool. */
  texts: TextIndex;
  embeddings?: Embedding[];
  /** For each text, its tools, once each and in running order. */
  toolsOf: number[][];
  /** For each tool, the plans that call it. */
  plansOf: number[][];
}

export function describeTool({ name, description }: Described): string {
  const words = name.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2').replace(/[_.-]+/g, ' ');
  return `${words}: ${description}`;
}

export function withRemembered(given: Described[], plans: Pick<Shape, 'calls'>[]): Described[] {
  const others = new Set(plans.flatMap(({ calls }) => calls));
  for (const { name } of given) others.delete(name);
  return [...given, ...Array.from(others, (name) => ({ name, description: '' }))];
}

/** The texts whose embeddings `indexPast` takes, in its order. */
export function textsOf(plans: PastPlan[], given: Described[]): string[] {
  return [...plans.map(({ goal }) => goal), ...withRemembered(given, plans).map(describeTool)];
}

export function indexPast(plans: PastPlan[], given: Described[], embeddings?: Embedding[]): Past {
  const tools = withRemembered(given, plans);
  const places = new Map(tools.map(({ name }, place) => [name, place]));
  const called = plans.map(({ calls }) => [...new Set(calls)].map((name) => places.get(name)!));
  const plansOf = tools.map((): number[] => []);
  for (const [plan, some] of called.entries()) for (const tool of some) plansOf[tool]!.push(plan);
  return {
    plans,
    tools,
    nameTerms: tools.map(({ name }) => new Set(searchTerms(name))),
    keywords: indexKeywords(tools),
    texts: new TextIndex(textsOf(plans, given).map(searchTerms)),
    embeddings,
    toolsOf: [...called, ...tools.map((_, place) => [place])],
    plansOf,
  };
}
