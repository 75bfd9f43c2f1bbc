import type { Constraints } from '../../plan/schema.js';
import type { Catalog } from '../catalog.js';
import { executorModel, plannerModel } from '../planner/model/choice.js';
import type { Findings } from './findings.js';

export interface Choice {
  strategy: string;
  /** Completes "This strategy was chosen because ...". */
  why: string;
}

/** The first rule that fits. The dearer strategies need a reason; `graph` needs none. */
export function chooseStrategy(
  { analysis, exploratory }: Findings,
  catalog: Catalog,
  constraints: Constraints,
): Choice {
  const { complexity, requiredOutputs, dependencies, risks, availableTools } = analysis;
  if (exploratory && availableTools.length > 0) {
    const hasCheaper = executorModel(catalog, constraints)?.id !== plannerModel(catalog, constraints).value?.id;
    return hasCheaper && complexity !== 'simple'
      ? {
          strategy: 'planner-executor',
          why: 'the work is open-ended, has several parts, and a cheaper model can do them',
        }
      : { strategy: 'react', why: 'each step depends on what the last one finds' };
  }
  if (complexity === 'complex' && requiredOutputs.length > 1) {
    return { strategy: 'hierarchical', why: `the goal is complex and has ${requiredOutputs.length} parts` };
  }
  if (complexity !== 'simple' && risks.length >= 3) {
    return { strategy: 'tree-search', why: `with ${risks.length} risks it pays to compare several plans` };
  }
  if (complexity === 'simple' && requiredOutputs.length <= dependencies.length + 1) {
    return { strategy: 'sequential', why: 'the goal is simple and nothing in it can run side by side' };
  }
  return { strategy: 'graph', why: 'the steps can be listed in advance, and some may run side by side' };
}
