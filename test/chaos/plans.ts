// Writes a job's batches as a plan.
import { type Batch, type Job, OPERATOR } from './jobs.js';

export interface Setting {
  bank: string;
  /** False for 0.1.0, which has no `itemKey`, named reviewers or retries that mend. */
  hasRecord: boolean;
  /** What the operator does between two looks at a run. */
  idle(unchangedMs: number): Promise<unknown>;
  /** The network may then hold a payment that has left its worker. */
  isBankTroubled?(): boolean;
}

function payment(job: Job, { route, long }: Batch, { bank }: Setting, row: object) {
  const body = { run: job.id, ...row };
  const call =
    route === 'tool'
      ? { type: 'tool', tool: 'pay', inputs: body }
      : { type: 'http', idempotent: job.idempotent, inputs: { method: 'POST', url: `${bank}/${route}`, body } };
  return { ...call, ...(long && { timeout: '1h' }) };
}

function payments(job: Job, batch: Batch, setting: Setting, forEach: unknown): any[] {
  const taskId = `pay-${batch.name}${batch.edition}`;
  if (batch.unrolled)
    return batch.rows.map((row) => ({ taskId: `${taskId}-${row.customer}`, ...payment(job, batch, setting, row) }));
  const call = payment(job, batch, setting, { customer: '${{ item.customer }}', amount: '${{ item.amount }}' });
  const key = batch.keyed && setting.hasRecord && { itemKey: '${{ item.customer }}' };
  return [{ taskId, ...call, forEach, ...key, ...(job.tolerant && { tolerateFailures: 100 }) }];
}

const behind = (earlier, tasks) =>
  tasks.map((task) => ({ ...task, dependsOn: [...(task.dependsOn ?? []), ...earlier.map(({ taskId }) => taskId)] }));

function tasksOf(job: Job, batch: Batch, setting: Setting) {
  const { name, edition, gateEdition, rows, approver, editable, blind, wrapped } = batch;
  const taskId = `${editable ? 'edit' : 'ask'}-${name}${gateEdition}`;
  const inputs = { prompt: 'Pay these?', ...(!blind && { data: rows }), approvers: [approver] };
  const gates = approver && !job.policy ? [{ taskId, type: 'approval', inputs }] : [];
  const list = editable ? `\${{ tasks["${taskId}"].output.data }}` : rows;
  const subPlan = (plan, more = {}) => [
    { taskId: `sub-${name}${edition}`, type: 'workflow', inputs: { plan, ...more } },
  ];
  const gated = (tasks) => [...gates, ...behind(gates, tasks)];
  if (wrapped === 'payments') {
    const plan = { inputs: { rows: { type: 'array' } }, tasks: payments(job, batch, setting, '${{ inputs.rows }}') };
    return gated(subPlan(plan, { inputs: { rows: list } }));
  }
  const tasks = gated(payments(job, batch, setting, list));
  return wrapped ? subPlan({ tasks }) : tasks;
}

/** The task `mark-N` shows which proposal a published version came from. */
export function paymentTasks(job: Job, batches: Batch[], setting: Setting, number: number) {
  const groups = batches.map((batch) => tasksOf(job, batch, setting));
  return [
    ...groups.flatMap((tasks, at) => (job.chained && at > 0 ? behind(groups[at - 1], tasks) : tasks)),
    { taskId: `mark-${number}`, type: 'tool', tool: 'echo', inputs: { number } },
  ];
}

/** Two short chains of reads, which take as long as the bank likes, so that faults meet sprints. */
export const READS = ['look0', 'look1', 'look2', 'look3'];

export const goalOf = (job: Job) => `Settle the accounts of <${job.id}>`;

export function planOf(job: Job, batches: Batch[], setting: Setting, number: number) {
  const schema = { type: 'object', properties: { ok: { type: 'boolean' } } };
  const notes = Array.from({ length: job.modelCalls }, (_, at) => ({
    taskId: `note${at}`,
    type: 'llm',
    inputs: { prompt: `Describe part ${at} of <${job.id}>`, maxTokens: 100, schema },
    timeout: '3s',
    estimate: { costUsd: 0.001 },
  }));
  const reads = READS.map((taskId, at) => ({
    taskId,
    type: 'http',
    inputs: { url: `${setting.bank}/rates/${job.id}/${taskId}` },
    ...(at > 1 && { when: `\${{ tasks.${READS[at - 2]}.output.body.open }}` }),
  }));
  const hold = job.heldOpen ? [{ taskId: 'hold', type: 'approval' }] : [];
  return {
    goal: goalOf(job),
    execution: job.execution,
    retry: { strategy: 'fixed', delay: '100ms', maxAttempts: 20 },
    tasks: [...paymentTasks(job, batches, setting, number), ...notes, ...reads, ...hold],
  };
}

export function requestOf(job: Job, setting: Setting) {
  return {
    ...(job.fromGoal ? { goal: goalOf(job) } : { plan: planOf(job, job.batches, setting, 0) }),
    constraints: {
      budgetUsd: job.budgetUsd,
      ...(job.policy && { requireApproval: ['http', 'pay'] }),
      ...(setting.hasRecord && { reviewers: [OPERATOR], approvers: [OPERATOR] }),
    },
    acceptPlan: job.acceptPlan,
  };
}
