import { readdir, readFile, stat, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { readBytes, writeAtomically } from '../../src/adapters/files.js';
import { diffPlans } from '../../src/plan/diff.js';
import { error } from '../../src/plan/diagnostics.js';
import { writeJson } from '../../src/plan/json-text.js';
import { integerOf } from '../../src/plan/long-integer.js';
import { parseDuration, parseUsd } from '../../src/plan/units.js';
import { readInputFile } from '../../src/sources/input-file.js';
import { bindInputs, inputValues, missingInputs, readPlanFile, readPlanValue } from '../../src/sources/plan-file.js';
import { createWorkspace } from '../support/workspace.js';

const SAMPLE = `goal: Café “report”
constraints:
  budgetUsd: 5
tasks:
  - taskId: a
    type: script
    timeout: 300
    inputs:
      run: |
        echo one
        echo two
  - taskId: b
    type: http
    dependsOn: [a]
    idempotent: true
    inputs:
      method: POST
      url: https://example.com/
`;
const expected = parse(SAMPLE);
const asJson = JSON.stringify(expected, null, 2);
const task = (fields: string) => readPlanFile(`tasks:\n  - { taskId: a, ${fields} }`);

describe('a plan file as people save it', () => {
  it.each([
    ['with a byte order mark', Buffer.from(`\uFEFF${SAMPLE}`)],
    ['with CRLF', SAMPLE.replaceAll('\n', '\r\n')],
    ['with CR', SAMPLE.replaceAll('\n', '\r')],
    ['in UTF-16', Buffer.from(`\uFEFF${SAMPLE.replaceAll('\n', '\r\n')}`, 'utf16le')],
    ['indented with tabs', SAMPLE.replace(/^ +/gm, (spaces) => '\t'.repeat(spaces.length / 2))],
    ['with a tab for every four spaces', SAMPLE.replace(/^ +/gm, (spaces) => spaces.replaceAll('    ', '\t'))],
    ['with a tab for every eight spaces', SAMPLE.replace(/^ {8}/gm, '\t')],
    ['pasted with no-break spaces', SAMPLE.replace(/^ +/gm, (spaces) => '\u00a0'.repeat(spaces.length))],
    ['with a no-break space after a key', SAMPLE.replace('type: ', 'type:\u00a0').replace('- ', '-\u00a0')],
    ['in a Markdown fence', `\`\`\`yaml\n${SAMPLE}\`\`\`\n`],
    ['between document markers', `# plan\n---\n${SAMPLE}...\n---\n`],
    ['with id and depends_on', SAMPLE.replaceAll('taskId', 'id').replace('dependsOn', 'depends_on')],
    ['with task-id and depends-on', SAMPLE.replaceAll('taskId', 'task-id').replace('dependsOn', 'depends-on')],
    ['with capitals in keys', SAMPLE.replace(/\w+:(?=\s)/g, (key) => key.toUpperCase())],
    [
      'with other case in values',
      SAMPLE.replace('script', 'Script').replace('http\n', 'HTTP\n').replace('POST', 'post'),
    ],
    ['with one name for a list', SAMPLE.replace('[a]', 'a')],
    ['with yes for true', SAMPLE.replace('true', 'Yes')],
    ['with a key left empty', SAMPLE.replace('    timeout', '    dependsOn:\n    timeout')],
    ['with $5 as the budget', SAMPLE.replace('budgetUsd: 5', 'budgetUsd: $5')],
    ...['300s', '5 min', 'PT5M', '"300"', '4m 60s'].map((text) => [
      `with ${text} as a duration`,
      SAMPLE.replace('300', text),
    ]),
    [
      'with anchors and a merge',
      `shared: &http\n  type: http\n  idempotent: false\n${SAMPLE.replace('type: http', '<<: *http')}`,
    ],
    ['as JSON', asJson],
    [
      'as JSON with comments and a trailing comma',
      `// plan\n${asJson.replace('true,', 'true, /* safe */').replace(/\n}$/, ',\n}')}`,
    ],
  ])('reads the same %s', (_, content) => {
    const { value, diagnostics } = readPlanFile(content);
    expect(diagnostics).toEqual([]);
    expect(value).toEqual(expected);
  });

  it('reads Windows-1252, and says that it did', () => {
    const { value, diagnostics } = readPlanFile(
      Buffer.from(SAMPLE.replace('“', '\x93').replace('”', '\x94'), 'latin1'),
    );
    expect(value).toEqual(expected);
    expect(diagnostics).toMatchObject([{ severity: 'warning', code: 'encoding', line: 1, column: 10 }]);
  });

  it('keeps ids that look like numbers as they are written', () => {
    const { value } = readPlanFile(`tasks:
      - { id: 01, type: conditional, inputs: { if: True, then: 1.10, else: [1.1, 1e3] } }
      - { id: 1.10, type: script, dependsOn: [01, 2], inputs: { command: [pin, 1.10, 2], env: { V: 3.0 } } }`);
    expect(value?.tasks).toMatchObject([
      { taskId: '01', inputs: { if: true, then: ['1.10'], else: ['1.1', '1e3'] } },
      { taskId: '1.10', dependsOn: ['01', '2'], inputs: { command: ['pin', '1.10', 2], env: { V: '3.0' } } },
    ]);
    expect(readPlanFile('{"tasks": [{"id": 1.10, "type": "llm"}]}').value?.tasks[0].taskId).toBe('1.10');
  });

  it("leaves the keys of users' data alone, and loses no digit of it", () => {
    const { value, diagnostics } = task(
      'type: tool, inputs: { Depends_On: 1.50, zip: 01234, id: 12345678901234567890 }',
    );
    expect(value?.tasks[0].inputs).toEqual({ Depends_On: 1.5, zip: '01234', id: '12345678901234567890' });
    expect(diagnostics.map(({ code }) => code)).toEqual(Array(3).fill('ambiguous-number'));
  });

  it.each(['3.10', '1.0', '+15555550100', '0x1F', '1234e56', '-007', '0.123456789012345678901'])(
    'warns that %s would not be the same as a number',
    (written) => {
      expect(task(`type: tool, forEach: [${written}]`).diagnostics).toMatchObject([
        { severity: 'warning', code: 'ambiguous-number', message: expect.stringContaining(written) },
      ]);
    },
  );

  it('says nothing of numbers that are plainly numbers', () => {
    expect(task('type: tool, forEach: [3.9, -10, .5, 1e6, 2.5e-3, 0.0000001]').diagnostics).toEqual([]);
  });

  it('keeps every digit of an input, however it is given', () => {
    const id = '7615917337495251231';
    const declared = `{ a: { type: number, default: ${id} }, b: { type: number }, c: { type: array }, d: { type: object }, e: { type: string } }`;
    const plan = readPlanValue(readPlanFile(`inputs: ${declared}\ntasks: []`).value).value;
    const bound = bindInputs(plan, { b: id, c: id, d: `{"id": ${id}}`, e: integerOf(id) });
    expect(bound.diagnostics).toEqual([]);
    expect(writeJson(inputValues(bound.value))).toBe(`{"a":${id},"b":${id},"c":[${id}],"d":{"id":${id}},"e":"${id}"}`);
  });

  it('warns of an input that may be a version', () => {
    const inputs = { python: { default: 3.9 }, all: { type: 'array' }, price: { type: 'number' } };
    const { diagnostics } = bindInputs({ inputs }, { python: '3.10', all: '[3.9, 3.10]', price: '3.10' });
    expect(diagnostics.map(({ message }) => message)).toEqual([
      'In the input "python", 3.10 is read as the number 3.1.',
      'In the input "all", 3.10 is read as the number 3.1.',
    ]);
  });

  it('reads a sub-plan as leniently as the plan', () => {
    const { value } = task('type: workflow, inputs: { Plan: { tasks: { id: 01, type: LLM } } }');
    expect(value?.tasks[0].inputs).toEqual({ plan: { tasks: [{ taskId: '01', type: 'llm' }] } });
  });

  it('lets one anchor be used a thousand times', () => {
    const tasks = Array.from({ length: 1000 }, (_, i) => `  - { id: t${i}, type: llm, retry: *retry }\n`);
    expect(
      readPlanFile(`x-retry: &retry { maxAttempts: 2 }\ntasks:\n${tasks.join('')}`).value?.tasks[999].retry,
    ).toEqual({ maxAttempts: 2 });
  });

  it('does not change a value that it is given', () => {
    const given = { tasks: [{ id: 1, Type: 'LLM', depends_on: 'x' }] };
    const before = structuredClone(given);
    expect(readPlanValue(given).value).toEqual({ tasks: [{ taskId: '1', type: 'llm', dependsOn: ['x'] }] });
    expect(given).toEqual(before);
  });

  it('reads any duration and amount that it could print', () => {
    const part = fc.tuple(fc.nat(999), fc.constantFrom(['s', 1], [' min', 60], ['H', 3600], [' days', 86_400]));
    fc.assert(
      fc.property(fc.array(part, { minLength: 1 }), fc.nat(), fc.string(), (parts, cents, noise) => {
        const seconds = parts.reduce((sum, [count, [, factor]]) => sum + count * factor, 0);
        expect(parseDuration(parts.map(([count, [unit]]) => count + unit).join(' '))).toBe(seconds);
        expect(parseUsd((cents / 100).toLocaleString('en-US', { style: 'currency', currency: 'USD' }))).toBe(
          cents / 100,
        );
        expect([parseDuration(noise) ?? 0, parseUsd(noise) ?? 0].every((amount) => amount >= 0)).toBe(true);
      }),
      { seed: 8 },
    );
  });
});

describe('a plan file with a mistake', () => {
  it.each([
    ['a misspelt key', SAMPLE.replace('dependsOn', 'dependsOm'), 'unknown-key', 14, 5, 'Did you mean "dependsOn"?'],
    [
      'a misspelt key that is required',
      SAMPLE.replace('type: http', 'tpye: http'),
      'unknown-key',
      13,
      5,
      'Did you mean "type"?',
    ],
    ["another tool's key", SAMPLE.replace('dependsOn', 'needs'), 'unknown-key', 14, 5, 'Did you mean "dependsOn"?'],
    [
      'a misspelt key that holds an anchor',
      `retyr: &r {}\n${SAMPLE.replace('timeout: 300', 'retry: *r')}`,
      'unknown-key',
      1,
      1,
      '"retry"',
    ],
    ['a misspelt type', SAMPLE.replace('script', 'scirpt'), 'invalid-value', 6, 11, 'Did you mean "script"?'],
    ['a missing type', SAMPLE.replace('    type: http\n', ''), 'missing-key', 12, 3, 'llm, tool'],
    ['a key given twice', SAMPLE.replace('idempotent: true', 'dependsOn: []'), 'duplicate-key', 15, 5, 'Keep one'],
    [
      'a key in two spellings',
      SAMPLE.replace('idempotent: true', 'depends_on: []'),
      'duplicate-key',
      15,
      5,
      'Keep one',
    ],
    ['a key given twice in JSON', '{"tasks": [],\n "tasks": []}', 'duplicate-key', 2, 2, 'Keep one'],
    ['a missing comma in JSON', asJson.replace('300,', '300'), 'syntax', 11, 7, 'comma'],
    [
      'an ambiguous amount',
      SAMPLE.replace('budgetUsd: 5', 'budgetUsd: 1,500'),
      'invalid-value',
      3,
      14,
      '"1,500" is not an amount',
    ],
    [
      'an ambiguous count',
      `execution: { maxParallel: 1.000 }\n${SAMPLE}`,
      'invalid-value',
      1,
      27,
      'thousands separator',
    ],
    ['a mistake after tabs', 'tasks:\n\t- id: a\n\t\ttype: nope', 'invalid-value', 3, 9, 'nope'],
    ['tabs whose width matters', 'tasks:\n  - id: a\n    inputs:\n\ttype: llm', 'syntax', 4, 1, 'width of a tab'],
    ['an unquoted expression in braces', 'tasks:\n  - { id: a, when: ${{ true }} }', 'syntax', 2, 21, 'in quotes'],
    ['an expression with no dollar', 'tasks:\n  - id: a\n    when: {{ x }}', 'syntax', 3, 12, '${{ ... }}'],
    ['a second document', `${SAMPLE}---\ntasks: []`, 'syntax', 19, 1, 'more than one'],
    ['a newer format', `format: 99\n${SAMPLE}`, 'invalid-value', 1, 9, 'upgrade'],
    ['nothing in it', '# to do\n', 'missing-key', 1, 1, 'tasks is missing'],
  ])('is refused at the place of %s', (_, content, code, line, column, words) => {
    const { value, diagnostics } = readPlanFile(content, 'x.plan');
    expect(value).toBeUndefined();
    expect(diagnostics).toMatchObject([{ severity: 'error', code, file: 'x.plan', line, column }]);
    expect(`${diagnostics[0].message} ${diagnostics[0].hint}`).toContain(words);
  });

  it.each([
    ['\n', 'empty-file'],
    ['goals: []\nactions: []', 'not-a-plan'],
  ])('says in one line that %j is no plan', (content, code) => {
    expect(readPlanFile(content, 'x.yaml').diagnostics).toMatchObject([{ code, file: 'x.yaml' }]);
  });

  it('places later findings by their path, whatever the spelling or the form', () => {
    const source =
      'Tasks:\n  - id: a\n    type: llm\n  - name: >\n      b\n    id: b\n    type: llm\n    depends_on: [a, c]\n';
    const paths = [
      ['tasks', 0, 'taskId'],
      ['tasks', 1, 'inputs', 'prompt'],
      ['tasks', 1, 'dependsOn', 1],
    ];
    const located = readPlanFile(source).locate(paths.map((path) => error('x', 'x', { path })));
    expect(located.map(({ line, column }) => [line, column])).toEqual([
      [2, 9],
      [4, 3],
      [8, 21],
    ]);
  });

  it.each([
    ['nesting in JSON', `{"tasks": ${'['.repeat(100_000)}`, 'too-deep'],
    ['nesting in YAML', `tasks:\n  ${'- '.repeat(100_000)}a`, 'too-deep'],
    ['nesting that only the full parser reads', `tasks: !!seq ${'['.repeat(5000)}${']'.repeat(5000)}`, 'too-deep'],
    [
      'nesting through aliases',
      Array.from({ length: 99 }, (_, i) => `x-${i}: &a${i + 1} [${i ? `*a${i}` : ''}]\n`).join('') +
        'tasks: []\noutputs: { a: *a99 }',
      'too-deep',
    ],
    [
      'aliases that multiply',
      Array.from({ length: 30 }, (_, i) => `x-${i}: &a${i + 1} [${i ? `*a${i}, *a${i}` : 'x'}]\n`).join(''),
      'too-large',
    ],
    ['aliases of long text', `x-a: &a ${'x'.repeat(1 << 20)}\ntasks: [${'*a, '.repeat(1000)}]`, 'too-large'],
    ['more items than the full parser is given', `tasks: !!seq [${'1,'.repeat(500_000)}]`, 'too-large'],
    ['an alias of itself', 'tasks: &a [*a]', 'syntax'],
    ['a binary file', Buffer.from('PK\x03\x04\0\0'), 'not-text'],
  ])('is refused by name for %s', (_, content, code) => {
    expect(readPlanFile(content).diagnostics).toMatchObject([{ severity: 'error', code }]);
  });

  it('refuses a value that contains itself', () => {
    const outputs = {};
    expect(
      readPlanValue({ tasks: [], outputs: Object.assign(outputs, { a: outputs, b: outputs }) }).diagnostics[0].code,
    ).toBe('too-deep');
  });

  it('shows the first hundred problems', () => {
    const { diagnostics } = readPlanValue({ tasks: Array.from({ length: 20_000 }, () => ({})) });
    expect(diagnostics).toHaveLength(101);
    expect(diagnostics.at(-1)?.code).toBe('more-problems');
  });
});

describe("a plan's inputs", () => {
  const plan = readPlanFile(`tasks: []
inputs:
  version: { type: string, default: 1.10 }
  count: { type: number }
  dry: { default: true }
  list: { type: array, default: [] }
  free:`).value!;

  it('takes text as the declared type', () => {
    const bound = bindInputs(plan, { count: '3', dry: 'no', list: '[a, 2]', free: '007' }).value!;
    expect(inputValues(bound)).toEqual({ version: '1.10', count: 3, dry: false, list: ['a', 2], free: '007' });
    expect(missingInputs(bound)).toEqual([]);
    expect(missingInputs(plan).map(({ path }) => path?.[1])).toEqual(['count', 'free']);
  });

  it.each([
    [{ verison: '1' }, 'unknown-input', 'Did you mean "version"?'],
    [{ count: '1,5' }, 'invalid-input', 'separator'],
    [{ list: 'a,b' }, 'invalid-input', 'JSON'],
    [{ dry: 'flase' }, 'invalid-input', 'true or false'],
  ])('refuses %j', (given, code, hint) => {
    expect(bindInputs(plan, given)).toMatchObject({ diagnostics: [{ code, hint: expect.stringContaining(hint) }] });
  });

  it('reads a file as data or as text, by its name and the type', () => {
    const bytes = Buffer.from('\uFEFF{"a": 1}\r\n', 'utf16le');
    const values = [
      readInputFile(bytes, 'a.JSON'),
      readInputFile(bytes, 'a.json', 'string'),
      readInputFile(bytes, 'a.txt'),
    ];
    expect(readInputFile(Buffer.from('\n'), 'a.json').diagnostics).toMatchObject([{ code: 'empty-file' }]);
    expect(values.map(({ value }) => value)).toEqual([{ a: 1 }, '{"a": 1}\n', '{"a": 1}\n']);
  });
});

describe('files', () => {
  it('are replaced whole, through a link and with their mode, and refused by cause', async () => {
    const { dir, remove } = await createWorkspace();
    onTestFinished(remove);
    await writeFile(join(dir, 'real'), 'old', { mode: 0o600 });
    await symlink('real', join(dir, 'link'));
    await writeAtomically(join(dir, 'link'), 'new');
    expect(await readFile(join(dir, 'real'), 'utf8')).toBe('new');
    expect((await stat(join(dir, 'real'))).mode & 0o777).toBe(0o600);
    expect(await readdir(dir)).toEqual(['link', 'real']);
    await expect(readBytes(join(dir, 'none'))).rejects.toMatchObject({ code: 'file-not-found' });
    await expect(readBytes(dir)).rejects.toThrow('it is a folder');
    await expect(readBytes(join(dir, 'real'), 2)).rejects.toMatchObject({ code: 'too-large' });
  });
});

describe('diffPlans', () => {
  it('sorts tasks by what changed in their meaning', () => {
    const read = (tasks: string) => readPlanFile(`tasks: [${tasks}]`).value!;
    const before = read('{id: a, type: llm, dependsOn: [b, c]}, {id: b, type: llm}, {id: c, type: llm}');
    const after = read(
      '{id: d, type: llm}, {id: b, type: llm, timeout: 5}, {status: succeeded, dependsOn: [c, b], type: llm, id: a}',
    );
    expect(diffPlans(before, after)).toEqual({ kept: ['a'], added: ['d'], changed: ['b'], removed: ['c'] });
  });
});

it('an estimate may spell out estimatedDuration and estimatedCost', () => {
  const { value } = readPlanFile(
    'tasks: [{ id: a, type: script, estimate: { estimatedDuration: 2m, estimated_cost: $1 } }]',
  );
  expect(value.tasks[0].estimate).toEqual({ duration: 120, costUsd: 1 });
});
