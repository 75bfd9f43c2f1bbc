export { type PhaseOptions, phasePlanners } from './planners.js';
export { phaseTools } from './tools.js';
