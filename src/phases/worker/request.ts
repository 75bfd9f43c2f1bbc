// What each phase strategy is given, and how it finds its phase.
import { posix } from 'node:path';
import type { Services } from '../../adapters/services.js';
import type { Draft, Goal, PlanningContext } from '../../engine/planner/planner.js';
import type { Diagnostic } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { withDelivered } from '../io/branch.js';
import { loadProject } from '../io/folder.js';
import type { Options } from '../options.js';
import type { Target } from '../planning/proposal.js';
import { detectDialect, type Files, realPlans, selectPhase } from '../project.js';

export interface Request {
  services: Services;
  options: Options;
  goal: Goal;
  /** The planning folder. */
  root: string;
  /** What the branch in `options` holds of that folder. */
  delivered?: Files;
  feedback: string[];
  /** The files of the proposal that the feedback is about. */
  proposed?: Files;
  context: PlanningContext;
}

export type Modes = Record<string, (request: Request) => Promise<Draft> | Draft>;

export const today = (): string => new Date().toISOString().slice(0, 10);

export function findTarget({ options, root, delivered }: Pick<Request, 'options' | 'root' | 'delivered'>): Target {
  const project = withDelivered(loadProject(root), delivered);
  const phase = selectPhase(project, options.phase, options.goal);
  return { dir: options.dir, project, phase, dialect: options.dialect ?? detectDialect(project, phase) };
}

export function withPlans(request: Request): Target {
  const target = findTarget(request);
  const { number } = target.phase;
  if (realPlans(target.phase).length > 0) return target;
  throw new PlanwrightError('no-plans', `Phase ${number} has no plan.`, {
    hint: `Run "planwright phase plan ${number}".`,
  });
}

export function inFolder({ dir }: Options, diagnostics: Diagnostic[]): Diagnostic[] {
  return diagnostics.map((found) =>
    found.file === undefined || found.file.startsWith(`${dir}/`)
      ? found
      : { ...found, file: posix.join(dir, found.file) },
  );
}
