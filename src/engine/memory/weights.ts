// The weights that every memory starts from, one for each feature. `eval/tune.ts` fits all but the edges'.

export const LAYERS = ['alone', 'company', 'order', 'edge'] as const;
export type Layer = (typeof LAYERS)[number];
export type Weights = Record<Layer, number[]>;

/** With nothing to go by, a task waits for the one before it and for no other. */
const edge = [0.3, 1, 0.3, 0.3, 0.3, 0.8, -2.5, 0.3, 1, 0.3, 0.3, 0.5];

export const PRIORS: Record<'plain' | 'withEncoder', Weights> = {
  plain: {
    alone: [
      -6.36, 3.91, 0.51, 0.82, -1.67, 4.79, -0.9, 0.79, 0.59, 0.01, 1.92, 2.13, 0.02, 1.91, 2.64, -0.98, -0.09, 0.34,
      0.17,
    ],
    company: [0.54, 0.81, -0.3, 0.52, -0.96, 0.32, 0.54, -0.29, 0.84, 2.6, -0.93, 0.36],
    order: [0.64, 0.13, 1.54, 0.74, 1.2],
    edge,
  },
  withEncoder: {
    alone: [
      -7.79, 3.09, 0.75, 4.12, -1.8, 3.41, 0.27, 1.21, -0.81, -0.61, 0.73, 1.83, -0.25, 2.29, 2.14, -1.02, -0.09, 0.21,
      0.17, -0.17, 0.33, 1.17, 1.84, 0.64,
    ],
    company: [0.26, 0.82, -0.33, 0.55, -0.85, 0.37, 1.02, -0.83, 0.78, 1.84, -0.46, 0.31],
    order: [0.51, 0.11, 1.73, 0.66, 1.18],
    edge,
  },
};
