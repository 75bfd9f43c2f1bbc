// A planning folder, read from the texts of its files.
import { posix } from 'node:path';
import { PlanwrightError } from '../plan/failure.js';
import { mergeContexts, type PhaseContext, readContext } from './context.js';
import { compareIds, padded, parsePhaseNumber, sameId, slugify, splitId } from './ids.js';
import { readPhasePlan } from './plan-reader.js';
import { nextPhase, readRoadmap, type RoadmapPhase } from './roadmap.js';
import { readSummary, type Summary } from './summary.js';
import { type Dialect, type PhasePlan, workTasks } from './types.js';

/** Texts by their path from the planning folder. */
export type Files = ReadonlyMap<string, string>;

export interface Phase {
  /** The prefix of its plans' ids. */
  number: string;
  /** From the planning folder. */
  dir: string;
  plans: PhasePlan[];
  summaries: Summary[];
  /** The project's and the phase's together. */
  context: PhaseContext;
  contextFile?: string;
  verificationFile?: string;
  researchFiles: string[];
}

export interface Project {
  files: Files;
  /** Current phases first, then archived ones and one-off plans. */
  phases: Phase[];
  roadmap: RoadmapPhase[];
  context: PhaseContext;
}

const named = (kind: string): RegExp => new RegExp(String.raw`(?:^|-)${kind}(?:-[\d.]+[a-z]?){0,2}\.md$`, 'i');
const SUMMARY = named('SUMMARY');
const PLAN = named('PLAN');
const CONTEXT = named('CONTEXT');
const VERIFICATION = named('VERIFICATION');
const RESEARCH = named('(?:RESEARCH|DISCOVERY)');

export const isSummaryFile = (path: string): boolean => SUMMARY.test(posix.basename(path));
export const isResultFile = (path: string): boolean => isSummaryFile(path) || VERIFICATION.test(posix.basename(path));
export const isPlanFile = (path: string): boolean => PLAN.test(posix.basename(path));

/** The files that record progress, which only the engine may write. */
export function isStateFile(path: string): boolean {
  const name = posix.basename(path);
  return [SUMMARY, VERIFICATION, PLAN, CONTEXT, /^(?:STATE|ROADMAP)\.md$/].some((pattern) => pattern.test(name));
}

export const isCurrent = (phase: Phase): boolean => !/^(?:milestones|quick)\//.test(phase.dir);

/** `dirs` names phase folders that may hold no file yet. */
export function readProject(files: Files, dirs: readonly string[] = []): Project {
  const context = readContext(files.get('CONTEXT.md') ?? '');
  const byDir = new Map<string, string[]>(dirs.map((dir) => [dir, []]));
  for (const path of [...files.keys()].toSorted()) {
    const dir = posix.dirname(path);
    byDir.set(dir, [...(byDir.get(dir) ?? []), path]);
  }
  const phases = [...byDir]
    .filter(([dir]) => /(?:^|\/)(?:[^/]*phases|quick)\/[^/]+$/.test(dir) || dirs.includes(dir))
    .map(([dir, paths]) => readPhase(dir, paths, files, context))
    .toSorted((a, b) => Number(isCurrent(b)) - Number(isCurrent(a)) || compareIds(a.number, b.number));
  return { files, phases, roadmap: readRoadmap(files.get('ROADMAP.md') ?? ''), context };
}

