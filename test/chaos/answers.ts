// How careful people answer what a run asks.
import { type Approval, type Diary, moment } from './diary.js';
import type { Dice } from './dice.js';
import { OPERATOR, type Row } from './jobs.js';
import type { Setting } from './plans.js';

const LOWERED = 5;

function rowsIn(value: any): Row[] {
  if (typeof value?.amount === 'number') return [{ customer: value.customer, amount: value.amount }];
  return value && typeof value === 'object' ? Object.values(value).flatMap(rowsIn) : [];
}

/** What the versions published so far pay behind a gate that shows nothing. */
function plannedBehind(taskId: string, { proposals, published }: Diary): Row[] {
  const [, name] = /^(?:ask|sub)-(\w)/.exec(taskId) ?? [];
  const batches = published.flatMap((number) => proposals[number].batches);
  return batches.filter((batch) => batch.name === name && batch.blind).flatMap(({ rows }) => rows);
}

export async function answerGate(
  run,
  diary: Diary,
  { taskId, reason, gate, data, approvers, message, earlier = [] },
  { chance }: Dice,
) {
  const [by, isReview] = [approvers?.[0] ?? OPERATOR, reason === 'review'];
  for (const type of diary.objections.get(taskId) ?? []) {
    if (!earlier.some((answer) => answer.type === type))
      diary.complaints.push(`forgotten objection: ${taskId} does not say that it was ${type}`);
  }
  const shown = data && !isReview ? rowsIn(await run.load(data)) : [];
  const opinionOn = ({ customer }: Row) => diary.job.customers.get(customer).opinion;
  if (shown.some((row) => opinionOn(row) === 'reject')) {
    const { verdict } = await run.reject(taskId, { gate, by, comment: 'Fraud, do not pay.' });
    diary.tell(`${by} rejects ${taskId}: ${verdict}`);
    diary.count('rejections');
    if (verdict === 'accepted') diary.object(taskId, 'rejected');
    return verdict;
  }
  const rows = shown
    .filter((row) => opinionOn(row) !== 'strike')
    .map((row) => (opinionOn(row) === 'lower' ? { ...row, amount: LOWERED } : row));
  const edits = JSON.stringify(rows) !== JSON.stringify(shown);
  const redo = isReview && diary.payments.length > 0 && chance(0.08);
  const approval: Approval = { by, rows: [...rows, ...plannedBehind(taskId, diary)], isReview, redo, at: moment() };
  diary.approvals.push(approval);
  const { verdict } = await run.approve(taskId, { gate, by, ...(edits && { data: rows }), ...(redo && { redo }) });
  Object.assign(approval, { verdict, answeredAt: moment() });
  const what = isReview ? message : rows.map(({ customer, amount }) => `${customer}=${amount}`).join(' ');
  diary.tell(`${by} ${edits ? 'edits' : 'approves'}${redo ? ' with redo' : ''} ${taskId} (${what}): ${verdict}`);
  if (verdict === 'accepted' && edits) diary.object(taskId, 'edited');
  if (verdict === 'accepted') diary.count(edits ? 'edits' : redo ? 'redos' : 'approvals');
  return verdict;
}

/** Whom a waiting payment is for: by what the run says of it, or else by its place in the list. */
async function customerOf(run, waiting) {
  const details = await run.task(waiting.taskId);
  const named = /\bc\d+\b/.exec(JSON.stringify([waiting.taskId, waiting.message, details.inputs, details.data]));
  if (named) return named[0];
  const [, parent, own, index] = /^(?:(.*)\/)?(.*)\[(\d+)\]$/.exec(waiting.taskId);
  const { tasks } = await run.plan();
  const sub = tasks.find(({ taskId }) => taskId === parent)?.inputs;
  const { forEach } = (sub?.plan.tasks ?? tasks).find(({ taskId }) => taskId === own);
  const list = sub?.inputs?.rows ?? forEach;
  if (Array.isArray(list)) return list[index].customer;
  const gate = /edit-\w+/.exec(list)[0];
  return (await run.task(sub && !sub.inputs ? `${parent}/${gate}` : gate)).output.data[index].customer;
}

/** Looks in the bank's books. They show that a payment was not made only while nothing is on its way. */
export async function settle(run, diary: Diary, waiting, { isBankTroubled }: Setting) {
  const customer = await customerOf(run, waiting);
  const isQuiet = (await run.status()).state === 'waiting' && !isBankTroubled?.();
  const isPaid = diary.payments.some((payment) => payment.customer === customer);
  if (!isPaid && !isQuiet) return;
  const action = isPaid ? 'done' : 'retry';
  const { verdict } = await run.resolve(waiting.taskId, action);
  diary.tell(`resolve ${waiting.taskId} (${customer}; ${waiting.message}) ${action}: ${verdict}`);
  diary.count('resolutions');
}

/** Messages that no run may accept. */
export const NONSENSE: Record<string, (run, status, plan) => Promise<{ verdict: string }> | undefined> = {
  'a misspelt constraint': (run) => run.replan({ reason: 'Spend less', constraints: { budget: 2 } }),
  'a plan with a cycle': (run, _, plan) => {
    const loop = { taskId: 'loop', type: 'tool', tool: 'echo', dependsOn: ['loop'] };
    return run.replan({ reason: 'Go round', plan: { ...plan, tasks: [...plan.tasks, loop] } });
  },
  "a stranger's approval": (run, { waiting }) => {
    const open = waiting.find(({ approvers }) => approvers?.length > 0);
    return open && run.approve(open.taskId, { gate: open.gate, by: 'stranger' });
  },
  'an old token': (run, { waiting }) => {
    const open = waiting.find(({ gate }) => gate);
    return open && run.approve(open.taskId, { gate: 'old', by: open.approvers?.[0] });
  },
};
