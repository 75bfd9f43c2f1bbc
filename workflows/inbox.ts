// Signals and Updates come from anyone, at any time and in any shape. Each gets a verdict, and none can fail the run.
import { condition, defineSignal, defineUpdate, setDefaultSignalHandler, setHandler } from '@temporalio/workflow';
import { type Event, hasChange, objectionToReplan } from '../src/engine/scheduler/index.js';
import type { Sender } from '../src/engine/scheduler/types.js';
import { clip, isObject, type Json, type JsonObject } from '../src/plan/json.js';
import { LIMITS } from '../src/plan/limits.js';
import type { ReplanMessage, Signals } from '../src/contract/messages.js';
import type { AnswerReceipt } from '../src/contract/status.js';
import { fits, type Stored } from '../src/contract/stored.js';
import { call, errorIn } from './calls.js';
import { situation } from './planning.js';
import type { Results } from './results.js';
import type { Message, Run } from './run.js';
import type { Steps } from './running-steps.js';
import { checkMessage, type Sending } from './senders.js';
import { STEP_ENDED, type StepEnded } from './task.js';

type Kind = 'text' | 'id' | 'number' | 'boolean' | 'object' | 'names' | 'any' | string[];

const ANSWER = { taskId: 'id', gate: 'id', by: 'id', comment: 'text', data: 'any' } satisfies Record<string, Kind>;

const SIGNALS: Record<keyof Signals, { description: string; fields: Record<string, Kind>; required?: string[] }> = {
  approve: {
    description: 'Approve a gate: {"taskId": "...", "by": "..."}. Optional: gate, comment, data, redo.',
    fields: { ...ANSWER, redo: 'boolean', json: 'any' },
  },
  reject: {
    description: 'Reject a gate: {"taskId": "...", "by": "...", "comment": "..."}. Optional: gate.',
    fields: ANSWER,
  },
  resolve: {
    description: 'Settle an unknown outcome or a manual retry: {"taskId": "...", "action": "retry" | "done" | "skip"}.',
    fields: { taskId: 'id', action: ['retry', 'done', 'skip'], output: 'any', by: 'id', json: 'any' },
    required: ['taskId', 'action'],
  },
  replan: {
    description: 'Revise the plan, keeping finished work: {"reason": "..."}. Optional: goal, constraints, plan.',
    fields: {
      reason: 'text',
      trigger: ['external-event', 'policy-change'],
      goal: 'text',
      constraints: 'object',
      plan: 'object',
    },
    required: ['reason'],
  },
  budget: {
    description: 'Set the cap on spend: {"budgetUsd": 10}.',
    fields: { budgetUsd: 'number' },
    required: ['budgetUsd'],
  },
  pause: { description: 'Start nothing new. Running tasks finish.', fields: {} },
  resume: { description: 'Go on after a pause.', fields: {} },
  retry: { description: 'Try the failed tasks and items again.', fields: {} },
  cancel: { description: 'Stop the run, and record who did: {"by": "..."}.', fields: {} },
};

const LONGEST = { id: LIMITS.messageIdLength, text: 4000 };

function expectation(kind: Kind, value: Json): string | undefined {
  if (Array.isArray(kind)) return kind.some((word) => word === value) ? undefined : `one of ${kind.join(', ')}`;
  if (kind === 'number') return typeof value === 'number' && value >= 0 ? undefined : 'a number that is not negative';
  if (kind === 'boolean') return typeof value === 'boolean' ? undefined : 'true or false';
  if (kind === 'names')
    return Array.isArray(value) && value.every((name) => typeof name === 'string') ? undefined : 'a list of names';
  if (kind === 'object') return isObject(value) ? undefined : 'an object';
  if (kind === 'any' || (typeof value === 'string' && value.length <= LONGEST[kind])) return undefined;
  return `text of at most ${LONGEST[kind]} characters`;
}

function isShallow(value: unknown, depth: number): boolean {
  return (
    typeof value !== 'object' ||
    value === null ||
    (depth > 0 && Object.values(value).every((each) => isShallow(each, depth - 1)))
  );
}

