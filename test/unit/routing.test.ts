import { readFileSync } from 'node:fs';
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { route } from '../../src/routing/route.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { planOfRouting } from '../../src/routing/plan.js';
import { readIntentDomain } from '../../src/routing/read.js';
import { readRules } from '../../src/routing/rules.js';
import { createWorkspace } from '../support/workspace.js';

const FIXTURES = join(import.meta.dirname, '../fixtures/routing');
const ADVISERS = join(FIXTURES, 'advisers.md');
const MARKDOWN = readFileSync(ADVISERS, 'utf8');
const VAGUE = 'Help me design an AI system and validate my approach';

const { dir: workspace, remove } = await createWorkspace();
afterAll(remove);

let files = 0;
async function file(extension, content) {
  const name = `${++files}.${extension}`;
  await writeFile(join(workspace, name), typeof content === 'string' ? content : JSON.stringify(content));
  return name;
}
const routed = (query, options = {}) => route({ query, intents: ADVISERS, workspace, env: {}, ...options });
const planFor = async (query, options?) => (await routed(query, options)).routing.routing_plan;
const order = (plan) => plan.steps.map((step) => step.agents.map(({ intent }) => intent).join(' + ')).join(' > ');
const domainOf = (intents, more = {}) =>
  file('json', {
    intents: Object.entries<object>(intents).map(([name, rest]) => ({ name, agent: name, ...rest })),
    ...more,
  });

describe('reading a domain', () => {
  const { value: domain } = readIntentDomain(MARKDOWN, 'advisers.md');
  const intent = (name) => domain.intents.find((one) => one.name === name);

  it('ranks by the priority list, and ignores headings inside code fences', () => {
    expect(domain.intents.map(({ name }) => name)).toEqual([
      'clarify',
      'decide',
      'validate',
      'consult',
      'advise',
      'design',
    ]);
    expect(intent('clarify')).toMatchObject({
      requiresFirst: [],
      conflictsWith: ['*'],
      evolvesTo: ['design', 'decide', 'advise'],
    });
  });

  it('takes the enrichment from either version of the format', () => {
    expect(intent('clarify').probeFor).toEqual(['Who it is for', 'What, if anything, exists']);
    expect(intent('decide').probeFor).toEqual(['Criteria', 'limits (time, money)', 'who else decides']);
    expect(intent('design')).toMatchObject({
      userNeeds: 'A design that can be built',
      expects: 'The team can start',
      probeFor: ['How large will it get?', 'Who keeps it running?'],
    });
  });

  it('reads the same with CRLF, a byte-order mark or UTF-16', () => {
    const windows = `\uFEFF${MARKDOWN.replaceAll('\n', '\r\n')}`;
    for (const content of [windows, Buffer.from(windows, 'utf16le')])
      expect(readIntentDomain(content).value).toEqual(domain);
  });

  it('tells a conditional prerequisite from one that always applies', () => {
    const text = MARKDOWN.replace('`clarify` (if the needs are vague)', '`clarify` (if vague), `decide`');
    expect(readIntentDomain(text).value.intents.at(-1)).toMatchObject({
      requiresFirst: ['decide'],
      requiresFirstIfVague: ['clarify'],
    });
  });

  it('places a misspelt prerequisite or key, and suggests the right one', () => {
    const markdown = readIntentDomain(MARKDOWN.replace('`clarify` (if the needs', '`clarfy` (if the needs'), 'a.md');
    const line = MARKDOWN.split('\n').indexOf('## Intent: design') + 1;
    expect(markdown).toMatchObject({
      value: undefined,
      diagnostics: [{ code: 'unknown-intent', line, hint: 'Did you mean "clarify"?' }],
    });
    const yaml = readIntentDomain('intents:\n  - name: a\n    agent: x\n    exampels: [hi]\n', 'a.yaml');
    expect(yaml.diagnostics).toMatchObject([{ line: 4, hint: expect.stringContaining('examples') }]);
  });

  it('gives a value or an error for any damage to the text', () => {
    const lines = MARKDOWN.split('\n');
    const line = fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...lines) }, { weight: 1, arbitrary: fc.string() });
    const property = fc.property(fc.array(line, { maxLength: 60, size: 'max' }), (some) => {
      const { value, diagnostics } = readIntentDomain(some.join('\n'), 'a.md');
      expect(value === undefined).toBe(diagnostics.some(({ severity }) => severity === 'error'));
      expect(readRules(some.join('\n')).maxIntents).toBeGreaterThan(0);
    });
    fc.assert(property, { seed: 7, numRuns: 50 });
  });
});

