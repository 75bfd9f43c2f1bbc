import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { faultIn, Replay } from '../../bench/hddl-replay.js';
import { htnPlanner } from '../../src/engine/planner/htn/index.js';
import { solve } from '../../src/engine/planner/htn/solve.js';
import { readDomainValue } from '../../src/sources/domain/index.js';
import { readHddl } from '../../src/sources/hddl/index.js';
import type { Atom, HtnProblem } from '../../src/sources/hddl/problem.js';
import { action, afterFailure, contextWith, expectValid, goalFor, idsOf } from '../support/domains.js';
import { COURIER } from '../support/hddl.js';

const context = contextWith();
const files = (domain: string, problem: string) => ({
  domain: `(define (domain d) ${domain})`,
  problem: `(define (problem p) (:domain d) ${problem})`,
});

/** The actions of a plan that has passed the replay, or the error. */
async function outcome(hddl: { domain: string; problem: string }) {
  const { plan, diagnostics } = await htnPlanner.create(goalFor(undefined, { options: { hddl } }), context);
  if (!plan) return `${diagnostics[0].code}: ${diagnostics[0].message}`;
  expect(faultIn(plan, readHddl(hddl).value)).toBeUndefined();
  return plan.tasks.map(({ tool, inputs }) => [tool, ...(inputs.args as string[])].join(' '));
}

