// All that an interview knows. It is plain JSON, and the workflow bundle includes this folder's state machine, so
// `machine.ts`, `answers.ts`, `turns.ts` and what they import use no library.
import type { Code } from '../plan/codes.js';
import type { InterviewReceipt, InterviewRequest, InterviewResult } from './messages.js';

export interface Todo {
  title: string;
  what: string;
  files: string[];
  /** Ids such as `ISC-3`. */
  criteria: string[];
  /** Code in the expected shape. A todo has this or a reference. */
  example: string;
  /** `path:from-to`, and what to look at there. */
  reference: string;
  constraints: string[];
  antiPatterns: string[];
}

export type Risk = { risk: string; consequence: string; mitigation: string };

/** What each step produces, whether a model drafts it or the user does. */
export interface Drafts {
  intent: {
    name: string;
    explicit: string[];
    implicit: string[];
    excluded: string[];
    unwanted: string[];
    speed: 'fast' | 'standard' | 'thorough';
    insight: string;
  };
  criteria: { core: string[]; edge: string[]; anti: string[] };
  /** The first is the recommended one. */
  approaches: { options: { summary: string; pros: string; cons: string }[]; reason: string };
  architecture: { text: string };
  components: { parts: { file: string; role: string }[] };
  flow: { text: string };
  edges: { cases: { situation: string; behaviour: string }[] };
  premortem: { assumptions: Risk[]; failures: Risk[] };
  plan: {
    intent: string;
    story: string;
    happyPath: string[];
    decisions: { choice: string; reason: string }[];
    dependencies: string[];
  };
  todos: { todos: Todo[] };
}

export type DraftStep = keyof Drafts;
export type StepId = DraftStep | 'context' | 'clarify' | 'effort' | 'summary';

export interface Query {
  topic: 'scope' | 'behaviour' | 'edge case' | 'constraint';
  question: string;
  options: string[];
  /** What is assumed if the user cannot say. */
  assumption: string;
}

/** With no `answer`, the query's assumption stands. */
export type Clarified = Query & { answer?: string };

export interface Finding {
  from: 'scout' | 'researcher' | 'trial';
  question: string;
  answer: string;
  /** It stands in for an answer of the user's, or for an assumption, and so goes on to CONTEXT. */
  settles?: true;
}

/** A shell script that exits with 0 if the assumption holds. */
export interface Trial {
  assumption: string;
  script: string;
}

export interface Project {
  directory: string;
  /** Where the interview's files go. */
  folder: string;
  summary: string;
  /** More than the user needs to see: the layout, for the model. */
  detail: string;
  /** Absent when there is none to use. */
  model?: { id: string; free: boolean; /** What each call of a coding agent reserves. */ capUsd?: number };
  /** Why there is no model. */
  note?: string;
  maxBudgetUsd?: number;
  heartbeatSeconds: number;
  /** Absent from an interview that release 0.1.0 began. It refused `/try`, and its replay must do the same. */
  trials?: { refusal?: string };
  /** Who will carry out the todos. */
  executor: { kind: 'agent'; name: string } | { kind: 'model' } | { kind: 'person' };
}

/** What the machine needs done outside before it can ask its next question. */
export type Work =
  | { kind: 'survey' }
  | { kind: 'consult' }
  | { kind: 'draft' }
  | { kind: 'lookUp'; from: 'scout' | 'researcher'; question: string }
  | { kind: 'writeTrial'; assumption: string }
  | ({ kind: 'runTrial' } & Trial)
  | { kind: 'verify' }
  | { kind: 'writePlan' }
  | { kind: 'publish' };

export interface WorkResult {
  spentUsd?: number;
  failure?: { code: Code; message: string; retryable?: boolean; retryAfterSeconds?: number; neededUsd?: number };
  project?: Project;
  findings?: Finding[];
  draft?: Drafts[DraftStep];
  queries?: Query[];
  trial?: Trial;
  brokenReferences?: string[];
  outcome?: InterviewResult;
  warnings?: string[];
}

export type Open =
  | { kind: 'review' }
  | { kind: 'field'; field: string }
  | { kind: 'queries'; queries: Query[]; followUp?: true; again?: true }
  | { kind: 'split' }
  /** With no script yet, the user is asked for one. `before` is the question to come back to. */
  | { kind: 'trial'; assumption: string; script?: string; before: Open }
  | { kind: 'trouble'; message: string; work: Work };

export interface Interview extends InterviewRequest {
  id: string;
  /** ISO time. */
  startedAt: string;
  budgetUsd: number;
  spentUsd: number;
  project?: Project;

  step: StepId;
  turn: number;
  /** The question that is open, or was when a look-up began. */
  open?: Open;
  /** While there is work, no answer is taken. */
  work?: Work & { attempt?: number; delaySeconds?: number; wholeBudget?: true };
  /** The fields of this step that are still to be asked for. */
  asking: string[];
  /** Shown at the top of this turn. */
  news: string[];

  drafts: Partial<Drafts>;
  /** Steps whose draft predates a change to an earlier step. */
  stale: StepId[];
  agreed: StepId[];
  consulted: StepId[];
  clarified: Clarified[];
  rounds: number;
  effort?: { level: string; tests: string; docs: string };
  /** An index into the approaches. */
  chosen?: number;
  /** Indexes into the risks, assumptions first. The others are accepted. */
  mitigated?: number[];
  split?: boolean;
  brokenReferences: string[];

  /** The user's corrections and additions, in their own words. */
  remarks: { step: StepId; text: string }[];
  parked: string[];
  findings: Finding[];
  answers: InterviewReceipt[];
  outcome?: InterviewResult;
}

export function usesModel(state: Interview): boolean {
  return !state.questionnaire && state.project?.model !== undefined;
}

export function numberedCriteria({
  drafts,
}: Interview): { id: string; text: string; group: keyof Drafts['criteria'] }[] {
  const { core = [], edge = [], anti = [] } = drafts.criteria ?? {};
  return [
    ...core.map((text, index) => ({ id: `ISC-${index + 1}`, text, group: 'core' as const })),
    ...edge.map((text, index) => ({ id: `ISC-${core.length + index + 1}`, text, group: 'edge' as const })),
    ...anti.map((text, index) => ({ id: `ISC-A-${index + 1}`, text, group: 'anti' as const })),
  ];
}

export function listRisks({ drafts: { premortem }, mitigated = [] }: Interview): (Risk & { mitigated: boolean })[] {
  const risks = premortem ? [...premortem.assumptions, ...premortem.failures] : [];
  return risks.map((risk, index) => ({ ...risk, mitigated: mitigated.includes(index) }));
}

/** Decided by code from what the user confirmed. A model's feeling that the work is simple skips nothing. */
export function isTrivial({ drafts, effort }: Interview): boolean {
  return effort?.level === 'prototype' && new Set(drafts.components?.parts.map(({ file }) => file)).size === 1;
}

export const MOST_TODOS_A_PHASE = 10;

/** The todos in phases of even size, if they are too many for one. */
export function splitIntoPhases<T>(todos: T[]): T[][] {
  const count = Math.ceil(todos.length / MOST_TODOS_A_PHASE);
  const bound = (phase: number): number => Math.ceil((phase * todos.length) / count);
  return Array.from({ length: count }, (_, phase) => todos.slice(bound(phase), bound(phase + 1)));
}
