import { z } from 'zod';
import { effort } from '../chat.js';
import { hasExpression, withBracedIf } from '../braces.js';
import { json, names } from '../fields.js';
import { isObject, type Json, type JsonObject } from '../json.js';
import { duration } from '../units.js';
import { defineTaskType, fields, HARMLESS, INSTANT, TEXT } from './definition.js';
import { invalidInput, textInput } from './step.js';

const hasRule = (options: Json | undefined): boolean =>
  Array.isArray(options) && options.some((option) => isObject(option) && 'if' in option);

/** `rule`, `model`, `person`, or an expression that will give one of them. */
function deciderOf({ by, options, model }: JsonObject): Json {
  if (by !== undefined) return by;
  if (hasRule(options)) return 'rule';
  return model === undefined ? 'person' : 'model';
}

export const decision = defineTaskType({
  name: 'decision',
  inputs: z.strictObject({
    question: z.string().describe('What is to be decided.'),
    options: z
      .array(
        z.union([
          z.string(),
          z.strictObject({ name: z.string(), description: z.string().optional(), if: z.boolean().optional() }),
        ]),
      )
      .min(1)
      .describe('Names, or `{name, description, if}`. One whose `if` is false is not offered.'),
    by: z
      .enum(['rule', 'model', 'person'])
      .optional()
      .describe('Default: `rule` if an option has `if`, else `model` if one is named, else `person`.'),
    model: z.string().optional().describe('The model that chooses.'),
    effort: effort.optional(),
    context: json.optional().describe('Data for whoever chooses.'),
    approvers: names.max(100).optional().describe('Names, and groups as `group:NAME`.'),
    selfApproval: z.boolean().optional().describe('`false` bars whoever started the run.'),
    expiresIn: duration.optional().describe('How long it stays open.'),
  }),
  cost({ inputs = {} }) {
    const by = deciderOf(inputs);
    return by === 'model' || by === 'person' ? { by } : { by: 'nothing', usual: INSTANT };
  },
  denial: HARMLESS,
  text: {
    code: 'none',
    secrets: [],
    prose: ['question'],
    braceConditions: (inputs) =>
      Array.isArray(inputs['options']) ? { ...inputs, options: inputs['options'].map(withBracedIf) } : inputs,
  },
  describe: (step) => textInput(step, 'question') ?? '',
  rules({ options, by }) {
    if (!Array.isArray(options)) return [];
    const seen = new Set<Json>();
    for (const option of options) {
      const name = isObject(option) ? (option['name'] ?? option) : option;
      if (seen.has(name)) {
        const message = `The option ${JSON.stringify(name)} is given twice.`;
        return invalidInput(message, 'Give each a name of its own.', 'options');
      }
      seen.add(name);
    }
    if (by !== 'rule' || hasExpression(options) || hasRule(options)) return [];
    return invalidInput('A decision by rule needs an option with "if".', 'Write options as { name: …, if: … }.', 'by');
  },
  output: () => fields({ choice: TEXT, reason: {} }),
  chooses: true,
  asUndo: 'refused',
});
