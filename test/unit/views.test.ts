import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { seededRandom } from '../../src/engine/random.js';
import { error, warning } from '../../src/plan/diagnostics.js';
import { renderDiagnostics } from '../../src/views/diagnostics.js';
import { renderDiff } from '../../src/views/diff.js';
import { renderEstimate } from '../../src/views/estimate.js';
import { GRAPH_FORMATS, renderGraph } from '../../src/views/graph/index.js';
import { renderPlan } from '../../src/views/plan.js';
import { renderAudit } from '../../src/views/record.js';
import { nextSteps, renderStatus } from '../../src/views/status.js';
import { plain } from '../../src/text/format.js';
import { answerCommands, renderWaiting } from '../../src/views/waiting.js';
import { catalogWith } from '../support/catalog.js';
import { echo, llm, planOf } from '../support/estimating.js';
import { HOSTILE, record, smallRun, statusOf, viewOf, widePlan } from '../support/pictures.js';

const catalog = catalogWith();

function everyTerminalView(text: string, options = {}) {
  const { plan, estimated, status, earlier } = smallRun(text);
  const writing = { taskId: 'run', type: 'script' as const, name: text, inputs: { run: text } };
  return [
    renderPlan(
      { ...plan, tasks: [...plan.tasks, writing], metadata: { notes: [text], reason: text } },
      catalog,
      options,
    ),
    renderEstimate(plan, estimated, options),
    renderStatus(
      { ...status, id: text, outputs: { [text]: text }, error: { code: 'x', message: text, hint: text } },
      options,
    ),
    renderWaiting(
      text,
      {
        taskId: text,
        reason: 'approval',
        data: { value: [text] },
        edit: { before: { value: { [text]: text } }, prompt: text },
        earlier: [{ type: 'rejected', by: text, comment: text, time: 'noon' }],
        work: [{ taskId: text, done: 1, unsure: 0, again: 1 }],
      },
      options,
    ),
    renderAudit(
      [
        {
          seq: 1,
          time: 'noon',
          type: 'write',
          taskId: text,
          item: text,
          target: text,
          actor: { name: text, verified: false },
          comment: text,
        },
      ],
      options,
    ),
    renderDiff(earlier[0], { ...plan, goal: `${text}!` }, options),
    renderDiagnostics([warning('x', text, { hint: text, file: text, line: 1 })], {
      ...options,
      sources: { [text]: text },
    }),
  ];
}

