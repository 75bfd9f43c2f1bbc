import { didYouMean, listed } from '../../plan/suggest.js';

/** A search reads every id, so a large plan with many mistakes gets suggestions for the first few only. */
const COMPARISONS = 500_000;

/** Gives hints for names that match none of these task ids. */
export function taskHints(ids: readonly string[]): (name: string) => string {
  let compared = 0;
  const search = (name: string): string | undefined => {
    const several = name.split(/[\s,;]+/).filter(Boolean);
    if (several.length > 1) return `For several tasks, write a list: [${several.join(', ')}].`;
    const fuller = ids.filter((id) => id.split(/[-_.:]/).includes(name));
    if (fuller.length > 1) return `"${name}" could mean ${listed(fuller, 'or')}. Write the whole id.`;
    return didYouMean(name, fuller.length === 1 ? fuller : ids);
  };
  return (name) => {
    const hint = compared < COMPARISONS ? search(name) : undefined;
    compared += ids.length;
    return hint ?? 'Add that task, or remove the mention of it.';
  };
}
