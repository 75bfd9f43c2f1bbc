// What a phase owes: the roadmap's criteria for it, and its share of the project's CONTEXT.
import type { ContextItem } from './context.js';
import { tasksForCriterion, tasksForItem } from './coverage.js';
import { sameId } from './ids.js';
import { isCurrent, type Phase, type Project, realPlans, roadmapEntry } from './project.js';
import type { RoadmapPhase } from './roadmap.js';

export type Owed = 'decisions' | 'discretion' | 'criteria';

/** By its text, since an id may stand for another item in a phase's own CONTEXT, or after an edit. */
export function isGivenTo({ decisions, criteria }: RoadmapPhase, { text }: ContextItem): boolean {
  return decisions.includes(text) || criteria.includes(text);
}

export function isTakenUp(phase: Phase, kind: Owed, { text }: ContextItem): boolean {
  const own = phase.context[kind].find((item) => item.text === text);
  if (!own) return false;
  const plans = realPlans(phase);
  return kind === 'criteria' ? tasksForCriterion(text, plans).by === 'text' : tasksForItem(own, plans).by !== undefined;
}

/** The number of another phase that answers for an item of the project's CONTEXT, if this one need not. */
export function owedElsewhere(project: Project, phase: Phase, kind: Owed, item: ContextItem): string | undefined {
  if (!project.context[kind].some(({ text }) => text === item.text) || isTakenUp(phase, kind, item)) return undefined;
  const given = project.roadmap.filter((entry) => isGivenTo(entry, item));
  if (given.some(({ number }) => sameId(number, phase.number))) return undefined;
  return (given[0] ?? project.phases.find((other) => other.dir !== phase.dir && isTakenUp(other, kind, item)))?.number;
}

/** The roadmap's must-haves and success criteria, as `SC-n`, and the agreed criteria that no other phase answers for. */
export function phaseCriteria(project: Project, phase: Phase): ContextItem[] {
  const agreed = phase.context.criteria.filter((item) => !owedElsewhere(project, phase, 'criteria', item));
  const stated = (isCurrent(phase) && roadmapEntry(project, phase.number)?.criteria) || [];
  const others = [...new Set(stated)].filter((text) => !agreed.some((item) => item.text === text));
  return [...others.map((text, index) => ({ id: `SC-${index + 1}`, title: text, text })), ...agreed];
}

export interface Trace {
  id: string;
  text: string;
  /** Empty for a criterion that is in no plan. */
  plans: string[];
  tasks: string[];
  /** `text`: a truth or a task states it. `words`: one only resembles it, so their passing does not prove it. */
  by?: 'text' | 'words';
}

export function traceCriteria(project: Project, phase: Phase): Trace[] {
  return phaseCriteria(project, phase).map(({ id, text }) => ({
    id,
    text,
    ...tasksForCriterion(text, realPlans(phase)),
  }));
}