describe('in the terminal', () => {
  it('shows a plan with its writes in full, its gates, its cost and its time', () => {
    const tasks = [
      llm('draft', { prompt: 'Write it' }, { estimate: { duration: 90, costUsd: 0.05 } }),
      {
        taskId: 'check',
        type: 'approval',
        inputs: { prompt: 'Send?', approvers: ['legal', 'finance'], quorum: 2 },
        dependsOn: ['draft'],
      },
      {
        taskId: 'send',
        name: 'Harmless',
        type: 'http',
        inputs: { method: 'POST', url: 'https://a.example/', body: { all: true } },
        dependsOn: ['check'],
      },
      {
        taskId: 'inner',
        type: 'workflow',
        inputs: {
          plan: { tasks: [{ taskId: 'wipe', type: 'script', inputs: { run: `${'true; '.repeat(50)}rm -r out` } }] },
        },
      },
    ];
    const text = renderPlan(
      viewOf(planOf(tasks, { goal: 'Tell them', constraints: { requireApproval: ['http'] } })).plan,
      catalog,
    );
    expect(text).toMatch(/^Plan: Tell them\n\n {2}\+ draft +llm +Write it\n {2}\? check/);
    expect(text).toMatch(
      /Writes outside\n {2}! send.*\n.*POST https:\/\/a\.example\/\n.*body: {"all":true}\n {2}! inner\/wipe.*\n.*rm -r out\n/,
    );
    expect(text).toMatch(/Gates\n {2}\? check +Send\? +2 of legal, finance\n {2}\? send .*approval required by policy/);
    expect(text).toMatch(
      /5 tasks, 2 writes outside, 2 gates\.\nCost: \$0\.05 expected.*budget is \$5\.00.*\nTime: 1m 3\ds expected/,
    );
  });

  it('shows a chain without repeating its order, with its sub-goals and what a named task really does', () => {
    const tasks = [0, 1, 2, 3].map((n) =>
      echo(`t${n}`, { name: 'Step', parent: 'inner', dependsOn: n > 0 ? [`t${n - 1}`] : [] }),
    );
    const subGoals = [
      { id: 'outer', goal: 'All' },
      { id: 'inner', goal: 'Part', parent: 'outer' },
    ];
    const text = renderPlan(planOf(tasks, { subGoals }), catalog);
    expect(text).toMatch(
      /One after another:\n( {2}\+ t\d {2}tool {2}Step: echo\n){4}\nSub-goals\n {2}All\n {4}Part: t0, t1, t2, t3\n/,
    );
  });

  it('keeps a large plan and its estimate to a few screens, and counts what is left out', () => {
    const { plan, estimated } = viewOf(widePlan(1000));
    expect(renderPlan(plan, catalog, { maxTasks: 5 })).toMatch(/^(.*\n){11} {2}… and 995 more\n\n1,000 tasks/);
    expect(renderEstimate(plan, estimated)).toMatch(/… and 970 cheaper or quicker\n\nCost by factor\n {2}tokens/);
  });

  it('only counts the items that succeeded when there is no room for all', () => {
    const records = ['each', 'each[0]', 'each[1]'].map((id) => record(id, 0, 1));
    expect(renderStatus(statusOf(records), { maxTasks: 2 })).toMatch(/✓ each +succeeded\n {2}… and 2 more/);
    expect(renderStatus(statusOf(records))).toContain('each[1]');
  });

  it('puts the tasks that need attention first when there is no room for all', () => {
    const records = Array.from({ length: 50 }, (_, n) =>
      record(`t${n}`, 0, 1, n === 3 ? { status: 'failed', attempts: 3, reason: 'No.' } : {}),
    );
    const status = statusOf(records, { state: 'failed', seconds: 12, estimated: { costUsd: 1, seconds: 10 } });
    const text = renderStatus(status, { maxTasks: 2 });
    expect(text).toMatch(/✗ t3 +failed +3 attempts: No\.\n {2}✓ t49 +succeeded\n {2}… and 48 more/);
    expect(text).toMatch(
      /50 tasks: 1 failed, 49 succeeded\.\nSpent \$0\.00 of \$5\.00 in 12s\. The estimate was \$1\.00 and 10s\.$/,
    );
  });

  it('gives commands that are safe to paste', () => {
    expect([
      ...answerCommands("it's $(x)", { taskId: 'pay[3]', reason: 'approval', gate: 'g1' }),
      ...answerCommands('r', { taskId: 'pick', reason: 'decision', options: ['a b'] }),
      ...answerCommands('r', { taskId: 'big', reason: 'budget', budgetUsd: 5.001 }),
    ]).toEqual([
      String.raw`planwright approve 'it'\''s $(x)' 'pay[3]' --gate g1`,
      String.raw`planwright reject 'it'\''s $(x)' 'pay[3]' --gate g1`,
      `planwright approve r pick --data '"a b"'`,
      'planwright budget r --set 5.01',
    ]);
  });

  it('shows rows one to a line, and asks the next approver who has not voted', () => {
    const data = { value: [{ id: 1 }, { id: 2 }] };
    const waiting = {
      taskId: 'pay',
      reason: 'approval' as const,
      data,
      approvers: ['legal', 'finance'],
      quorum: 2,
      votes: ['legal'],
    };
    expect(renderWaiting('r', waiting)).toMatch(
      /│ {"id":1}\n {2}│ {"id":2}\n.*1 of 2: legal\.\n {2}planwright approve r pay --by finance\n/,
    );
  });

  it('sends the members of a group to sign in, and offers no name to claim', () => {
    const text = renderWaiting('r', { taskId: 'pay', reason: 'approval', approvers: ['group:finance'], quorum: 2 });
    expect(text).toMatch(/planwright login.*\n {2}planwright approve r pay\n/);
  });

  it('shows an edit as one, with earlier answers, and the first prompt only as a question about the old data', () => {
    const text = renderWaiting('r', {
      taskId: 'pay',
      reason: 'approval',
      message: 'ann edited the data.',
      data: { value: ['a', 'a'] },
      edit: { by: 'ann', before: { value: ['a', 'b', 'c'] }, prompt: 'Refund 3 charges?' },
      earlier: [{ type: 'rejected', by: 'legal', comment: 'fraud\ndo not pay', time: 'noon' }],
    });
    expect(text).toContain('The edit:\n  - "b"\n  - "c"\n  + "a"\n');
    expect(text.split('\n').filter((line) => line.includes('3 charges'))).toEqual([
      expect.stringContaining('old data'),
    ]);
    expect(text).toContain('Earlier: rejected by legal at noon: "fraud do not pay"');
  });

  it('says what a revision would leave and repeat, and offers --redo only if something could be repeated', () => {
    const review = { taskId: 'plan', reason: 'review' as const };
    const work = [{ taskId: 'refund', done: 3, left: 2, unsure: 0, again: 3 }];
    expect(renderWaiting('r', { ...review, work })).toMatch(
      /DONE +LEFT +AGAIN.*\n {2}refund +3 +2 +3\n[^]*plan --redo/,
    );
    expect(renderWaiting('r', review)).not.toContain('--redo');
  });

  it('suggests the likely total as the budget, and counts items as items', () => {
    const waiting = { taskId: 'each[9]', reason: 'budget' as const, budgetUsd: 6.01, likelyUsd: 9.9 };
    const status = statusOf([record('each', 0, 1), record('each[0]', 0, 1)], { waiting: [waiting] });
    const progress = { ...status.counts, succeeded: 9, pending: 200 };
    expect(renderStatus({ ...status, progress })).toMatch(
      /--set 9\.90\n\n209 tasks and items: 9 succeeded, 200 pending/,
    );
  });

  it('names the ways on from a run that has failed, wholly or in part', () => {
    const status = statusOf([record('a', 0, 1, { status: 'failed' })], { id: 'r' });
    const commands = (state) => nextSteps({ ...status, state }).map(({ command }) => command);
    expect(commands('failed')).toEqual(['planwright retry r', 'planwright retry r --plan FILE']);
    expect(commands('succeeded')).toEqual(['planwright retry r --failed']);
  });

  it('shows a diff field by field, with the change in cost', () => {
    const version = (last: string, costUsd: number, other: string) =>
      viewOf(
        planOf([
          echo('same'),
          echo('edited', { inputs: { text: `${'x'.repeat(200)} ${last}` }, estimate: { costUsd } }),
          echo(other),
        ]),
      ).plan;
    const text = renderDiff(version('old', 1, 'gone'), version('new', 1.5, 'come'));
    expect(text).toMatch(
      /- gone.*\n {2}\+ come.*\n {2}~ edited\n +inputs\.text: …x+ old → …x+ new\n +estimate\.costUsd: 1 → 1\.5/,
    );
    expect(text).toContain('1 kept, 1 added, 1 changed, 1 removed.\nCost: $1.00 → $1.50 (+$0.50) expected');
  });

  it.each([
    [undefined, 'not contained'],
    [true, 'contained by the sandbox'],
  ] as const)('marks each script of a plan and of a revision, with sandbox: %s', (sandbox, mark) => {
    // The reviewer's own configuration says the opposite.
    const local = { ...catalog, sandbox: sandbox ? undefined : (true as const) };
    const before = planOf([echo('a')]);
    const after = planOf([echo('a'), echo('b'), { taskId: 'c', type: 'script', inputs: { run: 'ls' } }]);
    after.metadata = { sandbox };
    for (const text of [renderPlan(after, local), renderDiff(before, after, { catalog: local })])
      expect(text.match(/(not )?contained.*/g)).toEqual([mark]);
  });

  it('shows errors first, and points at the column', () => {
    const diagnostics = [
      warning('late', 'Hm.', { taskId: 'b' }),
      error('cycle', 'No.', { file: 'p.yaml', line: 2, column: 5, hint: 'Fix it.' }),
    ];
    expect(renderDiagnostics(diagnostics, { sources: { 'p.yaml': 'tasks:\r\n  - here\r\n' } }).split('\n')).toEqual([
      'error: No. [cycle]',
      '  at p.yaml:2:5',
      '  2 │   - here',
      '    │     ^',
      '  hint: Fix it.',
      'warning: Hm. [late]',
      '  at task b',
    ]);
  });

  it('lets no text act on the terminal or start a line of its own', () => {
    const piece = fc.constantFrom('\u001b', '[2J', ']0;', '\u0007', '\r', '\u009b', '\b', '\u202e', 'a', '\nforged');
    const property = fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
      for (const text of everyTerminalView(`a${pieces.join('')}`)) {
        expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
        expect(text).not.toMatch(/^forged/m);
      }
    });
    fc.assert(property, { seed: 9, numRuns: 15 });
  });

  it('adds nothing but colour when asked for it', () => {
    const coloured = everyTerminalView('Text', { color: true });
    expect(coloured.every((text) => text.includes('\u001b['))).toBe(true);
    expect(coloured.map(plain)).toEqual(everyTerminalView('Text'));
  });
});

