// Regression at the sizes that a suggestion needs: a few dozen unknowns.

/** Solves `matrix · x = right` by Cholesky's method. It reads and overwrites the lower half of the matrix. */
export function solve(matrix: Float64Array, right: ArrayLike<number>): Float64Array {
  const size = right.length;
  const x = Float64Array.from(right);
  for (let row = 0; row < size; row++) {
    for (let column = 0; column <= row; column++) {
      let sum = matrix[row * size + column]!;
      for (let at = 0; at < column; at++) sum -= matrix[row * size + at]! * matrix[column * size + at]!;
      matrix[row * size + column] = row === column ? Math.sqrt(sum) : sum / matrix[column * size + column]!;
    }
    for (let at = 0; at < row; at++) x[row]! -= matrix[row * size + at]! * x[at]!;
    x[row]! /= matrix[row * size + row]!;
  }
  for (let row = size - 1; row >= 0; row--) {
    for (let at = row + 1; at < size; at++) x[row]! -= matrix[at * size + row]! * x[at]!;
    x[row]! /= matrix[row * size + row]!;
  }
  return x;
}

export function dot(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += a[at]! * b[at]!;
  return sum;
}

export const logit = (share: number): number => Math.log((share + 1e-4) / (1 - share + 1e-4));

export function chance(weights: number[], features: number[]): number {
  return 1 / (1 + Math.exp(-dot(features, weights)));
}

export interface Case {
  features: number[];
  right: boolean;
}

const STEPS = 12;
/** A whole Newton step can overshoot when the start is far off. */
const LONGEST_STEP = 3;

/** Logistic regression whose weights are drawn towards `prior`, so that a few cases change them only a little. */
export function fitLogistic(cases: Case[], prior: number[], pull: number): number[] {
  const size = prior.length;
  let weights = prior;
  for (let step = 0; step < STEPS; step++) {
    const slope = weights.map((weight, at) => pull * (prior[at]! - weight));
    const curve = new Float64Array(size * size);
    for (let at = 0; at < size; at++) curve[at * size + at] = pull;
    for (const { features, right } of cases) {
      const given = chance(weights, features);
      for (let row = 0; row < size; row++) {
        slope[row]! += (Number(right) - given) * features[row]!;
        const scale = given * (1 - given) * features[row]!;
        for (let column = 0; column <= row; column++) curve[row * size + column]! += scale * features[column]!;
      }
    }
    const change = solve(curve, slope);
    const longest = Math.max(...change.map(Math.abs));
    weights = weights.map((weight, at) => weight + change[at]! * Math.min(1, LONGEST_STEP / longest));
    if (longest < 0.01) break;
  }
  return weights;
}

/** The places of the `count` highest scores above zero, highest first. Of equals, the earlier comes first. */
export function highest(scores: ArrayLike<number>, count: number): number[] {
  const best: number[] = [];
  for (let place = 0; place < scores.length; place++) {
    const score = scores[place]!;
    if (score <= (best.length < count ? 0 : scores[best[count - 1]!]!)) continue;
    let at = Math.min(best.length, count - 1);
    for (; at > 0 && scores[best[at - 1]!]! < score; at--) best[at] = best[at - 1]!;
    best[at] = place;
  }
  return best;
}
