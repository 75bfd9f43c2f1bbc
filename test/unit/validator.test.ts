import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { type Catalog, matchesAny } from '../../src/engine/catalog.js';
import { contradictions, modelAllowed, tighten, toolAllowed } from '../../src/engine/constraints.js';
import { buildGraph, linkPlan } from '../../src/engine/graph/index.js';
import { checkInputs, checkJsonSchema, validatePlan } from '../../src/engine/validator/index.js';
import { skipTest } from '../../src/engine/validator/skips.js';
import { readPlanFile } from '../../src/sources/plan-file.js';
import { toolInfo } from '../support/catalog.js';

const sendEmail = toolInfo('send_email', {
  writes: true,
  regions: ['eu-west-1'],
  compliance: ['GDPR'],
  costUsd: 0.5,
  seconds: 10,
  inputSchema: {
    $schema: 'http://json-schema.org/draft-07/schema#',
    type: 'object',
    properties: {
      to: { type: 'string', pattern: '@', description: 'The address.' },
      copies: { type: 'integer' },
      urgency: { enum: ['low', 'high'] },
      body: { anyOf: [{ type: 'string' }, { type: 'object', properties: { lines: { type: 'array' } } }] },
    },
    required: ['to'],
    additionalProperties: false,
  },
});
const catalog: Catalog = {
  tools: { echo: toolInfo('echo', { local: true, pure: true }), send_email: sendEmail },
  models: { default: { name: 'default', id: 'acme/large', regions: ['us'] } },
  agents: {
    writer: { name: 'writer', kind: 'model', capabilities: ['prose'], tools: [] },
    coder: { name: 'coder', kind: 'command', capabilities: [], tools: [] },
  },
  connections: { billing: { writable: false } },
  secrets: ['KEY'],
  allow: { scripts: true, hosts: ['api.example'], workflows: ['ship*'] },
  constraints: {},
  rates: { cpuHour: 0, memoryGbHour: 0, storageGb: 0, networkGb: 0, approval: 0 },
};

/** Tasks are YAML flow maps without their braces, and `<<x>>` stands for the expression `x`. */
function check(tasks: string | string[], { top = '', worker = {}, options = {} } = {}) {
  const text = `tasks:\n${[tasks]
    .flat()
    .map((task) => `  - { ${task} }\n`)
    .join('')}${top}`;
  const document = readPlanFile(text.replace(/<<(.*?)>>/g, (_, source) => `\${{ ${source} }}`));
  expect(document.diagnostics).toEqual([]);
  return document.locate(validatePlan(linkPlan(document.value!), { ...catalog, ...worker }, options));
}
const echo = (id: string, more = '') => `id: ${id}, type: tool, tool: echo, ${more}`;
const says = (id: string, source: string, more = '') => echo(id, `inputs: { x: "<<${source}>>" }, ${more}`);
const codes = (diagnostics) => diagnostics.map(({ code }) => code);
const words = ({ message, hint }) => `${message} ${hint}`;

describe('dependencies', () => {
  it('reports a missing one, a repeated id, an ambiguous short id, a self-dependency and a cycle, all at once', () => {
    const diagnostics = check([
      echo('api-build'),
      echo('web-build'),
      echo('test', 'dependsOn: [api-biuld]'),
      echo('test'),
      echo('ship', 'dependsOn: [build]'),
      echo('self', 'dependsOn: [self]'),
      echo('a', 'dependsOn: [b]'),
      echo('b', 'dependsOn: [c]'),
      says('c', 'tasks.a.output'),
    ]);
    expect(diagnostics).toMatchObject([
      { code: 'unknown-dependency', line: 4, taskId: 'test', hint: 'Did you mean "api-build"?' },
      { code: 'duplicate-id', line: 5 },
      { code: 'unknown-dependency', line: 6, hint: expect.stringContaining('api-build or web-build') },
      { code: 'cycle', line: 7, message: expect.stringContaining('self -> self') },
      { code: 'cycle', line: 8, message: expect.stringContaining('a -> b -> c -> a') },
    ]);
    expect(diagnostics.every(({ severity }) => severity === 'error')).toBe(true);
  });

  it('drops no edge and no branch that names an unknown task', () => {
    const tasks = [echo('a'), 'id: c, type: conditional, inputs: { if: true, then: [b] }'];
    expect(check(tasks, { top: 'dependencies: [{ from: z, to: a }]' })).toMatchObject([
      { code: 'unknown-dependency', line: 3 },
      { code: 'unknown-dependency', line: 4 },
    ]);
  });
});