describe('identifying intents', () => {
  const queries = readFileSync(join(FIXTURES, 'queries.tsv'), 'utf8').trim().split('\n').slice(1);

  it.each(queries.map((line) => line.split('\t')))('%s: %s', async (expected, query) => {
    const { steps, metadata } = await planFor(query);
    const finest = ({ intent }) => ({
      intent: metadata.selected_intents.find((one) => one.intent === intent).sub_intent ?? intent,
    });
    expect(order({ steps: steps.map(({ agents }) => ({ agents: agents.map(finest) })) })).toBe(expected);
  });

  it('gives each request its own goal, and its own task', async () => {
    const goals = async (query) => (await planFor(query)).steps.flatMap(({ agents }) => agents.map(({ goal }) => goal));
    const query = 'Should I use Postgres or MySQL, and should I use React or Vue?';
    expect(await goals(query)).toEqual([
      'Help user decide between Postgres and MySQL',
      'Help user decide between React and Vue',
    ]);
    expect(Object.keys(planOfRouting((await routed(query)).routing).outputs.intents)).toEqual(['decide', 'decide_2']);
    expect(await goals('Before you design the Redis queue, review my current Postgres plan')).toEqual([
      'Validate their current Postgres plan',
      'Design the Redis queue',
    ]);
    expect(
      await goals("Don't design anything yet, just tell me whether Redis or Postgres is better for queues"),
    ).toEqual(['Help user decide between Redis and Postgres']);
  });

  it('selects above the upper threshold, asks between the two, and falls back below', async () => {
    const only = async (query, options?) => (await planFor(query, options)).metadata.selected_intents[0];
    expect(await only('Should I use Go or Rust?')).toMatchObject({ confidence: 0.95, needs_confirmation: false });
    expect(await only('Go or Rust?')).toMatchObject({ intent: 'decide', confidence: 0.6, needs_confirmation: true });
    expect(await only('Go or Rust?', { hints: ['decide'] })).toMatchObject({ confidence: 0.7 });
    const strict = await file('md', MARKDOWN.replace('< 0.5', '< 0.7'));
    expect(await only('Go or Rust?', { intents: strict })).toMatchObject({ intent: 'clarify', added_by: 'fallback' });
  });

  it('takes intents that were already chosen, with their confidences and rationales', async () => {
    const selected = {
      selected_intents: [{ intent: 'ux-design', confidence: 0.7, rationale: 'Screens', debug: 1 }, 'Advise'],
    };
    const plan = await planFor('An iOS app', { selected });
    expect(order(plan)).toBe('advise + ux-design');
    expect(plan.confidence).toBe(0.85);
    expect(plan.metadata.selected_intents[1]).toMatchObject({ rationale: 'Screens', needs_confirmation: false });
    await expect(routed('x', { selected: ['decid'] })).rejects.toMatchObject({ hint: 'Did you mean "decide"?' });
  });

  it('routes any text, within the limits', async () => {
    const words = fc.constantFrom(...queries.join(' ').split(/\s/), '\n', '…', '${{', 'constructor', '日本語');
    const property = fc.asyncProperty(fc.array(words, { minLength: 1, maxLength: 40 }), async (some) => {
      const { steps } = await planFor(`${some.join(' ')}?`);
      expect(steps.flatMap((step) => step.agents).length).toBeLessThanOrEqual(4);
      for (const step of steps) expect(step.depends_on.every((earlier) => earlier < step.order)).toBe(true);
    });
    await fc.assert(property, { seed: 7, numRuns: 40 });
  });
});

