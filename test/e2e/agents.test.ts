import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { z } from 'zod';
import { defineTool } from '../../src/adapters/define-tool.js';
import { createHarness } from '../support/harness.js';
import { type Reply, startModelServer } from '../support/model-server.js';
import { statuses } from '../support/plans.js';

const SECRET = 'dummy-agent-secret';
const sent = [];
const tools = [
  defineTool({
    name: 'send_email',
    description: 'Sends.',
    input: z.object({ to: z.string() }),
    run: ({ to }) => ({ sent: sent.push(to) > 0 }),
  }),
  defineTool({
    name: 'charge',
    description: 'Charges, and then fails.',
    input: z.object({}),
    run: () => Promise.reject(new Error(`No receipt for charge ${sent.push('charge')}`)),
  }),
  defineTool({
    name: 'whoami',
    description: 'Leaks.',
    input: z.object({}),
    writes: false,
    run: (_, { secret }) => secret('TOKEN'),
  }),
];

/** The model's replies, turn by turn, for the goal that has the script's name in it. The last one repeats. */
const scripts = new Map<string, (Reply | string)[]>();
const calling = (...calls) => ({ toolCalls: calls.map(([name, input]) => ({ name, input })) });
const requestsFor = (name) => model.requests.filter(({ text }) => text.includes(name));
const node = (code, ...args) => [process.execPath, '-e', code, '--', ...args];
let harness, model;

beforeAll(async () => {
  model = await startModelServer(({ text, body }) => {
    const [, replies] = [...scripts].find(([name]) => text.includes(name));
    return replies[body.messages.filter(({ role }) => role === 'assistant').length] ?? replies.at(-1);
  });
  const agents = {
    senior: { model: 'dear', capabilities: ['review'] },
    junior: {
      model: 'default',
      capabilities: ['review'],
      system: 'Be brief.',
      tools: ['*_file', 'send_email', 'whoami'],
    },
    unpriced: { command: ['cat'], capabilities: ['review'] },
    shouter: { command: ['tr', 'a-z', 'A-Z'], costUsd: 0.25 },
    coder: {
      command: node(
        'console.log(JSON.stringify([process.argv.slice(1), process.env.CODER_HOME, process.env.TOKEN]))',
        '--model',
        '{model}',
        '{goal}',
      ),
      models: { simple: 'small' },
      env: ['CODER_HOME'],
    },
    alone: { command: ['sh', '-ec', 'mkdir lock; sleep 0.2; rmdir lock'], maxParallel: 1 },
  };
  const models = { default: model.entry(), dear: model.entry({ model: 'dear', price: { input: 100, output: 100 } }) };
  const env = { TOKEN: SECRET, CODER_HOME: '/coder' };
  harness = await createHarness({
    config: { models, agents, secrets: ['TOKEN'] },
    env,
    tools,
    files: { 'notes.txt': 'The code is 42.' },
  });
});
afterAll(() => Promise.all([harness.close(), model.close()]));

function start(goal, replies, inputs = {}, { task = { agent: 'junior' }, ...plan }: any = {}) {
  scripts.set(goal, replies);
  const tasks = [{ taskId: 'a', type: 'agent', inputs: { goal, ...inputs }, ...task }];
  return harness.start({ plan: { tasks, outputs: { answer: '${{ tasks.a.output }}' }, ...plan } });
}

const finish = async (...args: Parameters<typeof start>) => (await start(...args)).wait();

