// The ten phases. Two of them take several steps, and each step ends in a question.
import type { Question } from './messages.js';
import { type DraftStep, type Interview, isTrivial, type Query, type StepId, usesModel } from './state.js';

export const STEPS: Record<StepId, { phase: number; title: string; question: string }> = {
  context: { phase: 1, title: 'Context', question: 'Is that right, or is there more that I should know?' },
  intent: { phase: 2, title: 'Intent', question: 'Is that what you mean?' },
  clarify: { phase: 3, title: 'Requirements', question: 'Is that all that needs settling?' },
  effort: { phase: 4, title: 'Effort', question: '' },
  criteria: { phase: 4, title: 'Ideal state', question: 'Is that what "done" means?' },
  approaches: { phase: 5, title: 'Approaches', question: 'Which approach shall it be?' },
  architecture: { phase: 6, title: 'Design: architecture', question: 'Is this the right shape?' },
  components: { phase: 6, title: 'Design: components', question: 'Are these the right parts?' },
  flow: { phase: 6, title: 'Design: data flow', question: 'Is this how the data should move?' },
  edges: { phase: 6, title: 'Design: edge cases', question: 'Does that cover the cases?' },
  premortem: {
    phase: 7,
    title: 'Premortem',
    question: 'Which risks should the plan mitigate? Choose, or give their numbers.',
  },
  plan: { phase: 8, title: 'Plan', question: 'Shall I turn this plan into todos?' },
  todos: { phase: 9, title: 'Todos', question: 'Shall I write these todos?' },
  summary: { phase: 10, title: 'Summary', question: '' },
};

export const ORDER = Object.keys(STEPS) as StepId[];

export const MAX_ROUNDS = 3;
export const MAX_QUERIES = 4;

export function isDraftStep(step: StepId): step is DraftStep {
  return step !== 'context' && step !== 'clarify' && step !== 'effort' && step !== 'summary';
}

/** The steps that this interview takes. Only the user's wish for the quick path, or trivial work, leaves any out. */
export function stepsToTake(state: Interview): StepId[] {
  if (state.quick)
    return ['context', ...(usesModel(state) ? (['intent'] as const) : []), 'criteria', 'todos', 'summary'];
  return ORDER.filter((step) => !isTrivial(state) || !['flow', 'edges', 'premortem'].includes(step));
}

/** `level`, `tests` and `docs`, each from least to most. */
export const EFFORT = {
  level: ['prototype', 'MVP', 'production', 'critical'],
  tests: ['none', 'smoke', 'thorough', 'comprehensive'],
  docs: ['none', 'inline', 'README', 'full'],
};

export function effortQuestions({ drafts, effort }: Interview): Question[] {
  const usual = { fast: 0, standard: 1, thorough: 2 }[drafts.intent?.speed ?? 'standard'];
  const ask = (key: keyof typeof EFFORT, text: string, least: number): Question => ({
    text,
    choices: EFFORT[key],
    closed: true,
    recommended: effort ? EFFORT[key].indexOf(effort[key]) : Math.max(least, usual),
  });
  return [
    ask('level', 'How far should it go?', 0),
    ask('tests', 'How much testing?', 1),
    ask('docs', 'How much documentation?', 0),
  ];
}

/** What the questionnaire asks, one a round, having no model to find what is ambiguous. */
export const STANDING_QUERIES: Query[] = [
  {
    topic: 'constraint',
    question: 'What must it work with, or stay within?',
    options: [],
    assumption: "Nothing beyond the project's own conventions",
  },
  {
    topic: 'edge case',
    question: 'What should happen when something goes wrong?',
    options: [],
    assumption: 'It stops with a clear error and loses nothing',
  },
];
