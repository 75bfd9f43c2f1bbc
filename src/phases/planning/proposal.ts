// What a planning mode proposes to write, and the plan that writes it.
import { posix } from 'node:path';
import { z } from 'zod';
import type { Draft } from '../../engine/planner/planner.js';
import type { Code } from '../../plan/codes.js';
import { type Diagnostic, errorsIn } from '../../plan/diagnostics.js';
import { evaluate, literal } from '../../plan/expressions/index.js';
import { sha256 } from '../../plan/hash.js';
import type { JsonObject } from '../../plan/json.js';
import type { Plan } from '../../plan/schema.js';
import { withAgreed } from '../agreed.js';
import { checkProject, type PhaseReport } from '../check/index.js';
import { undocumentedPhases } from '../check/order.js';
import { planGraph } from '../graph.js';
import { leavesProject } from '../paths.js';
import { writePhasePlan } from '../plan-writer.js';
import { type Files, isCurrent, type Phase, type Project, realPlans, withFiles } from '../project.js';
import { addDependencies } from '../roadmap-writer.js';
import type { Dialect, PhasePlan } from '../types.js';

export const innerPath = z
  .string()
  .refine((path) => !leavesProject(posix.normalize(path.replaceAll('\\', '/'))), 'must stay inside the folder');

export interface Target {
  /** The planning folder, from the workspace. */
  dir: string;
  project: Project;
  phase: Phase;
  dialect: Dialect;
}

export interface Proposal {
  goal: string;
  files: Files;
  notes: string[];
  outputs?: JsonObject;
  /** The model that wrote it, and its reply. */
  origin?: Pick<Draft, 'writtenBy' | 'memo'>;
}

/** The project with `files` written, and the phase as it is then. */
export function applied({ project, phase }: Target, files: Files): { project: Project; phase: Phase } {
  const after = withFiles(project, files);
  return { project: after, phase: after.phases.find(({ dir }) => dir === phase.dir) ?? phase };
}

export function reportAfter(target: Target, files: Files, strict: boolean): PhaseReport {
  const { project, phase } = applied(target, files);
  return checkProject(project, { strict, only: [phase] });
}

/** The roadmap with every dependency between phases that their plans show. */
export function documentedRoadmap(project: Project, phases: readonly Phase[], dialect: Dialect): string | undefined {
  const graph = planGraph(project);
  const before = project.files.get('ROADMAP.md') ?? '';
  const after = phases.filter(isCurrent).reduce((text, phase) => {
    const needed = realPlans(phase).flatMap((plan) => undocumentedPhases(project, plan, graph));
    return addDependencies(text, phase.number, [...new Set(needed)], dialect);
  }, before);
  return after === before ? undefined : after;
}

/** The files that differ from those on disk, with the roadmap if the plans add a dependency on another phase. */
export function filesFor(target: Target, plans: readonly PhasePlan[]): Map<string, string> {
  const written = plans.map((plan) => {
    const text = writePhasePlan(plan, target.dialect);
    return [plan.file, plan.source ? text : withAgreed(text, target.phase.context.constraints)] as const;
  });
  const files = new Map(written.filter(([path, text]) => text !== target.project.files.get(path)));
  const { project, phase } = applied(target, files);
  const roadmap = documentedRoadmap(project, [phase], target.dialect);
  return roadmap === undefined ? files : files.set('ROADMAP.md', roadmap);
}

const OF_CONTEXT = new Set<Code>(['uncovered-decision', 'open-discretion', 'uncovered-criterion']);

/**
 * What stops these files from being written: any strict error in the `authored` ones, any that they cause elsewhere,
 * and with `wholeContext` any item of CONTEXT that the phase leaves out.
 */
