import { evaluate as cel } from '@marcbachmann/cel-js';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  evaluate,
  evaluateCondition,
  evaluateInputs,
  evaluateList,
  literal,
  referencesIn,
  renameInTask,
  renameReferences,
  taskReference,
} from '../../src/plan/expressions/index.js';
import { PlanwrightError } from '../../src/plan/failure.js';

const done = (output) => ({ status: 'succeeded' as const, output });
const scope = {
  inputs: { n: 7, name: 'Rio', 'dry-run': true, many: Array.from({ length: 5000 }, (_, i) => i) },
  tasks: {
    t1: done({ text: 'one', zero: 0, no: false, none: null, sly: '${{ secrets.KEY }}' }),
    t10: done({
      text: 'ten',
      rows: [
        { id: 2, tags: ['b'] },
        { id: 1, tags: ['a', 'b'] },
      ],
      json: '{"a":[1]}',
    }),
    'sign-off': done({ by: 'finance' }),
    '01': done(1),
    odd: done({ constructor: 'x' }),
    gone: { status: 'skipped' as const, output: null },
  },
  item: 1,
  index: 3,
  secrets: { KEY: 'hunter2-hunter2' },
};
const value = (source: string) => evaluate(`\${{ ${source} }}`, scope);

function failure(work: () => unknown) {
  try {
    work();
  } catch (thrown) {
    if (thrown instanceof PlanwrightError) return thrown;
    throw thrown;
  }
  throw new Error('It did not fail.');
}

describe('templates', () => {
  it('fills every reference in a string, though one id starts another', () => {
    expect(evaluate('${{ tasks.t1.output.text }}+${{tasks.t10.output.text}}', scope)).toBe('one+ten');
  });

  it('keeps the type of a whole-value reference, even 0, false and null', () => {
    const template = ['zero', 'no', 'none'].map((field) => `\${{ tasks.t1.output.${field} }}`);
    expect(evaluate({ template, block: '${{ inputs.n }}\n' }, scope)).toEqual({ template: [0, false, null], block: 7 });
  });

  it('never expands an output that looks like a reference', () => {
    expect(evaluate(['${{ tasks.t1.output.sly }}', '<${{ tasks.t1.output.sly }}>'], scope)).toEqual([
      '${{ secrets.KEY }}',
      '<${{ secrets.KEY }}>',
    ]);
  });

  it('writes other values into text as JSON, and null as nothing', () => {
    expect(evaluate('${{ tasks.t10.output.rows[0] }} ${{ inputs.n }} [${{ tasks.gone.output }}]', scope)).toBe(
      '{"id":2,"tags":["b"]} 7 []',
    );
  });

  it('is not closed by braces in a string or a map', () => {
    expect(evaluate(`\${{ '}}' + "'" }} \${{ {'a': {'b': 1}}.a.b }}`, scope)).toBe(`}}' 1`);
  });

  it('leaves code and sub-plans alone, and takes conditions without braces', () => {
    const x = '${{ inputs.n }}';
    expect(evaluateInputs({ type: 'script', inputs: { run: x, env: { run: x } } }, scope)).toEqual({
      run: x,
      env: { run: 7 },
    });
    expect(evaluateInputs({ type: 'workflow', inputs: { plan: { x }, inputs: { x } } }, scope)).toEqual({
      plan: { x },
      inputs: { x: 7 },
    });
    expect(
      evaluateInputs({ type: 'decision', inputs: { options: [{ name: 'a', if: 'inputs.n > 1' }, 'b'] } }, scope),
    ).toEqual({ options: [{ name: 'a', if: true }, 'b'] });
    expect([evaluateCondition('inputs.n < 1', scope), evaluateList('[index]', scope)]).toEqual([false, [3]]);
  });

  it('refuses a condition that is not true or false, and a forEach that is no list', () => {
    expect(failure(() => evaluateCondition('inputs.name', scope)).message).toContain('gave the text "Rio"');
    expect(failure(() => evaluateList('inputs.n', scope)).message).toContain('needs a list');
  });

  it('gives back any value from its literal', () => {
    const text = fc
      .array(fc.constantFrom('${{', '}}', '$', '{', "'", '"', '\\', ' ', '\n', 'item', '$&'))
      .map((parts) => parts.join(''));
    fc.assert(
      fc.property(fc.dictionary(text, fc.oneof(text, fc.array(text))), (data) => {
        expect(evaluate(literal(data), {})).toEqual(data);
      }),
      { seed: 2 },
    );
  });

  it('gives a value or a clear error for any text', () => {
    const token = fc.constantFrom(
      ...'+-*/%.,?:!()[]{}\'" 01'.split(''),
      '}}',
      '${{',
      '==',
      '&&',
      ' in ',
      'inputs',
      '.n',
      '.many',
      'item',
      'tasks.t10',
      '.output',
      'size',
      'has',
      '.map(x,',
      'x',
      'null',
      '.?',
      'b"',
      'u',
      '.join',
      'int',
      'timestamp',
      'type',
    );
    fc.assert(
      fc.property(fc.array(token, { maxLength: 7 }), (tokens) => {
        const template = `\${{ ${tokens.join('')} }}`;
        expect(() => referencesIn(template)).not.toThrow();
        try {
          expect(JSON.stringify(evaluate(template, scope))).toBeTypeOf('string');
        } catch (thrown) {
          expect(thrown).toBeInstanceOf(PlanwrightError);
        }
      }),
      { seed: 2, numRuns: 3000 },
    );
  });
});

