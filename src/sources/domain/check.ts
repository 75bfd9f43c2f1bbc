// Faults of the domain as a whole. Each action is validated as a task once a plan holds it.
import { type Diagnostic, error, type Path, warning } from '../../plan/diagnostics.js';
import { referencesIn, referencesOf } from '../../plan/expressions/index.js';
import { didYouMean } from '../../plan/suggest.js';
import { definitionOf } from '../../plan/task-types/index.js';
import { checkHierarchy, isHierarchical } from './hierarchy.js';
import type { Domain } from './schema.js';

function* repeats(names: string[]): Generator<[name: string, at: number]> {
  const seen = new Set<string>();
  for (const [at, name] of names.entries()) {
    if (seen.has(name)) yield [name, at];
    seen.add(name);
  }
}

function* checkNames({ goals, actions }: Domain): Generator<Diagnostic> {
  for (const [taskId, at] of repeats(actions.map((action) => action.taskId))) {
    const details = { taskId, path: ['actions', at, 'taskId'], hint: 'Give each action an id of its own.' };
    yield error('duplicate-id', `More than one action has the id "${taskId}".`, details);
  }
  for (const [name, at] of repeats(goals.map((goal) => goal.name))) {
    const details = { path: ['goals', at, 'name'], hint: 'Give each goal a name of its own.' };
    yield error('duplicate-id', `More than one goal is named "${name}".`, details);
  }
  for (const [at, { name, needs, steps, outputs }] of goals.entries()) {
    if (needs?.length || steps?.length || outputs) continue;
    const hint = 'List the facts that it needs under "needs", or its tasks under "steps".';
    yield error('empty-goal', `The goal "${name}" asks for nothing.`, { path: ['goals', at], hint });
  }
}

function* checkReferences(domain: Domain): Generator<Diagnostic> {
  const { goals, actions, facts = [] } = domain;
  const hierarchical = isHierarchical(domain);
  // With methods a fact has arguments, and its first word is its name.
  const factName = (fact: string): string => (hierarchical ? fact.trim().replace(/^not\s+|\s.*/gs, '') : fact);
  const ids = new Set(actions.map((action) => action.taskId));
  const known = new Set([...facts, ...actions.flatMap((action) => action.provides ?? [])].map(factName));

  function* checkFacts(who: string, path: Path, needs: string[] = [], read: string[] = []): Generator<Diagnostic> {
    const hintFor = (fact: string): string =>
      didYouMean(fact, known) ?? 'Add it to the "provides" of an action, or to "facts".';
    for (const fact of read) {
      if (known.has(fact) || needs.includes(fact)) continue;
      yield error('bad-reference', `${who} reads the fact "${fact}", which nothing provides.`, {
        path,
        hint: hintFor(fact),
      });
    }
    for (const [at, fact] of needs.entries()) {
      if (known.has(factName(fact)) || (hierarchical && /^\s*not\s/.test(fact))) continue;
      const details = { path: [...path, 'needs', at], hint: hintFor(factName(fact)) };
      yield warning('unprovided-fact', `${who} needs "${fact}", which nothing provides.`, details);
    }
  }
  function* checkTasks(who: string, path: Path, named: string[]): Generator<Diagnostic> {
    for (const id of named) {
      if (ids.has(id)) continue;
      const hint = didYouMean(id, ids) ?? (known.has(id) ? `It is a fact: list it under "needs".` : undefined);
      yield error('unknown-dependency', `${who} names "${id}", which is not an action.`, { path, hint });
    }
  }

  for (const [at, goal] of goals.entries()) {
    const read = referencesIn(goal.outputs);
    yield* checkFacts(`The goal "${goal.name}"`, ['goals', at], goal.needs, read.facts);
    yield* checkTasks(`The goal "${goal.name}"`, ['goals', at, 'outputs'], read.tasks);
  }
  for (const [at, action] of actions.entries()) {
    const read = referencesOf(action);
    const who = `"${action.taskId}"`;
    const branches = definitionOf(action).branches ? [action.inputs?.['then'], action.inputs?.['else']].flat() : [];
    yield* checkFacts(who, ['actions', at], action.needs, read.facts);
    yield* checkTasks(who, ['actions', at], [...read.tasks, ...branches.filter((id) => typeof id === 'string')]);
    yield* checkTasks(who, ['actions', at, 'dependsOn'], action.dependsOn ?? []);
  }
  for (const [at, method] of (domain.methods ?? []).entries()) {
    yield* checkFacts(`A method for "${method.task}"`, ['methods', at], method.needs);
  }
}

/** Each hint compares a name with every other, so a domain with very many faults shows its first. */
const MOST_REPORTED = 100;

export function checkDomain(domain: Domain): Diagnostic[] {
  const found: Diagnostic[] = [];
  for (const check of [checkNames, checkReferences, checkHierarchy]) {
    let count = 0;
    for (const diagnostic of check(domain)) {
      found.push(diagnostic);
      if (++count >= MOST_REPORTED) break;
    }
  }
  return found;
}