export function proposalFaults(
  target: Target,
  files: Files,
  authored: readonly string[],
  wholeContext: boolean,
): Diagnostic[] {
  const diagnosticKey = ({ code, file, taskId, message }: Diagnostic): string =>
    [code, file, taskId, OF_CONTEXT.has(code) && message].join();
  const known = new Set(errorsIn(reportAfter(target, new Map(), true).diagnostics).map(diagnosticKey));
  const hadPlans = realPlans(target.phase).length > 0;
  return errorsIn(reportAfter(target, files, true).diagnostics).filter((found) =>
    OF_CONTEXT.has(found.code)
      ? wholeContext || (hadPlans && !known.has(diagnosticKey(found)))
      : authored.includes(found.file ?? '') || (!known.has(diagnosticKey(found)) && !files.has(found.file ?? '')),
  );
}

/** The plans that `files` add or change, and how the phase then keeps to CONTEXT. */
export function describe(target: Target, files: Files): Pick<Proposal, 'notes' | 'outputs'> {
  const report = reportAfter(target, files, false);
  const plans = applied(target, files).phase.plans.filter(({ file }) => files.has(file));
  const { decisions: all = [], criteria = [] } = report.phases[0]?.proved ?? {};
  const decisions = all.filter(({ elsewhere }) => elsewhere === undefined);
  const mapped = decisions.filter(({ by }) => by).length;
  const { verdicts = [], asked } = report.phases[0]?.judged ?? {};
  return {
    notes: [
      ...plans.map(
        ({ id, wave, objective, tasks }) =>
          `${id} (wave ${wave}): ${objective} [${tasks.map(({ name }) => name).join('; ')}]`,
      ),
      ...criteria.map(({ id, text, tasks }) => `${id} (${text}): ${tasks.join(', ') || 'in no plan'}`),
      ...(decisions.length > 0
        ? [`CONTEXT.md compliance: ${mapped}/${decisions.length} locked decisions mapped to tasks (proved by rule).`]
        : []),
      ...(verdicts.length > 0
        ? [
            `${verdicts.filter(({ respected }) => respected).length}/${asked} decisions, constraints and deferrals respected (judged by a model).`,
          ]
        : []),
    ],
    outputs: { phase: target.phase.number, plans: plans.map(({ id, wave = 1 }) => ({ id, wave })) },
  };
}

/** Each file names the text that it replaces, so that an edit made in the meantime stops the write. */
export function proposalDraft(
  { dir, project }: Pick<Target, 'dir' | 'project'>,
  { goal, files, notes, outputs, origin }: Proposal,
): Draft {
  const changes = [...files]
    .filter(([path, content]) => content !== project.files.get(path))
    .map(([path, content]) => {
      const before = project.files.get(path);
      return { path, content, replaces: before === undefined ? null : sha256(before) };
    });
  const fixed = Object.entries({ ...outputs, notes }).map(([key, value]) => [key, literal(value)]);
  const write = {
    taskId: 'write',
    type: 'tool',
    tool: 'phase_write',
    description:
      changes.map(({ path, replaces }) => `${replaces ? 'Change' : 'Create'} ${path}`).join(', ') || 'Nothing changes',
    inputs: { dir: literal(dir), files: literal(changes) },
  } as const;
  const results = { written: '${{ tasks.write.output.written }}', backup: '${{ tasks.write.output.backup }}' };
  // This is what sends a rejection's comment back to the model.
  const execution = origin && ({ onFailure: 'replan' } as const);
  const plan = {
    goal,
    execution,
    tasks: [write],
    outputs: { ...Object.fromEntries(fixed), ...results },
    metadata: { notes },
  };
  return { plan, ...origin };
}

const proposed = z.array(z.object({ path: innerPath, content: z.string() }));

/** What a plan made by `proposalDraft` would write. */
export function proposedFiles(plan: Plan): Files {
  const writes = plan.tasks.filter(({ tool }) => tool === 'phase_write');
  const files = writes.flatMap(({ inputs }) => proposed.safeParse(evaluate(inputs?.['files'] ?? [], {})).data ?? []);
  return new Map(files.map(({ path, content }) => [path, content]));
}
