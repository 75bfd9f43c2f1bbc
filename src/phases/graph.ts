// How the plans of a folder depend on each other.
import { posix } from 'node:path';
import { asText, findEntry } from './frontmatter.js';
import { parsePhaseNumber, parsePlanId, sameId, splitId } from './ids.js';
import { findSummary, isFinished, type Phase, phaseNumbered, type Project, realPlans } from './project.js';
import type { PhasePlan } from './types.js';

export interface Dependency {
  id: string;
  /** `absent`: its whole phase is not in this folder. `unknown`: nothing has that id. */
  state: 'planned' | 'summarised' | 'absent' | 'unknown';
  phase?: Phase;
  plan?: PhasePlan;
}

export interface PlanGraph {
  dependenciesOf(plan: PhasePlan): Dependency[];
  /** Every plan that must come before it, in any phase. */
  ancestorsOf(plan: PhasePlan): Set<PhasePlan>;
  /** One more than that of its latest dependency. Waves start again in each phase. */
  waveOf(plan: PhasePlan): number;
  /** The shortest way from the plan back to itself, if there is one. */
  cycleThrough(plan: PhasePlan): PhasePlan[] | undefined;
}

/** A plan of the same folder, by its id, its file's name, its `plan` field, or as `2.1` for `02-01`. */
function siblingNamed(from: Phase, entry: string): PhasePlan | undefined {
  const dotted = splitId(entry).number.replace(/\.(?=\d+$)/, '-');
  const planNames = ({ file, source }: PhasePlan): string[] => [
    posix.basename(file, '.md').replace(/-?PLAN-?/i, ''),
    posix.basename(file),
    asText(source && findEntry(source.frontmatter, 'plan')?.value),
  ];
  return (
    from.plans.find(({ id }) => sameId(id, entry)) ??
    from.plans.find((plan) => sameId(plan.id, dotted) || planNames(plan).includes(entry))
  );
}

function resolve(project: Project, from: Phase, entry: string): Dependency[] {
  const sibling = siblingNamed(from, entry);
  if (sibling) return [{ id: sibling.id, state: 'planned', phase: from, plan: sibling }];
  const isPlanId = parsePlanId(entry, from.number) !== undefined;
  const number = isPlanId ? splitId(entry).phase : parsePhaseNumber(entry);
  if (number === undefined) return [{ id: entry, state: 'unknown' }];
  const phase = phaseNumbered(project, number, from);
  if (!phase || phase.plans.length + phase.summaries.length === 0) return [{ id: entry, state: 'absent' }];
  if (!isPlanId && phase !== from)
    return realPlans(phase).map((plan) => ({ id: plan.id, state: 'planned', phase, plan }));
  const plan = phase.plans.find(({ id }) => sameId(id, entry));
  if (plan) return [{ id: plan.id, state: 'planned', phase, plan }];
  return [{ id: entry, state: findSummary(phase, entry) ? 'summarised' : 'unknown', phase }];
}

export function isSatisfied({ id, state, phase }: Dependency): boolean {
  return state === 'absent' || (phase !== undefined && isFinished(phase, id));
}

export function planGraph(project: Project): PlanGraph {
  const dependencies = new Map<PhasePlan, Dependency[]>();
  const waves = new Map<PhasePlan, number>();
  for (const phase of project.phases) {
    for (const plan of phase.plans)
      dependencies.set(
        plan,
        plan.dependsOn.flatMap((entry) => resolve(project, phase, entry)),
      );
  }
  const dependenciesOf = (plan: PhasePlan): Dependency[] => dependencies.get(plan) ?? [];

  for (const phase of project.phases) {
    const inPhase = (plan: PhasePlan): Dependency[] =>
      dependenciesOf(plan).filter((it) => it.phase === phase && it.state !== 'unknown');
    for (let waiting = phase.plans; waiting.length > 0; waiting = waiting.filter((plan) => !waves.has(plan))) {
      const ready = waiting.filter((plan) => inPhase(plan).every((it) => !it.plan || waves.has(it.plan)));
      // In a cycle nothing is ready, and any order is as good as another.
      for (const plan of ready.length > 0 ? ready : waiting.slice(0, 1)) {
        waves.set(plan, 1 + Math.max(0, ...inPhase(plan).map((it) => (it.plan ? (waves.get(it.plan) ?? 0) : 1))));
      }
    }
  }

  const walks = new Map<PhasePlan, Map<PhasePlan, PhasePlan>>();
  /** Each ancestor, with the plan through which it was reached. */
  function walk(start: PhasePlan): Map<PhasePlan, PhasePlan> {
    const known = walks.get(start);
    if (known) return known;
    const reached = new Map<PhasePlan, PhasePlan>();
    const queue = [start];
    for (const current of queue) {
      for (const { plan } of dependenciesOf(current)) {
        if (!plan || reached.has(plan)) continue;
        reached.set(plan, current);
        queue.push(plan);
      }
    }
    walks.set(start, reached);
    return reached;
  }

  return {
    dependenciesOf,
    ancestorsOf: (plan) => new Set(walk(plan).keys()),
    waveOf: (plan) => waves.get(plan) ?? 1,
    cycleThrough(plan) {
      const reached = walk(plan);
      if (!reached.has(plan)) return undefined;
      const cycle = [plan];
      for (let at = reached.get(plan); at && at !== plan; at = reached.get(at)) cycle.splice(1, 0, at);
      return cycle;
    },
  };
}
