// What a draft must satisfy before it is shown, whoever wrote it.
import { clip } from '../plan/json.js';
import { type Drafts, type DraftStep, type Interview, numberedCriteria, type Risk, type Todo } from './state.js';

export interface Problem {
  field: string;
  message: string;
}

const MOST_TODOS = 40;
const MOST_FILES_A_TODO = 5;

const quote = (text: string): string => `"${clip(text, 70)}"`;
const unless = (holds: unknown, message: string): string[] => (holds ? [] : [message]);
const said = (text: string): string[] => unless(text.trim().length > 3, 'It needs a few words.');

function between(items: unknown[], least: number, most: number, what: string): string[] {
  return unless(
    items.length >= least && items.length <= most,
    `Give ${least} to ${most} ${what}, not ${items.length}.`,
  );
}

function whole(items: Record<string, string>[], columns: string[]): string[] {
  return items.flatMap((item) => {
    const lacking = columns.filter((column) => !item[column]?.trim());
    return unless(
      lacking.length === 0,
      `${quote(Object.values(item).find(Boolean) ?? '')} lacks its ${lacking.join(' and ')}.`,
    );
  });
}

/** The splitting test: a criterion is one thing that is true or false. Quoted words and code are not looked at. */
export function splittingFaults(criterion: string): string[] {
  const words = criterion.replace(/`[^`]*`|"[^"]*"/g, 'it');
  const joined = /(?<![\w-])(?:and|with|including|as well as|but also)(?![\w-])|; | & /i.exec(words)?.[0].trim();
  const sweeping = /(?<![\w-])(?:all|every(?:thing)?|complete)(?![\w-])/i.exec(words)?.[0];
  return [
    ...unless(!joined, `${quote(criterion)} joins things with "${joined}". Split it, or reword it as one check.`),
    ...unless(!sweeping, `${quote(criterion)} says "${sweeping}". Name the things that it means.`),
    ...unless(
      words.split(/\s+/).length <= 20,
      `${quote(criterion)} is too long to check at a glance. Aim for 8 to 12 words.`,
    ),
    ...unless(criterion.trim().length > 5, `${quote(criterion)} says nothing that can be checked.`),
  ];
}

function isProjectPath(path: string): boolean {
  return path !== '' && !/^[/\\~]|^[a-z]:|(?:^|[/\\])\.\.(?:[/\\]|$)|[\n\0]/i.test(path);
}

function todoFaults(todo: Todo, ids: string[], broken: string[]): string[] {
  const unknown = todo.criteria.filter((id) => !ids.includes(id));
  return [
    ...unless(todo.title.trim() && todo.what.trim(), 'does not say what to do.'),
    ...unless(todo.files.length > 0, 'names no file to create or change.'),
    ...unless(todo.files.length <= MOST_FILES_A_TODO, `changes more than ${MOST_FILES_A_TODO} files. Split it.`),
    ...unless(todo.files.every(isProjectPath), 'names a file outside the project.'),
    ...unless(todo.criteria.length > 0, 'cites no criterion, such as ISC-1.'),
    ...unless(unknown.length === 0, `cites ${unknown.join(', ')}, which is not among the criteria.`),
    ...unless(
      todo.example.trim() || todo.reference.trim(),
      'needs a code example, or a reference such as src/app.ts:10-25.',
    ),
    ...unless(
      !broken.includes(todo.reference),
      `refers to ${quote(todo.reference)}, and the project has no such file and lines.`,
    ),
  ].map((fault) => `${quote(todo.title)} ${fault}`);
}

const riskFaults = (risks: Risk[], what: string): string[] => [
  ...between(risks, 2, 5, what),
  ...whole(risks, ['risk', 'consequence']),
];

const CHECKS: {
  [Id in DraftStep]: (draft: Drafts[Id], state: Interview) => Partial<Record<keyof Drafts[Id], string[]>>;
} = {
  intent: ({ explicit, speed, insight }) => ({
    explicit: unless(explicit.length > 0, 'Name at least one thing that is asked for.'),
    speed: unless(['fast', 'standard', 'thorough'].includes(speed), 'Say fast, standard or thorough.'),
    insight: said(insight),
  }),
  criteria: ({ core, edge, anti }, { quick, asking }) => ({
    core: [
      ...unless(core.length > 0, 'Give at least one criterion.'),
      ...core.flatMap(splittingFaults),
      ...(asking.length > 0
        ? []
        : between(
            [...core, ...edge, ...anti],
            quick ? 2 : 5,
            12,
            'criteria in all, edge cases and anti-criteria included',
          )),
    ],
    edge: edge.flatMap(splittingFaults),
    anti: [
      ...unless(anti.length > 0, 'Give at least one thing that must not happen.'),
      ...anti.flatMap(splittingFaults),
      ...anti.flatMap((one) =>
        unless(
          /\b(?:no|not|never|nothing|nobody|cannot)\b|n['’]t\b/i.test(one),
          `${quote(one)} should begin with "No".`,
        ),
      ),
    ],
  }),
  approaches: ({ options, reason }) => ({
    options: [...between(options, 2, 3, 'approaches'), ...whole(options, ['summary', 'pros', 'cons'])],
    reason: said(reason),
  }),
  architecture: ({ text }) => ({ text: said(text) }),
  components: ({ parts }) => ({
    parts: [
      ...between(parts, 1, 40, 'files'),
      ...whole(parts, ['file', 'role']),
      ...parts.flatMap(({ file }) =>
        unless(!file || isProjectPath(file), `${quote(file)} is not a path inside the project.`),
      ),
    ],
  }),
  flow: ({ text }) => ({ text: said(text) }),
  edges: ({ cases }) => ({ cases: whole(cases, ['situation', 'behaviour']) }),
  premortem: ({ assumptions, failures }) => ({
    assumptions: riskFaults(assumptions, 'assumptions'),
    failures: riskFaults(failures, 'failure modes'),
  }),
  plan: ({ intent, story, happyPath }) => ({
    intent: said(intent),
    story: unless(/^as .+ (?:want|need)s? .+/is.test(story), 'Write it as: As a ..., I want ..., so that ...'),
    happyPath: unless(happyPath.length > 0, 'Give at least one step.'),
  }),
  todos({ todos }, state) {
    const criteria = numberedCriteria(state);
    const missed = criteria.filter(
      ({ id, group }) => group !== 'anti' && !todos.some((todo) => todo.criteria.includes(id)),
    );
    return {
      todos: [
        ...between(todos, 1, MOST_TODOS, 'todos'),
        ...todos.flatMap((todo) =>
          todoFaults(
            todo,
            criteria.map(({ id }) => id),
            state.brokenReferences,
          ),
        ),
        ...unless(missed.length === 0, `No todo delivers ${missed.map(({ id }) => id).join(', ')}.`),
      ],
    };
  },
};

export function checkDraft<Id extends DraftStep>(step: Id, state: Interview): Problem[] {
  const draft = state.drafts[step] as Drafts[Id] | undefined;
  const faults: Partial<Record<string, string[]>> = draft ? CHECKS[step](draft, state) : {};
  return Object.entries(faults).flatMap(([field, messages = []]) => messages.map((message) => ({ field, message })));
}
