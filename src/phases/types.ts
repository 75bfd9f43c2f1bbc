import type { Diagnostic } from '../plan/diagnostics.js';
import type { Frontmatter } from './frontmatter.js';

/** Plan-Build-Run, or get-shit-done. */
export type Dialect = 'pbr' | 'gsd';
export type Complexity = 'simple' | 'medium' | 'complex';

export const TASK_KINDS = [
  'auto',
  'tdd',
  'checkpoint:human-verify',
  'checkpoint:decision',
  'checkpoint:human-action',
] as const;
export type TaskKind = (typeof TASK_KINDS)[number];

export interface Artifact {
  /** As it is shown: the whole entry if that was a string, else its path. */
  text: string;
  path?: string;
  provides?: string;
  minLines?: number;
  exports: string[];
  contains: string[];
  /** The plan promises to remove it. */
  absent?: boolean;
}

export interface KeyLink {
  text: string;
  from?: string;
  to?: string;
  via?: string;
  /** A regular expression that `from` must match. */
  pattern?: string;
  command?: string;
}

export interface PhaseTask {
  id: string;
  kind: TaskKind;
  name: string;
  files: string[];
  action: string;
  verify: string;
  done: string;
  complexity?: Complexity;
  model?: string;
  /** Every other child element, by tag, and a checkpoint's fields in either dialect. */
  details: Record<string, string>;
  /** Where it was read from: the text before it, and its own. */
  source?: { line: number; lead: string; text: string };
}

export interface PhasePlan {
  id: string;
  /** From the planning folder. */
  file: string;
  objective: string;
  type?: string;
  wave?: number;
  /** Full plan ids, or the text as written where it names no plan. */
  dependsOn: string[];
  files: string[];
  autonomous?: boolean;
  discovery?: number;
  gapClosure: boolean;
  requirements: string[];
  truths: string[];
  artifacts: Artifact[];
  keyLinks: KeyLink[];
  provides: string[];
  consumes: string[];
  tasks: PhaseTask[];
  /** The work of a test-driven plan that has no task element. */
  feature?: PhaseTask;
  source?: { text: string; frontmatter: Frontmatter; head: string; tail: string; diagnostics: Diagnostic[] };
}

export function isCheckpoint(task: PhaseTask): boolean {
  return task.kind.startsWith('checkpoint:');
}

export function workTasks(plan: PhasePlan): PhaseTask[] {
  return plan.feature ? [plan.feature] : plan.tasks;
}

/** Everything that a task says. */
export function taskText(task: PhaseTask): string {
  return [task.name, ...task.files, task.action, task.verify, task.done, ...Object.values(task.details)].join('\n');
}

/** The same without the items that code has copied into `covers`, whose words are the user's and not the planner's. */
export function ownWords(task: PhaseTask): string {
  const covers = task.details['covers']?.replace(/^([A-Z]{1,4}-?\d+[a-z]?): .*$/gm, '$1');
  return taskText(covers === undefined ? task : { ...task, details: { ...task.details, covers } });
}

/** The files that the frontmatter or any task names. */
export function touchedFiles(plan: PhasePlan): string[] {
  return [...new Set([...plan.files, ...workTasks(plan).flatMap((task) => task.files)])];
}

export const SCOPE = { tasks: 3, files: 8, dependencies: 3, taskFiles: 5, idealTaskFiles: 3 } as const;

export const TOKENS = {
  plan: { target: 2000, limit: 3000 },
  roadmap: { target: 3000, limit: 5000 },
  summary: { target: 500, limit: 500 },
} as const;