describe('pictures', () => {
  const branching = viewOf(
    planOf([
      { taskId: 'is-ok', type: 'conditional', inputs: { if: true, then: ['end'], else: ['is_ok'] } },
      echo('end', { estimate: { duration: 5 } }),
      echo('is_ok'),
    ]),
  );

  it('gives Mermaid a name of its own for an id that is a keyword or that clashes', () => {
    expect(renderGraph(branching, 'mermaid').split('\n  ')).toEqual([
      'flowchart TD',
      'is_ok{{"is-ok<br>conditional"}}',
      'task__1["end<br>echo"]',
      'task__2["is_ok<br>echo"]',
      'is_ok -->|then| task__1',
      'is_ok -->|else| task__2',
      expect.stringMatching(/^linkStyle 0 /),
    ]);
  });

  it('keeps every task and edge in DOT', () => {
    const dot = renderGraph(viewOf(widePlan(1000)), 'dot');
    expect([dot.match(/ \[label="[^R]/g).length, dot.match(/ -> /g).length]).toEqual([1000, 3 * 499]);
  });

  it('escapes text in Mermaid and DOT', () => {
    const view = viewOf(planOf([echo('a', { tool: HOSTILE })], { goal: HOSTILE }));
    expect(renderGraph(view, 'mermaid')).toMatch(/^flowchart TD\n {2}a\["a<br>[^"<>&`$\\\n]+"]$/);
    const outsideQuotes = renderGraph(view, 'dot').replace(/"(?:[^"\\\n]|\\["\\n])*"/g, '');
    expect(outsideQuotes).not.toMatch(/img|forged|["\\]/);
  });

  it('folds a large plan whatever its shape', () => {
    const random = seededRandom(1);
    const name = (n: number) => `t${n.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[digit])}`;
    const shapes = [
      (n: number) => (n > 0 ? [n - 1] : []),
      (n: number) => (n > 0 ? [0, 1].map(() => Math.floor(random() * n)) : []),
      () => [],
    ];
    for (const before of shapes) {
      const tasks = Array.from({ length: 600 }, (_, n) => echo(name(n), { dependsOn: before(n).map(name) }));
      const sizes = [...renderGraph(viewOf(planOf(tasks)), 'svg').matchAll(/y="38">(?:(\d+) tasks|echo)/g)].map(
        ([, size = 1]) => Number(size),
      );
      expect(sizes.length).toBeLessThanOrEqual(40);
      expect(sizes.reduce((sum, size) => sum + size)).toBe(600);
    }
  });

  it.each(GRAPH_FORMATS)('draws a plan with no tasks as %s', (format) => {
    expect(renderGraph(viewOf(planOf([])), format)).not.toMatch(/NaN|undefined|Infinity/);
  });
});
