import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { buildGraph } from '../../src/engine/graph/index.js';
import { domainPlanner, selectGoal } from '../../src/engine/planner/domain/index.js';
import { reconcile } from '../../src/engine/replanner/index.js';
import { evaluate } from '../../src/plan/expressions/index.js';
import { planHash } from '../../src/plan/hash.js';
import { readDomainFile } from '../../src/sources/domain/index.js';
import { action, afterFailure, contextWith, expectValid, goalFor, idsOf } from '../support/domains.js';

const context = contextWith();
const costs = (costUsd: number, duration?: number) => ({ estimate: { costUsd, duration } });
const domainOf = (needs: string[], actions: object[], more = {}) => ({
  goals: [{ name: 'go', needs }],
  actions,
  ...more,
});
const draftOf = (domain: object, more = {}) => domainPlanner.create(goalFor(domain, more), context);

describe('selecting a goal', () => {
  const goals = [
    { name: 'report', phrases: ['prepare a report'], needs: ['a'] },
    { name: 'release-report', phrases: ['prepare a release report'], needs: ['a'] },
    { name: 'ship', phrases: ['发布'], needs: ['a'] },
  ];
  const select = (text: string) => selectGoal({ goals, actions: [] }, text);

  it.each([
    ['Please PREPARE the release report, today.', 'release-report'],
    ['prepare a report', 'report'],
    ['Release report', 'release-report'],
    ['请发布新版本', 'ship'],
  ])('finds the goal in "%s"', (text, name) => {
    expect(select(text).value?.name).toBe(name);
  });

  it('matches only whole words of a phrase, and lists the phrases when nothing does', () => {
    expect(select('Do not ship; prepare a reporter').diagnostics).toMatchObject([
      { code: 'no-goal', hint: expect.stringContaining('prepare a report') },
    ]);
  });

  it('does not guess between two goals', () => {
    expect(select('prepare a report, then 发布').diagnostics).toMatchObject([{ code: 'ambiguous-goal' }]);
  });
});

