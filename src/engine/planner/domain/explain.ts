import { type Diagnostic, error } from '../../../plan/diagnostics.js';
import { didYouMean, listed } from '../../../plan/suggest.js';
import type { Action, DomainGoal } from '../../../sources/domain/schema.js';
import { type Encoded, providersIn } from './encode.js';
import { NONE } from './search/problem.js';

const MOST_CAUSES = 8;

export interface DeadEnd {
  wanted: DomainGoal;
  actions: Action[];
  encoded: Encoded;
  /** By fact, NONE if it cannot be reached. */
  choice: Int32Array;
  /** By action, why it may not be used. */
  barred: (string | undefined)[];
}

/** Follows the goal down to the facts that are missing for a reason of their own. */
export function explainImpossible({ wanted, actions, encoded, choice, barred }: DeadEnd): Diagnostic {
  const { options, goal, names } = encoded;
  const providers = providersIn(options, names.length);
  const neededBy = new Map(goal.filter((fact) => choice[fact] === NONE).map((fact) => [fact, 'the goal']));
  const causes = new Set<string>();
  let unprovided: string | undefined;
  for (const [fact, consumer] of neededBy) {
    if (providers[fact]!.length === 0) {
      causes.add(`nothing provides "${names[fact]}", which ${consumer} needs`);
      unprovided ??= names[fact];
    }
    for (const option of providers[fact]!) {
      const id = `"${actions[option]!.taskId}"`;
      const gives = encoded.facts.get(names[fact]!) === fact ? `, which provides "${names[fact]}",` : '';
      if (barred[option] !== undefined) causes.add(`${id}${gives} ${barred[option]}`);
      else
        for (const need of options[option]!.needs)
          if (choice[need] === NONE && !neededBy.has(need)) neededBy.set(need, id);
    }
  }
  const circular = causes.size === 0;
  if (circular)
    causes.add(`${listed([...neededBy.keys()].map((fact) => `"${names[fact]}"`))} can only be had in a cycle`);
  const rest = causes.size > MOST_CAUSES ? `; and ${causes.size - MOST_CAUSES} more` : '';
  const provided = names.filter((_, fact) => providers[fact]!.length > 0);
  const hint = circular
    ? 'Add an action that provides one of them without needing the others.'
    : ((unprovided && didYouMean(unprovided, provided)) ?? 'Add an action that provides what is missing another way.');
  const message = `The goal "${wanted.name}" is impossible: ${[...causes].slice(0, MOST_CAUSES).join('; ')}${rest}.`;
  return error('impossible-goal', message, { hint });
}