describe('tools', () => {
  const mail = (inputs: string) =>
    check(`id: a, type: tool, tool: send_email, inputs: { ${inputs} }`, { top: 'inputs: { x: {} }' });

  it('reports an invented tool with the nearest name, together with a missing argument elsewhere', () => {
    expect(check(['id: a, type: tool, tool: send_mail', 'id: b, type: tool, tool: send_email'])).toMatchObject([
      { code: 'unknown-tool', taskId: 'a', hint: 'Did you mean "send_email"?' },
      { code: 'missing-key', taskId: 'b', message: 'inputs.to is missing.', hint: 'Add it: The address.' },
    ]);
  });

  it('warns once for each unknown tool when the plan is only published', () => {
    const tasks = ['id: a, type: tool, tool: drive', 'id: b, type: tool, tool: drive'];
    expect(check(tasks, { options: { planOnly: true } })).toMatchObject([
      { severity: 'warning', code: 'unknown-tool' },
    ]);
  });

  it('takes an expression in place of any argument, at any depth', () => {
    expect(
      mail('to: "x<<inputs.x>>", copies: "<<inputs.x>>", urgency: "<<inputs.x>>", body: { lines: "<<inputs.x>>" }'),
    ).toEqual([]);
  });

  it('still checks what is literal beside an expression', () => {
    expect(mail('to: "<<inputs.x>>", copies: "x<<inputs.x>>", urgency: hihg, bdoy: x').map(words).toSorted()).toEqual([
      'Unknown key "bdoy" in inputs. Did you mean "body"?',
      expect.stringContaining('inputs.copies must be integer, not text'),
      expect.stringContaining('Did you mean "high"?'),
    ]);
  });

  it('checks values against JSON Schemas of either dialect', () => {
    expect(checkJsonSchema({ type: 'array', prefixItems: [{ type: 'number' }] }, ['a'])).toEqual([
      '[0] must be number, not text',
    ]);
    expect(checkJsonSchema({ type: 'array', items: [{ type: 'number' }] }, [1, 'a'])).toEqual([]);
    expect(checkJsonSchema({ type: 'object' }, [])).toHaveLength(1);
    expect(checkJsonSchema({ type: 'nope' }, 1)[0]).toContain('not valid');
  });
});

describe('a sound plan', () => {
  it('passes with a task of every type', () => {
    const tasks = [
      'id: find, type: sql, inputs: { connection: billing, query: "select ?", params: ["<<inputs.since>>", "<<secrets.KEY>>"] }',
      'id: review, type: approval, inputs: { data: "<<tasks.find.output.rows>>", quorum: 2, expiresIn: 24h }',
      `id: post, type: http, forEach: tasks.review.output.data, uses: { api: 1 }, outputs: { ok: "<<output.status == 200>>" },
         inputs: { method: "<<item.verb>>", url: "https://api.example/<<index>>", headers: { A: "<<'Bearer ' + secrets.KEY>>" } },
         compensate: { type: http, inputs: { url: "https://api.example/<<output.ok>>" } }`,
      'id: ask, type: llm, inputs: { prompt: "<<size(tasks.post.output)>>", schema: { type: object, properties: { n: { type: number } } } }',
      'id: pick, type: decision, inputs: { question: q, options: [{ name: a, if: tasks.ask.output.n > 1 }, b] }',
      "id: check, type: conditional, inputs: { if: tasks.pick.output.choice == 'a', then: run }",
      'id: run, type: script, inputs: { command: "<<inputs.command>>", env: { K: "<<secrets.KEY>>" } }',
      'id: team, type: agent, inputs: { goal: g, agents: [coder, { capability: prose }], merge: writer }',
      'id: other, type: workflow, inputs: { workflowType: shipIt, args: [1] }',
      `id: sub, type: workflow, inputs: { inputs: { n: "<<tasks.ask.output.n>>" }, plan: { inputs: { n: {} }, tasks: [{ ${says('a', 'inputs.n', 'uses: { api: 1 }')} }] } }`,
    ];
    expect(
      check(tasks, {
        top: 'inputs: { since: {}, command: {} }\nresources: { api: 2 }\noutputs: { n: "<<tasks.ask.output.n>>" }',
      }),
    ).toEqual([]);
  });
});

