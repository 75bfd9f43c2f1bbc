// What a model is told before it plans a phase.
import { clip } from '../../plan/json.js';
import type { ContextItem, PhaseContext } from '../context.js';
import { owedElsewhere, phaseCriteria } from '../criteria.js';
import { planGraph } from '../graph.js';
import { compareIds, idKey } from '../ids.js';
import { paragraphs } from '../markdown.js';
import { isFinished, type Phase, phaseNumbered, type Project, realPlans, roadmapEntry } from '../project.js';
import type { Summary } from '../summary.js';
import { SCOPE } from '../types.js';
import type { Target } from './proposal.js';

const DOCUMENT_LENGTH = 24_000;
const MOST_FILES = 300;

export const METHOD = `You write plans that a coding agent follows step by step, for one phase of a software project.
Work backward from the goal. First state the truths: what a user can observe when it is met. Then the artifacts: the files that must exist. Then the key links: how those files are connected. Only then the tasks.
- A plan has at most ${SCOPE.tasks} tasks and ${SCOPE.files} files; a task has about ${SCOPE.idealTaskFiles} files at most. Plans with no file in common and no dependency run in parallel.
- Every truth, artifact and key link has a task, and every task serves one. Plan nothing outside the goal.
- An action is short imperative steps that name files and functions. Give no rationale.
- "verify" is shell commands, run from the project's root, that exit 0 only if the task is done. Never pipe them into head or tail. "done" is what someone would observe.
- Type "tdd" writes failing tests first. Whatever needs a person's judgement is a checkpoint task, last in its plan.
- List the id of each success criterion in "criteria" of the task whose "verify" proves it. Follow the project's own instructions and use its own test command.
- Locked decisions are not negotiable: list each id in "decisions" of the task that carries it out. Deferred ideas do not exist: do not plan, mention or prepare for them. Settle each discretion area in "choices" of one task.
- A plan "consumes" only what a plan that it depends on "provides", in the same words.`;

export function block(title: string, text: string | undefined): string | undefined {
  return text?.trim() ? `# ${title}\n${clip(text.trim(), DOCUMENT_LENGTH)}` : undefined;
}

/** Never shortened: a decision that is cut off is lost. */
export function contextBlocks(context: PhaseContext): string[] {
  const list = (title: string, items: ContextItem[]): string[] =>
    items.length > 0 ? [`# ${title}\n${items.map(({ id, text }) => `- ${id}: ${text}`).join('\n')}`] : [];
  return [
    ...list('Locked decisions', context.decisions),
    ...list('Constraints', context.constraints),
    ...list('Agreed criteria for the whole of the work', context.criteria),
    ...list('Deferred ideas (out of bounds)', context.deferred),
    ...list('Discretion areas', context.discretion),
  ];
}

function digest({ id, file, provides, requires, keyFiles, keyDecisions, patterns }: Summary): string {
  const facts = Object.entries({ provides, requires, key_files: keyFiles, key_decisions: keyDecisions, patterns });
  return [
    `${id ?? file}:`,
    ...facts.flatMap(([key, items]) => (items.length > 0 ? [`  ${key}: ${items.join('; ')}`] : [])),
  ].join('\n');
}

/** The roadmap's word and the plans'. Where neither says anything, a phase follows the one before it. */
function neededBy(project: Project, phase: Phase): Phase[] {
  const graph = planGraph(project);
  const stated = roadmapEntry(project, phase.number)?.dependsOn;
  const previous = project.phases.filter(
    ({ number, dir }) => compareIds(number, phase.number) < 0 && !dir.startsWith('quick/'),
  );
  const byRoadmap = stated?.flatMap((number) => phaseNumbered(project, number, phase) ?? []);
  const byPlans = phase.plans.flatMap((plan) => graph.dependenciesOf(plan)).flatMap((it) => it.phase ?? []);
  const all = [...(byRoadmap ?? previous.toSorted((a, b) => compareIds(a.number, b.number)).slice(-1)), ...byPlans];
  return [...new Set(all)].filter(({ dir }) => dir !== phase.dir);
}

/** Whole summaries of direct dependencies; only the frontmatter of theirs and of this phase's own; nothing older. */
function priorWork(project: Project, phase: Phase): (string | undefined)[] {
  const direct = neededBy(project, phase);
  const indirect = new Set(
    direct.flatMap((other) => neededBy(project, other)).filter((other) => !direct.includes(other)),
  );
  return [
    ...direct
      .flatMap(({ summaries }) => summaries)
      .map(({ id, file, text }) => block(`Summary of ${id ?? file}`, text)),
    block('Other finished work', [...indirect, phase].flatMap(({ summaries }) => summaries.map(digest)).join('\n')),
  ];
}

export function filesBlock(codeFiles: readonly string[]): string | undefined {
  const more = codeFiles.length > MOST_FILES ? [`and ${codeFiles.length - MOST_FILES} more`] : [];
  const shallowFirst = codeFiles.toSorted((a, b) => a.split('/').length - b.split('/').length);
  return block('Files of the project', [...shallowFirst.slice(0, MOST_FILES).toSorted(), ...more].join('\n'));
}

export function background({ project, phase }: Target, goal: string, codeFiles: readonly string[]): string {
  const criteria = phaseCriteria(project, phase).map(({ id, text }) => `- ${id}: ${text}`);
  const elsewhere = (['decisions', 'discretion'] as const).flatMap((kind) =>
    phase.context[kind].filter((item) => owedElsewhere(project, phase, kind, item)).map(({ id }) => id),
  );
  const existing = realPlans(phase).map(
    ({ id, objective, files, provides }) =>
      `- ${id} (${isFinished(phase, id) ? 'finished' : 'not run yet'}): ${objective}; files: ${files.join(', ')}; provides: ${provides.join('; ') || 'not stated'}`,
  );
  const hasItems = Object.values(phase.context).flat().length > 0;
  return paragraphs(
    block(`Goal of phase ${idKey(phase.number)}`, goal),
    criteria.length > 0 && `# Success criteria\n${criteria.join('\n')}`,
    ...contextBlocks({ ...phase.context, criteria: [] }),
    elsewhere.length > 0 && `Other phases carry out ${elsewhere.join(', ')}. Keep to them, but plan no task for them.`,
    !hasItems && block('Context', project.files.get(phase.contextFile ?? 'CONTEXT.md')),
    ...priorWork(project, phase),
    block('Plans of this phase so far', existing.join('\n')),
    filesBlock(codeFiles),
  );
}
