import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { cannotFail, readVerify } from '../../src/phases/commands.js';
import { rateComplexity } from '../../src/phases/complexity.js';
import { mergeContexts, readContext, writeContext } from '../../src/phases/context.js';
import { compareIds, parsePlanId } from '../../src/phases/ids.js';
import { readIssues } from '../../src/phases/issues.js';
import { overlap, parsePaths } from '../../src/phases/paths.js';
import { decisionOptions, readPhasePlan, verifyCommands } from '../../src/phases/plan-reader.js';
import { writePhasePlan } from '../../src/phases/plan-writer.js';
import { detectDialect } from '../../src/phases/project.js';
import { readRoadmap } from '../../src/phases/roadmap.js';
import { readSummary } from '../../src/phases/summary.js';
import { readVerification } from '../../src/phases/verification.js';
import { check, PHASE, planFiles, planText, projectOf } from '../support/phases.js';

const FILE = `${PHASE}/02-01-PLAN.md`;
const read = (text: string, file = FILE) => readPhasePlan(text, file, '02');
const withBody = (body: string) => read(`---\nplan: 01\n---\n${body}`);
const essence = ({ source: _, tasks, type: __, requirements: ___, ...plan }) => ({
  ...plan,
  tasks: tasks.map(({ source: ____, verify: _____, ...task }, at) => ({
    ...task,
    commands: verifyCommands(tasks[at]),
  })),
});
const FENCE = '```';
const DIALECTS = ['pbr', 'gsd'] as const;

const GSD = `---
phase: 02-notes
plan: 08
type: execute
wave: 2
depends_on: [01, "02b", 01.10-03]
files_modified:
  - app/[id]/page.tsx
must_haves:
  truths:
    - \`save()\` keeps a note
    - "Titles" are trimmed
    - Status: shown in the list
  artifacts:
    - path: app/[id]/page.tsx
      provides: One note: its page
      min_lines: 20
      exports: [Page]
  key_links:
    - from: app/[id]/page.tsx
      to: /api/notes
      pattern: "fetch\\(.*notes"
---
<objective>
Show one note.

Purpose: reading.
</objective>
<tasks>
<task type="execute">
  <name>Task 1: Add the page</name>
  <files>app/[id]/page.tsx (new), app/layout.tsx</files>
  <action>Return Promise<Note> when a < b && c, as the \`</action>\` and <task type="auto"> tags in prose show.</action>
  <verify><automated>npm run lint &amp;&amp; npm test</automated><manual>Open it</manual></verify>
  <done>Shows &lt;b&gt; as text</done>
</task>
<task type="checkpoint:decision" gate="blocking">
  <decision>Which font?</decision>
  <options>
    <option id="serif"><name>Serif</name><pros>Calm</pros></option>
    <option id="mono"><name>Mono</name></option>
  </options>
</task>
</tasks>
</content>
`;

