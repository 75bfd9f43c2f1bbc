// The questionnaire: how a user supplies each part of a draft when no model does.
import { clip } from '../plan/json.js';
import { REFERENCE } from '../text/reference.js';
import type { Drafts, DraftStep, Interview, Todo } from './state.js';

export interface Field {
  label: string;
  question: string;
  list?: true;
  /** How an item of the list is written. */
  shape?: string;
  parse(text: string): unknown;
  show(value: never): string;
}

const NOTHING = /^(?:none|nothing|no|n\/a|-)\.?$/i;
const BULLET = /^(?:[-*•]|\d+[.)]) +(?:\[ \] +)?(?:ISC-(?:A-)?\d+: +)?/;

/** One item a line. On a single line, semicolons separate them. */
function splitItems(text: string, oneLine: RegExp | undefined = /;\s/): string[] {
  if (NOTHING.test(text)) return [];
  const items = text.includes('\n') || !oneLine ? text.split('\n') : text.split(oneLine);
  return items.map((item) => item.trim().replace(BULLET, '')).filter(Boolean);
}

/** The last cell takes the rest of the line, which may be code with bars of its own. */
function splitCells(line: string, count: number): string[] {
  const cells = line.split('|');
  return Array.from({ length: count }, (_, at) =>
    (at < count - 1 ? (cells[at] ?? '') : cells.slice(at).join('|')).trim(),
  );
}

const text = (label: string, question: string): Field => ({
  label,
  question,
  parse: (said) => said,
  show: (value: string) => value,
});

const list = (label: string, question: string): Field => ({
  label,
  question,
  list: true,
  parse: (said) => splitItems(said),
  show: (items: string[]) => items.join('\n'),
});

const rows = (label: string, question: string, columns: string[]): Field => ({
  label,
  question,
  shape: columns.join(' | '),
  list: true,
  parse: (said) =>
    splitItems(said, /;\s(?=[^;]*\|)/).map((line) =>
      Object.fromEntries(splitCells(line, columns.length).map((cell, at) => [columns[at], cell])),
    ),
  show: (items: Record<string, string>[]) =>
    items.map((item) => columns.map((column) => item[column]).join(' | ')).join('\n'),
});

function parseTodo(line: string): Todo {
  const [what = '', files = '', criteria = '', code = ''] = splitCells(line, 4);
  const isReference = /[./]/.test(REFERENCE.exec(code)?.[1] ?? '');
  return {
    title: clip(what, 80),
    what,
    files: files.split(/[\s,]+/).filter(Boolean),
    criteria: Array.from(criteria.matchAll(/(A-?)?(\d+)/gi), ([, anti, number]) => `ISC-${anti ? 'A-' : ''}${number}`),
    example: isReference ? '' : code.replace(/^`([^`]*)`$/, '$1'),
    reference: isReference ? code : '',
    constraints: [],
    antiPatterns: [],
  };
}

const todos: Field = {
  label: 'Todos',
  question: 'What are the todos, in order, each a few minutes of work?',
  shape: 'what to do | files | criteria | code, or path:from-to',
  list: true,
  parse: (said) =>
    said
      .split('\n')
      .map((line) => line.trim().replace(BULLET, ''))
      .filter(Boolean)
      .map(parseTodo),
  show: (items: Todo[]) =>
    items
      .map((todo) =>
        [todo.what, todo.files.join(', '), todo.criteria.join(', '), todo.reference || todo.example]
          .join(' | ')
          .replace(/\s+/g, ' '),
      )
      .join('\n'),
};

const OR_NONE = 'You may say "none".';
const RISK = ['risk', 'consequence', 'mitigation'];

const FORMS: { [Step in DraftStep]: Partial<Record<keyof Drafts[Step], Field>> } = {
  intent: {
    explicit: list('Explicit asks', 'What are you asking for?'),
    implicit: list('Implicit needs', `What else does it need, as a login page needs a logout? ${OR_NONE}`),
    excluded: list('Out of scope', `What is out of scope? ${OR_NONE}`),
    unwanted: list(
      'Plainly unwanted',
      `What would you be annoyed to find that someone had done along the way? ${OR_NONE}`,
    ),
    speed: {
      ...text('Speed', 'How soon do you want it: fast, standard or thorough?'),
      parse: (said) => said.toLowerCase(),
    },
    insight: text('Key insight', 'What one thing matters most to get right?'),
  },
  criteria: {
    core: list('Core functionality', 'What is true when it works? Give a few yes-or-no checks.'),
    edge: list('Edge cases', `What is true in the awkward cases? ${OR_NONE}`),
    anti: list('Anti-criteria', 'What must not happen? Begin each with "No".'),
  },
  approaches: {
    options: rows('Approaches', 'Which two or three ways could it be built, the one you favour first?', [
      'summary',
      'pros',
      'cons',
    ]),
    reason: text('Reason', 'Why do you favour the first?'),
  },
  architecture: { text: text('Architecture', 'How do the pieces fit together?') },
  components: { parts: rows('Components', 'Which files will be made or changed?', ['file', 'role']) },
  flow: { text: text('Data flow', 'How does the data move, from input to result?') },
  edges: { cases: rows('Edge cases', `Which cases need care? ${OR_NONE}`, ['situation', 'behaviour']) },
  premortem: {
    assumptions: rows('Assumptions', 'Suppose it has failed. Which two to five assumptions were wrong?', RISK),
    failures: rows('Failure modes', 'In which two to five other ways might it fail?', RISK),
  },
  plan: {
    intent: text('Intent', 'What is being built, and why?'),
    story: text('User story', 'Who is it for? Write: As a ..., I want ..., so that ...'),
    happyPath: list('Happy path', 'What happens, step by step, when all goes well?'),
    dependencies: list('Dependencies', `Which libraries or services does it need? ${OR_NONE}`),
  },
  todos: { todos },
};

export function formFields(step: DraftStep): Record<string, Field> {
  return FORMS[step];
}

export function suggestName(request: string): string {
  const words =
    request
      .trim()
      .split(/[.?!](?:\s|$)|\n/)[0]!
      .split(/\s+/)
      .slice(0, 8)
      .join(' ')
      .replace(/[,;:]$/, '') || 'Plan';
  return clip(words[0]!.toUpperCase() + words.slice(1), 80);
}

function guessSpeed(request: string): Drafts['intent']['speed'] {
  if (/\b(?:properly|thorough(?:ly)?|carefully|robust|production)\b/i.test(request)) return 'thorough';
  return /\b(?:quick(?:ly)?|just|asap|hack|spike)\b/i.test(request) ? 'fast' : 'standard';
}

/** A draft with what is known already, and the fields that remain to be asked for. */
export function blankDraft(
  step: DraftStep,
  { request, drafts, quick }: Interview,
): { draft: Drafts[DraftStep]; asking: string[] } {
  const known: { [Step in DraftStep]?: Partial<Drafts[Step]> } = {
    intent: { name: suggestName(request), explicit: [request], speed: guessSpeed(request) },
    criteria: quick ? { edge: [] } : {},
    plan: { intent: `${request.replace(/\.$/, '')}. What matters most: ${drafts.intent?.insight}`, decisions: [] },
  };
  const given = known[step] ?? {};
  const fields = Object.entries(formFields(step)).filter(([key]) => !(key in given));
  const empty = Object.fromEntries(fields.map(([key, field]) => [key, field.list ? [] : '']));
  return { draft: { ...empty, ...given } as Drafts[DraftStep], asking: fields.map(([key]) => key) };
}
