/** One way to get some facts. Facts and options are numbered from 0. */
export interface Option {
  /** A whole number, so that sums are exact and ties are real. */
  weight: number;
  needs: number[];
  provides: number[];
  /** Facts that must be in the plan too if they can be, though the option does not wait for them. */
  brings: number[];
}

export interface Problem {
  options: Option[];
  /** By fact, the options that provide it. */
  providers: number[][];
  goal: number[];
}

export const NONE = -1;

export const UNUSABLE: Option = { weight: 0, needs: [], provides: [], brings: [] };
