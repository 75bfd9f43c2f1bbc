// Moves each need as early as it can be known. If a later step needs a fact that nothing before it can bring about,
// the fact must hold already: testing it there ends a hopeless branch at once, and binds variables that would be guessed.
import {
  type Conjunct,
  type Fact,
  type Program,
  type Rule,
  type Subtask,
  type Term,
  type Test,
  usedSlots,
} from './program.js';

interface Literal extends Fact {
  positive: boolean;
}

/** In a task's terms, `~i` is its i-th argument, and `~(SOME + type)` is some object of that type. */
const SOME = 1 << 24;
const MOST_PATTERNS = 200_000;
const MOST_CARRIED = 256;
const PASSES = 8;

/** By task and then by predicate, what carrying out the task might make true or false. */
type Reach = Map<number, Literal[]>[];

function literalKey({ predicate, args, positive }: Literal): string {
  return `${positive} ${predicate} ${args.join()}`;
}

function inRuleTerms(literal: Literal, step: Subtask): Literal {
  return { ...literal, args: literal.args.map((term) => (term < 0 && ~term < SOME ? step.args[~term]! : term)) };
}

function inTaskTerms(literal: Literal, { head, types }: Rule): Literal {
  const outside = (term: Term): Term => (head.includes(term) ? ~head.indexOf(term) : ~(SOME + types[~term]!));
  return { ...literal, args: literal.args.map((term) => (term < 0 && ~term < SOME ? outside(term) : term)) };
}

function findReach({ rules, root }: Program): Reach | undefined {
  const callers = rules.map((): [Rule, Subtask][] => []);
  const reach: Reach = rules.map(() => new Map());
  const found = new Map<string, [task: number, literal: Literal]>();
  const add = (rule: Rule, literal: Literal): void => {
    const pattern = inTaskTerms(literal, rule);
    const key = `${rule.task} ${literalKey(pattern)}`;
    if (!found.has(key)) found.set(key, [rule.task, pattern]);
  };
  for (const rule of rules.flat()) {
    if (rule !== root) for (const step of rule.steps) callers[step.task]!.push([rule, step]);
    for (const { predicate, args, adds } of rule.changes ?? []) add(rule, { predicate, args, positive: adds });
  }
  for (const [task, pattern] of found.values()) {
    if (found.size > MOST_PATTERNS) return undefined;
    if (!reach[task]!.get(pattern.predicate)?.push(pattern)) reach[task]!.set(pattern.predicate, [pattern]);
    for (const [rule, step] of callers[task]!) add(rule, inRuleTerms(pattern, step));
  }
  return reach;
}

function plainLiterals(conjuncts: Conjunct[]): Literal[] {
  return conjuncts.flatMap(({ test }) => {
    const atom = test.kind === 'not' ? test.parts[0]! : test;
    return atom.kind === 'atom' ? [{ predicate: atom.predicate, args: atom.args, positive: atom === test }] : [];
  });
}

function buildGuard(carried: Literal[], step: Subtask, primitive: boolean): Conjunct[] {
  return carried.map(({ predicate, args, positive }) => {
    const atom: Test = { kind: 'atom', predicate, args };
    const slots = usedSlots(args);
    // An action binds its own arguments from its precondition.
    const binds = positive && !primitive ? slots.filter((slot) => step.args.includes(~slot)) : [];
    return { test: positive ? atom : { kind: 'not', parts: [atom] }, slots, binds };
  });
}

/** Fills in the `guard` of every step. Guards only prune, so a domain too large to analyse goes without. */
export function addGuards(program: Program): void {
  const { rules, types, root } = program;
  const reach = findReach(program);
  if (!reach) return;
  const overlaps = new Map<number, boolean>();
  /** By task, what must hold before it, whichever way it is carried out. */
  const musts = rules.map((): Literal[] => []);

  function mayBeEqual(a: Term, b: Term, rule: Rule): boolean {
    if (a >= 0 && b >= 0) return a === b;
    const termType = (term: Term): number => (~term < SOME ? rule.types[~term]! : ~term - SOME);
    if (a >= 0 || b >= 0) return types[termType(Math.min(a, b))]!.has(Math.max(a, b));
    const pair = termType(a) * types.length + termType(b);
    if (!overlaps.has(pair))
      overlaps.set(
        pair,
        [...types[termType(a)]!].some((object) => types[termType(b)]!.has(object)),
      );
    return overlaps.get(pair)!;
  }
  function mayBringAbout(step: Subtask, need: Literal, rule: Rule): boolean {
    return (reach![step.task]!.get(need.predicate) ?? []).some(
      (pattern) =>
        pattern.positive === need.positive &&
        inRuleTerms(pattern, step).args.every((term, at) => mayBeEqual(term, need.args[at]!, rule)),
    );
  }
  /** Goes through the steps from last to first, and gives what must hold before the first. */
  function regress(rule: Rule): Literal[] {
    const room = Math.min(MOST_CARRIED, MOST_PATTERNS / rule.steps.length);
    let needs: [string, Literal][] = [];
    for (const step of rule.steps.toReversed()) {
      const carried = needs.filter(([, need]) => !mayBringAbout(step, need, rule)).slice(0, room);
      step.guard = buildGuard(
        carried.map(([, need]) => need),
        step,
        rules[step.task]![0]?.changes !== undefined,
      );
      const own = musts[step.task]!.map((must) => inRuleTerms(must, step));
      needs = [...new Map([...own.map((need) => [literalKey(need), need] as const), ...carried])];
    }
    return needs.map(([, need]) => need);
  }
  function requiredLiterals(rule: Rule): Map<string, Literal> {
    const needs = [...plainLiterals(rule.precondition), ...regress(rule)].map((need) => inTaskTerms(need, rule));
    return new Map(
      needs.filter(({ args }) => args.every((term) => ~term < SOME)).map((need) => [literalKey(need), need]),
    );
  }

  for (let pass = 0, changed = true; changed && pass < PASSES; pass++) {
    changed = false;
    rules.forEach((ways, task) => {
      if (task === root.task) return;
      const each = ways.map(requiredLiterals);
      const common = [...(each[0] ?? [])].filter(([key]) => each.every((way) => way.has(key)));
      changed ||= common.length !== musts[task]!.length;
      musts[task] = common.map(([, need]) => need);
    });
  }
  regress(root);
}
