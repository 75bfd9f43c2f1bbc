// Gives each locked decision and agreed criterion to a phase of the roadmap, in the user's words.
import type { ContextItem } from '../context.js';
import { isGivenTo, isTakenUp } from '../criteria.js';
import { isBacklog } from '../ids.js';
import { phaseNumbered, type Project, realPlans } from '../project.js';
import type { NewPhase } from '../roadmap-writer.js';
import { cites, sharedFraction, vocabulary } from '../words.js';

/** The items that neither the roadmap nor any plan has yet. */
export function openItems(project: Project, kind: 'decisions' | 'criteria'): ContextItem[] {
  return project.context[kind].filter(
    (item) =>
      !project.roadmap.some((entry) => isGivenTo(entry, item)) &&
      !project.phases.some((phase) => isTakenUp(phase, kind, item)),
  );
}

function closest({ text }: ContextItem, phases: NewPhase[]): NewPhase | undefined {
  const likeness = ({ name, goal, criteria, plans }: NewPhase): number =>
    sharedFraction(text, vocabulary([name, goal, ...criteria, ...plans].join('\n')));
  return phases.toSorted((a, b) => likeness(b) - likeness(a))[0];
}

/**
 * `cited` holds the ids that the model gave each phase. What it forgot goes to the phase most like it, or else a decision
 * to the first and a criterion to the last. While an older phase is still to be planned it may belong there, so it stays open.
 */
export function allot(
  project: Project,
  phases: NewPhase[],
  cited: string[][],
): { phases: NewPhase[]; notes: string[] } {
  const mayBelongEarlier = project.roadmap.some(({ number, complete }) => {
    const phase = phaseNumbered(project, number);
    return !complete && !isBacklog(number) && !(phase && realPlans(phase).length > 0);
  });
  const notes: string[] = [];
  function owners(item: ContextItem, inOrder: NewPhase[]): NewPhase[] {
    const named = phases.filter((_, index) => cites((cited[index] ?? []).join(' '), item.id));
    const fallback = named.length > 0 || mayBelongEarlier ? undefined : closest(item, inOrder);
    if (!fallback) return named;
    notes.push(`The planner gave ${item.id} to no phase, so phase ${fallback.number} has it.`);
    return [fallback];
  }
  const decisions = openItems(project, 'decisions').map((item) => ({ ...item, of: owners(item, phases) }));
  const criteria = openItems(project, 'criteria').map((item) => ({ ...item, of: owners(item, phases.toReversed()) }));
  return {
    notes,
    phases: phases.map((phase) => ({
      ...phase,
      decisions: decisions.filter(({ of }) => of.includes(phase)).map(({ id, text }) => `${id}: ${text}`),
      criteria: [
        ...new Set([...phase.criteria, ...criteria.filter(({ of }) => of.includes(phase)).map(({ text }) => text)]),
      ],
    })),
  };
}
