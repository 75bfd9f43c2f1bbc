// Signals come from anyone, at any time and in any shape. Each gets a verdict, and none can fail the run.
import { defineSignal, setDefaultSignalHandler, setHandler } from '@temporalio/workflow';
import type { Event } from '../src/engine/scheduler/index.js';
import { clip, isObject, type Json, type JsonObject } from '../src/plan/json.js';
import { LIMITS } from '../src/plan/limits.js';
import type { ReplanMessage, Signals } from '../src/run/messages.js';
import { fits, type Stored } from '../src/run/stored.js';
import { call, errorIn } from './calls.js';
import type { Message, Run } from './run.js';
import type { Steps } from './steps.js';
import { STEP_ENDED, type StepEnded } from './task.js';

type Kind = 'text' | 'id' | 'number' | 'object' | 'any' | string[];

const ANSWER = { taskId: 'id', gate: 'id', by: 'id', comment: 'text', data: 'any' } satisfies Record<string, Kind>;

const SIGNALS: Record<keyof Signals, { description: string; fields: Record<string, Kind>; required?: string[] }> = {
  approve: {
    description: 'Approve a gate: {"taskId": "...", "by": "..."}. Optional: gate, comment, data.',
    fields: ANSWER,
  },
  reject: {
    description: 'Reject a gate: {"taskId": "...", "by": "...", "comment": "..."}. Optional: gate.',
    fields: ANSWER,
  },
  resolve: {
    description: 'Settle an unknown outcome or a manual retry: {"taskId": "...", "action": "retry" | "done" | "skip"}.',
    fields: { taskId: 'id', action: ['retry', 'done', 'skip'], output: 'any', by: 'id' },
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
};

const LONGEST = { id: 500, text: 4000 };

function expectation(kind: Kind, value: Json): string | undefined {
  if (Array.isArray(kind)) return kind.some((word) => word === value) ? undefined : `one of ${kind.join(', ')}`;
  if (kind === 'number') return typeof value === 'number' && value >= 0 ? undefined : 'a number that is not negative';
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

function complaintAbout(signal: keyof Signals, payload: unknown): string | undefined {
  const { fields, required = [], description } = SIGNALS[signal];
  if (!isObject(payload)) return `The argument must be one JSON object. ${description}`;
  if (!isShallow(payload, LIMITS.nesting)) return `The signal nests deeper than the limit of ${LIMITS.nesting}.`;
  if (!fits(payload, LIMITS.signalBytes))
    return `The signal is larger than the limit of ${LIMITS.signalBytes / 1024} KiB.`;
  const kinds = new Map<string, Kind>([...Object.entries(fields), ['answerId', 'id']]);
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

async function replanEvent(run: Run, { reason, trigger, answerId, ...rest }: ReplanMessage): Promise<Event> {
  const change = Object.keys(rest).length === 0 ? undefined : await stored(run, rest);
  const cause = { trigger: trigger ?? (rest.constraints ? 'policy-change' : 'external-event'), reason, change };
  return { type: 'replan', answerId, cause };
}

async function eventOf(run: Run, signal: keyof Signals, payload: unknown): Promise<Event | string> {
  switch (signal) {
    case 'approve':
    case 'reject': {
      const answer = payload as Signals['approve'];
      return { type: 'vote', vote: { ...answer, approve: signal === 'approve', data: await stored(run, answer.data) } };
    }
    case 'resolve': {
      const resolution = payload as Signals['resolve'];
      return { type: 'resolve', resolution: { ...resolution, output: await stored(run, resolution.output) } };
    }
    case 'replan':
      return replanEvent(run, payload as ReplanMessage);
    case 'budget': {
      const message = payload as Signals['budget'];
      const most = run.facts.settings?.maxBudgetUsd ?? Infinity;
      return message.budgetUsd > most
        ? `The worker's configuration caps the budget at $${most}.`
        : { type: 'budget', ...message };
    }
    case 'pause':
    case 'resume':
      return { type: signal, ...(payload as Signals['pause']) };
  }
}

/** Clients in other languages write null for a field that they leave out. */
function withoutNulls(payload: unknown): unknown {
  if (!isObject(payload)) return payload ?? {};
  return Object.fromEntries(Object.entries(payload).filter(([, value]) => value !== null));
}

async function deliver(run: Run, steps: Steps, message: Message): Promise<void> {
  const payload = withoutNulls(message.payload);
  if (message.signal === STEP_ENDED) {
    if (isObject(payload) && isObject(payload['outcome'])) steps.ended(payload as unknown as StepEnded);
    return;
  }
  const signal = message.signal as keyof Signals;
  const event =
    complaintAbout(signal, payload) ??
    (await eventOf(run, signal, payload).catch((thrown: unknown) => errorIn(thrown).message));
  if (typeof event !== 'string') return run.apply(event);
  const named = (field: string): string | undefined => {
    const value = isObject(payload) ? (payload as JsonObject)[field] : undefined;
    return typeof value === 'string' ? clip(value, LONGEST.id) : undefined;
  };
  run.apply({
    type: 'receipt',
    receipt: { answerId: named('answerId'), taskId: named('taskId'), verdict: 'not-allowed', message: event },
  });
}

/** Applies what has been received, in order. */
export async function emptyInbox(run: Run, steps: Steps): Promise<void> {
  for (let message = run.inbox.shift(); message; message = run.inbox.shift()) await deliver(run, steps, message);
}

export function listen(inbox: Message[]): void {
  for (const [signal, { description }] of Object.entries(SIGNALS)) {
    setHandler(defineSignal<[unknown]>(signal), (payload) => void inbox.push({ signal, payload }), { description });
  }
  // The one other signal that means anything is left out of the Web UI's list, and the rest must not pile up unread.
  setDefaultSignalHandler((signal, payload) => {
    if (signal === STEP_ENDED) inbox.push({ signal, payload });
  });
}
