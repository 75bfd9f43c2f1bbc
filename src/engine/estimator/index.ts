export { ceilingOf, declaredCost, requestCeiling, usageCost } from './cost.js';
