// Which tasks stand behind a must-have or an item of CONTEXT. Words and ids show that a task speaks of it, no more.
import type { ContextItem } from './context.js';
import { sourceOf } from './must-haves.js';
import { overlap } from './paths.js';
import { type Artifact, type KeyLink, type PhasePlan, type PhaseTask, stepsOf, textOf } from './types.js';
import { cites, shareIn, vocabulary } from './words.js';

const ENOUGH = 0.5;
const NEGATION = /\b(?:no|not|never|without|avoid|defer(?:red)?|later|future|out of scope|excluded?|skip)\b|n't\b|不/i;

const vocabularies = new WeakMap<PhaseTask, Set<string>>();

function share(phrase: string, task: PhaseTask): number {
  const words = vocabularies.get(task) ?? vocabulary(textOf(task));
  vocabularies.set(task, words);
  return shareIn(phrase, words);
}

/** The tasks that quote the phrase, or else those that have most of its words. */
function tasksAbout(phrase: string, tasks: readonly PhaseTask[], least = ENOUGH): PhaseTask[] {
  const quoting = tasks.filter((task) => textOf(task).includes(phrase));
  if (quoting.length > 0) return quoting;
  const best = Math.max(least, ...tasks.map((task) => share(phrase, task)));
  return tasks.filter((task) => share(phrase, task) >= best);
}

export function tasksForTruth(truth: string, plan: PhasePlan): PhaseTask[] {
  const tasks = stepsOf(plan);
  const direct = tasksAbout(truth, tasks);
  if (direct.length > 0) return direct;
  // A truth may be the work of several tasks together.
  const together = shareIn(truth, vocabulary(tasks.map(textOf).join('\n'))) >= ENOUGH;
  return together ? tasks.filter((task) => share(truth, task) > 0) : [];
}

function tasksForFile(path: string, plan: PhasePlan): PhaseTask[] {
  const changing = stepsOf(plan).filter(({ files }) =>
    files.some((file) => overlap(file, path) || file.endsWith(`/${path}`)),
  );
  return changing.length > 0 ? changing : stepsOf(plan).filter((task) => textOf(task).includes(path));
}

export function tasksForArtifact({ path, text }: Artifact, plan: PhasePlan): PhaseTask[] {
  return path === undefined ? tasksAbout(text, stepsOf(plan)) : tasksForFile(path, plan);
}

export function tasksForLink(link: KeyLink, plan: PhasePlan): PhaseTask[] {
  const source = sourceOf(link);
  const byFile = source === undefined ? [] : tasksForFile(source, plan);
  return byFile.length > 0 || (source !== undefined && link.from !== undefined)
    ? byFile
    : tasksAbout(link.text, stepsOf(plan));
}

export interface Mapping {
  tasks: string[];
  /** Whether the tasks cite the item's id or only use its words. */
  by?: 'id' | 'words';
}

export function tasksForItem(item: ContextItem, plans: readonly PhasePlan[]): Mapping {
  const tasks = plans.flatMap(stepsOf);
  const citing = tasks.filter((task) => cites(textOf(task), item.id));
  if (citing.length > 0) return { tasks: citing.map(({ id }) => id), by: 'id' };
  // A short title has no word to spare: "PostgreSQL for storage" is not met by a task that only says "storage".
  const least = vocabulary(item.title).size <= 3 ? 1 : 0.7;
  const wording = tasksAbout(item.title, tasks, least);
  return { tasks: wording.map(({ id }) => id), by: wording.length > 0 ? 'words' : undefined };
}

/** The first clause of a task that takes up a deferred idea, other than to rule it out. */
export function deferredIn(item: ContextItem, task: PhaseTask): string | undefined {
  const clauses = textOf(task).split(/\n|[.;] |, (?:and|but|then) /);
  const [, shortName = item.title] =
    /^(.+?) (?:is|are|can|will|comes?) .*(?:later|defer|wait|next|future)/i.exec(item.title) ?? [];
  const names = (clause: string): boolean => shareIn(shortName, vocabulary(clause)) === 1;
  return clauses.find((clause) => (cites(clause, item.id) || names(clause)) && !NEGATION.test(clause));
}
