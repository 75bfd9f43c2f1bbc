// Plays everything around the pure scheduler (workers, people, the clock) at random, and keeps its own books.
import { createScheduler, nextWake, report, restore, snapshot, step } from '../../src/engine/scheduler/index.js';

const FILES = ['src', 'src/a.ts', 'src/b.ts', 'docs/x.md'];
const overlap = (a, b) => a === b || a.startsWith(`${b}/`) || b.startsWith(`${a}/`);

export function diceOf(random: () => number) {
  const below = (n) => Math.floor(random() * n);
  return { random, below, chance: (p) => random() < p, pick: (list) => list[below(list.length)] };
}

function randomNodes({ below, chance, pick }, count, prefix = '') {
  return Array.from({ length: count }, (_, rank) => {
    const kind = pick(['work', 'work', 'work', 'gate', ...(prefix ? [] : ['each', 'sub'])]);
    const deps = [...new Set(Array.from({ length: rank && below(3) }, () => `${prefix}t${below(rank)}`))];
    return {
      id: `${prefix}t${rank}`,
      type: kind === 'gate' ? 'approval' : 'tool',
      label: kind,
      rank,
      deps,
      priority: below(3),
      prepare: kind === 'gate' || kind === 'each' || chance(0.2) || undefined,
      unsafe: (kind !== 'sub' && chance(0.3)) || undefined,
      reserveUsd: chance(0.5) ? pick([0.1, 0.3, 0.7]) : undefined,
      uses: chance(0.4) ? { db: 1 + below(2) } : undefined,
      files: chance(0.3) ? [pick(FILES)] : undefined,
      undo: kind === 'work' && chance(0.15) ? { type: 'tool' } : undefined,
      within: kind === 'sub' && chance(0.2) ? 20 : undefined,
    };
  });
}