describe('a domain with examples', () => {
  const shop = {
    refund: {
      examples: ['I want my money back', 'you charged me twice', 'please return my payment', 'cancel the charge'],
    },
    delivery: {
      examples: ['where is my parcel', 'when will the order arrive', 'track my package', 'the courier never came'],
    },
    login: { examples: ['I forgot my password', 'cannot sign in', 'my account is locked', 'reset the password'] },
  };

  it('routes paraphrases and several requests, and refuses what it does not cover', async () => {
    const intents = await domainOf(shop);
    expect(order(await planFor('I was charged twice this month', { intents }))).toBe('refund');
    expect(order(await planFor('has my parcel arrived', { intents }))).toBe('delivery');
    expect(order(await planFor('I forgot the password and where is my package?', { intents }))).toBe(
      'delivery + login',
    );
    expect(order(await planFor("I don't want my money back, just track my package", { intents }))).toBe('delivery');
    expect(order(await planFor('Before you return my payment, reset the password', { intents }))).toBe(
      'login > refund',
    );
    await expect(routed('who won the football', { intents })).rejects.toMatchObject({ code: 'no-intent' });
  });

  it('keeps the classifier under the hash of the file, and retrains a damaged one', async () => {
    const options = { intents: await domainOf(shop), env: { PLANWRIGHT_HOME: 'cached' } };
    const folder = join(workspace, 'cached/classifiers');
    await routed('track my package', options);
    const [name] = await readdir(folder);
    const cached = JSON.parse(await readFile(join(folder, name), 'utf8'));
    await writeFile(join(folder, name), JSON.stringify({ ...cached, labels: ['delivery', 'refund', 'login'] }));
    expect(order(await planFor('track my package', options))).toBe('refund');
    await writeFile(join(folder, name), '{"labels": [');
    expect(order(await planFor('track my package', options))).toBe('delivery');
    await routed('track my package', { ...options, intents: await domainOf({ ...shop, other: { examples: ['hi'] } }) });
    expect(await readdir(folder)).toHaveLength(2);
  });
});

describe('a second opinion', () => {
  function modelSaying(text) {
    const model = {
      calls: 0,
      info: { name: 'default', id: 'm' },
      generate: async () => (model.calls++, { text, truncated: false }),
    };
    return model;
  }
  const opinion = (...names) =>
    modelSaying(JSON.stringify({ intents: names.map((intent) => ({ intent, reason: 'So.' })) }));

  it('is not paid for when the rules are sure', async () => {
    const model = opinion('advise');
    expect(order(await planFor('Should I use Go or Rust?', { model }))).toBe('decide');
    expect(model.calls).toBe(0);
  });

  it('selects what it agrees with, and puts its own finds to the user', async () => {
    const chosen = async (model) => (await planFor('Go or Rust?', { model })).metadata.selected_intents;
    expect(await chosen(opinion('decide'))).toMatchObject([{ intent: 'decide', needs_confirmation: false }]);
    expect(await chosen(opinion('advise'))).toMatchObject([
      { intent: 'advise', added_by: 'model', needs_confirmation: true },
    ]);
  });

  it('is set aside, with a warning, when it fails or names no intent of the domain', async () => {
    const down = { ...opinion(), generate: () => Promise.reject(new PlanwrightError('model-down', 'It is down.')) };
    expect((await routed('Go or Rust?', { model: down })).diagnostics[0].message).toContain('It is down.');
    const { routing, diagnostics } = await routed('Go or Rust?', { model: opinion('invent') });
    expect([order(routing.routing_plan), diagnostics[0].code]).toEqual(['decide', 'no-second-opinion']);
  });
});

