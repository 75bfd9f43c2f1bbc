import { dot } from './linear.js';

/** A sentence encoder's unit vector for a text. */
export type Embedding = Float32Array;

export interface Encoder {
  /** Its name or folder. */
  id: string;
  encode(texts: string[]): Promise<Embedding[]>;
}

/** One byte for each number. The scale is left out, since the vector's length is known to be 1. */
export function packEmbedding(vector: Float32Array): string {
  const largest = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  return Buffer.from(Int8Array.from(vector, (value) => Math.round((127 * value) / largest)).buffer).toString('base64');
}

export function unpackEmbedding(packed: string): Embedding {
  const vector = new Float32Array(new Int8Array(Buffer.from(packed, 'base64')));
  const length = Math.sqrt(dot(vector, vector)) || 1;
  for (let at = 0; at < vector.length; at++) vector[at]! /= length;
  return vector;
}

/** Packed vectors, by their texts. */
export interface Known {
  get(text: string): string | undefined;
  set(text: string, vector: string): unknown;
}

/** Asks `encoder` only for the texts that `known` lacks, and adds them. A kept vector equals a fresh one. */
export function withKnown(encoder: Encoder, known: Known): Encoder {
  return {
    id: encoder.id,
    async encode(texts) {
      const unknown = [...new Set(texts)].filter((text) => known.get(text) === undefined);
      const vectors = unknown.length > 0 ? await encoder.encode(unknown) : [];
      const fresh = new Map(unknown.map((text, at) => [text, packEmbedding(vectors[at]!)]));
      for (const [text, vector] of fresh) known.set(text, vector);
      return texts.map((text) => unpackEmbedding(fresh.get(text) ?? known.get(text)!));
    },
  };
}
