// The scheduler and a sprint's lookahead together, against the scheduler alone.
import { expect, test } from 'vitest';
import { seededRandom } from '../../src/engine/random.js';
import { createScheduler, isFreeStep, lend, step } from '../../src/engine/scheduler/index.js';
import { Lookahead } from '../../src/run/lookahead.js';
import { diceOf } from '../support/scheduler-world.js';

const retry = { strategy: 'immediate', maxAttempts: 1, delay: 1, maxDelay: 1 };

function randomPlan({ below, chance, pick }) {
  const nodes = Array.from({ length: 2 + below(30) }, (_, rank) => {
    const deps = [...new Set(Array.from({ length: rank && below(3) }, () => `t${below(rank)}`))];
    return {
      id: `t${rank}`,
      type: 'tool',
      rank,
      deps,
      priority: below(2),
      free: chance(0.8) || undefined,
      prepare: chance(0.3) || undefined,
      uses: chance(0.1) ? { db: 1 } : undefined,
      branches: deps[0] && chance(0.1) ? { [deps[0]]: chance(0.5) } : undefined,
      fate: { skips: chance(0.3), fails: chance(0.04), branch: chance(0.5) },
    };
  });
  const policy = {
    maxParallel: 1 + below(5),
    onFailure: pick(['stop', 'continue']),
    maxReplans: 0,
    resources: { db: 1 },
    retry,
  };
  return { nodes, policy };
}

function outcomeOf({ fate }, phase) {
  if (phase === 'prepare') return fate.skips ? { kind: 'skipped', reason: 'no' } : { kind: 'proceed' };
  if (fate.fails) return { kind: 'failed', error: { code: 'x', message: 'x' }, retryable: false, effect: 'none' };
  return { kind: 'succeeded', output: { value: null }, branch: fate.branch };
}

function play({ nodes, policy }, dice, reach) {
  const scheduler = createScheduler(1);
  const specs = new Map<string, any>(nodes.map((node) => [node.id, node]));
  const [underWay, worked, sprints] = [new Set<any>(), [] as string[], new Set<any>()];
  const tally = { ahead: 0, mostAtOnce: 0, mostUsed: 0 };

  function begin(taken) {
    underWay.add(taken);
    if (taken.phase === 'run') worked.push(taken.id);
    const working = [...underWay].filter(({ phase }) => phase === 'run');
    tally.mostAtOnce = Math.max(tally.mostAtOnce, working.length);
    tally.mostUsed = Math.max(tally.mostUsed, working.filter(({ id }) => specs.get(id).uses).length);
  }

  function loanTo(sprint, starts) {
    sprint.ids.push(...starts.map(({ id }) => id));
    sprint.lent = lend(scheduler, sprint.ids, dice.below(reach), () => dice.chance(0.95));
    const stepOf = ({ id, phase, spec }) => ({ id, phase, branches: spec.branches, goesOn: spec.free && !spec.uses });
    const ahead = sprint.lent?.ahead.map(({ start, ...rest }) => ({ ...stepOf(start), ...rest }));
    sprint.ahead = new Lookahead({ ...sprint.lent, starts: starts.map(stepOf), ahead, shared: {} });
    sprints.add(sprint);
  }

  function send(event, asking?) {
    const starts = step(scheduler, event, 0).filter(({ type }) => type === 'start');
    const free = starts.filter(({ id }) => reach > 0 && isFreeStep(scheduler.nodes.get(id)));
    for (const start of starts) if (!free.includes(start)) begin(start);
    if (asking ?? free.length > 0) loanTo(asking ?? { ids: [], ended: [] }, free);
  }

  const runningIn = (sprint) => [...underWay].filter((taken) => taken.sprint === sprint).map(({ id }) => ({ id }));

  function goAhead(sprint) {
    const request = sprint.ahead.next(runningIn(sprint).length);
    if (request && !sprint.ids.includes(request.id)) tally.ahead++;
    if (request) begin({ ...request, sprint });
  }

  function report(sprint) {
    const running = runningIn(sprint);
    const steps = [...sprint.ended.splice(0), ...running];
    const unbegun = sprint.ids.filter((id) => !steps.some((taken) => taken.id === id));
    sprint.ids = running.map(({ id }) => id);
    sprints.delete(sprint);
    send({ type: 'report', lent: sprint.lent, steps, unbegun, isSlow: dice.chance(0.3) }, running[0] && sprint);
  }

  function end(taken) {
    const { id, phase, ticket, sprint } = taken;
    const outcome = outcomeOf(specs.get(id), phase);
    underWay.delete(taken);
    if (!sprint) return send({ type: 'outcome', id, ticket, outcome });
    sprint.ended.push({ id, outcome });
    sprint.ahead.ended(id, outcome);
  }

  send({ type: 'begin', policy });
  send({ type: 'admit', pages: [{ source: '', page: 0, nodes }], remaining: 0, more: false });
  while (underWay.size + sprints.size > 0) {
    if (sprints.size > 0 && dice.chance(0.6)) (dice.chance(0.1) ? report : goAhead)(dice.pick([...sprints]));
    else if (underWay.size > 0) end(dice.pick([...underWay]));
  }
  const idsOf = (...statuses) =>
    nodes.map(({ id }) => id).filter((id) => statuses.includes(scheduler.nodes.get(id).status));
  const ending = { state: scheduler.finished, slots: scheduler.index.slots, skipped: idsOf('skipped') };
  return { ...tally, ending, worked, recorded: idsOf('succeeded', 'failed') };
}

test('in 800 random runs, lending keeps every limit, records exactly the work that was done, and changes no result', () => {
  let ahead = 0;
  for (let seed = 0; seed < 800; seed++) {
    const dice = diceOf(seededRandom(seed));
    const plan = randomPlan(dice);
    const [plain, lent] = [play(plan, dice, 0), play(plan, dice, 20)];
    ahead += lent.ahead;
    const [label, { state, slots }] = [`seed ${seed}`, plain.ending];
    expect([lent.mostAtOnce <= plan.policy.maxParallel, lent.mostUsed <= 1], label).toEqual([true, true]);
    expect(lent.worked.toSorted(), label).toEqual(lent.recorded.toSorted());
    // How far a run gets before a failure stops it depends on the order.
    const isCutShort = plan.policy.onFailure === 'stop' && state === 'failed';
    expect(lent, label).toMatchObject(
      isCutShort ? { ending: { state, slots } } : { ending: plain.ending, recorded: plain.recorded },
    );
  }
  expect(ahead).toBeGreaterThan(2000);
});
