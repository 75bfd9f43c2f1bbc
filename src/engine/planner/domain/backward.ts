import { error } from '../../../plan/diagnostics.js';
import { listed } from '../../../plan/suggest.js';
import { settingsOf } from '../../../sources/domain/actions.js';
import type { Action } from '../../../sources/domain/schema.js';
import { seconds, usd } from '../../../views/text.js';
import type { Catalog } from '../../catalog.js';
import type { Draft, Goal } from '../planner.js';
import { assemble, type Choices, optionsInUse } from './assemble.js';
import { encode, type Encoded, providersIn } from './encode.js';
import { explainImpossible } from './explain.js';
import { type Price, weightOf, whatStops, priceOf } from './judge.js';
import { NO_PROGRESS, type Progress } from './progress.js';
import { cheapestChains } from './search/chains.js';
import { cheapest } from './search/cheapest.js';
import { NONE, type Problem, UNUSABLE } from './search/problem.js';
import { goalIn } from './select.js';

const MOST_NOTES = 10;
const FREE: Price = { costUsd: 0, seconds: 0 };

function problemOf({ options, goal, names }: Encoded, weights: number[], usable: (option: number) => boolean): Problem {
  const weighed = options.map((option, at) => (usable(at) ? { ...option, weight: weights[at]! } : UNUSABLE));
  return { options: weighed, providers: providersIn(weighed, names.length), goal };
}

/** The quickest choices, if the given ones cannot keep to the time limit and those can. */
function quicker(problem: Problem, choice: Int32Array, prices: Price[], limit: number): Int32Array | undefined {
  const rules = { weights: prices.map((price) => price.seconds), combine: 'max' } as const;
  const used = optionsInUse(problem, choice);
  const options = problem.options.map((option, at) => (used.has(at) ? option : UNUSABLE));
  const inTime = (ends: Float64Array): boolean => problem.goal.every((fact) => ends[fact]! <= limit);
  if (inTime(cheapestChains({ ...problem, options }, rules).cost)) return undefined;
  const quickest = cheapestChains(problem, rules);
  return inTime(quickest.cost) ? quickest.via : undefined;
}

function choiceNotes({ actions, encoded, problem, choice }: Choices, describe: (option: number) => string): string[] {
  const used = optionsInUse(problem, choice);
  const providers = providersIn(encoded.options, encoded.names.length);
  const needed = new Set(problem.goal);
  for (const option of used) for (const fact of problem.options[option]!.needs) needed.add(fact);
  const contested = [...needed].filter((fact) => providers[fact]!.some((way) => !used.has(way)));
  const notes = contested.slice(0, MOST_NOTES).map((fact) => {
    const rivals = providers[fact]!.filter((way) => !used.has(way));
    const named = (option: number): string => `${actions[option]!.taskId} (${describe(option)})`;
    return `For "${encoded.names[fact]}": ${named(choice[fact]!)}, not ${listed(rivals.map(named), 'or')}.`;
  });
  return contested.length > MOST_NOTES
    ? [...notes, `${contested.length - MOST_NOTES} more facts had a choice.`]
    : notes;
}

export function planBackward(goal: Goal, catalog: Catalog, progress: Progress = NO_PROGRESS): Draft {
  const { value: selected, diagnostics } = goalIn(goal);
  if (!selected) return { diagnostics, final: true };
  const { domain, wanted } = selected;
  if (wanted.steps) {
    const message = `The goal "${wanted.name}" is made of steps, which only the strategy "htn" breaks down.`;
    return { diagnostics: [error('wrong-strategy', message, { hint: 'Use --strategy htn, or auto.' })], final: true };
  }

  const { actions } = domain;
  const isSettled = (action: Action): boolean => progress.settled.has(action.taskId);
  const encoded = encode(domain, wanted, progress);
  const stops = whatStops(domain, goal, catalog);
  const barred = actions.map((action) => {
    if (isSettled(action)) return undefined;
    return action.parameters?.length
      ? 'has parameters'
      : (progress.avoided.get(action.taskId) ?? stops.forbidden(action));
  });
  const unavailable = actions.map((action) => (isSettled(action) ? undefined : stops.unavailable(action)));
  const prices = actions.map((action) => (isSettled(action) ? FREE : priceOf(action, domain, catalog)));
  const weights = prices.map((price) => (price === FREE ? 0 : weightOf(price)));

  const solve = (usable: (option: number) => boolean): Choices & { proven: boolean; solved: boolean } => {
    const problem = problemOf(encoded, weights, usable);
    const { choice, proven } = cheapest(problem);
    return { actions, encoded, problem, choice, proven, solved: problem.goal.every((fact) => choice[fact] !== NONE) };
  };
  let found = solve((option) => (barred[option] ?? unavailable[option]) === undefined);
  // When the only way needs something that this worker lacks, the validator is the one to say what to add.
  if (!found.solved && unavailable.some(Boolean)) found = solve((option) => barred[option] === undefined);
  if (!found.solved) return { diagnostics: [explainImpossible({ ...found, wanted, barred })], final: true };

  const limit = Math.min(goal.constraints.timeLimit ?? Infinity, domain.constraints?.timeLimit ?? Infinity);
  const quickest = limit === Infinity ? undefined : quicker(found.problem, found.choice, prices, limit);
  if (quickest) found.choice = quickest;

  const describe = (option: number): string =>
    barred[option] ??
    unavailable[option] ??
    (isSettled(actions[option]!) ? 'already run' : usd(prices[option]!.costUsd));
  const notes = [
    ...(quickest ? [`The cheapest plan cannot end within ${seconds(limit)}, so this is the quickest.`] : []),
    ...(found.proven || quickest ? [] : ['The search reached its limit, so a cheaper plan may exist.']),
    ...choiceNotes(found, describe),
  ];
  const metadata = { agentId: 'domain', ...(notes.length > 0 && { notes }) };
  return {
    plan: { goal: goal.text, ...settingsOf(domain), ...assemble(found, wanted, progress), metadata },
    final: true,
  };
}
