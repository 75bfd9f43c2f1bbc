// What an interview leaves behind: plan.md and the todos.
import { sha256 } from '../plan/hash.js';
import { oneLine, plain } from '../text/format.js';
import { contextEntries, effortLine } from './agreements.js';
import { suggestName } from './forms.js';
import {
  agreedEffort,
  blocks,
  bullets,
  chosenApproach,
  criteriaList,
  decidingRemarks,
  fenced,
  keyDecisions,
  numbered,
  planPath,
  risksSettled,
  sentence,
  settledQuestions,
} from './sections.js';
import { type Interview, numberedCriteria, splitIntoPhases, type Todo } from './state.js';

export const planTitle = ({ drafts, request }: Interview): string =>
  oneLine(drafts.intent?.name || suggestName(request));

export function folderSlug(text: string): string {
  return (
    text
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, '-')
      .slice(0, 48)
      .replace(/^-|-$/g, '') || 'plan'
  );
}

/** Several paragraphs of someone else's, whose headings and open fences must not upset the document around them. */
function prose(text = ''): string {
  const lines = plain(text)
    .trim()
    .replace(/^#{1,3}(?=\s)/gm, '####');
  return (lines.match(/^ {0,3}```/gm) ?? []).length % 2 === 0 ? lines : `${lines}\n\`\`\``;
}

const outOfScope = ({ drafts: { intent } }: Interview): string[] => [
  ...(intent?.excluded ?? []),
  ...(intent?.unwanted ?? []),
];

export function planMarkdown(state: Interview): string {
  const { drafts, parked, findings } = state;
  const { intent, plan } = drafts;
  const absent = state.quick ? 'Skipped on the quick path.' : 'None.';
  const part = (heading: string, body: string | undefined): string => `${heading}\n${body || absent}`;
  const { level, tests, docs } = agreedEffort(state);
  const approach = chosenApproach(state);
  const decisions = [...keyDecisions(state), ...settledQuestions(state, (topic) => topic !== 'constraint')];
  const said = decidingRemarks(state).map((text) => `In the user's words: "${text}"`);
  const components = bullets((drafts.components?.parts ?? []).map(({ file, role }) => `\`${file}\`: ${role}`));
  const facts = bullets(findings.map(({ from, question, answer }) => `The ${from}, on "${question}": ${answer}`));
  const risks = risksSettled(state).map((risk, index) => `Risk ${index + 1}: ${risk}`);
  const document = blocks(
    `# ${planTitle(state)}`,
    `**Date:** ${state.startedAt.slice(0, 10)}\n**Status:** Draft\n**Directory:** ${state.project?.directory}`,
    part('## Intent', prose(plan?.intent ?? state.request)),
    part('## User Story', plan && oneLine(plan.story)),
    '## Behavior',
    part('### Happy Path', numbered(plan?.happyPath ?? [])),
    part(
      '### Edge Cases & Error Handling',
      bullets((drafts.edges?.cases ?? []).map(({ situation, behaviour }) => `${situation}: ${behaviour}`)),
    ),
    '## Scope',
    part('### In Scope', bullets(intent ? [...intent.explicit, ...intent.implicit] : [state.request])),
    part('### Out of Scope', bullets([...outOfScope(state), ...parked.map((idea) => `${idea} (parked)`)])),
    part('## Effort & Quality', bullets([`**Level:** ${level}`, `**Tests:** ${tests}`, `**Docs:** ${docs}`])),
    part('## Constraints', bullets(settledQuestions(state, (topic) => topic === 'constraint'))),
    '## Ideal State Criteria',
    criteriaList(state),
    part('## Approach', approach && `${sentence(approach.summary)} Why: ${sentence(approach.reason)}`),
    part(
      '### Key Decisions',
      bullets([...decisions, ...said].map((decision, index) => `Decision ${index + 1}: ${decision}`)),
    ),
    part('### Architecture', blocks(prose(drafts.architecture?.text), components, facts)),
    part('### Data Flow', prose(drafts.flow?.text)),
    part('## Dependencies', bullets(plan?.dependencies ?? [])),
    part('## Risks & Open Questions', bullets([...risks, ...parked.map((idea) => `Parked: ${idea}`)])),
  );
  return `${document}\n`;
}

/** A worker reads this and nothing else, so it repeats what was decided. */
function todoBody(todo: Todo, state: Interview): string {
  const criteria = numberedCriteria(state);
  const { plan } = state.drafts;
  const agreed = contextEntries(state);
  const fileRole = (path: string): string =>
    state.drafts.components?.parts.find(({ file }) => file === path)?.role ?? 'create or change';
  const constraints = new Set([
    ...todo.constraints,
    ...[...agreed.decisions, ...agreed.discretion, ...agreed.constraints].map(({ text }) => text),
    effortLine(state),
  ]);
  const forbidden = [
    ...todo.antiPatterns.map((text) => `Do NOT ${text.replace(/^(?:do not|don['’]t|never) /i, '')}`),
    ...criteria.filter(({ group }) => group === 'anti').map(({ id, text }) => `Do NOT break ${id}: ${text}`),
    ...agreed.deferred.map(({ text }) => `Do NOT take on: ${text}`),
  ];
  const accepted = criteria.filter(({ id }) => todo.criteria.includes(id)).map(({ id, text }) => `[ ] ${id}: ${text}`);
  return blocks(
    `**Plan:** \`${planPath(state)}\``,
    `## What\n${prose(todo.what)}`,
    `It is one step of this: ${oneLine(plan?.intent ?? state.request)}`,
    `## Constraints\n${bullets([...constraints, ...forbidden])}`,
    `## Files\n${bullets(todo.files.map((path) => `\`${path}\` — ${fileRole(path)}`))}`,
    `## Expected Outcome\n${sentence(todo.title)}`,
    `### Example\n${blocks(todo.reference && `Follow the pattern in ${oneLine(todo.reference)}`, todo.example.trim() && fenced(todo.example))}`,
    `## Acceptance Criteria\n${bullets(accepted)}`,
  );
}

export interface WrittenTodo {
  id: string;
  title: string;
  body: string;
  files: string[];
  /** From 1, if the work is split. */
  phase?: number;
}

export function writtenTodos(state: Interview): WrittenTodo[] {
  const { todos } = state.drafts.todos!;
  const phases = state.split ? splitIntoPhases(todos) : [];
  return todos.map((todo, index) => ({
    id: sha256(`${state.id} ${state.startedAt} ${index}`).slice(0, 8),
    title: `Task ${index + 1}: ${oneLine(todo.title).replace(/^Task \d+: /i, '')}`,
    body: todoBody(todo, state),
    files: todo.files,
    phase: phases.findIndex((phase) => phase.includes(todo)) + 1 || undefined,
  }));
}

/** In pi's format: a JSON header, a blank line, the body. Lists of todos are sorted by `created_at`. */
export function todoFiles(state: Interview): { name: string; content: string }[] {
  return writtenTodos(state).map(({ id, title, body, phase }, index) => {
    const tags = [folderSlug(planTitle(state)), ...(phase ? [`phase-${phase}`] : [])];
    const header = {
      id,
      title,
      tags,
      status: 'open',
      created_at: new Date(Date.parse(state.startedAt) + index).toISOString(),
    };
    return { name: `${id}.md`, content: `${JSON.stringify(header, null, 2)}\n\n${body}\n` };
  });
}