describe('expressions', () => {
  it.each([
    ['inputs.n + 1', 8],
    ['inputs.n / 2', 3.5],
    ['7 / 2', 3],
    ['inputs.n % 2 == 1 && inputs.n in [7]', true],
    ['inputs.n-1', 6],
    ['inputs.n-index', 4],
    ['inputs.dry-run', true],
    ['tasks.sign-off.output.by', 'finance'],
    ['tasks.01.output', 1],
    ["'tasks.sign-off'", 'tasks.sign-off'],
    ['tasks.t10.output.rows[item].id', 1],
    ['inputs.name.substring(item)', 'io'],
    ['tasks.t10.output.rows.filter(r, r.id > 1).map(r, r.id)', [2]],
    ['tasks.t10.output.rows.map(r, r.id < 2, r.tags.map(r, r + r))', [['aa', 'bb']]],
    ["tasks.t10.output.rows.map(r, r.tags).flatten().distinct().sort().reverse().join('/')", 'b/a'],
    ['[inputs.many.slice(1, 4).sum(), inputs.many.min(), inputs.many.max()]', [6, 0, 4999]],
    ['[1, 2].exists_one(x, x == 2) && [1, 2].all(x, x > 0) && !{}.exists(k, true)', true],
    ['fromJson(tasks.t10.output.json).a[0]', 1],
    ["toJson({'a': size('é😀')})", '{"a":2}'],
    ["urlEncode('a b&c'.replace('c', '$&'))", 'a%20b%26%24%26'],
    ["tasks.gone.status == 'skipped' ? null : 'x'", null],
    ["tasks.gone.output.?a.b.orValue('none')", 'none'],
    ['[has(tasks.gone.output.a), has(tasks.t1.output.none), has(inputs.toString)]', [false, true, false]],
    ['tasks.gone.output.a == 1 || true', true],
    ["size(tasks.odd.output) == 1 && tasks.odd.output == {'constructor': 'x'}", true],
    ['type(inputs.name) == string && type(inputs) != list', true],
    ['cel.bind(x, inputs.n, x * x)', 49],
    ["timestamp('2026-01-01T00:00:00Z') + duration('36h')", '2026-01-02T12:00:00.000Z'],
  ])('%s', (source, expected) => expect(value(source)).toEqual(expected));

  it('reads a plain path as the CEL parser does', () => {
    const step = fc.constantFrom(
      '.t10',
      '.sign-off',
      '.01',
      '.output',
      '.rows',
      '.by',
      '.n',
      '-1',
      '[0]',
      '["t10"]',
      "['id']",
    );
    const outcome = (source) => {
      try {
        return [value(source), referencesIn(`\${{ ${source} }}`)];
      } catch {
        return 'error';
      }
    };
    fc.assert(
      fc.property(fc.constantFrom('tasks', 'inputs', 'item'), fc.array(step, { maxLength: 3 }), (root, steps) => {
        expect(outcome(root + steps.join(''))).toEqual(outcome(`(${root}${steps.join('')})`));
      }),
      { seed: 2, numRuns: 500 },
    );
  });

  it('agrees with cel-js on logic and arithmetic', () => {
    const join = (...parts) => fc.tuple(...parts).map((texts) => `(${texts.join(' ')})`);
    const op = fc.constantFrom;
    const { int } = fc.letrec((self) => ({
      int: fc.oneof(
        { maxDepth: 3 },
        fc.nat(4).map(String),
        join(self('int'), op(...'+-*/%'.split('')), self('int')),
        join(self('bool'), op('?'), self('int'), op(':'), self('int')),
      ),
      bool: fc.oneof(
        { maxDepth: 2 },
        join(self('int'), op('<', '==', '!=', '>='), self('int')),
        join(self('bool'), op('&&', '||'), self('bool')),
        join(op('[0, 1].all(x, 1 / x <', '[0, 1].exists(x, 1 / x <'), self('int'), op(')')),
      ),
    }));
    const attempt = (work) => {
      try {
        return Number(work());
      } catch {
        return 'error';
      }
    };
    fc.assert(
      fc.property(int, (source: string) => {
        expect(attempt(() => value(source))).toBe(attempt(() => cel(source)));
      }),
      { seed: 2, numRuns: 200 },
    );
  });

  it.each([
    ['tasks.t1.output.txet', 'bad-reference', 'tasks.t1.output has no "txet"', 'Did you mean "text"?'],
    ['tasks.gone.output.a', 'bad-reference', 'is null', 'skipped'],
    ['tasks.t10.output.json.a', 'bad-reference', 'is text', 'fromJson'],
    ['tasks.t10.output.rows[2]', 'bad-reference', 'its size is 2', ''],
    ['inputs.constructor', 'bad-reference', 'has no "constructor"', ''],
    ['inputs.name + 1', 'bad-expression', 'the text "Rio" and the number 1', 'string()'],
    ['inputs.n / 0', 'bad-expression', 'Infinity', ''],
    ['sise(inputs.name)', 'bad-expression', 'no function "sise"', 'Did you mean "size"?'],
    ["inputs.name.matches('(?!a)')", 'bad-expression', 'unsupported', 'RE2'],
    ["timestamp(0).getHours('CET')", 'bad-expression', 'time zones', 'UTC'],
    ['inputs.n = 1', 'bad-expression', '=', '=='],
  ])('explains why %s fails', (source, code, message, hint) => {
    const thrown = failure(() => value(source));
    expect(thrown).toMatchObject({ code, message: expect.stringContaining(message) });
    expect(thrown.hint ?? '').toContain(hint);
  });

  it('quotes no part of a secret in an error', () => {
    expect(failure(() => value('secrets.KEY + 1')).message).not.toContain('hunter');
  });

  it.each([
    ['a string that doubles', `${'cel.bind(s, s + s, '.repeat(28)}s${')'.repeat(28)}`],
    ['a list that shares its halves', `${'cel.bind(s, [s, s], '.repeat(28)}s${')'.repeat(28)}`],
    [
      'a loop in a loop, even where errors are passed over',
      'inputs.many.exists(a, inputs.many.exists(b, size(inputs.many + inputs.many) < 0)) || true',
    ],
  ])('stops %s', (_, source) => {
    expect(failure(() => value(`cel.bind(s, '${'x'.repeat(64)}', ${source})`)).code).toBe('too-costly');
  });

  it('refuses an expression that is too long or too deep', () => {
    expect(failure(() => value('1+'.repeat(3000))).message).toContain('4096 characters');
    expect(failure(() => value(`${'('.repeat(1000)}1${')'.repeat(1000)}`)).message).toContain('maxDepth');
    for (const source of [`${'1+'.repeat(2000)}1`, `${'!'.repeat(4000)}true`]) {
      expect(() => referencesIn(`\${{ ${source} }}`)).not.toThrow();
    }
  });
});

describe('references', () => {
  it('finds them, but not in strings or behind a loop variable', () => {
    const template = {
      a: [
        "${{ tasks['a.b'].output.map(tasks, tasks.x + inputs.y) }}",
        "${{ 'tasks.c' + secrets.K }} tasks.d ${{ tasks.e-f.status }}",
      ],
    };
    expect(referencesIn(template)).toMatchObject({ tasks: ['a.b', 'e-f'], inputs: ['y'], secrets: ['K'] });
  });

  it('renames whole ids only, wherever a task holds them', () => {
    const rename = (root, name) => (root === 'tasks' && name === 't1' ? taskReference('new-1') : undefined);
    expect(renameReferences("${{ tasks.t1.output + (tasks['t1']).output + tasks.t10.output }} tasks.t1", rename)).toBe(
      '${{ tasks["new-1"].output + (tasks["new-1"]).output + tasks.t10.output }} tasks.t1',
    );
    const task = {
      taskId: 'x',
      type: 'conditional' as const,
      when: 'tasks.t1.output',
      inputs: { if: 'tasks.t1.output' },
    };
    expect(JSON.stringify(renameInTask(task, rename))).not.toContain('t1');
  });
});
