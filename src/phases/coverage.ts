// Which tasks stand behind a must-have or an item of CONTEXT. Words and ids show that a task speaks of it, no more.
import { splitWords } from '../text/words.js';
import type { ContextItem } from './context.js';
import { linkSource } from './must-haves.js';
import { overlap } from './paths.js';
import { type Artifact, type KeyLink, ownWords, type PhasePlan, type PhaseTask, taskText, workTasks } from './types.js';
import { cites, sharedFraction, vocabulary } from './words.js';

const ENOUGH = 0.5;
const NEGATION = /\b(?:no|not|never|without|avoid|defer(?:red)?|later|future|out of scope|excluded?|skip)\b|n't\b|不/i;

const vocabularies = new WeakMap<PhaseTask, Set<string>>();

function share(phrase: string, task: PhaseTask): number {
  const words = vocabularies.get(task) ?? vocabulary(taskText(task));
  vocabularies.set(task, words);
  return sharedFraction(phrase, words);
}

/** The tasks that quote the phrase, or else those that have most of its words. */
function tasksAbout(phrase: string, tasks: readonly PhaseTask[], least = ENOUGH): PhaseTask[] {
  const quoting = tasks.filter((task) => taskText(task).includes(phrase));
  if (quoting.length > 0) return quoting;
  const best = Math.max(least, ...tasks.map((task) => share(phrase, task)));
  return tasks.filter((task) => share(phrase, task) >= best);
}

export function tasksForTruth(truth: string, plan: PhasePlan): PhaseTask[] {
  const tasks = workTasks(plan);
  const direct = tasksAbout(truth, tasks);
  if (direct.length > 0) return direct;
  // A truth may be the work of several tasks together.
  const together = sharedFraction(truth, vocabulary(tasks.map(taskText).join('\n'))) >= ENOUGH;
  return together ? tasks.filter((task) => share(truth, task) > 0) : [];
}

function tasksForFile(path: string, plan: PhasePlan): PhaseTask[] {
  const changing = workTasks(plan).filter(({ files }) =>
    files.some((file) => overlap(file, path) || file.endsWith(`/${path}`)),
  );
  return changing.length > 0 ? changing : workTasks(plan).filter((task) => taskText(task).includes(path));
}

export function tasksForArtifact({ path, text }: Artifact, plan: PhasePlan): PhaseTask[] {
  return path === undefined ? tasksAbout(text, workTasks(plan)) : tasksForFile(path, plan);
}

export function tasksForLink(link: KeyLink, plan: PhasePlan): PhaseTask[] {
  const source = linkSource(link);
  const byFile = source === undefined ? [] : tasksForFile(source, plan);
  return byFile.length > 0 || (source !== undefined && link.from !== undefined)
    ? byFile
    : tasksAbout(link.text, workTasks(plan));
}

export interface Mapping {
  tasks: string[];
  /** Whether the tasks cite the item's id or only use its words. */
  by?: 'id' | 'words';
}

export function tasksForItem(item: ContextItem, plans: readonly PhasePlan[]): Mapping {
  const tasks = plans.flatMap(workTasks);
  const citing = tasks.filter((task) => cites(taskText(task), item.id));
  if (citing.length > 0) return { tasks: citing.map(({ id }) => id), by: 'id' };
  // A short title has no word to spare: "PostgreSQL for storage" is not met by a task that only says "storage".
  const least = vocabulary(item.title).size <= 3 ? 1 : 0.7;
  const wording = tasksAbout(item.title, tasks, least);
  return { tasks: wording.map(({ id }) => id), by: wording.length > 0 ? 'words' : undefined };
}

const bare = (text: string): string => splitWords(text).join(' ');

/** A criterion is stated by a truth or a `done` with the same words in the same order, or by a task that quotes it. */
export function tasksForCriterion(
  criterion: string,
  plans: readonly PhasePlan[],
): { plans: string[]; tasks: string[]; by?: 'text' | 'words' } {
  const wanted = bare(criterion) || criterion;
  const states = (text: string): boolean => (bare(text) || text) === wanted;
  const quotes = ({ details }: PhaseTask): boolean =>
    (details['covers'] ?? '').split('\n').some((line) => states(line) || states(line.replace(/^\S+: /, '')));
  const stating = (plan: PhasePlan): PhaseTask[] => [
    ...plan.truths.filter(states).flatMap((truth) => tasksForTruth(truth, plan)),
    ...plan.artifacts.filter(({ text }) => states(text)).flatMap((artifact) => tasksForArtifact(artifact, plan)),
    ...plan.keyLinks.filter(({ text }) => states(text)).flatMap((link) => tasksForLink(link, plan)),
    ...workTasks(plan).filter((task) => states(task.done) || quotes(task)),
  ];
  const least = vocabulary(criterion).size <= 3 ? 1 : 0.7;
  const resembling = (plan: PhasePlan): PhaseTask[] => [
    ...plan.truths
      .filter((truth) => sharedFraction(criterion, vocabulary(truth)) >= least)
      .flatMap((truth) => tasksForTruth(truth, plan)),
    ...tasksAbout(criterion, workTasks(plan), least),
  ];
  for (const [by, find] of [
    ['text', stating],
    ['words', resembling],
  ] as const) {
    const found = plans.map((plan) => ({ id: plan.id, tasks: find(plan) })).filter(({ tasks }) => tasks.length > 0);
    const tasks = new Set(found.flatMap((plan) => plan.tasks.map(({ id }) => id)));
    if (found.length > 0) return { plans: found.map(({ id }) => id), tasks: [...tasks], by };
  }
  return { plans: [], tasks: [] };
}

/** The first clause of a task that takes up a deferred idea, other than to rule it out. */
export function clauseTakingUp(item: ContextItem, task: PhaseTask): string | undefined {
  const clauses = ownWords(task).split(/\n|[.;] |, (?:and|but|then) /);
  const [, shortName = item.title] =
    /^(.+?) (?:is|are|can|will|comes?) .*(?:later|defer|wait|next|future)/i.exec(item.title) ?? [];
  const names = (clause: string): boolean => sharedFraction(shortName, vocabulary(clause)) === 1;
  return clauses.find((clause) => (cites(clause, item.id) || names(clause)) && !NEGATION.test(clause));
}