describe('reading a plan', () => {
  const plain = planText('02-01', { wave: 0, tasks: [{ verify: 'test 1 -lt 2 && sort < notes.txt' }] });
  const example = `${FENCE}xml\n<task id="x" type="auto">\n<name>Example</name>\n</task>\n${FENCE}`;
  const saved = {
    'with CRLF': plain.replaceAll('\n', '\r\n'),
    'with a byte-order mark': `\uFEFF${plain}`,
    'with horizontal rules': `${plain.replace('<task ', '---\n\n<task ')}\n---\n`,
    'with a fenced example task': plain.replace('<task ', `${example}\n\n<task `),
    'with a fenced opening tag': plain.replace('<task ', `${FENCE}\n<task id="x">\n${FENCE}\n\n<task `),
    'with a fence that is never closed': plain.replace('<task ', `${FENCE}\n\n<task `),
    'with all of it': `\uFEFF${plain.replace('<task ', `---\n${example}\n<task `)}`.replaceAll('\n', '\r\n'),
  };

  it.each(Object.entries(saved))('reads it alike %s, and writes it back', (_, text) => {
    const plan = read(text);
    expect(essence(plan)).toEqual(essence(read(plain)));
    expect(verifyCommands(plan.tasks[0])).toEqual(['test 1 -lt 2 && sort < notes.txt']);
    expect(writePhasePlan(plan, 'pbr')).toBe(text);
    for (const dialect of DIALECTS) {
      expect(essence(read(writePhasePlan({ ...plan, source: undefined }, dialect)))).toEqual(essence(plan));
    }
    expect(check({ [FILE]: text })).toMatchObject({ ok: true, plans: [{ tasks: 1, declaredWave: 0, wave: 1 }] });
  });

  it('is not misled by a stray fence that pairs with one inside a task', () => {
    const task = (name) =>
      `<task>\n<name>${name}</name>\n<action>\n${FENCE}\ncode\n${FENCE}\n</action>\n<done>seen</done>\n</task>\n`;
    expect(withBody(`${FENCE}\n${task('a')}${task('b')}`).tasks).toMatchObject([
      { name: 'a', done: 'seen' },
      { name: 'b', done: 'seen' },
    ]);
  });

  it('takes a fenced task inside an action for part of the action', () => {
    const { tasks } = withBody(`<task>\n<action>\nWrite:\n${example}\n</action>\n<name>Real</name>\n</task>`);
    expect(tasks).toMatchObject([{ name: 'Real', action: `Write:\n${example}` }]);
  });

  it('reads GSD as it is written: ids as text, broken YAML, bare markup', () => {
    const plan = read(GSD, `${PHASE}/02-08-PLAN.md`);
    expect(plan).toMatchObject({
      id: '02-08',
      objective: 'Show one note.',
      dependsOn: ['02-01', '02-02b', '01.10-03'],
      truths: ['`save()` keeps a note', '"Titles" are trimmed', 'Status: shown in the list'],
      artifacts: [{ path: 'app/[id]/page.tsx', provides: 'One note: its page', minLines: 20, exports: ['Page'] }],
      keyLinks: [{ to: '/api/notes', pattern: 'fetch\\(.*notes' }],
      source: { diagnostics: [{ severity: 'warning', code: 'invalid-yaml', line: 11 }] },
    });
    const [page, font] = plan.tasks;
    expect(page).toMatchObject({ id: '02-08-T1', kind: 'auto', name: 'Add the page', done: 'Shows &lt;b&gt; as text' });
    expect(page.files).toEqual(['app/[id]/page.tsx', 'app/layout.tsx']);
    expect(page.action).toMatch(/^Return Promise<Note>.*in prose show\.$/);
    expect(verifyCommands(page)).toEqual(['npm run lint && npm test']);
    expect(decisionOptions(font).map(({ name }) => name)).toEqual(['serif', 'mono']);
  });

  it.each(DIALECTS)('carries a checkpoint and structured must-haves into %s', (dialect) => {
    const back = read(writePhasePlan({ ...read(GSD), source: undefined }, dialect));
    expect(back.artifacts).toMatchObject([{ path: 'app/[id]/page.tsx', minLines: 20, exports: ['Page'] }]);
    expect(back.keyLinks).toMatchObject([{ from: 'app/[id]/page.tsx', pattern: 'fetch\\(.*notes' }]);
    expect(back.tasks[1].details.decision).toBe('Which font?');
    expect(decisionOptions(back.tasks[1]).map(({ name }) => name)).toEqual(['serif', 'mono']);
  });

  it('reads titled tasks, unclosed tags, both spellings of tdd and a lone feature', () => {
    const plan = withBody(
      '<task id="3" title="Plain">\nDo it in Markdown.\n</task>\n<task type="tdd">\n<action>One\n<done>Two</done>\n<task tdd="true">\n</task>',
    );
    expect(plan.tasks).toMatchObject([
      { id: '3', name: 'Plain', action: 'Do it in Markdown.' },
      { kind: 'tdd', action: 'One', done: 'Two' },
      { kind: 'tdd' },
    ]);
    expect(plan.source.diagnostics.map(({ code }) => code)).toEqual(['unclosed-tag', 'unclosed-tag']);
    const tdd = read(
      '---\ntype: tdd\n---\n<feature>\n<name>Sum</name>\n<implementation>Add</implementation>\n</feature>\n<verification>\n- `npm test` passes\n</verification>',
    );
    expect([tdd.tasks, tdd.feature.kind, verifyCommands(tdd.feature)]).toEqual([[], 'tdd', ['npm test']]);
  });

  it.each([
    ['an unclosed list', 'must_haves:\n  truths: ["one", "two"\n  artifacts: []', [4, 5]],
    ['a sentence', 'must_haves: see below', [3]],
    ['misspelt lists', 'must_haves:\n  truth:\n    - one', [3]],
    ['bad indentation', 'must_haves:\n    truths:\n      - one\n  artifacts:\n    - two', [6]],
  ])('refuses must-haves that are %s, with the line', (_, entry, lines) => {
    const report = check({ [FILE]: `---\nplan: 01\n${entry}\n---\n` });
    const [found] = report.diagnostics.filter(({ severity }) => severity === 'error');
    expect([report.ok, found.code, found.file]).toEqual([false, 'unreadable-must-haves', FILE]);
    expect(lines).toContain(found.line);
  });

  it('writes any text so that it reads back, and passes the format hook of Plan-Build-Run', () => {
    const pieces = [
      '</action>',
      '<task id="x">',
      '</task>',
      '---',
      '&&',
      '<',
      '"',
      "'",
      ': ',
      '#',
      'é',
      '`',
      '\\',
      'word',
      ' ',
      '$&',
      '${{ x }}',
    ];
    const words = (...more: string[]) =>
      fc
        .array(fc.constantFrom(...pieces, ...more), { maxLength: 8 })
        .map((parts) => `a${parts.join('')}z`.replace(/ +/g, ' '));
    const base = { ...read(planText('02-01')), source: undefined };
    const property = fc.property(words(), words('\n'), fc.constantFrom(...DIALECTS), (line, action, dialect) => {
      const tasks = [{ ...base.tasks[0], name: line, action, done: line }];
      const text = writePhasePlan({ ...base, objective: line, truths: [line], tasks }, dialect);
      expect(read(text)).toMatchObject({
        objective: line,
        truths: [line],
        tasks: [{ name: line, action, done: line }],
        source: { diagnostics: [] },
      });
      expect(text.slice(3, text.indexOf('---', 3))).toContain('consumes:');
      expect(text.match(/<task[ >]/g)).toHaveLength(1);
    });
    fc.assert(property, { seed: 6, numRuns: 150 });
  });
});

