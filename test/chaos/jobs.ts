// Seeded random payment runs, and random revisions of them. The engine sees only what `plans.ts` makes of these.
import type { Dice } from './dice.js';

export interface Row {
  customer: string;
  amount: number;
}

export interface Batch {
  /** A new edition renames the tasks that pay, or the gate. */
  name: string;
  edition: number;
  gateEdition: number;
  rows: Row[];
  dropped: Row[];
  route: (typeof ROUTES)[number];
  approver?: string;
  /** The rows are read from the gate's answer, so its approver can edit them. */
  editable: boolean;
  /** The gate shows no rows, so it reads the same whatever is paid, and its approver looks in the plan. */
  blind: boolean;
  keyed: boolean;
  /** One task for each row, instead of a for-each. */
  unrolled: boolean;
  wrapped?: 'payments' | 'all';
  long: boolean;
}

export interface Customer {
  /** Who must approve a payment. */
  approver?: string;
  /** What the approver does on seeing this customer, every time. */
  opinion: 'approve' | 'strike' | 'lower' | 'reject';
  /** How often the bank says no before it pays. */
  declines: number;
}

export type Job = ReturnType<typeof randomJob>;

export const ROUTES = ['v1', 'v2', 'tool'] as const;
export const OPERATOR = 'operator';

function newRow({ below, chance, pick }: Dice, customers: Map<string, Customer>, { approver, editable }): Row {
  const customer = `c${customers.size}`;
  const objection = editable && chance(0.3) ? pick(['strike', 'lower']) : approver && chance(0.04) && 'reject';
  customers.set(customer, { approver, opinion: objection || 'approve', declines: chance(0.15) ? 1 + below(2) : 0 });
  return { customer, amount: 10 + below(90) };
}

export function randomJob(dice: Dice, id: string) {
  const { below, chance, pick } = dice;
  const customers = new Map<string, Customer>();
  const policy = chance(0.15);
  const batches = ['x', 'y', 'z'].slice(below(3)).map((name): Batch => {
    const approver = policy ? OPERATOR : pick([undefined, 'finance', 'legal']);
    const editable = !policy && approver !== undefined && chance(0.5);
    return {
      name,
      edition: 0,
      gateEdition: 0,
      rows: Array.from({ length: 2 + below(4) }, () => newRow(dice, customers, { approver, editable })),
      dropped: [],
      route: pick(ROUTES),
      approver,
      editable,
      blind: !policy && !editable && chance(0.5),
      keyed: chance(0.6),
      unrolled: !editable && chance(0.2),
      wrapped: chance(0.15) ? pick(['payments', 'all']) : undefined,
      long: chance(0.15),
    };
  });
  return {
    id,
    customers,
    batches,
    policy,
    fromGoal: chance(0.1),
    acceptPlan: chance(0.5),
    /** Whether the bank knows a repeated key, so that the plan may declare its payments idempotent. */
    idempotent: chance(0.5),
    chained: chance(0.4),
    tolerant: chance(0.2),
    /** A gate that nothing depends on keeps the run open until the operator has made every move. */
    heldOpen: chance(0.7),
    modelCalls: below(3),
    execution: { onFailure: pick(['stop', 'continue', 'replan']), maxParallel: 1 + below(4) },
    budgetUsd: 0.25,
    moves: Array.from({ length: below(5) }, () => ({
      kind: pick(['byHand', 'byHand', 'byHand', 'byModel', 'byModel', 'nonsense', 'retryFailed']),
      paused: chance(0.35),
    })),
  };
}

/** One batch of two, and at most one move and one model call. */
export const smaller = (job: Job): Job => ({
  ...job,
  batches: job.batches.slice(-1).map((batch) => ({ ...batch, rows: batch.rows.slice(0, 2) })),
  modelCalls: job.modelCalls >> 1,
  moves: job.moves.slice(0, job.moves.length % 2),
  heldOpen: job.heldOpen && job.moves.length % 2 === 1,
});

export const unrevised = (job: Job): Job => ({
  ...job,
  moves: [],
  execution: { ...job.execution, onFailure: 'stop' },
});

/** Each changes a batch in place, or gives false if it does not apply. */
const CHANGES: Record<string, (batch: Batch, dice: Dice, job: Job) => unknown> = {
  rename: (batch) => ++batch.edition,
  renameGate: (batch, _, job) => !job.policy && batch.approver !== undefined && ++batch.gateEdition,
  reorder: ({ rows }, { below }) => rows.length > 1 && rows.push(...rows.splice(0, 1 + below(rows.length - 1))),
  retarget: (batch, { pick }) => (batch.route = pick(ROUTES.filter((route) => route !== batch.route))),
  drop: ({ rows, dropped }, { below }) => rows.length > 1 && dropped.push(...rows.splice(below(rows.length), 1)),
  add: (batch, dice, job) =>
    batch.rows.splice(dice.below(batch.rows.length), 0, batch.dropped.pop() ?? newRow(dice, job.customers, batch)),
  wrap: (batch, { pick }) => void (batch.wrapped = batch.wrapped ? undefined : pick(['payments', 'all'])),
  // Without a key, a row with another amount is another item.
  amount: ({ rows, keyed }, { pick }) => keyed && (pick(rows).amount += 1000),
};

export function revised(before: Batch[], dice: Dice, job: Job) {
  const batches = structuredClone(before);
  const changes: string[] = [];
  for (const wanted = 1 + dice.below(2); changes.length < wanted;) {
    const [batch, name] = [dice.pick(batches), dice.pick(Object.keys(CHANGES))];
    if (CHANGES[name](batch, dice, job) !== false) changes.push(`${name} ${batch.name}`);
  }
  return { batches, changes };
}
