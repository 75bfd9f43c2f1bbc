// Sees one run through: answers it, changes its plan at random moments, and retries it when it fails.
import { answerGate, NONSENSE, settle } from './answers.js';
import { type Diary, moment, type Proposal } from './diary.js';
import type { Dice } from './dice.js';
import { revised } from './jobs.js';
import { paymentTasks, planOf, requestOf, type Setting } from './plans.js';

const MOST_RETRIES = 15;
/** How long a run may go without any change. */
const PATIENCE_MS = 200_000;

const outlineOf = ({ state, version, budgetUsd, counts, waiting }) =>
  JSON.stringify({ state, version, budgetUsd, counts, waiting });

export type Operator = ReturnType<typeof createOperator>;

export function createOperator(client, diary: Diary, dice: Dice, setting: Setting) {
  const { job } = diary;
  const run = client.run(job.id);
  const moves = [...job.moves];
  const answered = new Set<string>();
  const everPlanned = new Set<string>();

  async function look() {
    const status = await run.status();
    for (const { version } of status.plans.slice(diary.published.length)) {
      const ids: string[] = (await run.plan(version)).tasks.map(({ taskId }) => taskId);
      for (const id of ids) everPlanned.add(id);
      const marks = ids.flatMap((id) => /^mark-(\d+)$/.exec(id)?.[1] ?? []);
      if (diary.published.length >= version) continue;
      const number = marks.map(Number).find((mark) => !diary.published.includes(mark)) ?? diary.published.at(-1);
      diary.published.push(number);
      diary.tell(`version ${version} is proposal ${number}`);
      if (version > 1) diary.count(`revisions by ${diary.proposals[number].by}`);
    }
    return status;
  }

  function propose(by: Proposal['by']) {
    const { batches, changes } = revised(diary.batches, dice, job);
    const proposal: Proposal = { by, batches, at: moment() };
    const number = diary.proposals.push(proposal) - 1;
    diary.tell(`proposal ${number} by ${by}, on ${diary.published.at(-1)}: ${changes.join(', ')}`);
    return { proposal, number, plan: planOf(job, batches, setting, number) };
  }

  /** The model's answer when it is asked for a plan or a revision. */
  async function draft() {
    if ((await look()).version === 0) return { tasks: paymentTasks(job, job.batches, setting, 0) };
    // It patches the version that runs, which is not the latest while that one waits for its review.
    const ids = [...everPlanned];
    const { proposal, number } = propose('model');
    const tasks = paymentTasks(job, proposal.batches, setting, number);
    return { tasks, remove: ids.filter((id) => id.includes('-') && !tasks.some(({ taskId }) => taskId === id)) };
  }

  async function send(what: string, sending: Promise<any>) {
    const { verdict, message = '' } = await sending;
    diary.tell(`${what}: ${verdict} ${message}`);
    return verdict;
  }

  /** A refusal and a lost reply both throw, and neither is a verdict. */
  async function retry(options = {}) {
    const thrown = await run.retry(options).then(
      () => undefined,
      (error) => error,
    );
    diary.tell(`retry ${Object.keys(options).join()}: ${thrown?.message ?? 'accepted'}`);
    if (!thrown) diary.count('retries');
  }

  const MOVES = {
    async byHand() {
      const { proposal, number, plan } = propose('hand');
      proposal.verdict = await send(`replan ${number}`, run.replan({ reason: `Change ${number}`, plan }));
    },
    byModel: () => send('replan', run.replan({ reason: 'The accounts have changed' })),
    retryFailed: () => setting.hasRecord && retry({ failed: true }),
    async nonsense() {
      const [name, before] = [dice.pick(Object.keys(NONSENSE)), await look()];
      const sending = NONSENSE[name](run, before, planOf(job, diary.batches, setting, diary.published.at(-1)));
      if (!sending) return;
      diary.count('bad messages');
      if ((await send(name, sending)) === 'accepted') diary.complaints.push(`untrue verdict: it accepted ${name}`);
      if (before.state !== 'waiting') return;
      const now = await look();
      // Any message lengthens the history, and a run that is rolling over says for a moment that it is busy.
      const isBusy = ['running', 'planning'].includes(now.state);
      const [was, is] = [before, isBusy ? { ...now, state: 'waiting' } : now].map(outlineOf);
      if (is !== was) diary.complaints.push(`untrue verdict: it refused ${name}, and changed from ${was} to ${is}`);
    },
  };

  async function answer({ waiting: questions }) {
    for (const waiting of questions) {
      const { taskId, reason, gate, budgetUsd } = waiting;
      if (reason === 'retry-at' || (taskId === 'hold' && moves.length > 0) || dice.chance(0.3)) continue;
      if (reason === 'budget') {
        diary.budgets.push({ usd: budgetUsd, at: moment() });
        await run.budget(budgetUsd);
        diary.count('top-ups');
      } else if (['review', 'approval'].includes(reason)) {
        if (answered.has(gate)) diary.complaints.push(`untrue verdict: an accepted answer to ${taskId} was lost`);
        if ((await answerGate(run, diary, waiting, dice)) === 'accepted') answered.add(gate);
      } else await settle(run, diary, waiting, setting);
    }
  }

  /** Gives true when there is no more to do. */
  async function afterEnd({ state, error, counts }, tries: number) {
    diary.tell(`${state} ${error ? `${error.taskId} ${error.code}: ${error.message}` : ''}`);
    if (state === 'succeeded' && (counts.failed === 0 || !setting.hasRecord)) return true;
    if (error?.code === 'rejected' && diary.tally.rejections && (dice.chance(0.5) || tries > MOST_RETRIES)) return true;
    if (tries > MOST_RETRIES) return diary.complaints.push(`dead end: it is ${state}: ${error?.message}`) > 0;
    if (state === 'succeeded') await retry({ failed: true });
    else
      await retry(
        setting.hasRecord && diary.published.length > 0 && dice.chance(0.5) ? { plan: propose('hand').plan } : {},
      );
    return false;
  }

  let ends = 0;
  async function step() {
    if (!diary.status) await client.start(requestOf(job, setting), { id: job.id });
    const status = (diary.status = await look());
    if (['succeeded', 'failed', 'cancelled'].includes(status.state)) return afterEnd(await run.wait(), ++ends);
    if (moves.length > 0 && status.version > 0 && dice.chance(0.25)) {
      const { kind, paused } = moves.shift();
      if (paused) await send('pause', run.pause());
      if (paused) await answer(await look());
      await MOVES[kind]();
    } else if (status.state === 'paused' && dice.chance(0.4)) await send('resume', run.resume());
    else await answer(status);
    return false;
  }

  async function operate() {
    let [seen, since, trouble] = ['', Date.now(), ''];
    while (!(await step().catch((thrown) => void (trouble = thrown.stack)))) {
      const outline = diary.status && outlineOf(diary.status);
      if (outline !== seen) [seen, since] = [outline, Date.now()];
      if (Date.now() - since > PATIENCE_MS)
        return void diary.complaints.push(`dead end: stuck at ${seen} ${diary.status?.activity} ${trouble}`);
      await setting.idle(Date.now() - since);
    }
  }
  return { diary, draft, operate };
}