it('reads any text as any kind of file without throwing', () => {
  const lines = [
    ...GSD.split('\n'),
    FENCE,
    '## Decisions',
    '| a | b |',
    '### Phase 2: x',
    '- [x] Phase 1: y',
    'gaps:',
    '  - *a',
    'issues:',
    '<deferred>',
    '__proto__: x',
  ];
  const text = fc
    .array(fc.oneof(fc.constantFrom(...lines), fc.string()), { maxLength: 30 })
    .map((parts) => `---\n${parts.join('\n')}`);
  const [phase] = projectOf(planFiles({ '02-01': {} })).phases;
  const property = fc.property(text, (given) => {
    const files = { [FILE]: given, 'CONTEXT.md': given, 'ROADMAP.md': given, [`${PHASE}/SUMMARY.md`]: given };
    expect(check(files).plans).toHaveLength(1);
    expect(readVerification(given).status).toBeTypeOf('string');
    readIssues(given, phase);
    readVerify(given);
  });
  fc.assert(property, { seed: 6, numRuns: 150 });
});

describe('ids and paths', () => {
  it('orders numbers segment by segment', () => {
    const ordered = ['1', '02', '02-02', '02-02b', '02-10', '2.1', '2.9', '2.10', '08.11', '08.11.1', '10', '999.1'];
    expect(ordered.toReversed().toSorted(compareIds)).toEqual(ordered);
  });

  it.each([
    '02-03',
    '2-3',
    '3',
    '03',
    'plan 03',
    'PLAN-03.md',
    '02-03-PLAN.md',
    'SUMMARY-02-03.md',
    'PLAN-03-SUMMARY.md',
  ])('takes %s for 02-03', (text) => {
    expect(parsePlanId(text, '02')).toBe('02-03');
  });

  it('reads file lists in every style', () => {
    expect(parsePaths('- `./a.ts` (new, small)\n- app/(shop)/b.ts -- the page\nc.ts, src/{x,y}.ts\n(none)')).toEqual([
      'a.ts',
      'app/(shop)/b.ts',
      'c.ts',
      'src/{x,y}.ts',
    ]);
  });

  it.each([
    ['src/', 'src/a.ts', true],
    ['src', 'src2/a.ts', false],
    ['src/**/*.ts', 'src/a.ts', true],
    ['src/*.css', 'src/*.ts', false],
    ['app/[id].ts', 'app/i.ts', false],
  ])('%s overlaps %s: %s', (a, b, expected) => {
    expect([overlap(a, b), overlap(b, a)]).toEqual([expected, expected]);
  });
});

