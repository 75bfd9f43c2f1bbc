// What clients, in any language, send to an interview and get back.
import type { Plan } from '../plan/schema.js';
import type { BlobRef } from '../contract/stored.js';

export const INTERVIEW_LIMITS = {
  requestLength: 8000,
  notesLength: 32_000,
  answerLength: 16_000,
  stateLength: 300_000,
};

export interface InterviewRequest {
  /** What the user wants to build or change. */
  request: string;
  /** A scout's notes on the repository. With them the interview does not survey it again. */
  notes?: string;
  /** The most that model and tool calls may cost. Default 5. */
  budgetUsd?: number;
  /** The user has asked for the quick path. */
  quick?: boolean;
  /** Use no model, even if one is configured. */
  questionnaire?: boolean;
  /** The configured agent that will carry out the todos. */
  agent?: string;
}

/** For the signal `answer`. */
export interface InterviewAnswer {
  text: string;
  /** The turn being answered. With it, a late or repeated answer cannot be taken for the next question's. */
  turn?: number;
  /** Chosen by the sender, to find the verdict in `answers`. A repeat of one is not applied twice. */
  answerId?: string;
}

export interface InterviewReceipt {
  answerId?: string;
  turn: number;
  /** After `unclear` the same question is still open, and `message` says what it needs. */
  verdict: 'accepted' | 'unclear' | 'stale' | 'not-open';
  message?: string;
}

export interface Question {
  text: string;
  /** Answered by letter. Words of one's own are welcome too, unless it is `closed`. */
  choices: string[];
  closed?: true;
  /** The index of the choice that a plain "yes" takes. */
  recommended?: number;
  /** It takes a list, one item a line. */
  list?: true;
  /** What is there now, to be edited. */
  current?: string;
}

interface Turn {
  /** Markdown. */
  message: string;
  /** One question, or a short group of multiple-choice questions. */
  questions: Question[];
}

export interface Documents {
  plan: Plan;
  /** Their text, by their path in the interview's folder. */
  files: Record<string, string>;
}

export interface InterviewResult {
  /** Where the worker wrote them. */
  files: { plan: string; runnable: string; todos: string[] };
  /** The `Documents`, in the store, for a client that cannot see the worker's files. */
  documents: BlobRef;
  /** For a CONTEXT file. */
  context: Record<'decisions' | 'deferred' | 'discretion' | 'constraints', { text: string }[]> & {
    /** Absent from an interview that release 0.1.0 finished. */
    criteria?: { id: string; text: string }[];
  };
}

export interface InterviewStatus extends Turn {
  id: string;
  state: 'working' | 'waiting' | 'finished';
  mode: 'model' | 'questionnaire';
  turn: number;
  /** From 1 to 10. */
  phase: number;
  title: string;
  spentUsd: number;
  budgetUsd: number;
  answers: InterviewReceipt[];
  outcome?: InterviewResult;
}
