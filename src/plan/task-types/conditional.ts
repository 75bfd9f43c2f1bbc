import { z } from 'zod';
import { withBracedIf } from '../braces.js';
import { names } from '../fields.js';
import { defineTaskType, fields, HARMLESS, INSTANT } from './definition.js';
import { textsInput, words } from './step.js';

export const conditional = defineTaskType({
  name: 'conditional',
  inputs: z.strictObject({
    if: z.boolean().describe('An expression.'),
    then: names.optional().describe('Tasks that are skipped if it is false.'),
    else: names.optional().describe('Tasks that are skipped if it is true.'),
  }),
  cost: () => ({ by: 'nothing', usual: INSTANT }),
  denial: HARMLESS,
  text: { code: 'none', secrets: [], braceConditions: withBracedIf },
  describe(step) {
    const clauses = ['if', 'then', 'else'].map((key) => {
      const texts = textsInput(step, key);
      return texts.length > 0 && `${key} ${texts.join(', ')}`;
    });
    return words(...clauses).replace(/\$\{\{\s*|\s*\}\}/g, '');
  },
  output: () => fields({ result: {} }),
  takesNoSlot: true,
  branches: true,
  asUndo: 'refused',
});