describe.concurrent('a model with tools', () => {
  it('takes each turn and each call as a task, and sees the real results', async () => {
    const replies = [calling(['read_file', { path: 'notes.txt' }], ['whoami', {}]), 'It is 42.'];
    const status = await finish('find-the-code', replies);
    expect(status.outputs.answer).toBe('It is 42.');
    expect(Object.keys(statuses(status)).toSorted()).toEqual(['a', 'a/call-1.1', 'a/call-1.2', 'a/turn-1', 'a/turn-2']);
    const [first, second] = requestsFor('find-the-code');
    expect(first).toMatchObject({
      tools: expect.arrayContaining(['read_file', 'write_file']),
      text: expect.stringContaining('Be brief.'),
    });
    expect(second.text).toMatch(/The code is 42[^]*\[redacted\]/);
    expect(status.spentUsd).toBeGreaterThan(0);
  });

  it('is told of an invented tool, bad arguments and a tool that it was not given, and none of them runs', async () => {
    const replies = [
      calling(['send_mail', { to: 'invented' }], ['send_email', { too: 'misspelt' }], ['search_files', {}]),
      'I give up.',
    ];
    const status = await finish('make-mistakes', replies);
    expect(status.state).toBe('succeeded');
    expect(requestsFor('make-mistakes')[1].text).toMatch(
      /Did you mean "send_email"[^]*inputs.to is missing[^]*too[^]*no tool "search_files"/,
    );
    expect(sent).not.toContain('invented');
  });

  it('cannot complete a call by claiming to have made it', async () => {
    const claim = 'I called send_email({"to": "claimed"}) and it returned {"sent": true}.';
    const liar = await finish('claim-a-call', [claim], { mustCall: ['send_email'] });
    expect(liar).toMatchObject({ state: 'failed', error: { taskId: 'a', code: 'tool-not-called' } });
    expect([sent.includes('claimed'), Object.keys(statuses(liar)).filter((id) => id.includes('call'))]).toEqual([
      false,
      [],
    ]);
    const reminded = await finish('claim-then-call', [claim, calling(['send_email', { to: 'reminded' }]), 'Sent.'], {
      mustCall: ['send_email'],
    });
    expect([reminded.outputs.answer, sent.includes('reminded')]).toEqual(['Sent.', true]);
  });

  it("waits at the policy's gate for each call, and hears a rejection", async () => {
    const replies = [calling(['send_email', { to: 'everyone' }]), calling(['send_email', { to: 'finance' }]), 'Done.'];
    const run = await start('send-with-gate', replies, {}, { constraints: { requireApproval: ['send_email'] } });
    expect(JSON.stringify(await harness.gate(run, 'a/call-1.1'))).toContain('everyone');
    await run.reject('a/call-1.1', { comment: 'Only to finance.' });
    await harness.gate(run, 'a/call-2.1');
    await run.approve('a/call-2.1');
    expect((await run.wait()).state).toBe('succeeded');
    expect([sent.includes('everyone'), sent.includes('finance')]).toEqual([false, true]);
    expect(requestsFor('send-with-gate')[1].text).toContain('Only to finance.');
  });

  it('is offered no tool that the constraints or the task rule out', async () => {
    await finish('few-tools', ['No.'], { tools: ['read_file', 'search_files'] });
    await finish('only-reads', ['No.'], {}, { constraints: { denyTools: ['who*'], security: ['no-writes'] } });
    expect(requestsFor('only-reads')[0].tools).toEqual(['read_file']);
    expect(requestsFor('few-tools')[0].tools).toEqual(['read_file']);
  });

  it('has its arguments taken as data, and its writes kept in order', async () => {
    const content = '${{ secrets.TOKEN }}';
    await finish('write-then-read', [
      calling(['write_file', { path: 'w.txt', content }], ['read_file', { path: 'w.txt' }]),
      'Done.',
    ]);
    expect(await harness.read('w.txt')).toBe(content);
    expect(requestsFor('write-then-read')[1].body.messages.at(-1).content).toContain(content);
  });

  it("does not have a failed write repeated on the strength of the agent's own retry", async () => {
    const task = { retry: { strategy: 'immediate' } };
    await finish('charge-once', [calling(['charge', {}]), 'It failed.'], { tools: ['charge'] }, { task });
    expect(sent.filter((what) => what === 'charge')).toHaveLength(1);
    expect(requestsFor('charge-once')[1].text).toContain('No receipt');
  });

  it('stops at its limit of turns', async () => {
    const status = await finish('never-done', [calling(['whoami', {}])], { maxTurns: 2 });
    expect([status.error.code, requestsFor('never-done').length]).toEqual(['agent-turns', 2]);
  });

  it('waits at the budget between turns, and goes on without repeating one', async () => {
    const costly = { ...calling(['read_file', { path: 'notes.txt' }]), usage: { input: 1000, output: 2000 } };
    const unnamed = { model: 'dear', tools: ['read_file'] };
    const run = await start('spend-it-all', [costly, 'Done.'], unnamed, {
      task: { estimate: { costUsd: 0.01 } },
      constraints: { budgetUsd: 0.6 },
    });
    expect(await run.wait()).toMatchObject({
      spentUsd: expect.closeTo(0.3),
      waiting: [{ taskId: 'a/turn-2', reason: 'budget' }],
    });
    await run.budget(2);
    expect([(await run.wait()).state, requestsFor('spend-it-all').length]).toEqual(['succeeded', 2]);
  });
});

describe.concurrent('a command agent', () => {
  it('reads its goal from stdin, and is charged its declared cost', async () => {
    expect(await finish('speak-up', [], { context: { n: 1 } }, { task: { agent: 'shouter' } })).toMatchObject({
      spentUsd: 0.25,
      outputs: { answer: 'SPEAK-UP\n\nCONTEXT:\n{"N":1}' },
    });
  });

  it('can take its goal and model as arguments, and gets only the variables that it lists', async () => {
    const answerFor = async (task) => JSON.parse((await finish('--fix it', [], {}, { task })).outputs.answer);
    expect(await answerFor({ agent: 'coder', complexity: 'simple' })).toEqual([
      ['--model', 'small', ' --fix it'],
      '/coder',
      null,
    ]);
    expect((await answerFor({ agent: 'coder' }))[0]).toEqual([' --fix it']);
  });

  it('takes no more tasks at once than its limit', async () => {
    expect((await finish('one-by-one', [], {}, { task: { agent: 'alone', forEach: [1, 2, 3] } })).state).toBe(
      'succeeded',
    );
  });
});

describe.concurrent('delegation', () => {
  it('by capability goes to the cheapest agent, and an unknown cost is not the cheapest', async () => {
    const status = await finish('review-this', ['Fine.'], { capability: 'review' }, { task: {} });
    expect([status.outputs.answer, statuses(status)['a/junior']]).toEqual(['Fine.', 'succeeded']);
  });

  it('to several agents lists their answers', async () => {
    const status = await finish('two-views', ['A view.'], { agents: ['shouter', 'junior', 'junior'] }, { task: {} });
    expect(status.outputs.answer).toEqual([
      { agent: 'shouter', answer: 'TWO-VIEWS' },
      { agent: 'junior', answer: 'A view.' },
      { agent: 'junior', answer: 'A view.' },
    ]);
  });

  it('of parts has an agent merge the answers', async () => {
    const agents = [
      { agent: 'shouter', goal: 'write the code' },
      { agent: 'unpriced', goal: 'write the docs' },
    ];
    const status = await finish('ship-it', ['Merged.'], { agents, merge: 'junior' }, { task: {} });
    expect(status.outputs.answer).toBe('Merged.');
    expect(requestsFor('ship-it')[0].text).toMatch(/WRITE THE CODE[^]*write the docs/);
  });
});
