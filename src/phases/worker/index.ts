export { phasePlanners } from './planners.js';
export { phaseTools } from './tools.js';
