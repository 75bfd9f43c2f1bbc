// Puts selected intents into steps.
import { PlanwrightError } from '../plan/failure.js';
import { stem } from '../text/words.js';
import { findIntent, type Intent, type IntentDomain, type Target } from './domain.js';
import { subIntentFor } from './evidence.js';
import { selection, type Selection } from './identify.js';
import type { SequencingRules } from './rules.js';
import { isVague } from './specifics.js';
import { entryFor } from './thesaurus.js';

/** Each selection, with those that must come first. */
export type Prerequisites = Map<Selection, Selection[]>;

export interface IntentGroup {
  members: Selection[];
  /** Indexes of earlier steps. */
  after: number[];
}

const covers = (one: Selection, { intent, sub }: Target): boolean => one.intent === intent && (!sub || one.sub === sub);

function targetsNamed(names: string[], domain: IntentDomain): Target[] {
  return names.flatMap((name) => findIntent(domain, name) ?? []);
}

/** Adds what the selections require, and what that requires in turn. A cycle is an error. */
export function withPrerequisites(selected: Selection[], domain: IntentDomain, query: string): Prerequisites {
  const vague = isVague(query);
  const all = [...selected];
  const needs: Prerequisites = new Map();
  const visit = (one: Selection, path: Selection[]): void => {
    if (path.includes(one)) {
      const cycle = [...path.slice(path.indexOf(one)), one].map(({ intent }) => intent.name).join(' → ');
      throw new PlanwrightError('cycle', `Circular dependency: the intents form a dependency cycle, ${cycle}.`, {
        hint: 'Remove one of these from "requires_first" in the intent domain.',
      });
    }
    if (needs.has(one)) return;
    const { name, requiresFirst, requiresFirstIfVague } = one.intent;
    const required = targetsNamed([...requiresFirst, ...(vague ? requiresFirstIfVague : [])], domain).map((target) => {
      const present = all.find((other) => covers(other, target));
      if (present) return present;
      const always = targetsNamed(requiresFirst, domain).some(({ intent }) => intent === target.intent);
      const why = always ? '' : ', as the query names no options, technology, quantity or constraint';
      const sub = target.sub ?? subIntentFor(query, target.intent);
      all.push(selection({ ...target, sub }, one.confidence, 'dependency', `Required before ${name}${why}.`));
      return all.at(-1)!;
    });
    for (const other of required) visit(other, [...path, one]);
    needs.set(one, required);
  };
  for (const one of selected) visit(one, []);
  return needs;
}

function isCalled(intent: Intent, word: string): boolean {
  const lower = word.toLowerCase();
  return stem(lower) === stem(intent.name.toLowerCase()) || (entryFor(intent.name)?.names.has(lower) ?? false);
}

function clashes(a: Selection, b: Selection, domain: IntentDomain): boolean {
  const { conflictsWith, uses } = a.intent;
  const named = conflictsWith.includes('*') || targetsNamed(conflictsWith, domain).some((target) => covers(b, target));
  return named || uses.some((resource) => b.intent.uses.includes(resource));
}

/**
 * For each selection, everything that comes before it. Reasons for an order are applied from the strongest down, and one
 * that contradicts a stronger is dropped.
 */
function orderingPairs(
  selections: Selection[],
  ranked: Selection[],
  needs: Prerequisites,
  domain: IntentDomain,
  rules: SequencingRules,
): Map<Selection, Set<Selection>> {
  const before = new Map(ranked.map((one) => [one, new Set<Selection>()]));
  const order = (first: Selection, second: Selection): void => {
    if (first === second || before.get(first)!.has(second)) return;
    for (const [one, earlier] of before) {
      if (one === second || earlier.has(second)) for (const added of [first, ...before.get(first)!]) earlier.add(added);
    }
  };
  const pairs = ranked.flatMap((a) => ranked.filter((b) => b !== a).map((b) => [a, b] as const));
  const where = (holds: (a: Selection, b: Selection) => boolean): void => {
    for (const [a, b] of pairs) if (holds(a, b)) order(a, b);
  };
  const asked = selections.filter(({ addedBy }) => addedBy !== 'dependency');
  where((a, b) => needs.get(b)!.includes(a));
  where((a, b) => targetsNamed(b.intent.requiresFirstIfVague, domain).some((target) => covers(a, target)));
  where((a, b) => b.afterwards === true && asked.includes(a) && asked.indexOf(a) < asked.indexOf(b));
  for (const [earlier, later] of rules.precedence) {
    where(
      (a, b) => a.intent !== b.intent && isCalled(a.intent, earlier) && (later === '*' || isCalled(b.intent, later)),
    );
  }
  where((a, b) => rules.byPriority === true || clashes(a, b, domain) || clashes(b, a, domain));
  return before;
}

/** `selections` are in the order of the query, and hold every prerequisite. */
export function sequenceIntents(
  selections: Selection[],
  needs: Prerequisites,
  domain: IntentDomain,
  rules: SequencingRules,
): IntentGroup[] {
  const ranked = selections.toSorted((a, b) => domain.intents.indexOf(a.intent) - domain.intents.indexOf(b.intent));
  const before = orderingPairs(selections, ranked, needs, domain, rules);
  const isFree = (one: Selection): boolean => needs.get(one)!.length === 0;
  const steps: IntentGroup[] = [];
  const reached: Set<number>[] = [];
  for (let left = ranked, overflow = false; left.length > 0;) {
    const waiting = left;
    const ready = waiting.filter((one) => !waiting.some((other) => before.get(one)!.has(other)));
    const together = isFree(ready[0]!) ? ready.filter(isFree) : [ready[0]!];
    const members = together.slice(0, rules.maxParallel);
    const precedes = (step: IntentGroup): boolean =>
      members.some((one) => step.members.some((other) => before.get(one)!.has(other)));
    const earlier = [...steps.keys()].filter(
      (index) => precedes(steps[index]!) || (overflow && index === steps.length - 1),
    );
    steps.push({ members, after: earlier.filter((index) => !earlier.some((other) => reached[other]!.has(index))) });
    reached.push(new Set(earlier.flatMap((index) => [index, ...reached[index]!])));
    overflow = together.length > members.length;
    left = waiting.filter((one) => !members.includes(one));
  }
  return steps;
}
