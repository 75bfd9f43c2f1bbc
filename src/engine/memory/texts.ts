// How alike texts are: the cosine of their TF-IDF vectors, over terms and pairs of neighbouring terms.

const PAIR_WORTH = 0.5;

interface Vector {
  ids: Int32Array;
  values: Float64Array;
}

function withPairs(terms: string[]): Set<string> {
  const features = new Set(terms);
  for (let at = 1; at < terms.length; at++) features.add(`${terms[at - 1]} ${terms[at]}`);
  return features;
}

export class TextIndex {
  private readonly ids = new Map<string, number>();
  /** For each feature, the texts that have it. */
  private readonly holders: number[][] = [];
  private readonly worths: number[];
  private readonly vectors: Vector[];
  private readonly lengths: Float64Array;
  private readonly scratch: Float64Array;

  /** Each text is given as its terms. */
  constructor(texts: string[][]) {
    const featureIds = texts.map((terms, place) =>
      Int32Array.from([...withPairs(terms)], (feature) => {
        if (!this.ids.has(feature)) this.ids.set(feature, this.holders.push([]) - 1);
        const id = this.ids.get(feature)!;
        this.holders[id]!.push(place);
        return id;
      }),
    );
    this.lengths = new Float64Array(texts.length);
    this.worths = Array.from(this.ids, ([feature, id]) => this.worth(feature, this.holders[id]!.length));
    this.scratch = new Float64Array(this.holders.length);
    this.vectors = featureIds.map((ids, place) => {
      const values = new Float64Array(ids.length).map((_, at) => this.worths[ids[at]!]!);
      const length = Math.sqrt(values.reduce((sum, value) => sum + value * value, 0)) || 1;
      this.lengths[place] = length;
      return { ids, values: values.map((value) => value / length) };
    });
  }

  private worth(feature: string, holders: number): number {
    return (feature.includes(' ') ? PAIR_WORTH : 1) * (1 + Math.log((1 + this.lengths.length) / (1 + holders)));
  }

  holding(term: string): number[] {
    return this.holders[this.ids.get(term) ?? -1] ?? [];
  }

  /** Terms never seen count towards the length, so that a text about something new is like no other. */
  likeness(terms: string[]): Float64Array {
    const scores = new Float64Array(this.lengths.length);
    let squares = 0;
    for (const feature of withPairs(terms)) {
      const holders = this.holding(feature);
      const square = this.worth(feature, Math.max(1, holders.length)) ** 2;
      squares += square;
      for (let at = 0; at < holders.length; at++) scores[holders[at]!]! += square;
    }
    const length = Math.sqrt(squares) || 1;
    for (let place = 0; place < scores.length; place++) scores[place]! /= length * this.lengths[place]!;
    return scores;
  }

  /** The lower half of the matrix of how alike these texts are to each other. */
  among(places: number[]): Float64Array {
    const { scratch } = this;
    const matrix = new Float64Array(places.length ** 2);
    for (const [row, place] of places.entries()) {
      const one = this.vectors[place]!;
      for (let at = 0; at < one.ids.length; at++) scratch[one.ids[at]!] = one.values[at]!;
      for (let column = 0; column <= row; column++) {
        const { ids, values } = this.vectors[places[column]!]!;
        let sum = 0;
        for (let at = 0; at < ids.length; at++) sum += scratch[ids[at]!]! * values[at]!;
        matrix[row * places.length + column] = sum;
      }
      for (const id of one.ids) scratch[id] = 0;
    }
    return matrix;
  }
}
