// Half of a surrogate pair is not UTF-8, and Temporal and model providers refuse it.

/** The start of a text, of at most so many UTF-16 units, cut between characters. */
export function startOf(text: string, length: number): string {
  return text.length <= length ? text : text.slice(0, length).replace(/\p{Surrogate}$/u, '');
}

/** The end of a text, likewise. */
export function tailOf(text: string, length: number): string {
  return text.length <= length ? text : text.slice(text.length - length).replace(/^\p{Surrogate}/u, '');
}
