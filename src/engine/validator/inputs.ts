// What each task type asks of its inputs: before the run for what is literal, and again once they are evaluated.
import type { Checked, Diagnostic } from '../../plan/diagnostics.js';
import { hasExpression } from '../../plan/braces.js';
import { bracedInputs, verbatimInput } from '../../plan/expressions/templates.js';
import { writeJson } from '../../plan/json-text.js';
import { isObject, type JsonObject, valueAt } from '../../plan/json.js';
import { conform } from '../../plan/reading/conform.js';
import { guideOf } from '../../plan/reading/guide.js';
import { explain, flatten } from '../../plan/reading/issues.js';
import type { Step } from '../../plan/schema.js';
import { definitionOf } from '../../plan/task-types/index.js';
import { invalidInput } from '../../plan/task-types/step.js';
import type { Catalog } from '../catalog.js';
import { toolOf } from '../traits.js';
import { fitLongs, schemaDiagnostics, schemaFault } from './json-schema.js';
import { isUndecided } from './undecided.js';

function checkRules(step: Step, inputs: JsonObject): Diagnostic[] {
  const { rules, text } = definitionOf(step);
  const broken = rules?.(inputs, step) ?? [];
  if (broken.length > 0 || text.jsonSchema === undefined) return broken;
  const schema = inputs[text.jsonSchema];
  const fault = isObject(schema) && !hasExpression(schema) ? schemaFault(schema) : undefined;
  if (fault === undefined) return [];
  return invalidInput(`inputs.${text.jsonSchema} is not a valid JSON Schema: ${fault}.`, undefined, text.jsonSchema);
}

function check(step: Step, given: JsonObject, catalog: Catalog, isTemplate: boolean): Checked<JsonObject> {
  const { performer, inputs: schema } = definitionOf(step);
  if (performer === 'tool') {
    const toolSchema = toolOf(step, catalog)?.inputSchema;
    if (!toolSchema) return { value: given, diagnostics: [] };
    const value = fitLongs(toolSchema, given);
    return { value, diagnostics: schemaDiagnostics(toolSchema, value, ['inputs'], isTemplate) };
  }
  const inputs = (isTemplate ? given : conform(given, guideOf(schema), 'computed').value) as JsonObject;
  const result = schema.safeParse(inputs);
  const issues = flatten(result.error?.issues ?? []).filter(({ path, code }) => {
    const mayWait = isTemplate && path[0] !== verbatimInput(step);
    // zod also measures the length of a string that stands where it wants a list.
    return !mayWait || !isUndecided(valueAt(inputs, path), code === 'invalid_type');
  });
  const diagnostics = explain(issues, schema, inputs, ['inputs']);
  const misspelt = diagnostics.some(({ code }) => code === 'unknown-key');
  const broken = checkRules(step, inputs).filter(({ code }) => !misspelt || code !== 'missing-key');
  return { value: result.data as JsonObject | undefined, diagnostics: diagnostics.concat(broken) };
}

/** Paths start at the step. */
export function checkLiteralInputs(step: Step, catalog: Catalog): Diagnostic[] {
  return check(step, bracedInputs(step), catalog, true).diagnostics;
}

export function checkEvaluatedInputs(step: Step, evaluated: JsonObject, catalog: Catalog): Checked<JsonObject> {
  const inputs = { ...evaluated };
  for (const key of definitionOf(step).text.prose ?? []) {
    if (typeof inputs[key] === 'object' && inputs[key] !== null) inputs[key] = writeJson(inputs[key]);
  }
  return check(step, inputs, catalog, false);
}
