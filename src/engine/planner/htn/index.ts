import { domainPlanner } from '../domain/index.js';
export const htnPlanner = { ...domainPlanner, name: 'htn' };
