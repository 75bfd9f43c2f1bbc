import { graphPlanner } from './graph.js';
import { hierarchicalPlanner } from './hierarchical.js';
import { htnPlanner } from '../planner/htn/index.js';
import type { Planner } from '../planner/planner.js';
import { plannerExecutor } from './planner-executor.js';
import { reactPlanner } from './react.js';
import { sequentialPlanner } from './sequential.js';
import { treeSearchPlanner } from './tree-search.js';

export const builtInPlanners: Planner[] = [
  sequentialPlanner,
  graphPlanner,
  hierarchicalPlanner,
  treeSearchPlanner,
  reactPlanner,
  plannerExecutor,
  htnPlanner,
];