function complaintAbout(run: Run, signal: keyof Signals, payload: unknown): string | undefined {
  const { fields, required = [], description } = SIGNALS[signal];
  if (!isObject(payload)) return `The argument must be one JSON object. ${description}`;
  if (!isShallow(payload, LIMITS.nesting)) return `The signal nests deeper than the limit of ${LIMITS.nesting}.`;
  if (!fits(payload, LIMITS.signalBytes))
    return `The signal is larger than the limit of ${LIMITS.signalBytes / 1024} KiB.`;
  const kinds = new Map<string, Kind>([...Object.entries(fields), ['answerId', 'id']]);
  if (hasChange(run.scheduler, 'record')) kinds.set('by', 'id');
  else for (const name of ['redo', 'json']) kinds.delete(name);
  if (hasChange(run.scheduler, 'identity')) kinds.set('groups', 'names').set('signature', 'id');
  for (const [name, value] of Object.entries(payload)) {
    const kind = kinds.get(name);
    if (!kind) return `"${clip(name, 100)}" is not one of its fields: ${[...kinds.keys()].join(', ')}.`;
    const expected = expectation(kind, value);
    if (expected) return `"${name}" must be ${expected}.`;
  }
  const missing = required.find((name) => payload[name] === undefined);
  return missing && `"${missing}" is required. ${description}`;
}

async function stored<T>(run: Run, value: T | undefined): Promise<Stored<T> | undefined> {
  if (value === undefined || fits(value)) return value === undefined ? undefined : { value };
  return call(run, 'putValue', value as Json, { summary: 'Storing what a signal carried' }) as Promise<Stored<T>>;
}

/** A payload rounds long integers, so a value that has any comes as its JSON text, in `json`. */
function storedExactly(run: Run, value: Json | undefined, json: Json | undefined): Promise<Stored | undefined> {
  return typeof json === 'string'
    ? call(run, 'putJson', json, { summary: 'Storing what a signal carried' })
    : stored(run, value);
}

async function replanEvent(run: Run, results: Results, message: ReplanMessage & Sender): Promise<Event | string> {
  const { reason, trigger, answerId, by, verified, groups: _groups, ...rest } = message;
  const { scheduler } = run;
  const change = Object.keys(rest).length === 0 ? undefined : await stored(run, rest);
  const cause = { trigger: trigger ?? (rest.constraints ? 'policy-change' : 'external-event'), reason, change };
  const event: Event = { type: 'replan', answerId, by, verified, cause };
  if (!hasChange(scheduler, 'record')) return event;
  if (run.adopting) await condition(() => !run.adopting);
  // Settled here: by the time that the event is applied, the objection may have gone, and the revision not been tried.
  const objection = objectionToReplan(scheduler);
  if (objection) return { type: 'receipt', receipt: { answerId, ...objection } };
  await results.saveAll();
  const input = situation(run, [...(scheduler.revising ?? []), ...scheduler.causes, cause]);
  const { error, budgetUsd } = await call(run, 'vet', input, { summary: 'Trying the revision out', heavy: true });
  return error ? `${error.message}${error.hint ? ` ${error.hint}` : ''}` : { ...event, budgetUsd };
}

async function eventOf(run: Run, results: Results, signal: keyof Signals, payload: unknown): Promise<Event | string> {
  switch (signal) {
    case 'approve':
    case 'reject': {
      const { json, ...answer } = payload as Signals['approve'] & JsonObject;
      return {
        type: 'vote',
        vote: { ...answer, approve: signal === 'approve', data: await storedExactly(run, answer.data, json) },
      };
    }
    case 'resolve': {
      const { json, ...resolution } = payload as Signals['resolve'] & JsonObject;
      return {
        type: 'resolve',
        resolution: { ...resolution, output: await storedExactly(run, resolution.output, json) },
      };
    }
    case 'replan':
      return replanEvent(run, results, payload as ReplanMessage);
    case 'budget': {
      const message = payload as Signals['budget'];
      const most = run.facts.settings?.maxBudgetUsd ?? Infinity;
      return message.budgetUsd > most
        ? `The worker's configuration caps the budget at $${most}.`
        : { type: 'budget', ...message };
    }
    case 'pause':
    case 'resume':
    case 'retry':
      return { type: signal, ...(payload as Signals['pause']) };
    case 'cancel':
      return { type: 'cancel-request', ...(payload as Signals['cancel']) };
  }
}

