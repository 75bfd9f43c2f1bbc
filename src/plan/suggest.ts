const LONGEST = 128;

/** `depends_on`, `Depends-On` and `dependsOn` all fold to the same text. */
export function fold(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_-]/g, '');
}

/** Insertions, deletions, changes and swaps of neighbours. Gives up, with `Infinity`, past `most`. */
function distance(a: string, b: string, most: number): number {
  if (Math.abs(a.length - b.length) > most) return Infinity;
  let older: number[] = [];
  let old = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swap = j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? older[j - 2] : undefined;
      const change = (old[j - 1] ?? 0) + (a[i - 1] === b[j - 1] ? 0 : 1);
      row.push(Math.min(change, (old[j] ?? 0) + 1, (row[j - 1] ?? 0) + 1, (swap ?? Infinity) + 1));
    }
    if (Math.min(...row) > most) return Infinity;
    [older, old] = [old, row];
  }
  return old[b.length] ?? Infinity;
}

/** People seldom get the first letter wrong, and "resign" is no slip for "design". */
export const isOneSlipFrom = (typed: string, word: string): boolean =>
  typed[0] === word[0] && distance(typed, word, 1) === 1;

/** The candidate that `name` is most likely a slip for: a close spelling, or else one that contains the other. */
export function nearest(name: string, candidates: Iterable<string>): string | undefined {
  if (name.length > LONGEST) return undefined;
  const wanted = fold(name);
  let most = Math.max(1, Math.floor(wanted.length / 3));
  let close: string | undefined;
  let related: string | undefined;
  for (const candidate of candidates) {
    const folded = fold(candidate);
    if (folded === wanted) return candidate;
    const edits = distance(wanted, folded, most);
    if (edits <= most && edits < Math.max(wanted.length, folded.length)) [close, most] = [candidate, edits - 1];
    else if (Math.min(wanted.length, folded.length) > 2 && (folded.includes(wanted) || wanted.includes(folded))) {
      related ??= candidate;
    }
  }
  return close ?? related;
}

/** `a, b and c`, cut short after a dozen. */
export function listed(names: readonly string[], conjunction = 'and'): string {
  if (names.length > 12) return `${names.slice(0, 12).join(', ')} ${conjunction} ${names.length - 12} more`;
  return names.length < 2 ? names.join('') : `${names.slice(0, -1).join(', ')} ${conjunction} ${names.at(-1)}`;
}

export function didYouMean(name: string, candidates: Iterable<string>): string | undefined {
  const found = nearest(name, candidates);
  return found === undefined ? undefined : `Did you mean "${found}"?`;
}

/** A hint for a wrong name: the nearest one, or else all of them. */
export function suggest(name: string, candidates: readonly string[]): string | undefined {
  return didYouMean(name, candidates) ?? (candidates.length > 0 ? `Use ${listed(candidates, 'or')}.` : undefined);
}
