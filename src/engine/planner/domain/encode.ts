// Numbers a domain's facts and actions for the search. Option `i` is `domain.actions[i]`.
import { actionRequirements, goalRequirements, type Requirements } from '../../../sources/domain/actions.js';
import type { Domain, DomainGoal } from '../../../sources/domain/schema.js';
import { BRANCHES, branchesOf, branchOf } from '../../graph/link.js';
import type { Progress } from './progress.js';
import type { Option } from './search/problem.js';

export interface Encoded {
  /** With no weights yet, and with the actions that may not be used. */
  options: Option[];
  /** By fact, the options that provide it. */
  providers: number[][];
  goal: number[];
  /** By number, a fact's name, or the id of an action that is needed by name. */
  names: string[];
  /** The number of each fact, but for those that hold from the start. */
  facts: Map<string, number>;
  branches: ReturnType<typeof branchesOf>;
}

export function distinct<T>(items: T[]): T[] {
  return items.length < 8 && items.every((item, at) => items.indexOf(item) === at) ? items : [...new Set(items)];
}

export function encode({ actions, facts: given }: Domain, wanted: DomainGoal, progress: Progress): Encoded {
  const { settled, skipped, avoided } = progress;
  const names: string[] = [];
  const facts = new Map<string, number>();
  const ran = new Map<string, number>();
  const holds = new Set(given);
  const branches = branchesOf({ tasks: actions });

  const intern = (numbers: Map<string, number>, name: string): number => {
    if (!numbers.has(name)) numbers.set(name, names.push(name) - 1);
    return numbers.get(name)!;
  };
  const numbered = (required: Requirements): number[] => {
    const numbers: number[] = [];
    for (const fact of required.facts) if (!holds.has(fact)) numbers.push(intern(facts, fact));
    for (const id of required.actions) numbers.push(intern(ran, id));
    return distinct(numbers);
  };

  const lost = new Set(actions.filter(({ taskId }) => avoided.has(taskId)).flatMap(({ provides = [] }) => provides));
  const options = actions.map((action): Option => {
    const { taskId, provides = [] } = action;
    const { facts: needed, actions: named } = actionRequirements(action);
    const choosers = branches.get(taskId);
    // A task that was skipped cannot stand in for one that failed.
    const provided = skipped.has(taskId) ? provides.filter((fact) => !lost.has(fact)) : provides;
    const chosen = BRANCHES.flatMap((branch) => branchOf(action, branch));
    return {
      weight: 0,
      needs: settled.has(taskId)
        ? []
        : numbered({ facts: needed, actions: choosers ? [...named, ...Object.keys(choosers)] : named }),
      provides: numbered({ facts: provided, actions: [] }),
      brings: chosen.map((id) => intern(ran, id)),
    };
  });
  const goal = numbered(goalRequirements(wanted));
  if (ran.size > 0) {
    for (const [at, { taskId }] of actions.entries()) if (ran.has(taskId)) options[at]!.provides.push(ran.get(taskId)!);
  }
  return { options, providers: providersByFact(options, names.length), goal, names, facts, branches };
}

function providersByFact(options: Option[], factCount: number): number[][] {
  const providers = Array.from({ length: factCount }, (): number[] => []);
  for (let option = 0; option < options.length; option++) {
    for (const fact of options[option]!.provides) providers[fact]!.push(option);
  }
  return providers;
}
