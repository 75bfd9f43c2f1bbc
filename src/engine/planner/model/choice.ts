// Which model plans, and which one carries the steps out.
import { type Checked, error } from '../../../plan/diagnostics.js';
import type { Constraints } from '../../../plan/schema.js';
import { type Catalog, findModel, type ModelInfo } from '../../catalog.js';
import { modelAllowed } from '../../constraints.js';
import { HOW_TO_CONFIGURE } from '../../model.js';

export const MODEL_STRATEGIES: ReadonlySet<string> = new Set([
  'sequential',
  'graph',
  'hierarchical',
  'tree-search',
  'react',
  'planner-executor',
]);

function permitted(catalog: Catalog, constraints: Constraints): ModelInfo[] {
  return Object.values(catalog.models).filter((model) => modelAllowed(model, constraints));
}

/** The goal is sent to this model, so region and compliance rules bind it as they bind a task's. */
export function plannerModel(catalog: Catalog, constraints: Constraints): Checked<ModelInfo> {
  const preferred = findModel(catalog, 'planner');
  const value = preferred && modelAllowed(preferred, constraints) ? preferred : permitted(catalog, constraints)[0];
  if (value) return { value, diagnostics: [] };
  const problem = preferred
    ? error('impossible-goal', 'No configured model meets the region and compliance constraints, so none may plan.', {
        hint: 'Declare "regions" and "compliance" for a model that meets them, or plan from a domain file.',
      })
    : error('no-model', 'There is neither a domain for this goal nor a model to plan it.', {
        hint: `Pass --domain FILE to plan with no model. Or: ${HOW_TO_CONFIGURE}`,
      });
  return { diagnostics: [problem] };
}

const priceOf = ({ price, agent }: ModelInfo): number => (price && !agent ? price.input + price.output : Infinity);

/** The `simple` tier if there is one, else the cheapest. */
export function executorModel(catalog: Catalog, constraints: Constraints): ModelInfo | undefined {
  const models = permitted(catalog, constraints);
  return models.find(({ name }) => name === 'simple') ?? models.toSorted((a, b) => priceOf(a) - priceOf(b))[0];
}
