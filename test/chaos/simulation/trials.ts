export * from '../../../src/engine/estimator/trials.js';

/** Estimating how long each plan takes, trial by trial, would be a third of the simulation's work. */
export const MOST_TRIALS = 0;