describe('a task with one fault', () => {
  const http = (inputs: string) => `id: a, type: http, inputs: { ${inputs} }`;
  const sub = (tasks: string, more = '') =>
    `id: a, type: workflow, inputs: { plan: { ${more} tasks: [{ ${tasks} }] } }`;
  const before = [
    'id: t1, type: script, inputs: { run: ls }',
    echo('t10', 'inputs: { user: { name: x } }'),
    echo('each', 'forEach: [1]'),
  ];

  it.each([
    [says('a', 'tasks.t2.output'), 'bad-reference', 'no task "t2"'],
    [says('a', 'tasks.t1.output.stdot'), 'bad-reference', 'Did you mean "stdout"?'],
    [says('a', 'tasks.t1.output.stdout.id'), 'bad-reference', 'fromJson(tasks.t1.output.stdout).id'],
    [says('a', 'true ? tasks.t10.output.user.nmae : 1'), 'bad-reference', 'Did you mean "name"?'],
    [says('a', 'tasks.each.output.x'), 'bad-reference', 'is a list'],
    [says('a', 'tasks.t1.stdout'), 'bad-reference', 'Write tasks.t1.output.stdout'],
    [says('a', 't1.output'), 'bad-reference', 'Write tasks.t1.output'],
    [says('a', "tasks['t' + '1'].output"), 'bad-reference', 'followed by an id'],
    [says('a', 'inputs.sinse'), 'bad-reference', 'Did you mean "since"?'],
    [says('a', 'item'), 'bad-reference', 'forEach'],
    [echo('a', 'forEach: [1], when: item > 0'), 'bad-reference', 'filter'],
    [says('a', 'tasks.a.output'), 'cycle', 'a -> a'],
    [says('a', '1 +'), 'bad-expression', 'CEL'],
    [says('a', "timestamp(0).getHours('CET')"), 'bad-expression', 'time zones'],
    [says('a', "'a'.size(1)"), 'bad-expression', 'cannot be called'],
    [echo('a', 'inputs: { x: "${{ inputs.since }" }'), 'bad-expression', 'never closed'],
    [echo('a', 'when: "<<inputs.since>> == 1"'), 'bad-expression', 'one expression'],
    [echo('a', 'inputs: { x: ["{{ tasks.t1.output }}"] }'), 'not-an-expression', 'Write ${{ tasks.t1.output }}'],
    ['id: a, type: script, inputs: { run: "echo <<inputs.since>>" }', 'unsafe-expression', '"env"'],
    [
      'id: a, type: sql, inputs: { connection: billing, query: "select <<inputs.since>>" }',
      'unsafe-expression',
      '"params"',
    ],
    ['id: a, type: llm, inputs: { prompt: "<<secrets.KEY>>" }', 'unsafe-secret', 'sent to a model'],
    [echo('a', `when: "secrets.KEY == 'x'"`), 'unsafe-secret', 'cannot be used here'],
    [http('url: "https://api.example/<<secrets.KEY.substring(1)>>"'), 'unsafe-secret', 'redacted'],
    [http('url: "https://api.example/<<secrets.HOME>>"'), 'unknown-secret', 'secrets: [HOME]'],
    [says('a', 'secrets'), 'bad-reference', 'secrets.NAME'],
    ['id: a, type: script, inputs: { command: [login, "<<secrets.KEY>>"] }', 'exposed-secret', '"env"'],
    [
      http('url: "https://other.example/<<inputs.since>>"'),
      'host-not-allowed',
      'allow: { hosts: [api.example, other.example] }',
    ],
    [http('url: "https://api.example@other.example/"'), 'host-not-allowed', 'other.example'],
    [http('url: api.example/x'), 'invalid-value', 'https://'],
    [http('uri: "https://api.example"'), 'unknown-key', 'Did you mean "url"?'],
    [http('url: "https://api.example", method: PSOT'), 'invalid-value', 'Did you mean "POST"?'],
    ['id: a, type: script', 'missing-key', 'command or run'],
    ['id: a, type: script, inputs: { command: git log }', 'invalid-value', 'Give a list'],
    ['id: a, type: sql, inputs: { connection: biling, query: x }', 'unknown-connection', 'Did you mean "billing"?'],
    ['id: a, type: sql, inputs: { connection: billing, query: delete from x }', 'read-only-connection', 'writable'],
    ['id: a, type: llm, inputs: { promt: x }', 'unknown-key', 'Did you mean "prompt"?'],
    ['id: a, type: llm, inputs: { prompt: x, model: fast }', 'unknown-model', 'models: { fast:'],
    ['id: a, type: llm, inputs: { prompt: x, schema: { type: text } }', 'invalid-value', 'JSON Schema'],
    ['id: a, type: agent, agent: writter, inputs: { goal: x }', 'unknown-agent', 'Did you mean "writer"?'],
    ['id: a, type: agent, inputs: { goal: x, capability: law }', 'unknown-capability', 'capabilities: [law]'],
    ['id: a, type: approval, inputs: { approvers: [legal, legal], quorum: 2 }', 'invalid-value', 'cannot be reached'],
    ['id: a, type: decision, inputs: { question: q, options: [{ nmae: x }] }', 'unknown-key', 'Did you mean "name"?'],
    ['id: a, type: conditional, inputs: { if: true, then: t1, else: t1 }', 'invalid-value', 'both'],
    ['id: a, type: workflow, inputs: { workflowType: pay }', 'workflow-not-allowed', 'workflows: [pay]'],
    ['id: a, type: workflow, inputs: { plan: other }', 'unknown-plan', 'only a name'],
    ['id: a, type: conditional, inputs: { if: "<<true>> && <<true>>" }', 'invalid-value', 'in one ${{ }}'],
    ['id: a, type: tool', 'missing-key', 'tool: NAME'],
    [echo('plan'), 'reserved-id', 'review'],
    [echo('a', 'uses: { apj: 1 }'), 'unknown-resource', 'Did you mean "api"?'],
    [echo('a', 'uses: { api: 3 }'), 'over-capacity', 'only 2'],
    [echo('a', 'forEach: [1, 2], maxItems: 1'), 'too-large', 'maxItems'],
    [echo('a', 'compensate: { type: tool, tool: ecko }'), 'unknown-tool', 'Did you mean "echo"?'],
    [sub(says('b', 'tasks.t1.output')), 'bad-reference', 'no task "t1"'],
    [sub(echo('b', 'dependson2: []')), 'unknown-key', 'dependsOn'],
    [sub(echo('b'), 'inputs: { n: {} },'), 'missing-input', '"n"'],
    [Array.from({ length: 9 }).reduce((inner: string) => sub(inner), echo('b')), 'too-deep', 'nested deeper'],
  ])('%s', (task, code, text) => {
    const diagnostics = check([...before, task], { top: 'inputs: { since: {} }\nresources: { api: 2 }' });
    expect(diagnostics).toMatchObject([{ code, line: 5, taskId: expect.any(String) }]);
    expect(words(diagnostics[0])).toContain(text);
  });

  it("checks the plan's inputs, and a host that comes from one", () => {
    const top = 'inputs: { base: { default: "https://other.example" }, n: { type: number, default: few } }';
    expect(codes(check(http('url: "<<inputs.base>>/x"'), { top }))).toEqual(['host-not-allowed', 'invalid-input']);
  });

  it('is found behind any number of warnings', () => {
    const doubts = Array.from({ length: 150 }, (_, i) => `<<has(inputs.x${i})>>`);
    const inputs = `inputs: { a: "${doubts.join('')}<<nope>>", b: ["${doubts.join('", "')}"], c: "<<secrets.NOPE>>" }`;
    const errors = check(echo('a', inputs)).filter(({ severity }) => severity === 'error');
    expect(codes(errors)).toEqual(['bad-reference', 'unknown-secret']);
  });

  it('gives the line that would allow scripts', () => {
    const worker = { allow: { ...catalog.allow, scripts: false } };
    expect(check(before[0], { worker })).toMatchObject([
      { code: 'scripts-not-allowed', hint: expect.stringContaining('allow: { scripts: true }') },
    ]);
  });

  it('passes over finished work, and finds the same fault in what is left', () => {
    const worker = { allow: { ...catalog.allow, scripts: false } };
    const scripts = ['a', 'b'].map((id) => `id: ${id}, type: script, inputs: { run: ls }`);
    expect(check(scripts, { worker, options: { fixed: new Set(['a']) } })).toMatchObject([{ taskId: 'b' }]);
  });

  it('needs a model only if the plan is to run', () => {
    const severities = [{}, { offline: true }].map(
      (options) => check('id: a, type: llm, inputs: { prompt: x }', { worker: { models: {} }, options })[0].severity,
    );
    expect(severities).toEqual(['error', 'warning']);
  });
});

