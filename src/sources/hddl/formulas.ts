// Conditions, effects and task networks.
import type { Names } from './names.js';
import { ALWAYS, type Atom, type Condition, type Effect, type Parameter } from './problem.js';
import { asList, asWord, conjuncts, fault, type Form, isWord, leadingWord, type List, type Place } from './syntax.js';

const NUMERIC = new Set(['assign', 'decrease', 'scale-up', 'scale-down', '<', '>', '<=', '>=']);

function operands(list: List, count: number): Form[] {
  if (list.items.length === count + 1) return list.items.slice(1);
  throw fault(list, `"${leadingWord(list)}" takes ${count === 1 ? 'one operand' : 'two operands'}.`);
}

function refuseNumbers(list: List): void {
  if (NUMERIC.has(leadingWord(list) ?? ''))
    throw fault(list, 'Numeric conditions and effects are not supported.', 'Model the quantity with objects.');
}

export function readCondition(form: Form | undefined, names: Names, scope: Parameter[]): Condition {
  if (form === undefined) return ALWAYS;
  const list = asList(form, form, 'a condition');
  if (list.items.length === 0) return ALWAYS;
  const inner = (part: Form | undefined): Condition => readCondition(part, names, scope);
  const kind = leadingWord(list);
  if (kind === 'and' || kind === 'or') return { kind, parts: list.items.slice(1).map(inner) };
  if (kind === 'not') return { kind, parts: [inner(operands(list, 1)[0])] };
  if (kind === '=') return { kind: 'equal', args: operands(list, 2).map((term) => names.term(term, list, scope)) };
  if (kind === 'imply') {
    const [premise, conclusion] = operands(list, 2);
    return { kind: 'or', parts: [{ kind: 'not', parts: [inner(premise)] }, inner(conclusion)] };
  }
  if (kind === 'forall' || kind === 'exists') {
    const [declared, body] = operands(list, 2);
    const parameters = names.parameters(asList(declared, list, 'variables').items);
    return { kind, parameters, parts: [readCondition(body, names, [...scope, ...parameters])] };
  }
  if (kind === 'sortof' && !names.predicates.has(kind)) {
    return { kind: 'typed', args: [names.term(list.items[1], list, scope)], type: names.type(list.items.at(-1)) };
  }
  refuseNumbers(list);
  return { kind: 'atom', ...names.atom('predicate', list, list, scope) };
}

type Reach = Pick<Effect, 'parameters' | 'when'>;

export function readEffects(
  form: Form | undefined,
  names: Names,
  scope: Parameter[],
  reach: Reach = { parameters: [], when: ALWAYS },
): Effect[] {
  const visible = [...scope, ...reach.parameters];
  return conjuncts(form).flatMap((part): Effect[] => {
    const list = asList(part, part, 'an effect');
    const kind = leadingWord(list);
    // Action costs decide which plan is best, not which are valid.
    if (kind === 'increase' && leadingWord(list.items[1]) === 'total-cost') return [];
    if (kind === 'forall' || kind === 'when') {
      const [first, body] = operands(list, 2);
      const within: Reach =
        kind === 'when'
          ? { ...reach, when: { kind: 'and', parts: [reach.when, readCondition(first, names, visible)] } }
          : {
              ...reach,
              parameters: [...reach.parameters, ...names.parameters(asList(first, list, 'variables').items)],
            };
      return readEffects(body, names, scope, within);
    }
    refuseNumbers(list);
    const fact = kind === 'not' ? operands(list, 1)[0] : list;
    return [{ ...names.atom('predicate', fact, list, visible), adds: kind !== 'not', ...reach }];
  });
}

export interface Subtasks {
  tasks: Form | undefined;
  /** They are written in order. */
  ordered: boolean;
  ordering: Form | undefined;
}

/** `(< a b)`, or `(a < b)` as older files have it. */
function precedence(form: Form, labels: Map<string, number>): number[] {
  const list = asList(form, form, 'an ordering such as (< first second)');
  const sides = list.items.filter((item) => !isWord(item) || item.key !== '<');
  if (list.items.length !== 3 || sides.length !== 2)
    throw fault(list, 'Expected an ordering such as (< first second).');
  return sides.map((side) => {
    const label = asWord(side, list, 'the label of a subtask');
    const at = labels.get(label.key);
    if (at === undefined) throw fault(label, `No subtask has the label "${label.text}".`);
    return at;
  });
}

/** The subtasks in the one order that is allowed. */
export function readSteps(
  { tasks, ordered, ordering }: Subtasks,
  owner: Place,
  names: Names,
  scope: Parameter[],
): Atom[] {
  const labels = new Map<string, number>();
  const steps = conjuncts(tasks).map((form, at) => {
    const list = asList(form, form, 'a subtask');
    const [label, labelled] = list.items;
    if (!isWord(label) || labelled === undefined || isWord(labelled)) return names.atom('task', list, list, scope);
    labels.set(label.key, at);
    return names.atom('task', labelled, list, scope);
  });
  const pairs = conjuncts(ordering).map((form) => precedence(form, labels));
  if (ordered) for (let at = 1; at < steps.length; at++) pairs.push([at - 1, at]);

  const later = steps.map((): number[] => []);
  const waits = steps.map(() => 0);
  for (const [first = 0, second = 0] of pairs) {
    later[first]!.push(second);
    waits[second]!++;
  }
  let ready = [...steps.keys()].filter((at) => waits[at] === 0);
  return steps.map(() => {
    const [next, rival] = ready;
    if (next === undefined) throw fault(ordering ?? owner, 'The ordering of the subtasks has a cycle.');
    if (rival !== undefined) {
      const message = `Nothing orders "${steps[next]!.name}" and "${steps[rival]!.name}", and only total-order HDDL is supported.`;
      throw fault(ordering ?? owner, message, 'Use :ordered-subtasks, or complete the :ordering.');
    }
    ready = later[next]!.filter((at) => --waits[at]! === 0);
    return steps[next]!;
  });
}