describe('HDDL', () => {
  it('solves left recursion with typed, unbound parameters, and keeps the spelling of names', async () => {
    expect(await outcome(COURIER)).toEqual([
      'ride Depot mill',
      'collect Box mill',
      'ride mill Depot',
      'ride Depot quay',
      'hand-over Box quay',
    ]);
  });

  it('proves that there is no plan, though the recursion could go on for ever', async () => {
    const problem = COURIER.problem.replace('(road depot quay)', '');
    expect(await outcome({ ...COURIER, problem })).toMatch(/^impossible-goal: .*ended where .* needs "road/);
  });

  const marking = `(:types a b - thing c - a c - b) (:constants k - b) (:predicates (p ?x - thing) (q ?x - thing) (r))
    (:task t :parameters (?x - thing)) (:action mark :parameters (?x - thing) :effect (q ?x))`;
  const method = (parameters: string, rest: string) =>
    `(:method m :parameters (?x - thing ${parameters}) :task (t ?x) ${rest})`;

  it.each([
    [
      'negative preconditions',
      method('?y - a', ':precondition (not (or (p ?y) (sortof ?y - b))) :subtasks (mark ?y)'),
      ['mark a2'],
    ],
    ['equality', method('?y - thing', ':precondition (= ?y k) :subtasks (mark ?y)'), ['mark k']],
    [
      'constraints',
      method('?y - a', ':subtasks (mark ?y) :constraints (and (not (= ?x ?y)) (not (sortof ?y - c)))'),
      ['mark a2'],
    ],
    ['sortof', method('?y - a', ':subtasks (mark ?y) :constraints (sortof ?y - b)'), ['mark c1']],
    ['forall that holds', method('', ':precondition (forall (?y - b) (not (p ?y))) :ordered-tasks ()'), []],
    [
      'exists, or and imply',
      method('', ':precondition (exists (?y - a) (or (r) (imply (p ?y) (= ?y ?x)))) :tasks (mark ?x)'),
      ['mark a1'],
    ],
    ['either', method('?y - (either b c)', ':precondition (not (= ?y k)) :tasks (mark ?y)'), ['mark c1']],
    ['ordering', method('', ':subtasks (and (s1 (mark ?x)) (s2 (mark k))) :ordering (< s2 s1)'), ['mark k', 'mark a1']],
    [
      'infix ordering',
      method('', ':tasks (and (s1 (mark ?x)) (s2 (mark k))) :order (and (s2 < s1))'),
      ['mark k', 'mark a1'],
    ],
    [
      'conditional and universal effects, an add outlasting a delete',
      `(:action copy :effect (and (r) (not (r)) (forall (?y - a) (when (p ?y) (q ?y)))))
       (:action check :parameters (?y - a) :precondition (and (r) (q ?y))) ${method('?y - a', ':ordered-subtasks (and (copy) (check ?y))')}`,
      ['copy', 'check a1'],
    ],
  ])('supports %s', async (_, methods, expected) => {
    expect(
      await outcome(files(marking + methods, '(:objects a1 a2 - a c1 - c) (:htn :tasks (t a1)) (:init (p a1))')),
    ).toEqual(expected);
  });

  it('binds the parameters of the initial network so that the goal holds', async () => {
    const problem =
      '(:objects a1 a2 - a) (:htn :parameters (?v - a) :ordered-subtasks (and (t ?v) (mark ?v))) (:init) (:goal (q a2))';
    expect(await outcome(files(marking + method('', ':subtasks ()'), problem))).toEqual(['mark a2']);
  });

  it('counts in binary through a thousand levels of recursion', async () => {
    const bits = Array.from({ length: 10 }, (_, n) => `b${n}`);
    const domain = `(:predicates (on ?b) (next ?a ?b) (low ?b)) (:task count) (:task add :parameters (?b))
      (:method done :task (count) :precondition (forall (?b) (on ?b)))
      (:method more :parameters (?b) :task (count) :precondition (low ?b) :ordered-tasks (and (add ?b) (count)))
      (:method last :parameters (?b) :task (add ?b) :tasks (set ?b))
      (:method carry :parameters (?b ?c) :task (add ?b) :precondition (next ?b ?c) :ordered-tasks (and (clear ?b) (add ?c)))
      (:action set :parameters (?b) :precondition (not (on ?b)) :effect (on ?b))
      (:action clear :parameters (?b) :precondition (on ?b) :effect (not (on ?b)))`;
    const next = bits.slice(1).map((bit, n) => `(next b${n} ${bit})`);
    const problem = `(:objects ${bits.join(' ')}) (:htn :tasks (count)) (:init (low b0) ${next.join(' ')})`;
    expect(await outcome(files(domain, problem))).toHaveLength(2 * 1023 - 10);
  });

  it('stops at its limit on a problem that is too hard, and names the limit', async () => {
    const domain = `(:predicates (on ?b) (odd)) (:task t) (:method stop :task (t))
      (:method go :parameters (?b) :task (t) :ordered-tasks (and (set ?b) (t))) (:action set :parameters (?b) :effect (on ?b))`;
    const objects = Array.from({ length: 40 }, (_, n) => `b${n}`).join(' ');
    const { value } = readHddl(files(domain, `(:objects ${objects}) (:htn :tasks (t)) (:goal (or (odd)))`));
    expect((await solve(value, { steps: 50_000 })).diagnostics).toMatchObject([
      { code: 'search-limit', message: expect.stringContaining('50,000 steps') },
    ]);
  });

  it('has a replay that refuses a wrong precondition, goal or decomposition', async () => {
    const { plan } = await htnPlanner.create(goalFor(undefined, { options: { hddl: COURIER } }), context);
    const faultWith = (from: string, to: string) =>
      faultIn(plan, readHddl({ ...COURIER, problem: COURIER.problem.replace(from, to) }).value);
    expect(faultWith('(road depot mill)', '')).toMatch(/precondition of ride/);
    expect(faultWith('(:goal (lies box quay))', '(:goal (lies box mill))')).toMatch(/goal/);
    expect(faultIn({ ...plan, tasks: plan.tasks.slice(1) }, readHddl(COURIER).value)).toMatch(/method/);
    expect(faultIn({ ...plan, tasks: [...plan.tasks.slice(1), plan.tasks[0]] }, readHddl(COURIER).value)).toMatch(
      /out of order/,
    );
  });

  /** Whether a plan exists whose decomposition takes at most `depth` steps, by trying everything. */
  function solvable(problem: HtnProblem, done: Atom[], [task, ...rest]: Atom[], depth: number): boolean {
    const replay = new Replay(problem);
    if (!done.every((step) => replay.act(step))) return false;
    if (!task) return replay.holds(problem.goal);
    if (rest.length >= depth) return false;
    if (task.name.startsWith('a')) return solvable(problem, [...done, task], rest, depth - 1);
    return problem.methods.some((one) =>
      ['o1', 'o2'].some((free) => {
        const values: Record<string, string> = { '?x': task.args[0], '?y': free };
        const steps = one.steps.map(({ name, args }) => ({ name, args: args.map((arg) => values[arg] ?? arg) }));
        return (
          one.task.name === task.name &&
          replay.holds(one.precondition, values) &&
          solvable(problem, done, [...steps, ...rest], depth - 1)
        );
      }),
    );
  }

  it('agrees with exhaustive search on random problems', async () => {
    const atom = (names: string[], terms: string[]) =>
      fc.tuple(fc.constantFrom(...names), fc.constantFrom(...terms)).map(([name, term]) => `(${name} ${term})`);
    const all = (part: fc.Arbitrary<string>, maxLength: number) =>
      fc.array(part, { maxLength }).map((parts) => `(and ${parts.join(' ')})`);
    const literals = (most: number, ...terms: string[]) =>
      all(
        fc.tuple(atom(['p', 'q'], terms), fc.boolean()).map(([fact, positive]) => (positive ? fact : `(not ${fact})`)),
        most,
      );
    const steps = (...terms: string[]) => all(atom(['a0', 'a1', 'a2', 't0', 't1'], terms), 3);
    const random = fc.record({
      actions: fc.array(fc.tuple(literals(1, '?x', 'o1'), literals(2, '?x', 'o2')), { minLength: 3, maxLength: 3 }),
      methods: fc.array(fc.tuple(literals(1, '?x', '?y'), steps('?x', '?y', 'o1')), { minLength: 4, maxLength: 5 }),
      initial: fc.subarray(['(p o1)', '(p o2)', '(q o1)', '(q o2)']),
      goal: literals(2, 'o1', 'o2'),
    });
    const seen = { solved: 0, impossible: 0 };
    const property = fc.asyncProperty(random, async ({ actions, methods, initial, goal }) => {
      const hddl = files(
        `(:constants o1 o2) (:predicates (p ?x) (q ?x)) (:task t0 :parameters (?x)) (:task t1 :parameters (?x))
         ${actions.map(([needs, effect], n) => `(:action a${n} :parameters (?x) :precondition ${needs} :effect ${effect})`).join('')}
         ${methods.map(([needs, tasks], n) => `(:method m${n} :parameters (?x ?y) :task (t${n % 2} ?x) :precondition ${needs} :ordered-tasks ${tasks})`).join('')}`,
        `(:htn :ordered-tasks (and (t0 o1) (t1 o2))) (:init ${initial.join('')}) (:goal ${goal})`,
      );
      const result = await outcome(hddl);
      seen[Array.isArray(result) ? 'solved' : 'impossible']++;
      if (Array.isArray(result)) return;
      const { value: problem } = readHddl(hddl);
      expect([result.split(':')[0], solvable(problem, [], problem.network.steps, 8)]).toEqual([
        'impossible-goal',
        false,
      ]);
    });
    await fc.assert(property, { seed: 5, numRuns: 300 });
    expect(Math.min(seen.solved, seen.impossible)).toBeGreaterThan(50);
  });
});

describe('reading HDDL', () => {
  it.each([
    ['(ride ?a ?b))', '(rid ?a ?b))', 'The task "rid" is not declared', 'Did you mean "ride"?'],
    ['(road ?a ?b))', '(road ?a))', '"road" takes 2 arguments, and is given 1', undefined],
    ['(road ?a ?b))', '(road ?a ?z))', 'The variable "?z" is not declared', expect.any(String)],
    [':ordering (< first second)', '', 'only total-order HDDL is supported', expect.stringContaining(':ordering')],
    ['(< first second)', '(and (< first second) (< second first))', 'has a cycle', undefined],
    [':effect', ':efect', '":efect" is not understood here', 'Did you mean ":effect"?'],
    ['(road ?a ?b))', '(> (fuel) 1))', 'Numeric', expect.any(String)],
    ['(:types', '((:types', 'never closed', expect.any(String)],
  ])('places the fault when %s becomes %s', (from, to, message, hint) => {
    const { diagnostics } = readHddl(
      { ...COURIER, domain: COURIER.domain.replace(from, to) },
      { domain: 'd.hddl', problem: 'p.hddl' },
    );
    expect(diagnostics[0]).toMatchObject({
      code: 'bad-hddl',
      file: 'd.hddl',
      line: expect.any(Number),
      message: expect.stringContaining(message),
      hint,
    });
  });

  it('takes a byte-order mark and CRLF, and refuses endless nesting', () => {
    expect(readHddl({ ...COURIER, domain: `\ufeff${COURIER.domain.replaceAll('\n', '\r\n')}` })).toEqual(
      readHddl(COURIER),
    );
    expect(readHddl({ ...COURIER, domain: '('.repeat(100_000) }).diagnostics[0].message).toContain('limit of 64');
  });

  it('gives a problem that can be searched, or a placed error, whatever is changed', async () => {
    const edit = fc.tuple(
      fc.nat(),
      fc.nat(3),
      fc.constantFrom('', '(', ')', '()', '-', '?a', 'and', 'not', 'forall', '=', ':task', 'box'),
    );
    const property = fc.asyncProperty(
      fc.constantFrom('domain', 'problem'),
      fc.array(edit, { maxLength: 2 }),
      async (file, edits) => {
        const tokens = COURIER[file].replace(/;.*/g, '').match(/[()]|[^\s()]+/g);
        for (const [at, count, token] of edits) tokens.splice(at % tokens.length, count, token);
        const { value, diagnostics } = readHddl({ ...COURIER, [file]: tokens.join(' ') });
        if (value) expect(await solve(value)).toHaveProperty('diagnostics');
        else expect(diagnostics[0].column).toBeGreaterThan(0);
      },
    );
    await fc.assert(property, { seed: 3, numRuns: 500 });
  });
});

describe('methods in a domain file', () => {
  const domain = {
    facts: ['runs api eu-1', 'runs api us-1', 'runs api us-2', 'runs web us-1', 'frozen eu-1'],
    goals: [{ name: 'go', steps: ['ship api', 'ship web'], needs: ['live api'] }],
    methods: [
      { task: 'ship ?service', needs: ['runs ?service ?host'], steps: ['build ?service', 'deploy ?service ?host'] },
    ],
    actions: [
      action('build', [], ['image ?service'], { parameters: ['service'], inputs: { tag: '${{ args.service }}' } }),
      action('deploy', ['image ?service', 'not frozen ?host'], ['live ?service'], {
        parameters: ['service', 'host'],
        removes: ['image ?service'],
        inputs: { image: '${{ facts.image.tag }}', to: 'https://${{ args.host }}' },
      }),
    ],
  };
  const goal = goalFor(domain);

  it('backtracks past a host that is frozen, and fills in arguments and facts', async () => {
    const { plan } = await htnPlanner.create(goal, context);
    expect(idsOf(plan)).toEqual(['build-api', 'deploy-api-us-1', 'build-web', 'deploy-web-us-1']);
    expect(plan.tasks[3]).toMatchObject({
      inputs: { image: '${{ tasks["build-web"].output.tag }}', to: 'https://us-1' },
      dependsOn: ['build-web'],
      parent: 'ship-web',
    });
    expect(plan.subGoals).toEqual([
      { id: 'ship-api', goal: 'ship api' },
      { id: 'ship-web', goal: 'ship web' },
    ]);
    expectValid(plan);
  });

  it('replans round one use of an action, and says what failed when there is no other', async () => {
    const { plan } = await htnPlanner.create(goal, context);
    const revised = await htnPlanner.replan(afterFailure(goal, plan, ['build-api'], 'deploy-api-us-1'), context);
    expect(idsOf(revised.plan)).toEqual(['build-api', 'deploy-api-us-2', 'build-web', 'deploy-web-us-1']);
    expectValid(revised.plan);
    const stuck = await htnPlanner.replan(
      afterFailure(goal, plan, idsOf(plan).slice(0, 3), 'deploy-web-us-1'),
      context,
    );
    expect(stuck.diagnostics).toMatchObject([
      { code: 'impossible-goal', message: expect.stringContaining('"deploy web us-1" failed (It broke)') },
    ]);
  });

  it('does not take another way that finished work has spoilt', async () => {
    const spoilt = goalFor({
      facts: ['ticket'],
      goals: [{ name: 'go', steps: ['travel'] }],
      methods: [
        { task: 'travel', steps: ['punch', 'train'] },
        { task: 'travel', steps: ['bus'] },
      ],
      actions: [
        action('punch', [], [], { removes: ['ticket'] }),
        action('train', [], []),
        action('bus', ['ticket'], []),
      ],
    });
    const { plan } = await htnPlanner.create(spoilt, context);
    expect(idsOf((await htnPlanner.replan(afterFailure(spoilt, plan, [], 'punch'), context)).plan)).toEqual(['bus']);
    const { diagnostics } = await htnPlanner.replan(afterFailure(spoilt, plan, ['punch'], 'train'), context);
    expect(diagnostics[0].message).toContain('cannot follow the work already done');
  });

  it('tells repeats apart, and does not let a skipped step skip the rest', async () => {
    const repeated = {
      goals: [{ name: 'go', steps: ['ping', 'maybe', 'ping'] }],
      actions: [action('ping', [], []), action('maybe', [], [], { when: false })],
    };
    const { plan } = await htnPlanner.create(goalFor(repeated), context);
    expect(plan.tasks[2]).toMatchObject({ taskId: 'ping:2', dependsOn: ['ping', 'maybe'] });
  });

  it('reports unknown steps, wrong arguments and undeclared variables together', () => {
    const { diagnostics } = readDomainValue({
      ...domain,
      methods: [{ task: 'ship ?service', steps: ['biuld ?service', 'deploy ?service'] }],
      actions: [{ ...domain.actions[0], parameters: ['name'] }, domain.actions[1]],
    });
    expect(diagnostics.map(({ code }) => code)).toEqual(['bad-reference', 'unknown-step', 'wrong-arguments']);
  });
});
