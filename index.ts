// The public API. `planwright/client` and `planwright/worker` give parts of it and load less.
export * from './client.js';
export * from './worker.js';

// Extending a worker. `z` is the zod that tool schemas are read with.
export { z } from 'zod';
export { defineTool, type Tool, type ToolContext } from './src/adapters/define-tool.js';
export type { Draft, Goal, Planner, PlanningContext, PlanState } from './src/engine/planner/planner.js';

// The pure engine, which needs no server.
export { loadCatalog } from './src/adapters/load-catalog.js';
export { type Estimation, simulate } from './src/engine/estimator/index.js';
export { checkPlan } from './src/engine/pipeline.js';
export { diffPlans, type PlanDiff } from './src/plan/diff.js';
export { readDomainFile } from './src/sources/domain/index.js';
export { readPlanFile } from './src/sources/plan-file.js';
export { renderGraph } from './src/views/graph/index.js';

export { route, type RouteOptions } from './src/routing/route.js';
export { planOfRouting } from './src/routing/plan.js';

export type { ConfigFile } from './src/adapters/config/index.js';
export type { Catalog } from './src/engine/catalog.js';
export type { DomainFile } from './src/sources/domain/schema.js';
