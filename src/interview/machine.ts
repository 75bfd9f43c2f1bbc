// The interview's state machine: where it goes next, and what must be done outside before it can ask again.
// The functions that take `state` alone change it in place; `begin`, `afterWork` and `afterAnswer` copy it first.
import { DEFAULTS } from '../plan/defaults.js';
import { isObject } from '../plan/json.js';
import { suggest } from '../plan/suggest.js';
import { usd } from '../text/format.js';
import { checkDraft } from './checks.js';
import { blankDraft } from './forms.js';
import { INTERVIEW_LIMITS, type InterviewRequest } from './messages.js';
import { asksForQuickPath } from './replies.js';
import {
  type DraftStep,
  type Interview,
  MOST_TODOS_A_PHASE,
  type Open,
  type StepId,
  usesModel,
  type Work,
  type WorkResult,
} from './state.js';
import { isDraftStep, MAX_QUERIES, MAX_ROUNDS, ORDER, STANDING_QUERIES, stepsToTake } from './steps.js';

const ATTEMPTS = 3;
/** Interrupted work is charged its allowance, so it is not given the whole budget unless it needs it. */
const ALLOWANCE_SHARE = 0.2;
/** The steps whose decisions may hang on a fact. */
const CONSULTING: StepId[] = ['clarify', 'approaches', 'architecture'];

export const copyState = (state: Interview): Interview => JSON.parse(JSON.stringify(state));

/** What is wrong with a request, which may come from any Temporal client. */
export function checkRequest(given: unknown): string | undefined {
  const { request, notes, budgetUsd, agent, quick, questionnaire, ...others } = isObject(given) ? given : {};
  const { requestLength, notesLength } = INTERVIEW_LIMITS;
  const [unknown] = Object.keys(others);
  if (typeof request !== 'string' || request.trim() === '')
    return 'An interview needs a "request": what is to be built or changed.';
  if (unknown !== undefined)
    return `An interview takes no "${unknown}". ${suggest(unknown, ['notes', 'budgetUsd', 'agent', 'quick', 'questionnaire'])}`;
  if (request.length > requestLength)
    return `The request is limited to ${requestLength} characters. Give the rest as notes.`;
  if ([notes, agent].some((text) => text !== undefined && typeof text !== 'string'))
    return '"notes" and "agent" are text.';
  if (typeof notes === 'string' && notes.length > notesLength)
    return `The notes are limited to ${notesLength} characters.`;
  if ([quick, questionnaire].some((flag) => flag !== undefined && typeof flag !== 'boolean'))
    return '"quick" and "questionnaire" are true or false.';
  return budgetUsd === undefined || (typeof budgetUsd === 'number' && budgetUsd >= 0)
    ? undefined
    : '"budgetUsd" is a number of US dollars.';
}

export function begin(id: string, request: InterviewRequest, startedAt: string): Interview {
  return {
    ...request,
    id,
    startedAt,
    quick: request.quick || asksForQuickPath(request.request),
    budgetUsd: request.budgetUsd ?? DEFAULTS.budgetUsd,
    spentUsd: 0,
    step: 'context',
    turn: 0,
    work: { kind: 'survey' },
    asking: [],
    news: [],
    drafts: {},
    stale: [],
    agreed: [],
    consulted: [],
    clarified: [],
    rounds: 0,
    brokenReferences: [],
    remarks: [],
    parked: [],
    findings: [],
    answers: [],
  };
}

export function isPaid({ kind }: Work): boolean {
  return kind === 'consult' || kind === 'draft' || kind === 'lookUp' || kind === 'writeTrial';
}

/** Work that the user asked for on the side, after which the same question is open again. */
const isAside = ({ kind }: Work): boolean => kind === 'lookUp' || kind === 'writeTrial' || kind === 'runTrial';