describe('a reference to a task that may be skipped', () => {
  const branching = [
    'id: c, type: conditional, inputs: { if: true, then: [deploy, inner], else: fix }',
    'id: inner, type: conditional, inputs: { if: true, then: x, else: y }',
    ...['deploy', 'fix', 'x', 'y'].map((id) => echo(id)),
    echo('after', 'dependsOn: deploy'),
    echo('join', 'dependsOn: [x, fix, y]'),
    echo('maybe', 'when: 1 > 2'),
  ];

  it.each([
    ['from a join of both branches', says('r', 'tasks.deploy.output', 'dependsOn: fix'), true],
    ['that is skipped because all its dependencies are', says('r', 'tasks.after.output', 'dependsOn: c'), true],
    ['in a nested branch', says('r', 'tasks.x.output', 'dependsOn: deploy'), true],
    ['with a when of its own', says('r', 'tasks.maybe.output', 'dependsOn: c'), true],
    ['from a task that is skipped with it', says('r', '[tasks.deploy.output, tasks.after.output]'), false],
    ['from a deeper branch', says('r', 'tasks.deploy.output', 'dependsOn: x'), false],
    ['that joins every branch', says('r', 'tasks.join.output', 'dependsOn: c'), false],
    ['under the same when', says('r', 'tasks.maybe.output', 'dependsOn: c, when: "<<1 > 2>>"'), false],
    [
      'that a when tests',
      says('r', 'tasks.fix.output', `dependsOn: c, when: "tasks.fix.status == 'succeeded'"`),
      false,
    ],
    [
      'that a condition guards',
      says('r', "tasks.fix.status == 'skipped' ? 1 : tasks.fix.output", 'dependsOn: c'),
      false,
    ],
    ['that has a fallback', says('r', 'tasks.fix.output.orValue(1)', 'dependsOn: c'), false],
  ])('%s', (_, reader, warned) => {
    expect(check([...branching, reader])).toMatchObject(
      warned ? [{ severity: 'warning', code: 'maybe-skipped', taskId: 'r' }] : [],
    );
  });

  it('is never missed, whichever way the conditions go', () => {
    const spec = fc.record({
      needs: fc.nat(63),
      when: fc.constantFrom(-1, -1, 0, 1),
      side: fc.integer({ min: -3, max: 3 }),
    });
    fc.assert(
      fc.property(fc.array(spec, { minLength: 7, maxLength: 7 }), (specs) => {
        // Tasks 0 and 1 are conditionals. `side` puts a later task in the first or second branch of one of them.
        const chooser = (node) => (specs[node].side >= 0 && specs[node].side >> 1 < node ? specs[node].side >> 1 : -1);
        const branch = (node, side) =>
          specs.flatMap((one, other) => (chooser(other) === node && one.side % 2 === side ? `t${other}` : []));
        const plan = linkPlan({
          tasks: specs.map(({ needs, when }, node) => ({
            taskId: `t${node}`,
            type: node < 2 ? 'conditional' : 'llm',
            inputs: Object.fromEntries([
              ['then', branch(node, 1)],
              ['else', branch(node, 0)],
            ]),
            when: when < 0 ? undefined : `inputs.w${when}`,
            dependsOn: specs.flatMap((_, other) => (other < node && (needs >> other) & 1 ? `t${other}` : [])),
          })),
        });
        const maySkip = skipTest(plan, buildGraph(plan).graph);
        for (let world = 0; world < 16; world++) {
          const ran = [];
          for (const [node, { when, side }] of specs.entries()) {
            const by = chooser(node);
            const chosen = by < 0 || (ran[by] && ((world >> by) & 1) === side % 2);
            const before = plan.tasks[node].dependsOn.map((id) => ran[Number(id.slice(1))]);
            ran.push(
              chosen &&
                (before.length === 0 || before.includes(true)) &&
                (when < 0 || ((world >> (2 + when)) & 1) === 1),
            );
          }
          const missed = ran.some((did, read) => !did && ran.some((reads, reader) => reads && !maySkip(read, reader)));
          expect(missed).toBe(false);
        }
      }),
      { seed: 9, numRuns: 200 },
    );
  });

  it("is flagged in the plan's outputs", () => {
    expect(
      codes(check(branching, { top: 'outputs: { a: "<<tasks.fix.output>>", b: "<<tasks.join.output>>" }' })),
    ).toEqual(['maybe-skipped']);
  });
});