/** Runs one random plan to its end, and gives every breach of an invariant that it saw. */
export function playRun(dice) {
  const { below, chance, pick, random } = dice;
  const faults: string[] = [];
  const check = (holds, fault) => holds || faults.push(fault);
  const policy = {
    maxParallel: 1 + below(4),
    onFailure: pick(['stop', 'continue']),
    maxReplans: 0,
    resources: { db: 2 },
    retry: {
      strategy: pick(['immediate', 'fixed', 'exponential', 'fibonacci', 'manual']),
      maxAttempts: 3,
      delay: 1,
      maxDelay: 9,
    },
    lanes: chance(0.3) ? ['*', 'db'] : undefined,
  };
  let scheduler = createScheduler(0.5 + random());
  const world = { now: 0, billed: 0, paused: false, finished: undefined, starts: 0 };
  const running = new Map();
  const [done, unsettled, approved] = [new Set(), new Set(), new Map()];

  function started(command) {
    const { id, spec, phase } = command;
    world.starts++;
    check(!done.has(id), `${id} ran again after its result was recorded`);
    check(!unsettled.has(id), `${id} was repeated though its outcome is unknown`);
    check(!world.paused, `${id} started during a pause`);
    check(![...running.values()].some((other) => other.id === id), `${id} runs twice at once`);
    for (const dep of spec.deps ?? [])
      check(done.has(dep) || scheduler.nodes.get(dep).status === 'skipped', `${id} ran before ${dep}`);
    if (command.approval) check(approved.get(id)?.size === 2, `${id} passed its gate without two approvals`);
    running.set(command.ticket, command);
    const working = [...running.values()].filter((each) => each.phase === 'run');
    check(working.length <= policy.maxParallel, 'maxParallel was exceeded');
    check(working.reduce((sum, each) => sum + (each.spec.uses?.db ?? 0), 0) <= 2, 'a resource was overdrawn');
    const reserved = working.reduce((sum, each) => sum + each.allowanceUsd, 0);
    check(world.billed + reserved <= scheduler.budgetUsd + 1e-6, 'more was reserved than the budget has');
    const rivals = phase === 'run' ? working.filter((other) => other !== command) : [];
    for (const file of spec.files ?? [])
      check(!rivals.some((other) => other.spec.files?.some((held) => overlap(held, file))), `${file} is shared`);
  }

  function send(event) {
    for (const command of step(scheduler, event, world.now)) {
      if (command.type === 'start') started(command);
      if (command.type === 'abort') running.get(command.ticket).aborted = true;
      if (command.type === 'gate-opened' && event.type !== 'vote') approved.set(command.id, new Set());
      if (command.type === 'finish') world.finished = command.state;
    }
    return scheduler.answers.at(-1);
  }

  function outcomeOf({ id, spec, phase, item, approval, allowanceUsd, aborted, memo }) {
    const succeeded = { kind: 'succeeded', output: { value: id }, costUsd: allowanceUsd * random() };
    if (aborted) return { kind: 'aborted' };
    if (chance(0.08)) return { kind: 'interrupted' };
    if (chance(0.12)) {
      const effect = pick(['none', 'partial', 'unknown']);
      return {
        kind: 'failed',
        error: { code: 'x', message: 'x' },
        retryable: chance(0.8),
        effect,
        costUsd: allowanceUsd * random(),
      };
    }
    if (spec.label === 'gate') {
      const gate = {
        reason: 'approval',
        prompt: id,
        quorum: 2,
        editable: true,
        data: { value: 0 },
        expiresIn: chance(0.2) ? 30 : undefined,
      };
      return approval ? succeeded : { kind: 'gate', gate };
    }
    if (phase === 'prepare' && spec.label === 'each' && !item)
      return { kind: 'expand', expansion: { items: [[0, below(5)]], tolerate: below(2) } };
    if (phase === 'prepare') return chance(0.3) ? { kind: 'skipped', reason: 'x' } : { kind: 'proceed' };
    if (spec.label === 'sub' && !memo) {
      return {
        kind: 'expand',
        memo: { value: 1 },
        expansion: { nodes: randomNodes(dice, below(4), `${id}/`), source: '', tolerate: 0 },
      };
    }
    return phase === 'run' && chance(0.1) ? { kind: 'needs', reserveUsd: allowanceUsd + 0.2 } : succeeded;
  }

  function finishStep() {
    const command = pick([...running.values()]);
    const { id, ticket, spec, phase, allowanceUsd } = command;
    const outcome = outcomeOf(command);
    running.delete(ticket);
    const cutOff = outcome.kind === 'interrupted' || outcome.kind === 'aborted';
    world.billed += outcome.costUsd ?? (cutOff ? allowanceUsd : 0);
    if (outcome.kind === 'succeeded') done.add(id);
    if (spec.unsafe && phase === 'run' && (cutOff || outcome.effect === 'unknown')) unsettled.add(id);
    send({ type: 'outcome', id, ticket, outcome });
    if (chance(0.1)) send({ type: 'outcome', id, ticket, outcome });
  }

  function vote({ taskId, gate, data }) {
    const [by, edit, stale] = [pick(['legal', 'finance', 'ops']), chance(0.1), chance(0.1)];
    const before = approved.get(taskId);
    const counts = !stale && (edit || !before.has(by));
    const approve = chance(0.9);
    if (counts && approve) approved.set(taskId, new Set([...(edit ? [] : before), by]));
    const { verdict } = send({
      type: 'vote',
      vote: { taskId, by, approve, gate: stale ? 'old' : gate, data: edit ? { value: data.value + 1 } : undefined },
    });
    check((verdict === 'accepted') === (approve ? counts : !stale), `a vote on ${taskId} was ${verdict}`);
  }

  function answer(waiting) {
    if (waiting.gate) return vote(waiting);
    if (waiting.reason === 'budget') return send({ type: 'budget', budgetUsd: waiting.budgetUsd });
    const action = pick(['retry', 'done', 'skip']);
    unsettled.delete(waiting.taskId);
    if (action === 'done') done.add(waiting.taskId);
    check(
      send({ type: 'resolve', resolution: { taskId: waiting.taskId, action } }).verdict === 'accepted',
      'a resolution was refused',
    );
  }

  function rollOver() {
    scheduler = restore(JSON.parse(JSON.stringify(snapshot(scheduler))));
    send({ type: 'drain', on: false });
  }

  function cancel() {
    world.paused = false;
    send({ type: 'cancel' });
  }

  function tick(at) {
    world.now = Math.max(world.now, at);
    send({ type: 'tick' });
  }

  function togglePause() {
    world.paused = !world.paused;
    send({ type: world.paused ? 'pause' : 'resume' });
  }

  send({ type: 'begin', policy });
  send({
    type: 'admit',
    pages: [{ source: '', page: 0, nodes: randomNodes(dice, 1 + below(14)) }],
    remaining: 0,
    more: false,
  });
  for (let turn = 0; !world.finished && faults.length === 0; turn++) {
    const { waiting, state } = report(scheduler);
    const questions = waiting.filter(({ reason }) => reason !== 'retry-at');
    const wake = nextWake(scheduler);
    check(state !== 'waiting' || running.size === 0, 'it says that it waits while a step runs');
    const moves = [
      running.size > 0 && finishStep,
      running.size > 0 && finishStep,
      questions.length > 0 && (() => answer(pick(questions))),
      wake !== undefined && (() => tick(wake)),
      world.paused && togglePause,
    ].filter(Boolean);
    if (moves.length === 0 || turn > 5000) faults.push(`it is stuck in the state ${state}`);
    else if (wake <= world.now) tick(wake);
    else if (chance(0.05)) rollOver();
    else if (chance(0.02) && scheduler.ending !== 'cancel') togglePause();
    else if (chance(0.005)) cancel();
    else pick(moves)();
  }
  const { counts, spentUsd, budgetUsd, error } = report(scheduler);
  if (faults.length > 0) return { faults, ...world };
  check(running.size === 0 && counts.pending + counts.running + counts.waiting === 0, 'it finished with work open');
  check(counts.succeeded === done.size, `it counts ${counts.succeeded} results of ${done.size}`);
  check(Math.abs(spentUsd - world.billed) < 1e-6 && spentUsd <= budgetUsd + 1e-6, 'the ledger is wrong');
  check(world.finished !== 'failed' || error, 'it failed without saying why');
  return { faults, ...world };
}
