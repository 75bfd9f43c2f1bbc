import { error } from '../../../plan/diagnostics.js';
import { planSettings } from '../../../sources/domain/actions.js';
import type { Action } from '../../../sources/domain/schema.js';
import { seconds, usd } from '../../../text/format.js';
import type { Catalog } from '../../catalog.js';
import type { Draft, Goal } from '../planner.js';
import { assemble, type Choices, optionsInUse } from './assemble.js';
import { encode, type Encoded } from './encode.js';
import { branchesLeftOut, choiceNotes, explainImpossible } from './explain.js';
import { type Price, priceAction, searchWeight, whatStops } from './judge.js';
import { NO_PROGRESS, type Progress } from './progress.js';
import { cheapestChains } from './search/chains.js';
import { cheapest } from './search/cheapest.js';
import { NONE, UNUSABLE } from './search/problem.js';
import { domainGoal } from './select.js';

const FREE: Price = { costUsd: 0, seconds: 0 };

function cheapestWithout(
  excluded: (string | undefined)[],
  actions: Action[],
  encoded: Encoded,
): (Choices & { proven: boolean }) | { choice: Int32Array } {
  const usable = (option: number): boolean => excluded[option] === undefined;
  const problem = {
    options: encoded.options.map((option, at) => (usable(at) ? option : UNUSABLE)),
    providers: encoded.providers.map((ways) => (ways.every(usable) ? ways : ways.filter(usable))),
    goal: encoded.goal,
  };
  const { choice, proven } = cheapest(problem);
  if (problem.goal.some((fact) => choice[fact] === NONE)) return { choice };
  return { actions, encoded, problem, choice, used: optionsInUse(problem, choice), proven };
}

/** The quickest choices, if the given ones cannot keep to the time limit and those can. */
function quicker(found: Choices, prices: Price[], limit: number): Choices | undefined {
  const { problem, used } = found;
  const rules = { weights: prices.map((price) => price.seconds), combine: 'max' } as const;
  const options = problem.options.map((option, at) => (used.has(at) ? option : UNUSABLE));
  const inTime = (ends: Float64Array): boolean => problem.goal.every((fact) => ends[fact]! <= limit);
  if (inTime(cheapestChains({ ...problem, options }, rules).cost)) return undefined;
  const { cost, via } = cheapestChains(problem, rules);
  return inTime(cost) ? { ...found, choice: via, used: optionsInUse(problem, via) } : undefined;
}

export function planBackward(goal: Goal, catalog: Catalog, progress: Progress = NO_PROGRESS): Draft {
  const { value: selected, diagnostics } = domainGoal(goal);
  if (!selected) return { diagnostics, final: true };
  const { domain, wanted } = selected;
  if (wanted.steps) {
    const message = `The goal "${wanted.name}" is made of steps, which only the strategy "htn" breaks down.`;
    return { diagnostics: [error('wrong-strategy', message, { hint: 'Use --strategy htn, or auto.' })], final: true };
  }

  const { actions } = domain;
  const encoded = encode(domain, wanted, progress);
  const hasChoice = encoded.providers.some((ways) => ways.length > 1);
  const stops = whatStops(domain, goal, catalog);
  const barred: (string | undefined)[] = [];
  const unwanted: (string | undefined)[] = [];
  const prices = actions.map((action, at) => {
    const settled = progress.settled.has(action.taskId);
    const unfit = action.parameters?.length ? 'has parameters, which only a method can fill' : undefined;
    barred.push(settled ? undefined : (unfit ?? progress.avoided.get(action.taskId) ?? stops.forbidden(action)));
    unwanted.push(barred[at] ?? (hasChoice && !settled ? stops.unavailable(action) : undefined));
    if (settled || !hasChoice) return FREE;
    const price = priceAction(action, domain, catalog);
    encoded.options[at]!.weight = searchWeight(price);
    return price;
  });

  let found = cheapestWithout(unwanted, actions, encoded);
  // When every way needs something that this worker lacks, the validator is the one to say what to add.
  const lacksSomething = unwanted.some((why, at) => why !== barred[at]);
  if (lacksSomething && (!('used' in found) || branchesLeftOut(found).length > 0))
    found = cheapestWithout(barred, actions, encoded);
  if (!('used' in found)) {
    return {
      diagnostics: [explainImpossible({ wanted, actions, encoded, choice: found.choice, barred })],
      final: true,
    };
  }

  const limit = Math.min(goal.constraints.timeLimit ?? Infinity, domain.constraints?.timeLimit ?? Infinity);
  const quickest = hasChoice && limit < Infinity ? quicker(found, prices, limit) : undefined;
  const chosen = quickest ?? found;
  const describe = (option: number): string => {
    const price = prices[option]!;
    return (
      unwanted[option] ?? (price === FREE ? 'has run' : `takes ${usd(price.costUsd)} and ${seconds(price.seconds)}`)
    );
  };
  const notes = [
    ...(quickest ? [`The cheapest plan cannot end within ${seconds(limit)}, so this is the quickest.`] : []),
    ...(quickest || found.proven ? [] : ['The search reached its limit, so a cheaper plan may exist.']),
    ...(hasChoice ? choiceNotes(chosen, describe) : []),
  ];
  const metadata = { agentId: 'domain', ...(notes.length > 0 && { notes }) };
  const plan = { goal: goal.text, ...planSettings(domain), ...assemble(chosen, wanted, progress), metadata };
  return { plan, diagnostics: branchesLeftOut(chosen), final: true };
}