describe('inputs at run time', () => {
  it('are brought to their form', () => {
    expect(checkInputs({ type: 'llm' }, { prompt: { a: 1 }, maxTokens: '5' }, catalog)).toEqual({
      prompt: '{"a":1}',
      maxTokens: 5,
    });
    expect(checkInputs({ type: 'approval' }, { expiresIn: '2m', approvers: 'legal' }, catalog)).toEqual({
      expiresIn: 120,
      approvers: ['legal'],
    });
  });

  it('leave the expressions of a sub-plan as they are', () => {
    const plan = { tasks: [{ taskId: 'a', type: 'script', inputs: { command: '${{ inputs.command }}' } }] };
    expect(checkInputs({ type: 'workflow' }, { plan }, catalog)).toEqual({ plan });
  });

  it('do not fall to a default because an expression gave null', () => {
    expect(() => checkInputs({ type: 'approval' }, { approvers: null }, catalog)).toThrow('must be a list, not null');
  });

  it('get no allowance for text that looks like an expression', () => {
    expect(() => checkInputs({ type: 'tool', tool: 'send_email' }, { to: 'a@b', copies: '${{ 1 }}' }, catalog)).toThrow(
      'must be integer',
    );
  });

  it("are held to the worker's policy and the constraints, whatever an expression chose", () => {
    expect(() => checkInputs({ type: 'http' }, { url: 'https://other.example/${{' }, catalog)).toThrow('other.example');
    expect(() =>
      checkInputs({ type: 'http' }, { url: 'https://api.example', method: 'post' }, catalog, {
        security: ['no-writes'],
      }),
    ).toThrow('no-writes');
  });
});

