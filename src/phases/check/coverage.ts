// Must-haves against tasks, and tasks against CONTEXT.
import { info, warning } from '../../plan/diagnostics.js';
import { clip } from '../../plan/json.js';
import type { ContextItem } from '../context.js';
import {
  clauseTakingUp,
  type Mapping,
  tasksForArtifact,
  tasksForItem,
  tasksForLink,
  tasksForTruth,
} from '../coverage.js';
import { type Owed, owedElsewhere, type Trace, traceCriteria } from '../criteria.js';
import { type Phase, type Project, realPlans, roadmapEntry } from '../project.js';
import { isCheckpoint, type PhasePlan, workTasks } from '../types.js';
import { atKey, atTask, type Finding } from './finding.js';

export function* checkMustHaves(plan: PhasePlan): Generator<Finding> {
  if (plan.source?.diagnostics.some(({ code }) => code === 'unreadable-must-haves')) return;
  const mustHaves = [
    ...plan.truths.map((text) => ({ kind: 'truth', text, tasks: tasksForTruth(text, plan) })),
    ...plan.artifacts.map((it) => ({ kind: 'artifact', text: it.text, tasks: tasksForArtifact(it, plan) })),
    ...plan.keyLinks.map((it) => ({ kind: 'key link', text: it.text, tasks: tasksForLink(it, plan) })),
  ];
  if (mustHaves.length === 0) {
    const place = atKey(plan, 'must_haves', 'List the truths, artifacts and key links that it must bring about.');
    yield warning(
      'no-must-haves',
      `Plan ${plan.id} has no must-haves, so nothing shows that it reached its goal.`,
      place,
    );
    return;
  }
  for (const { kind, text } of mustHaves.filter(({ tasks }) => tasks.length === 0)) {
    const place = atKey(plan, 'must_haves', 'Add a task for it, or name it in the task that brings it about.');
    yield warning('uncovered-must-have', `No task of plan ${plan.id} covers the ${kind} "${clip(text, 100)}".`, place);
  }
  for (const { text } of plan.artifacts.filter(({ path }) => path === undefined)) {
    yield warning(
      'vague-artifact',
      `The artifact "${clip(text, 100)}" of plan ${plan.id} names no file.`,
      atKey(plan, 'must_haves', 'Start it with the path.'),
    );
  }
  for (const { text } of plan.keyLinks.filter(
    ({ pattern, command }) => pattern === undefined && command === undefined,
  )) {
    const place = atKey(plan, 'must_haves', 'Give it a pattern, so that "phase verify" can check it.');
    yield info('vague-link', `The key link "${clip(text, 100)}" of plan ${plan.id} has nothing to search for.`, place);
  }
  const needed = new Set(mustHaves.flatMap(({ tasks }) => tasks));
  for (const task of workTasks(plan).filter((it) => !needed.has(it) && !isCheckpoint(it))) {
    yield warning(
      'unneeded-task',
      `Task ${task.id} serves no must-have of its plan.`,
      atTask(plan, task, 'Add the must-have, or remove the task.'),
    );
  }
}

/** `elsewhere` is the phase that answers for it, when this one need not. */
type Owing = ContextItem & Mapping & { elsewhere?: string };

export interface Compliance {
  decisions: Owing[];
  /** `tasks` are those that take the idea up. */
  deferred: (ContextItem & Mapping)[];
  discretion: Owing[];
  criteria: Trace[];
}

export function contextCompliance(project: Project, phase: Phase): Compliance {
  const plans = realPlans(phase);
  const mapped = (kind: Owed): Owing[] =>
    phase.context[kind].map((item) => ({
      ...item,
      ...tasksForItem(item, plans),
      elsewhere: owedElsewhere(project, phase, kind, item),
    }));
  const takenUp = (item: ContextItem): string[] =>
    plans.flatMap(workTasks).flatMap((task) => (clauseTakingUp(item, task) ? [task.id] : []));
  return {
    decisions: mapped('decisions'),
    deferred: phase.context.deferred.map((item) => ({ ...item, tasks: takenUp(item) })),
    discretion: mapped('discretion'),
    criteria: traceCriteria(project, phase),
  };
}

const isOpen = ({ by, elsewhere }: Owing): boolean => !by && elsewhere === undefined;

export function* checkCriteria(project: Project, phase: Phase, { criteria }: Compliance): Generator<Finding> {
  const entry = roadmapEntry(project, phase.number);
  if (realPlans(phase).length === 0 || entry?.complete) return;
  for (const { id, text, tasks, by } of criteria.filter((trace) => trace.by !== 'text')) {
    const place = {
      ...(entry?.criteria.includes(text)
        ? { file: 'ROADMAP.md', line: entry.line }
        : { file: phase.contextFile ?? 'CONTEXT.md' }),
      hint: 'Copy it into the truths of the plan that brings it about, or add such a plan.',
    };
    const quoted = `the criterion ${id} ("${clip(text, 100)}")`;
    yield by
      ? info('uncovered-criterion', `No plan states ${quoted}; ${tasks.join(', ')} only resembles it.`, place)
      : warning('uncovered-criterion', `No plan of phase ${phase.number} has ${quoted}.`, place);
  }
}

export function* checkContext(phase: Phase, compliance: Compliance): Generator<Finding> {
  const plans = realPlans(phase);
  if (plans.length === 0) return;
  const file = phase.contextFile ?? 'CONTEXT.md';
  if (phase.contextFile !== undefined && Object.values(phase.context).flat().length === 0) {
    const hint = 'List them under "## Locked Decisions" and "## Deferred Ideas".';
    yield info('unread-context', 'No decision or deferred idea was found in this file, so none was checked.', {
      file,
      hint,
    });
  }
  const quoted = ({ id, text }: ContextItem): string => `${id} ("${clip(text, 100)}")`;
  for (const item of compliance.decisions.filter(isOpen)) {
    const hint = `Cite ${item.id} in the task that carries it out, or add one.`;
    yield warning(
      'uncovered-decision',
      `No task of phase ${phase.number} takes up the locked decision ${quoted(item)}.`,
      { file, hint },
    );
  }
  for (const item of compliance.discretion.filter(isOpen)) {
    const hint = `Make the choice in a task, and cite ${item.id} there.`;
    yield warning('open-discretion', `No task of phase ${phase.number} settles the discretion area ${quoted(item)}.`, {
      file,
      hint,
    });
  }
  for (const item of compliance.deferred.filter(({ tasks }) => tasks.length > 0)) {
    for (const plan of plans) {
      for (const task of workTasks(plan).filter((it) => clauseTakingUp(item, it))) {
        const message = `Task ${task.id} takes up the deferred idea ${quoted(item)}: "${clip(clauseTakingUp(item, task)?.trim() ?? '', 100)}".`;
        yield warning(
          'deferred-planned',
          message,
          atTask(plan, task, 'Remove it from the plan, with anything that prepares for it.'),
        );
      }
    }
  }
}
