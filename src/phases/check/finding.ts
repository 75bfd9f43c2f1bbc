import type { Diagnostic } from '../../plan/diagnostics.js';
import { findEntry } from '../frontmatter.js';
import type { PlanGraph } from '../graph.js';
import type { Phase, Project } from '../project.js';
import type { PhasePlan, PhaseTask } from '../types.js';

/** A warning is a house rule, which `strict` turns into an error, unless it is `lenient`. */
export type Finding = Diagnostic & { lenient?: true };

export interface Subject {
  project: Project;
  phase: Phase;
  graph: PlanGraph;
}

type Place = Pick<Diagnostic, 'file' | 'line' | 'taskId' | 'hint'>;

export function atKey(plan: PhasePlan, key: string, hint: string): Place {
  return { file: plan.file, line: (plan.source && findEntry(plan.source.frontmatter, key)?.line) ?? 1, hint };
}

export function atTask(plan: PhasePlan, task: PhaseTask, hint: string): Place {
  return { file: plan.file, line: task.source?.line, taskId: task.id, hint };
}