describe('planning backward', () => {
  it('takes only what the goal needs, in order, and turns facts into references', () => {
    const { plan, final } = draftOf(
      domainOf(
        ['report'],
        [
          action('write', [], ['report'], {
            inputs: { text: '${{ facts.commit-log.from }} and facts.other', on: '${{ facts.ready }}' },
          }),
          action('unrelated', [], ['other']),
          action('git-log', ['ready'], ['commit-log']),
        ],
        { facts: ['ready'], execution: { maxParallel: 2 } },
      ),
    );
    expect(final).toBe(true);
    expect(plan).toMatchObject({
      goal: 'go',
      execution: { maxParallel: 2 },
      outputs: { report: '${{ tasks.write.output }}' },
    });
    expect(plan.tasks).toEqual([
      { taskId: 'git-log', type: 'tool', tool: 'echo', inputs: { from: 'git-log' } },
      {
        taskId: 'write',
        type: 'tool',
        tool: 'echo',
        inputs: { text: '${{ tasks["git-log"].output.from }} and facts.other', on: '${{ true }}' },
        dependsOn: ['git-log'],
      },
    ]);
    expectValid(plan);
  });

  it('counts shared work once, so that it can beat what is cheapest for each fact alone', () => {
    const actions = [
      action('a-alone', [], ['a'], costs(0.3)),
      action('b-alone', [], ['b'], costs(0.3)),
      action('base', [], ['base'], costs(0.4)),
      action('a-shared', ['base'], ['a']),
      action('b-shared', ['base'], ['b']),
    ];
    expect(idsOf(draftOf(domainOf(['a', 'b'], actions)).plan)).toEqual(['base', 'a-shared', 'b-shared']);
    const { plan } = draftOf(domainOf(['a'], actions));
    expect(idsOf(plan)).toEqual(['a-alone']);
    expect(plan.metadata.notes).toEqual([expect.stringMatching(/"a" comes from a-alone.*a-shared/)]);
  });

  it('finds a plan as cheap as exhaustive search does, cycles and all', () => {
    const facts = fc.subarray(['a', 'b', 'c', 'd', 'e', 'f'], { maxLength: 2 });
    const actions = fc.array(fc.tuple(facts, facts, fc.nat(9)), { minLength: 4, maxLength: 9, size: 'max' });
    const property = fc.property(actions, (ways) => {
      const reaches = (chosen: typeof ways) => {
        const have = new Set<string>();
        for (const _ of chosen)
          for (const [needs, gives] of chosen)
            if (needs.every((fact) => have.has(fact))) for (const fact of gives) have.add(fact);
        return have.has('a') && have.has('b');
      };
      const total = (chosen: typeof ways) => chosen.reduce((sum, [, , cost]) => sum + cost, 0);
      const subsets = Array.from({ length: 2 ** ways.length }, (_, mask) => ways.filter((__, at) => mask & (1 << at)));
      const least = Math.min(...subsets.filter(reaches).map(total));
      const { plan, diagnostics } = draftOf(
        domainOf(
          ['a', 'b'],
          ways.map(([needs, gives, cost], at) => action(`${at}`, needs, gives, costs(cost))),
        ),
      );
      if (least === Infinity) {
        expect(diagnostics).toMatchObject([{ code: 'impossible-goal' }]);
        return;
      }
      const chosen = idsOf(plan).map((id) => ways[Number(id)]);
      expect([reaches(chosen), total(chosen), buildGraph(plan).diagnostics]).toEqual([true, least, []]);
    });
    fc.assert(property, { seed: 2, numRuns: 300 });
  });

  it('gives the same hash for the same inputs, on a chain deeper than any stack', () => {
    const actions = Array.from({ length: 20_000 }, (_, n) => action(`t${n}`, n > 0 ? [`f${n - 1}`] : [], [`f${n}`]));
    const goal = goalFor(domainOf(['f19999'], [...actions, action('dear', [], ['f5'], costs(1))]));
    const [first, second] = [0, 1].map(() => domainPlanner.create(goal, context).plan);
    expect(first.tasks).toHaveLength(20_000);
    expect(planHash(first)).toBe(planHash(second));
  });

  const branching = [
    action('check', [], [], {
      type: 'conditional',
      tool: undefined,
      inputs: { if: true, then: ['yes'], else: ['no'] },
    }),
    action('yes', [], ['verdict']),
    action('no', [], ['verdict']),
    action('tell', [], ['told'], { inputs: { said: '${{ facts.verdict.from }}' } }),
  ];

  it('brings a conditional with both its branches, and reads a fact from whichever ran', () => {
    const { plan } = draftOf(domainOf(['told'], branching));
    expect(idsOf(plan)).toEqual(['check', 'yes', 'no', 'tell']);
    expectValid(plan);
    const tasks = {
      yes: { status: 'skipped', output: null },
      no: { status: 'succeeded', output: { from: 'no' } },
    } as const;
    expect(evaluate(plan.tasks[3].inputs, { tasks })).toEqual({ said: 'no' });
  });

  it('says so when a branch cannot run', () => {
    const { plan, diagnostics } = draftOf(domainOf(['told'], branching.with(2, action('no', ['absent'], ['verdict']))));
    expect(plan.tasks[0].inputs).toMatchObject({ then: ['yes'], else: [] });
    expect(diagnostics).toMatchObject([{ code: 'branch-left-out', severity: 'warning' }]);
  });

  const mailing = [
    action('mail', [], ['told'], { tool: 'send_email', inputs: { to: 'a', body: 'b' } }),
    action('missing', [], ['told'], { tool: 'absent' }),
    action('note', [], ['told'], costs(1)),
  ];

  it('passes over what a constraint forbids and what the worker lacks', () => {
    expect(idsOf(draftOf(domainOf(['told'], mailing), { constraints: { denyTools: ['send_*'] } }).plan)).toEqual([
      'note',
    ]);
  });

  it('leaves it to the validator to name what the worker lacks, when there is no other way', () => {
    expect(
      idsOf(draftOf(domainOf(['told'], mailing.slice(0, 2)), { constraints: { security: ['no-writes'] } }).plan),
    ).toEqual(['missing']);
  });

  it('pays for speed only when the time limit calls for it', () => {
    const domain = domainOf(['a'], [action('slow', [], ['a'], costs(0, 100)), action('fast', [], ['a'], costs(1, 5))]);
    expect([200, 60].map((timeLimit) => idsOf(draftOf(domain, { constraints: { timeLimit } }).plan))).toEqual([
      ['slow'],
      ['fast'],
    ]);
  });

  it.each([
    [
      'a missing fact',
      [action('write', ['comits'], ['told']), action('log', [], ['commits'])],
      'nothing provides "comits", which "write" needs',
    ],
    [
      'a cycle',
      [action('egg', ['hen'], ['told']), action('hen', ['told'], ['hen'])],
      '"told" and "hen" can only be had in a cycle',
    ],
    ['a constraint', mailing.slice(0, 1), '"mail", which provides "told", breaks a constraint'],
  ])('reports a goal that %s makes impossible', (_, actions, cause) => {
    const draft = draftOf(domainOf(['told'], actions), { constraints: { security: ['no-writes'] } });
    expect(draft).toEqual({
      final: true,
      diagnostics: [expect.objectContaining({ code: 'impossible-goal', message: expect.stringContaining(cause) })],
    });
  });
});

