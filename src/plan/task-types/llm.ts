import { z } from 'zod';
import { chatMessage, effort } from '../chat.js';
import { error } from '../diagnostics.js';
import { count, jsonObject, names } from '../fields.js';
import { defineTaskType, fields, HARMLESS, LIST, TEXT } from './definition.js';
import { invalidInput, namedInList, textInput, words } from './step.js';

export const llm = defineTaskType({
  name: 'llm',
  inputs: z.strictObject({
    prompt: z.string().optional().describe('The request.'),
    system: z.string().optional().describe('Standing instructions.'),
    model: z.string().optional().describe('A configured model.'),
    maxTokens: count.optional().describe('The room for the answer.'),
    effort: effort.optional(),
    schema: jsonObject.optional().describe('A JSON Schema that the answer must fit.'),
    messages: z.array(chatMessage).optional().describe('Earlier turns, which come before `prompt`.'),
    tools: names.optional().describe('Tools that the model may ask for. The task only reports the requests.'),
  }),
  cost: () => ({ by: 'model' }),
  denial: HARMLESS,
  text: { code: 'none', secrets: [], prose: ['prompt', 'system'], jsonSchema: 'schema' },
  describe(step) {
    const model = textInput(step, 'model');
    return words(model && `${model}:`, textInput(step, 'prompt'));
  },
  rules({ prompt, messages, schema, tools }) {
    if (prompt === undefined && messages === undefined) {
      const details = { hint: 'Add "prompt" under "inputs".', path: ['inputs'] };
      return [error('missing-key', 'An llm task needs a prompt.', details)];
    }
    if (schema === undefined || tools === undefined) return [];
    return invalidInput('An llm task cannot have both "schema" and "tools".', 'Use an agent task for tools.', 'tools');
  },
  output: ({ inputs: { schema } = {} }) =>
    schema === undefined ? fields({ text: TEXT, toolCalls: LIST, truncated: {}, providerState: {} }) : { schema },
  needs: (step) => ({ tools: namedInList(step, 'tools') }),
  similarityKey: (step) => `llm ${textInput(step, 'model') ?? step.complexity ?? 'default'}`,
  offer: () => ({
    description: 'A language model writes or summarises text. It cannot act or look anything up',
    required: { prompt: TEXT },
    gives: ['text'],
  }),
});