describe('constraints', () => {
  const mail = 'id: a, type: tool, tool: send_email, inputs: { to: a@b }';
  const script = 'id: a, type: script, inputs: { run: ls }';
  const ask = 'id: a, type: llm, inputs: { prompt: x }';

  it.each([
    ['allowTools: [echo]', mail, 'allowTools'],
    ['denyTools: [send_*]', mail, 'denyTools'],
    ['denyTools: [send_*]', 'id: a, type: agent, inputs: { goal: x, tools: [send_email] }', 'denyTools'],
    ['denyTools: [script]', script, 'denyTools'],
    ['regions: [us]', mail, 'runs in eu-west-1'],
    ['regions: [EU]', ask, 'runs in us'],
    ['regions: [eu]', 'id: a, type: agent, agent: writer, inputs: { goal: x }', 'runs in us'],
    ['compliance: [gdpr]', ask, 'not marked gdpr'],
    ['security: no-scripts', script, 'no-scripts'],
    ['security: no-scripts', 'id: a, type: agent, inputs: { goal: x, agents: [coder] }', 'no-scripts'],
    ['security: no-network', 'id: a, type: http, inputs: { url: "https://api.example" }', 'no-network'],
    ['security: no-writes', mail, 'no-writes'],
    ['security: no-writes', echo('a', 'compensate: { type: script, inputs: { run: ls } }'), 'no-writes'],
    ['security: no-secrets', says('a', 'secrets.KEY'), 'no-secrets'],
    [
      'denyTools: [send_*]',
      `id: a, type: workflow, inputs: { plan: { constraints: { denyTools: [] }, tasks: [{ ${mail} }] } }`,
      'denyTools',
    ],
  ])('%s forbids %s', (rule, task, text) => {
    const worker = { constraints: readPlanFile(`tasks: []\nconstraints: { ${rule} }`).value!.constraints };
    const expected = [{ severity: 'error', code: 'constraint-violation', message: expect.stringContaining(text) }];
    expect(check(task)).toEqual([]);
    expect(check(task, { top: `constraints: { ${rule} }` })).toMatchObject(expected);
    expect(check(task, { worker })).toMatchObject(expected);
  });

  it('hold local tools to no region, and others to all that they declare', () => {
    const eu = { regions: ['eu'], compliance: ['gdpr'] };
    expect(
      [catalog.tools.echo, sendEmail, toolInfo('x'), { ...sendEmail, regions: ['eu', 'us'] }].map((one) =>
        toolAllowed(one, eu),
      ),
    ).toEqual([true, true, false, false]);
    expect(modelAllowed({ name: 'm', id: 'm', regions: ['europe'] }, { regions: ['eu'] })).toBe(false);
  });

  it.each([
    ['time', [{ timeLimit: 0 }], 'time limit of 0'],
    ['time and tools', [{ allowTools: ['send_email'], timeLimit: 5 }], 'timeLimit'],
    ['budget and tools', [{ allowTools: ['send_email'], budgetUsd: 0.1 }], 'budgetUsd'],
    ['tools', [{ allowTools: ['echo'], denyTools: ['e*'] }], 'also denied'],
    ['two lists of tools', [{ allowTools: ['echo'] }, { allowTools: ['send_*'] }], 'another list'],
    ['regions', [{ regions: ['eu'] }, { regions: ['us'] }], 'No region'],
    ['compliance and tools', [{ allowTools: ['send_email'], compliance: ['hipaa'] }], 'hipaa'],
    ['security and tools', [{ allowTools: ['send_email'], security: ['no-writes'] }], 'no-writes'],
    ['approvals and budget', [{ requireApproval: ['writes'], budgetUsd: 0.6 }], 'Approvals'],
  ])('contradict each other in %s', (_, all, text) => {
    const worker = { ...catalog, rates: { ...catalog.rates, approval: 1 } };
    expect(contradictions(tighten(...all), worker)[0]).toMatchObject({
      code: 'contradiction',
      message: expect.stringContaining(text),
    });
  });

  it('are doubted when a name in them is misspelt', () => {
    expect(
      check(echo('deploy'), { top: 'constraints: { requireApproval: [delpoy], denyTools: [send_mail] }' })
        .map(({ hint }) => String(hint))
        .toSorted(),
    ).toEqual(['Did you mean "deploy"?', 'Did you mean "send_email"?']);
  });

  it('combine to the tighter of each', () => {
    expect(
      tighten({ budgetUsd: 5, allowTools: ['files.*', 'echo'], regions: ['eu'], security: ['no-writes'] }, undefined, {
        budgetUsd: 9,
        timeLimit: 60,
        allowTools: ['*.read'],
        regions: ['eu-west-1', 'us'],
        security: ['no-scripts'],
      }),
    ).toEqual({
      budgetUsd: 5,
      timeLimit: 60,
      allowTools: ['files.*.read'],
      regions: ['eu-west-1'],
      security: ['no-writes', 'no-scripts'],
    });
  });

  it('never allow, combined, a tool that one of them refuses', () => {
    const patterns = fc.array(fc.stringMatching(/^[ab*]{1,3}$/), { maxLength: 2 });
    fc.assert(
      fc.property(patterns, patterns, fc.stringMatching(/^[ab]{1,4}$/), (a, b, name) => {
        const allowed = toolAllowed(toolInfo(name), tighten({ allowTools: a }, { allowTools: b }));
        expect(allowed && !(matchesAny(a, name) && matchesAny(b, name))).toBe(false);
      }),
      { seed: 5, numRuns: 1000 },
    );
  });
});