describe('verify commands', () => {
  it.each([
    ['npm test\ngrep -q a b', ['npm test', 'grep -q a b']],
    [`${FENCE}bash\n# all of it\nnpm run a \\\n  --flag\n${FENCE}`, ['npm run a \\\n  --flag']],
    ['node -e "\nok()\n"', ['node -e "\nok()\n"']],
    ['for f in a b; do\n  test -f $f\ndone\nls', ['for f in a b; do\n  test -f $f\ndone', 'ls']],
    ["python3 - <<'END'\nit's\nEND", ["python3 - <<'END'\nit's\nEND"]],
    ["grep -q '&amp;' page.html", ["grep -q '&amp;' page.html"]],
    ['1. Run `cargo test`\nnpm test passes', ['cargo test', 'npm test']],
    ['`grep old src` returns nothing', []],
    ['Check that the page loads\nmake sure it works\nlogin works\n(see below)', []],
    ['echo "never closed', []],
    ['grep -c a b returns 2\nsrc/a.ts exports save\nbuilds cleanly', []],
    [
      'zig build\nsqlfluff lint db/\ngrep "it should work" a',
      ['zig build', 'sqlfluff lint db/', 'grep "it should work" a'],
    ],
  ])('finds those of %j', (text, commands) => {
    expect(readVerify(text).commands).toEqual(commands);
  });

  it('knows one that cannot fail', () => {
    expect(['npm test | tail -5', 'test -f a || echo FAIL', 'cd a && echo ok'].filter(cannotFail)).toHaveLength(3);
    expect(
      ['test -f a && echo OK', 'a | tail && b', "grep '|| true' a", 'a || { echo no; exit 1; }'].filter(cannotFail),
    ).toEqual([]);
  });
});

it.each([
  ['Rename and implement the security layer', 7, 0, 'simple'],
  ['Create the security layer', 1, 0, 'medium'],
  ['Design the cache', 1, 0, 'complex'],
  ['Tidy', 2, 1, 'simple'],
  ['Tidy', 3, 0, 'medium'],
  ['Tidy', 6, 0, 'complex'],
  ['Rename it', 1, 2, 'medium'],
  ['Implement it', 1, 2, 'complex'],
])('rates "%s" with %i files and %i dependencies %s', (name, count, dependencies, level) => {
  expect(rateComplexity({ name, files: Array.from({ length: count }, (_, at) => `${at}.ts`) }, dependencies)).toBe(
    level,
  );
});

it('rates a task by its file types when its files cannot be counted', () => {
  const rate = (...files: string[]) => rateComplexity({ name: 'Tidy', files }, 0);
  expect([rate('docs/*.md'), rate('src/*.ts', 'a.json'), rate('*.ts', '*.py')]).toEqual([
    'simple',
    'medium',
    'complex',
  ]);
});

