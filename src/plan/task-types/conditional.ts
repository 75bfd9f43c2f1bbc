import { z } from 'zod';
import { withBracedIf } from '../braces.js';
import { names } from '../fields.js';
import { defineTaskType, fields, HARMLESS, INSTANT } from './definition.js';
import { textsInput, words } from './step.js';

export const conditional = defineTaskType({
  name: 'conditional',
  inputs: z.strictObject({ if: z.boolean(), then: names.optional(), else: names.optional() }),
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