describe('building the plan', () => {
  it('gives the whole document for one intent', async () => {
    const query = 'Should I use Postgres or MongoDB?';
    const goal = 'Help user decide between Postgres and MongoDB';
    const inputs = { user_needs: 'One recommendation', expects: 'A comparison', probe_for: expect.any(Array) };
    expect((await routed(query)).routing).toEqual({
      routing_plan: {
        id: expect.stringMatching(/^plan-\d{4}-\d\d-\d\d-[\da-f]{6}$/),
        created_at: expect.stringMatching(/^\d{4}-.*Z$/),
        query,
        confidence: 0.95,
        steps: [
          {
            order: 1,
            mode: 'sequential',
            depends_on: [],
            agents: [{ agent: 'team:lead', intent: 'decide', goal, inputs }],
          },
        ],
        synthesizer: { agent: 'team:lead', inputs: {} },
        metadata: {
          intent_domain: ADVISERS,
          sequencing_rules: 'built-in',
          replan_count: 0,
          selected_intents: [expect.anything()],
        },
      },
      agent_assignments: [{ intent: 'decide', agent: 'team:lead', available: true, inputs: { goal, ...inputs } }],
      blocked_intents: [],
    });
  });

  it('clarifies a vague request, then designs, then validates', async () => {
    const plan = await planFor(VAGUE);
    expect(
      plan.steps.map(({ depends_on, agents: [{ intent, agent, goal }] }) => [depends_on, intent, agent, goal]),
    ).toEqual([
      [[], 'clarify', 'team:lead', 'Clarify requirements for AI system design'],
      [[1], 'design', 'team:architect', 'Design AI system architecture'],
      [[2], 'validate', 'team:lead', 'Validate the proposed AI system design'],
    ]);
    expect(plan.synthesizer.inputs).toEqual({ combine_outputs: true });
    expect(plan.metadata.added_by_dependency).toEqual(['clarify']);
    expect(plan.metadata.selected_intents[1].skills).toEqual(['architect:sketch', 'architect:weigh']);
  });

  it('runs three at once and the rest afterwards; conflicts and shared resources go one by one', async () => {
    const selected = ['d', 'c', 'b', 'a'];
    const free = await planFor('x', { selected, intents: await domainOf({ a: {}, b: {}, c: {}, d: {} }) });
    expect(order(free)).toBe('a + b + c > d');
    expect(free.steps).toMatchObject([{ mode: 'parallel' }, { mode: 'sequential', depends_on: [1] }]);
    const intents = await domainOf({ a: {}, b: { conflictsWith: 'a' }, c: { uses: 'db' }, d: { uses: 'db' } });
    expect(order(await planFor('x', { selected, intents }))).toBe('a + c > b + d');
  });

  it('adds prerequisites of prerequisites, and depends on both of two', async () => {
    const intents = await domainOf({
      a: { requiresFirst: ['b', 'c'] },
      b: { requiresFirst: 'd' },
      c: { requiresFirst: 'd' },
      d: {},
    });
    const plan = await planFor('x', { selected: ['a'], intents });
    expect(order(plan)).toBe('d > b > c > a');
    expect(plan.steps.map((step) => step.depends_on)).toEqual([[], [1], [1], [2, 3]]);
  });

  it('takes limits and order from a rules file', async () => {
    const rules = await file(
      'md',
      '1. **Advice First**\n2. Reviews? Validation should precede design.\n\n| Max parallel agents | 1 | |\n',
    );
    const selected = ['design', 'validate', 'advise', 'consult'];
    expect(order(await planFor('Kafka', { selected, rules }))).toBe('advise > validate > consult > design');
  });

  it('prefers an agent that exists, unless told which are available', async () => {
    const agentFor = async (agents?) =>
      (await routed('Any thoughts on tabs?', { agents })).routing.agent_assignments[0].agent;
    expect([await agentFor(), await agentFor(['team:sage', 'team:lead'])]).toEqual(['team:lead', 'team:sage']);
  });
});