/** The most that the next piece of work may spend. */
export function nextAllowance({ budgetUsd, spentUsd, work, project }: Interview): number {
  const left = Math.max(0, budgetUsd - spentUsd);
  return work?.wholeBudget ? left : Math.min(left, budgetUsd * ALLOWANCE_SHARE + (project?.model?.capUsd ?? 0));
}

export function ask(state: Interview, open: Open): void {
  state.open = open;
  state.work = undefined;
  state.turn += 1;
}

export function order(state: Interview, work: Interview['work']): void {
  state.work = work;
  if (!work || !isAside(work)) state.open = undefined;
}

/** Whatever was drafted after this step rests on something that has changed. */
export function changed(state: Interview): void {
  const later = ORDER.slice(ORDER.indexOf(state.step) + 1);
  state.stale = later.filter((step) => step in state.drafts);
  state.agreed = state.agreed.filter((step) => !later.includes(step));
}

export function draftByModel(state: Interview): void {
  const consults = !state.quick && CONSULTING.includes(state.step) && !state.consulted.includes(state.step);
  order(state, { kind: consults ? 'consult' : 'draft' });
}

export function draftByHand(state: Interview, step: DraftStep): void {
  const { draft, asking } = blankDraft(step, state);
  state.asking = asking;
  Object.assign(state.drafts, { [step]: state.drafts[step] ?? draft });
  settle(state, step);
}

/** Asks for whatever the draft lacks or has wrong, and once it is sound puts it to the user. */
export function settle(state: Interview, step: DraftStep, verified = false): void {
  if (step === 'todos' && !verified && state.asking.length === 0) return order(state, { kind: 'verify' });
  const field = state.asking[0] ?? checkDraft(step, state)[0]?.field;
  if (field !== undefined) return ask(state, { kind: 'field', field });
  if (step === 'plan') return order(state, { kind: 'writePlan' });
  if (step !== 'todos') return state.quick ? advance(state) : ask(state, { kind: 'review' });
  if (state.drafts.todos!.todos.length <= MOST_TODOS_A_PHASE) state.split = undefined;
  else if (state.split === undefined) return ask(state, { kind: 'split' });
  ask(state, { kind: 'review' });
}

export function nextRound(state: Interview): void {
  if (state.rounds >= MAX_ROUNDS) return advance(state);
  if (usesModel(state)) return draftByModel(state);
  const query = STANDING_QUERIES.find(({ question }) => !state.clarified.some((one) => one.question === question));
  if (!query) return advance(state);
  state.rounds += 1;
  ask(state, { kind: 'queries', queries: [query] });
}

export function enter(state: Interview, step: StepId): void {
  state.step = step;
  state.asking = [];
  if (step === 'summary') return order(state, { kind: 'publish' });
  if (step === 'clarify' && state.rounds === 0) return nextRound(state);
  if (!isDraftStep(step)) return ask(state, { kind: 'review' });
  // What the user wrote is theirs to revise. Only a model's draft is made again.
  if (usesModel(state) && (!state.drafts[step] || state.stale.includes(step))) return draftByModel(state);
  return state.drafts[step] ? settle(state, step) : draftByHand(state, step);
}

/** Moves on from a step that the user has agreed to. */
export function advance(state: Interview): void {
  if (!state.agreed.includes(state.step)) state.agreed.push(state.step);
  const later = ORDER.slice(ORDER.indexOf(state.step) + 1);
  const next = later.find((step) => stepsToTake(state).includes(step))!;
  const skipped = later.slice(0, later.indexOf(next));
  if (skipped.includes('premortem') && !state.quick) {
    state.news.push('A prototype in one file is easy to undo, so it gets no further design sections and no premortem.');
  }
  // A draft that rests on something since changed, and will not be confirmed again, must not reach the plan.
  for (const step of skipped) if (isDraftStep(step) && !state.agreed.includes(step)) delete state.drafts[step];
  enter(state, next);
}