function readPhase(dir: string, paths: string[], files: Files, inherited: PhaseContext): Phase {
  const matching = (pattern: RegExp): string[] => paths.filter((path) => pattern.test(posix.basename(path)));
  const text = (path = ''): string => files.get(path) ?? '';
  const planFiles = matching(PLAN);
  const fromPlans = /^([\d.]+)-\d/.exec(posix.basename(planFiles[0] ?? ''))?.[1];
  const number = padded(
    parsePhaseNumber(posix.basename(dir)) ??
      fromPlans ??
      /^phase: *["']?(\d+(?:\.\d+)*)/m.exec(text(planFiles[0]))?.[1] ??
      '0',
  );
  const [contextFile] = matching(CONTEXT);
  return {
    number,
    dir,
    plans: planFiles.map((path) => readPhasePlan(text(path), path, number)).toSorted((a, b) => compareIds(a.id, b.id)),
    summaries: matching(SUMMARY).map((path) => readSummary(text(path), path, number)),
    context: mergeContexts(inherited, readContext(text(contextFile))),
    contextFile,
    verificationFile: matching(VERIFICATION)[0],
    researchFiles: matching(RESEARCH),
  };
}

/** The project as it would be with these files written. */
export function withFiles(project: Project, changes: Iterable<readonly [string, string]>): Project {
  return readProject(
    new Map([...project.files, ...changes]),
    project.phases.map(({ dir }) => dir),
  );
}

/** A note that is only named like a plan has neither frontmatter nor tasks. */
export function realPlans(phase: Phase): PhasePlan[] {
  return phase.plans.filter((plan) => plan.source?.frontmatter.state !== 'absent' || workTasks(plan).length > 0);
}

export function findSummary(phase: Phase, id: string): Summary | undefined {
  const twin = phase.plans.find((plan) => plan.id === id)?.file.replace(/PLAN(?=[^/]*$)/i, 'SUMMARY');
  const own = phase.summaries.filter((summary) => sameId(summary.id, id) || summary.file === twin);
  if (own.length > 0) return own.find(({ complete }) => complete) ?? own[0];
  // A summary with no plan number is the first plan's: taking it for later ones would skip their work.
  return sameId(realPlans(phase)[0]?.id, id) ? phase.summaries.find((summary) => summary.id === undefined) : undefined;
}

export function isFinished(phase: Phase, id: string): boolean {
  return findSummary(phase, id)?.complete ?? false;
}

/** Numbers start again in some milestones, so the phase nearest to `from` wins. */
export function phaseNumbered(project: Project, number: string, from?: Phase): Phase | undefined {
  if (sameId(from?.number, number)) return from;
  const candidates = project.phases.filter((phase) => sameId(phase.number, number) && !phase.dir.startsWith('quick/'));
  return candidates.find(({ dir }) => from && posix.dirname(dir) === posix.dirname(from.dir)) ?? candidates[0];
}

export function roadmapEntry(project: Project, number: string): RoadmapPhase | undefined {
  return project.roadmap.find((entry) => sameId(entry.number, number));
}

/** The phase meant by a number or a folder, or else the next one. It need not have a folder yet. */
export function selectPhase(project: Project, wanted?: string, newName?: string): Phase {
  const byFolder = project.phases.find(({ dir }) => dir === wanted || posix.basename(dir) === wanted);
  if (byFolder) return byFolder;
  const unfinished = project.phases.find(
    (phase) => isCurrent(phase) && realPlans(phase).some(({ id }) => !isFinished(phase, id)),
  );
  const fallback =
    project.roadmap.length > 0 ? nextPhase(project.roadmap) : (unfinished ?? project.phases.findLast(isCurrent));
  const number = wanted === undefined ? fallback?.number : parsePhaseNumber(wanted);
  const existing = number === undefined ? undefined : phaseNumbered(project, number);
  const entry = number === undefined ? undefined : roadmapEntry(project, number);
  if (existing && (isCurrent(existing) || entry?.complete !== false)) return existing;
  const name = entry?.name ?? newName;
  if (number !== undefined && name !== undefined) {
    return readPhase(`phases/${padded(number)}-${slugify(name)}`, [], project.files, project.context);
  }
  const known = new Set([...project.roadmap, ...project.phases].map((phase) => padded(phase.number)));
  const hint =
    known.size > 0
      ? `Name one of ${[...known].toSorted(compareIds).join(', ')}.`
      : 'Start with `planwright roadmap "what to build"`, or with no model write .planning/phases/01-NAME/01-01-PLAN.md yourself.';
  throw new PlanwrightError(
    'unknown-phase',
    wanted === undefined ? 'No phase is open.' : `There is no phase ${wanted}.`,
    { hint },
  );
}

/** Judged by the phase's own files, then by the rest of the folder. */
export function detectDialect(project: Project, phase?: Phase): Dialect {
  const lean = (phases: Phase[]): number =>
    phases.reduce((sum, { plans, summaries, contextFile, verificationFile }) => {
      const names = [...summaries.map(({ file }) => file), contextFile, verificationFile].flatMap((path) => path ?? []);
      const byName = names.map((path) => (/^\d/.test(posix.basename(path)) ? 1 : -1));
      const byText = plans.map(({ source }) => {
        const text = source?.text ?? '';
        return /^plan: *["']?[\d.]+-\d/m.test(text) ? -2 : 2 * Number(/^plan: *["']?\d|^<objective>/m.test(text));
      });
      return [...byName, ...byText].reduce((a, b) => a + b, sum);
    }, 0);
  const byRoadmap = /^- \[.\] \*\*Phase \d|^### Phase [1-9]:/m.test(project.files.get('ROADMAP.md') ?? '') ? 1 : -1;
  return (lean(phase ? [phase] : []) || lean(project.phases) || byRoadmap) > 0 ? 'gsd' : 'pbr';
}

export function planPath(project: Project, phase: Phase, id: string): string {
  const model = phase.plans.at(-1) ?? project.phases.flatMap(({ plans }) => plans).at(0);
  const short = /\/PLAN-\d+\.md$/.test(model?.file ?? '');
  return `${phase.dir}/${short ? `PLAN-${splitId(id).number}` : `${id}-PLAN`}.md`;
}

export function summaryPath(phase: Phase, plan: PhasePlan, dialect: Dialect): string {
  const existing = phase.summaries.find((summary) => sameId(summary.id, plan.id));
  const name = posix.basename(plan.file);
  const mirrored = dialect === 'gsd' || !/^\d/.test(name);
  return existing?.file ?? `${phase.dir}/${mirrored ? name.replace(/PLAN/i, 'SUMMARY') : `SUMMARY-${plan.id}.md`}`;
}

export function phaseFilePath(phase: Phase, kind: 'CONTEXT' | 'VERIFICATION', dialect: Dialect): string {
  const existing = kind === 'CONTEXT' ? phase.contextFile : phase.verificationFile;
  return existing ?? `${phase.dir}/${dialect === 'gsd' ? `${phase.number}-` : ''}${kind}.md`;
}