describe('what can go wrong', () => {
  it('fails without intent definitions', async () => {
    for (const intents of ['missing.md', await file('md', '# Nothing'), await file('yaml', '')]) {
      await expect(routed('x', { intents })).rejects.toThrow('Cannot build plan without intent definitions');
    }
  });

  it('blocks an intent whose agent is not available, and suggests a fallback', async () => {
    const { routing } = await routed(VAGUE, { agents: ['team:lead'] });
    expect(order(routing.routing_plan)).toBe('clarify');
    expect(routing.blocked_intents).toEqual([
      { intent: 'design', agent: 'team:architect', blocked_reason: 'Agent not available', fallback: 'team:lead' },
      { intent: 'validate', agent: 'team:lead', blocked_reason: 'Requires tech-design, which is blocked' },
    ]);
    expect(routing.agent_assignments.map(({ available }) => available)).toEqual([true, false, true]);
    const apart = await planFor('Design a queue on Redis, and review my Postgres schema', { agents: ['team:lead'] });
    expect(order(apart)).toBe('validate');
  });

  it('blocks what requires a blocked intent', async () => {
    const { routing } = await routed(VAGUE, { agents: ['team:architect'] });
    expect(routing.blocked_intents.at(-1)).toMatchObject({
      intent: 'design',
      blocked_reason: 'Requires clarify, which is blocked',
    });
    expect(() => planOfRouting(routing)).toThrow('nothing to run');
  });

  it('fails on a dependency cycle, and names it', async () => {
    const intents = await domainOf({ a: { requiresFirst: 'b' }, b: { requiresFirst: 'a' } });
    await expect(routed('x', { intents, selected: ['a'] })).rejects.toMatchObject({
      code: 'cycle',
      message: expect.stringContaining('a → b → a'),
    });
  });

  it('flags more than four intents, prerequisites included', async () => {
    const { routing, diagnostics } = await routed('x', { selected: ['decide', 'validate', 'consult', 'design'] });
    expect(order(routing.routing_plan)).toBe('clarify > decide > validate > consult');
    expect(routing.blocked_intents).toMatchObject([
      { intent: 'design', blocked_reason: expect.stringContaining('narrow the scope') },
    ]);
    expect(diagnostics.at(-1)).toMatchObject({ severity: 'error', code: 'too-many-intents' });
  });

  it('orders by priority when the rules are not found', async () => {
    const { routing, diagnostics } = await routed(VAGUE, { rules: 'missing.md' });
    expect([order(routing.routing_plan), diagnostics[0].code]).toEqual([
      'clarify > validate > design',
      'rules-not-found',
    ]);
  });

  it('allows three replans', async () => {
    expect((await planFor(VAGUE, { replanCount: 3 })).metadata.replan_count).toBe(3);
    await expect(routed(VAGUE, { replanCount: 4 })).rejects.toMatchObject({ code: 'too-many-replans' });
  });
});

it('saves the routing plan, and adds a row to the log wherever that stands', async () => {
  const first = await routed(VAGUE, { stm: 'stm' });
  expect(JSON.parse(await readFile(first.saved, 'utf8'))).toEqual(first.routing.routing_plan);
  expect(first.saved).toMatch(/stm\/outputs\/routing-plan-[\dTZ-]+\.json$/);
  const log = join(workspace, 'stm/state.md');
  await writeFile(log, `# State\n\n${await readFile(log, 'utf8')}\n## Notes\nmine\n`);
  await routed('Go or Rust?', { stm: 'stm' });
  expect(await readFile(log, 'utf8')).toMatch(
    /^# State\n\n\| Timestamp .*\n.*\n.*1: Build Routing Plan \| complete \| 3 intents, 3 steps \|\n.*1 intents, 1 steps \|\n\n## Notes\nmine\n$/,
  );
});