describe('CONTEXT', () => {
  const texts = (context) =>
    ['decisions', 'deferred', 'discretion'].map((kind) => context[kind].map(({ id, text }) => `${id} ${text}`));

  it('does not take discretion inside the decisions tag for locked, nor "None" for an idea', () => {
    const context = readContext(
      "<decisions>\n## Implementation Decisions\n### Storage\n- **D-07:** Use files\n  - one each\n### Claude's Discretion\n- Names\n</decisions>\n<specifics>\n- Other\n</specifics>\n<deferred>\n## Deferred Ideas\nNone, so far.\n</deferred>",
    );
    expect(texts(context)).toEqual([['D-07 Use files - one each'], [], ['A-01 Names']]);
  });

  it('reads tables, checklists and stated decisions, and skips the digest', () => {
    const context = readContext(
      '## Decision Summary\n- Again\n## Decisions (LOCKED -- keep)\n- [ ] **Files** -- one each\n### 2. Format\n**Decision:** JSON\n- detail\n## Deferred Ideas\n| Idea | Why |\n|---|---|\n| Sync | later |',
    );
    expect(texts(context)).toEqual([['D-01 Files -- one each', 'D-02 Format: JSON - detail'], ['X-01 Sync'], []]);
  });

  it.each(DIALECTS)('adds to a %s file once, in the words given', (dialect) => {
    const first = writeContext(
      { decisions: [{ text: 'Use a | b </decisions>' }], deferred: [{ text: 'SSO' }], discretion: [{ text: 'Names' }] },
      dialect,
    );
    const more = { decisions: [{ text: 'Use a | b </decisions>' }, { id: 'D-01', text: 'No cloud' }] };
    const second = writeContext(more, dialect, first);
    expect(texts(readContext(second))).toEqual([
      ['D-01 Use a | b </decisions>', 'D-02 No cloud'],
      ['X-01 SSO'],
      ['A-01 Names'],
    ]);
    expect(writeContext(more, dialect, second)).toBe(second);
  });

  it("lets the phase's file override the project's, and loses nothing to a clash of ids", () => {
    const project = readContext('## Locked Decisions\n- **Storage** -- files\n- No cloud\n## Deferred Ideas\n- Search');
    const phase = readContext('## Locked Decisions\n- **Storage** -- PostgreSQL\n- Search by title');
    expect(texts(mergeContexts(project, phase))).toEqual([
      ['PD-02 No cloud', 'D-01 Storage -- PostgreSQL', 'D-02 Search by title'],
      [],
      [],
    ]);
  });
});

it.each([
  ['---\nstatus: completed\n---\n', true],
  ['---\nprovides: `broken\n---\n# Summary', true],
  ['# No frontmatter', true],
  ['---\nstatus: partial\n---\n', false],
  ['---\nstatus: halted\n---\n', false],
  ['# Summary\n**Status:** Halted at task 2', false],
  ['---\nstatus: complete\n---\n## Self-Check: FAILED', false],
  ['', false],
])('takes the summary %j for complete: %s', (text, complete) => {
  expect(readSummary(text, '02-01-SUMMARY.md', '02').complete).toBe(complete);
});

it('reads a roadmap with either label style, at any depth', () => {
  const phases = readRoadmap(
    '- [x] **Phase 1: Start** - Begin\n<details>\n## Phase 2: Store\n**Goal:** Keep\n**Depends on:** Phase 1 (not 7)\n</details>\n#### Phase 2.1: Fix (INSERTED)\n**Goal**: Mend\n**Depends on**: Phases 1-2\n**Requirements**: [FIX-01]\n**Success Criteria** (what must be TRUE):\n  1. Mended\n**Plans**: TBD',
  );
  expect(phases).toMatchObject([
    { number: '1', name: 'Start', goal: 'Begin', complete: true },
    { number: '2', goal: 'Keep', dependsOn: ['1'], complete: false },
    { number: '2.1', name: 'Fix', dependsOn: ['1', '2'], requirements: ['FIX-01'], criteria: ['Mended'] },
  ]);
});

it("knows a folder's dialect", () => {
  const folders = [
    planFiles({ '02-01': {} }),
    { [FILE]: GSD },
    { [`${PHASE}/02-CONTEXT.md`]: '' },
    { 'ROADMAP.md': '### Phase 1: A' },
    {},
  ];
  expect(folders.map((files) => detectDialect(projectOf(files)))).toEqual(['pbr', 'gsd', 'gsd', 'gsd', 'pbr']);
});