describe('replanning', () => {
  const goal = goalFor(
    domainOf(
      ['report'],
      [
        action('login', [], ['session'], costs(1)),
        action('live', ['session'], ['rates']),
        action('cached', ['session'], ['rates'], costs(0.6)),
        action('anonymous', [], ['rates'], costs(1.5)),
        action('write', [], ['report'], { inputs: { text: '${{ facts.rates }}' } }),
      ],
    ),
  );
  const { plan } = domainPlanner.create(goal, context);

  it('goes round the failed action, and counts finished work as paid for', () => {
    const state = afterFailure(goal, plan, ['login'], 'live');
    const revised = domainPlanner.replan(state, context).plan;
    expect(idsOf(revised)).toEqual(['login', 'cached', 'write']);
    expect(revised.tasks[2].inputs).toEqual({ text: '${{ tasks.cached.output }}' });
    expect(reconcile(state, revised, context.catalog)).toMatchObject({ redo: [], diagnostics: [] });
  });

  it('remembers every failure, and names them all when no way is left', () => {
    const state = afterFailure(goal, plan, ['login'], 'live');
    state.setbacks.push({ trigger: 'timeout', reason: '', task: { taskId: 'cached[2]', type: 'tool' } });
    expect(idsOf(domainPlanner.replan(state, context).plan)).toEqual(['login', 'anonymous', 'write']);
    state.setbacks.push({ trigger: 'rejection', reason: 'Too dear.', task: { taskId: 'anonymous', type: 'tool' } });
    expect(domainPlanner.replan(state, context).diagnostics[0].message).toMatch(
      /failed \(It broke\).*timed out.*was rejected \(Too dear\)/,
    );
  });

  it('understands "avoid ID" from a person, and not from an error', () => {
    const replanned = (failed: string, trigger: 'external-event' | 'tool-failure') =>
      idsOf(
        domainPlanner.replan(
          afterFailure(goal, plan, ['login'], failed, { trigger, reason: 'Avoid live, and avoid cached.' }),
          context,
        ).plan,
      );
    expect(replanned('nothing', 'external-event')).toContain('anonymous');
    expect(replanned('live', 'tool-failure')).toContain('cached');
  });
});

describe('domain files', () => {
  it('reports every fault at its line, with the nearest name', () => {
    const { value, diagnostics } = readDomainFile(
      [
        'goals:',
        '  - { name: go, needs: reprot }',
        '  - { name: idle }',
        'actions:',
        '  - { taskId: a, type: tool, tool: echo, provides: [report], depends_on: bb }',
        '  - { taskId: b, type: tool, tool: echo, inputs: { x: "${{ facts.nope }}" } }',
        '  - { taskId: b, type: tool, tool: echo }',
      ].join('\r\n'),
      'x.domain.yaml',
    );
    expect(value).toBeUndefined();
    expect(diagnostics.map(({ line, code }) => `${line} ${code}`).toSorted()).toEqual([
      '2 unprovided-fact',
      '3 empty-goal',
      '5 unknown-dependency',
      '6 bad-reference',
      '7 duplicate-id',
    ]);
    expect(diagnostics.find(({ line }) => line === 2)).toMatchObject({
      file: 'x.domain.yaml',
      hint: 'Did you mean "report"?',
    });
  });

  it('takes names that every object has', () => {
    const { plan } = draftOf(
      domainOf(['__proto__', 'toString'], [action('constructor', [], ['__proto__', 'toString'])]),
    );
    expect(Object.keys(plan.outputs)).toEqual(['__proto__', 'toString']);
  });
});