/** Clients in other languages write null for a field that they leave out. */
function withoutNulls(payload: unknown): unknown {
  if (!isObject(payload)) return payload ?? {};
  return Object.fromEntries(Object.entries(payload).filter(([, value]) => value !== null));
}

function named(payload: unknown, field: string): string | undefined {
  const value = isObject(payload) ? (payload as JsonObject)[field] : undefined;
  return typeof value === 'string' ? clip(value, LONGEST.id) : undefined;
}

async function deliver(run: Run, steps: Steps, results: Results, message: Message): Promise<void> {
  const payload = withoutNulls(message.payload);
  if (message.signal === STEP_ENDED) {
    if (isObject(payload) && isObject(payload['outcome'])) steps.ended(payload as unknown as StepEnded);
    return;
  }
  const signal = message.signal as keyof Signals;
  // Older code dropped a signal that it did not know.
  if (signal === 'retry' && !hasChange(run.scheduler, 'record')) return;
  if (signal === 'cancel' && !hasChange(run.scheduler, 'identity')) return;
  const complaint = complaintAbout(run, signal, payload);
  const isChecked = complaint === undefined && hasChange(run.scheduler, 'identity');
  const { verified, refusal }: Sending = isChecked
    ? await checkMessage(run.facts, signal, message.payload ?? {})
    : { verified: false, refusal: complaint };
  const { signature: _signature, ...fields } = isObject(payload) ? payload : { signature: null };
  const event =
    refusal ??
    (await eventOf(run, results, signal, { ...fields, verified }).catch((thrown: unknown) => errorIn(thrown).message));
  const sent = { answerId: named(payload, 'answerId'), taskId: named(payload, 'taskId') };
  // Whoever is told that the run is paused must see no task begin after that.
  if (signal === 'pause' && typeof event !== 'string') await steps.sprints.recall();
  // The version that is taking over would know nothing of an answer that was accepted now.
  if (run.adopting) await condition(() => !run.adopting);
  run.apply(
    typeof event === 'string'
      ? { type: 'receipt', receipt: { ...sent, verdict: 'not-allowed', message: event } }
      : event,
  );
  if (!message.reply) return;
  run.updates++;
  // A copy of an accepted message has its `answerId`, and must not be told the verdict on the original.
  if (refusal !== undefined) return message.reply({ ...sent, verdict: 'not-allowed', message: refusal });
  message.reply(run.scheduler.answers.findLast(({ answerId }) => answerId === sent.answerId) as AnswerReceipt);
}

/** Applies what has been received, in order. */
export async function emptyInbox(run: Run, steps: Steps, results: Results): Promise<void> {
  for (let message = run.inbox.shift(); message; message = run.inbox.shift())
    await deliver(run, steps, results, message);
}

/** For the senders of Updates that came as the run ended. */
export function turnAway(inbox: Message[]): void {
  for (const { payload, reply } of inbox.splice(0)) {
    reply?.({ answerId: named(payload, 'answerId'), verdict: 'not-open', message: 'The run has ended.' });
  }
}

/** Each message is a signal, and an Update of the same name whose result is the verdict. */
export function listen(inbox: Message[]): void {
  for (const [signal, { description }] of Object.entries(SIGNALS)) {
    const update = (payload: unknown): Promise<AnswerReceipt> =>
      new Promise((reply) => inbox.push({ signal, payload, reply }));
    setHandler(defineSignal<[unknown]>(signal), (payload) => void inbox.push({ signal, payload }), { description });
    setHandler(defineUpdate<AnswerReceipt, [unknown]>(signal), update, { description });
  }
  // The one other signal that means anything is left out of the Web UI's list, and the rest must not pile up unread.
  setDefaultSignalHandler((signal, payload) => {
    if (signal === STEP_ENDED) inbox.push({ signal, payload });
  });
}
