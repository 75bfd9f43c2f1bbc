// The analysis of a free-form goal: one short model call, which also picks tools out of the whole catalogue.
import { z } from 'zod';
import { type Diagnostic, warning } from '../../plan/diagnostics.js';
import { clip, own } from '../../plan/json.js';
import type { Analysis } from '../../plan/published.js';
import type { Catalog, ToolInfo } from '../catalog.js';
import type { Recollection } from '../memory/recall.js';
import type { Model } from '../model.js';
import { paragraphs, section } from '../planner/model/prompt.js';
import type { Goal } from '../planner/planner.js';
import { type Detail, detailFor, shortLine, ROOM } from '../planner/model/signature.js';
import { askForJson, checkAnswer } from '../structured/index.js';
import { choiceOf, closedObject, listOf } from '../structured/strict.js';
import { describeConstraints, rateComplexity } from './plan.js';
import { selectTools, usableTools } from '../planner/tool-search.js';

export interface Findings {
  analysis: Analysis;
  /** The steps cannot be known until results have been seen. */
  exploratory: boolean;
  diagnostics: Diagnostic[];
}

const INDEXED_TOOLS = 300;
/** Memory underrates a tool that it has never seen called. */
const LEAST_CHANCE = { known: 0.35, new: 0.08 };

const INSTRUCTIONS = `You analyse a goal before it is planned. Reply with JSON on one line, in few words:
- outputs: each thing that the goal asks for, in order
- tools: the tools needed for them
- dependencies: which of them must wait for another
- risks: what could do harm, if anything
- complexity: simple (up to 3 steps), medium, or complex (over 12)
- exploratory: true only for an open investigation, whose steps cannot be listed in advance

Example, for "Look up the price of SKU 12 and post it to the sales channel":
{"outputs":["look up price","post price"],"tools":["get_price","post_message"],"dependencies":["post after look up"],"risks":[],"complexity":"simple","exploratory":false}`;

const texts = z
  .array(z.string().transform((text) => clip(text, 300)))
  .transform((list) => [...new Set(list)].slice(0, 30));
const replySchema = z.object({
  outputs: texts,
  tools: texts.default([]),
  dependencies: texts.default([]),
  risks: texts.default([]),
  complexity: z.enum(['simple', 'medium', 'complex']),
  exploratory: z.boolean().default(false),
});
type Reply = z.output<typeof replySchema>;

async function fromModel(goal: string, usable: ToolInfo[], model: Model): Promise<Reply | undefined> {
  // The whole catalogue, in its own order, makes a prompt that a provider can cache.
  const indexed = usable.length <= INDEXED_TOOLS ? usable : selectTools(usable, [goal], INDEXED_TOOLS);
  const index = indexed.map(({ name, description }) => `${name}: ${shortLine(description, 100)}`);
  const text = { type: 'string' };
  const answer = await askForJson(model, {
    system: paragraphs(section('Tools', index), INSTRUCTIONS),
    prompt: goal,
    schema: closedObject({
      outputs: listOf(text),
      tools: listOf(indexed.length > 0 ? choiceOf(indexed.map(({ name }) => name)) : text),
      dependencies: listOf(text),
      risks: listOf(text),
      complexity: choiceOf(['simple', 'medium', 'complex']),
      exploratory: { type: 'boolean' },
    }),
    explained: true,
    maxTokens: ROOM.full.maxTokens / 2,
    growth: 0,
    temperature: 0,
  });
  return checkAnswer(answer, replySchema).value;
}

function fromWords(goal: string): Reply {
  const clauses = goal.split(/[.;?]\s|\n|, and |,? (?:and )?(?=then\b)/i).map((part) => shortLine(part, 200));
  const outputs = clauses.filter(Boolean).slice(0, 30);
  const dependencies = outputs.filter((part) => /^(then|after|once|finally)\b/i.test(part));
  return {
    outputs,
    tools: [],
    dependencies,
    risks: [],
    complexity: rateComplexity(outputs.length),
    exploratory: false,
  };
}

/** Memory's likeliest tools. Where it knows similar goals, a small model gets no others, as it calls nearly all that it is shown. */
function shortlist(
  usable: ToolInfo[],
  queries: string[],
  picked: ToolInfo[],
  detail: Detail,
  memory?: Recollection,
): ToolInfo[] {
  const room = ROOM[detail].tools;
  const ranked = (memory?.ranked ?? []).slice(0, detail === 'brief' ? room : room / 2);
  const suggested = memory?.suggested ?? [];
  const isFamiliar = detail === 'brief' && usable.length > room && suggested.length > 0;
  const isLikely = ({ name, chance, isNew }: Recollection['ranked'][number]): boolean =>
    suggested.includes(name) || chance >= LEAST_CHANCE[isNew ? 'new' : 'known'];
  const likely = ranked
    .filter((one) => !isFamiliar || isLikely(one))
    .flatMap(({ name }) => usable.find((tool) => tool.name === name) ?? []);
  return isFamiliar ? likely : selectTools(usable, queries, room, [...new Set([...picked, ...likely])]);
}

export async function examineGoal(
  { text, constraints, memory }: Pick<Goal, 'text' | 'constraints' | 'memory'>,
  catalog: Catalog,
  model: Model,
): Promise<Findings> {
  const detail = detailFor(model.info);
  const usable = usableTools(catalog, constraints);
  // A small model invents risks and orderings, and picks tools no better than a keyword search does.
  const needsNoCall = detail === 'brief' || (memory?.same ?? memory?.form) !== undefined;
  const reply = needsNoCall ? fromWords(text) : await fromModel(text, usable, model);
  const { outputs, tools, dependencies, risks, complexity, exploratory } = reply ?? fromWords(text);
  const picked = tools.flatMap((name) => own(catalog.tools, name) ?? []).filter((tool) => usable.includes(tool));
  const unrepeatable = picked.filter((tool) => tool.writes && !tool.idempotent);
  const analysis = {
    requiredOutputs: outputs,
    constraints: describeConstraints(constraints),
    dependencies,
    availableTools: shortlist(usable, [text, ...outputs], picked, detail, memory).map((tool) => tool.name),
    risks: [...risks, ...unrepeatable.map(({ name }) => `${name} is not safe to repeat`)],
    complexity,
  };
  const unusable = `${model.info.id} gave no usable analysis, so it was made from the goal's words.`;
  return { analysis, exploratory, diagnostics: reply ? [] : [warning('no-analysis', unusable)] };
}
