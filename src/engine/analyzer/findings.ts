// The analysis of a free-form goal: one short model call, which also picks tools out of the whole catalogue.
import { z } from 'zod';
import { type Diagnostic, warning } from '../../plan/diagnostics.js';
import { clip, type JsonObject, own } from '../../plan/json.js';
import type { Analysis } from '../../plan/published.js';
import type { Constraints } from '../../plan/schema.js';
import type { Catalog, ToolInfo } from '../catalog.js';
import type { Model } from '../model.js';
import { type Detail, detailFor, oneLine, ROOM } from '../planner/model/signature.js';
import { askForJson, checkAnswer } from '../structured.js';
import { choiceOf, closedObject, listOf } from '../structured/strict.js';
import { complexityOf, describeConstraints } from './plan.js';
import { selectTools, usableTools } from './tools.js';

export interface Findings {
  analysis: Analysis;
  /** The steps cannot be known until results have been seen. */
  exploratory: boolean;
  diagnostics: Diagnostic[];
}

const INDEXED_TOOLS = 300;

const EXAMPLE = 'Example, for "Look up the price of SKU 12 and post it to the sales channel":';

// Asked for more, a small model invents risks and orderings, and then plans by them.
const INSTRUCTIONS: Record<Detail, string> = {
  brief: `List the actions that the user's goal asks for, in order, each in a few words and with the tool that does it. Reply with JSON on one line.
${EXAMPLE}
{"actions":[{"do":"look up price","tool":"get_price"},{"do":"post message","tool":"post_message"}]}`,
  full: `You analyse a goal before it is planned. Reply with JSON on one line, in few words:
- outputs: each thing that the goal asks for, in order
- tools: the tools needed for them
- dependencies: which of them must wait for another
- risks: what could do harm, if anything
- complexity: simple (up to 3 steps), medium, or complex (over 12)
- exploratory: true only for an open investigation, whose steps cannot be listed in advance

${EXAMPLE}
{"outputs":["look up price","post price"],"tools":["get_price","post_message"],"dependencies":["post after look up"],"risks":[],"complexity":"simple","exploratory":false}`,
};

const texts = z
  .array(z.string().transform((text) => clip(text, 300)))
  .transform((list) => [...new Set(list)].slice(0, 30));
const replySchema = z
  .object({
    outputs: texts,
    tools: texts,
    dependencies: texts,
    risks: texts,
    complexity: z.enum(['simple', 'medium', 'complex']),
    exploratory: z.boolean(),
    actions: z.array(z.object({ do: z.string(), tool: z.string() })),
  })
  .partial()
  .transform(({ actions, ...found }) =>
    actions
      ? { outputs: texts.parse(actions.map((one) => one.do)), tools: texts.parse(actions.map((one) => one.tool)) }
      : found,
  );

function schemaFor(indexed: ToolInfo[], detail: Detail): JsonObject {
  const text = { type: 'string' };
  const tool = indexed.length > 0 ? choiceOf(indexed.map(({ name }) => name)) : text;
  if (detail === 'brief') return closedObject({ actions: listOf(closedObject({ do: text, tool })) });
  return closedObject({
    outputs: listOf(text),
    tools: listOf(tool),
    dependencies: listOf(text),
    risks: listOf(text),
    complexity: choiceOf(['simple', 'medium', 'complex']),
    exploratory: { type: 'boolean' },
  });
}

function indexOf(tools: ToolInfo[], detail: Detail): string {
  if (detail === 'brief') return tools.map((tool) => tool.name).join(', ');
  return tools.map((tool) => `\n${tool.name}: ${oneLine(tool.description, 100)}`).join('');
}

/** What the words alone show, which stands wherever the model says nothing. */
function fromWords(text: string): { outputs: string[]; dependencies: string[] } {
  const sentences = text.split(/[.;]\s|\n|,? (?:and )?(?=then\b)/i).map((part) => oneLine(part, 200));
  const outputs = sentences.filter(Boolean).slice(0, 30);
  return { outputs, dependencies: outputs.filter((part) => /^(then|after|once|finally)\b/i.test(part)) };
}

export async function findingsOf(
  text: string,
  constraints: Constraints,
  catalog: Catalog,
  model: Model,
): Promise<Findings> {
  const detail = detailFor(model.info);
  const usable = usableTools(catalog, constraints);
  // The whole catalogue, in its own order, makes a prompt that a provider can cache.
  const indexed = usable.length <= INDEXED_TOOLS ? usable : selectTools(usable, [text], INDEXED_TOOLS);
  const answer = await askForJson(model, {
    system: `Tools: ${indexOf(indexed, detail) || 'none'}\n\n${INSTRUCTIONS[detail]}`,
    prompt: text,
    schema: schemaFor(indexed, detail),
    explained: true,
    maxTokens: ROOM[detail].maxTokens / 2,
    growth: 0,
    temperature: 0,
  });
  const { value } = checkAnswer(answer, replySchema);
  const {
    outputs,
    dependencies,
    tools = [],
    risks = [],
    complexity,
    exploratory = false,
  } = { ...fromWords(text), ...value };
  const picked = tools.flatMap((name) => own(catalog.tools, name) ?? []).filter((tool) => usable.includes(tool));
  const analysis = {
    requiredOutputs: outputs,
    constraints: describeConstraints(constraints),
    dependencies,
    availableTools: selectTools(usable, [text, ...outputs], ROOM[detail].tools, picked).map((tool) => tool.name),
    risks: [
      ...risks,
      ...picked.filter((tool) => tool.writes && !tool.idempotent).map(({ name }) => `${name} is not safe to repeat`),
    ],
    complexity: complexity ?? complexityOf(Math.max(outputs.length, picked.length)),
  };
  const unusable = warning(
    'no-analysis',
    `${model.info.id} gave no usable analysis, so it was made from the goal's words.`,
  );
  return { analysis, exploratory, diagnostics: value ? [] : [unusable] };
}
