// What the page that starts a run needs before it does.
import { z } from 'zod';
import { valueOf } from '../../src/plan/failure.js';
import { writeJson } from '../../src/plan/json-text.js';
import { asText } from '../../src/plan/json.js';
import { readInputFile } from '../../src/sources/input-file.js';
import { missingInputs } from '../../src/sources/plan-file.js';
import { outlinePlan } from '../../src/views/outline.js';
import { planWithInputs } from '../fields.js';
import { operation } from '../operation.js';
import { priceSource } from '../plan-files.js';

export const planners = operation({
  description: 'What this project can plan a goal with.',
  role: 'viewer',
  input: z.strictObject({}),
  async handle(_, context) {
    const { models = {}, domains } = (await context.services()).config;
    return { hasModel: Object.keys(models).length > 0, domains: Object.keys(domains) };
  },
});

export const preview = operation({
  description: 'A plan with these inputs in plain words, with its estimate and what would stop it from running.',
  role: 'viewer',
  input: planWithInputs,
  async handle(input, context) {
    const { plan, catalog, estimate, diagnostics } = await priceSource(input, context);
    const outline = outlinePlan({ plan: { ...plan, estimate: estimate.estimate }, catalog, estimated: estimate });
    return { outline, diagnostics: [...diagnostics, ...missingInputs(plan)] };
  },
});

export const inputFile = operation({
  description: 'Read an uploaded file as `--input key=@file` does. Gives the text with which to fill the field.',
  role: 'viewer',
  input: z.strictObject({ name: z.string(), base64: z.string(), type: z.string().optional() }),
  async handle({ name, base64, type }) {
    const read = readInputFile(Buffer.from(base64, 'base64'), name, type);
    const value = valueOf(read);
    const text = Array.isArray(value) ? `[\n${value.map((row) => writeJson(row)).join(',\n')}\n]` : asText(value);
    return { text, notes: read.diagnostics.map(({ message }) => message) };
  },
});
