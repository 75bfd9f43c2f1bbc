import { type Diagnostic, error, warning } from '../../../plan/diagnostics.js';
import { didYouMean, listed } from '../../../plan/suggest.js';
import type { Action, DomainGoal } from '../../../sources/domain/schema.js';
import type { Choices } from './assemble.js';
import type { Encoded } from './encode.js';
import { NONE } from './search/problem.js';

const MOST_CAUSES = 8;
const MOST_NOTES = 10;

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
  const { options, providers, goal, names } = encoded;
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

/** For each fact that had a choice of providers, what was taken and what was not. */
export function choiceNotes(
  { actions, encoded, problem, choice, used }: Choices,
  describe: (option: number) => string,
): string[] {
  const { providers, names } = encoded;
  const isLeft = (way: number): boolean => !used.has(way);
  const contested = new Set<number>();
  const consider = (fact: number): unknown =>
    providers[fact]!.length > 1 && providers[fact]!.some(isLeft) && contested.add(fact);
  problem.goal.forEach(consider);
  for (const option of used) problem.options[option]!.needs.forEach(consider);
  const about = (option: number): string => `${actions[option]!.taskId} ${describe(option)}`;
  const notes = [...contested].slice(0, MOST_NOTES).map((fact) => {
    const ways = [choice[fact]!, ...providers[fact]!.filter(isLeft).slice(0, MOST_CAUSES)];
    return `"${names[fact]}" comes from ${actions[ways[0]!]!.taskId}: ${ways.map(about).join('; ')}.`;
  });
  return contested.size > MOST_NOTES ? [...notes, `${contested.size - MOST_NOTES} more facts had a choice.`] : notes;
}

export function branchesLeftOut({ actions, encoded, choice, used }: Choices): Diagnostic[] {
  const conditionals = encoded.branches.size > 0 ? [...used] : [];
  return conditionals.flatMap((option) => {
    const { taskId } = actions[option]!;
    const missing = encoded.options[option]!.brings.filter((fact) => choice[fact] === NONE);
    return missing.map((fact) =>
      warning(
        'branch-left-out',
        `"${encoded.names[fact]}" cannot run, so it is left out of the branches of "${taskId}".`,
        {
          taskId,
          hint: 'Check that what it needs is provided, and that no constraint forbids it.',
        },
      ),
    );
  });
}