function fail(
  state: Interview,
  work: NonNullable<Interview['work']>,
  failure: NonNullable<WorkResult['failure']>,
): void {
  const { attempt = 1, delaySeconds: _, wholeBudget, ...plain } = work;
  if (failure.code === 'over-allowance' && !wholeBudget) return order(state, { ...plain, wholeBudget: true });
  // The user agreed to one run of a script.
  if (failure.retryable && work.kind !== 'runTrial' && attempt < ATTEMPTS) {
    return order(state, {
      ...work,
      attempt: attempt + 1,
      delaySeconds: Math.min(60, failure.retryAfterSeconds ?? attempt),
    });
  }
  const spent = `${usd(state.spentUsd)} of the budget of ${usd(state.budgetUsd)} is spent, and the next call could cost ${usd(failure.neededUsd ?? 0)}.`;
  const message =
    failure.code === 'over-allowance'
      ? `${spent} To raise the budget, answer with /budget and an amount.`
      : failure.message;
  if (!isAside(work)) return ask(state, { kind: 'trouble', message, work: plain });
  state.news.push(`The ${work.kind === 'lookUp' ? work.from : 'trial'} could not answer. ${message}`);
  ask(state, state.open!);
}

function takeDraft(state: Interview, { draft, queries = [] }: WorkResult): void {
  const { step } = state;
  if (isDraftStep(step)) {
    Object.assign(state.drafts, { [step]: draft });
    state.stale = state.stale.filter((other) => other !== step);
    // A choice among the old options says nothing about the new.
    if (step === 'approaches') state.chosen = undefined;
    if (step === 'premortem') state.mitigated = undefined;
    if (step === 'todos') state.split = undefined;
    return settle(state, step);
  }
  const fresh = queries.filter(({ question }) => !state.clarified.some((one) => one.question === question));
  if (fresh.length === 0 && state.rounds > 0) return advance(state);
  state.rounds += 1;
  ask(state, fresh.length === 0 ? { kind: 'review' } : { kind: 'queries', queries: fresh.slice(0, MAX_QUERIES) });
}

export function afterWork(before: Interview, result: WorkResult): Interview {
  const state = copyState(before);
  const work = state.work!;
  state.spentUsd += result.spentUsd ?? 0;
  if (result.failure?.code === 'interrupted' && result.spentUsd) {
    state.news.push(`A step was cut off, and is charged the ${usd(result.spentUsd)} that it was allowed.`);
  }
  if (result.failure) {
    fail(state, work, result.failure);
    return state;
  }
  for (const finding of result.findings ?? []) {
    state.findings.push(finding);
    if (finding.settles && finding.from === 'scout') state.news.push('The code answers this, so I do not ask it:');
    state.news.push(`**The ${finding.from}, on "${finding.question}"**\n${finding.answer}`);
  }
  state.news.push(...(result.warnings ?? []));
  switch (work.kind) {
    case 'survey':
      state.project = result.project;
      state.budgetUsd = Math.min(state.budgetUsd, result.project?.maxBudgetUsd ?? Infinity);
      if (!usesModel(state))
        state.news.push(
          `${result.project?.note ?? 'No model is used.'} So this is a guided questionnaire: I ask and check, and you supply the content.`,
        );
      if (state.quick) advance(state);
      else ask(state, { kind: 'review' });
      break;
    case 'consult':
      state.consulted.push(state.step);
      draftByModel(state);
      break;
    case 'draft':
      takeDraft(state, result);
      break;
    case 'lookUp':
    case 'runTrial':
      ask(state, state.open!);
      break;
    case 'writeTrial':
      ask(state, { kind: 'trial', ...result.trial!, before: state.open! });
      break;
    case 'verify':
      state.brokenReferences = result.brokenReferences ?? [];
      settle(state, 'todos', true);
      break;
    case 'writePlan':
      ask(state, { kind: 'review' });
      break;
    case 'publish':
      Object.assign(state, { outcome: result.outcome, work: undefined, turn: state.turn + 1 });
  }
  return state;
}
