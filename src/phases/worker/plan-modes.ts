// The strategies that write plans and roadmaps.
import { dirname, posix } from 'node:path';
import { resolveInside } from '../../adapters/workspace.js';
import { loadProject, readText } from '../io/folder.js';
import { openGit } from '../io/probe.js';
import { planGaps } from '../planning/gaps.js';
import { revisePhase } from '../planning/revise.js';
import { planRoadmap } from '../planning/roadmap.js';
import { type Briefing, planPhase } from '../planning/standard.js';
import { detectDialect } from '../project.js';
import { findTarget, type Modes, type Request, today, withPlans } from './request.js';

async function gatherBriefing({ services, root, options, feedback }: Request): Promise<Briefing> {
  const listed = services.config.allow.scripts
    ? await openGit(services, dirname(root))
        .files()
        .catch(() => [])
    : [];
  return { feedback, codeFiles: listed.filter((file) => !file.startsWith(`${posix.basename(options.dir)}/`)) };
}

export const PLAN_MODES: Modes = {
  async 'phase-plan'(request) {
    const { services, options, context } = request;
    const read = async (path: string): Promise<[string, string]> => [
      path,
      readText(await resolveInside(services, path, 'read')),
    ];
    const research = new Map(await Promise.all((options.research ?? []).map(read)));
    return planPhase(findTarget(request), { ...options, ...(await gatherBriefing(request)), research }, context);
  },

  'phase-gaps': async (request) => planGaps(findTarget(request), await gatherBriefing(request), request.context),

  async 'phase-revise'(request) {
    const { report, mechanical: mechanicalOnly } = request.options;
    return revisePhase(
      withPlans(request),
      { ...(await gatherBriefing(request)), report, mechanicalOnly },
      request.context,
    );
  },

  roadmap({ options, root, feedback, context }) {
    const project = loadProject(root);
    const target = { dir: options.dir, project, dialect: options.dialect ?? detectDialect(project) };
    return planRoadmap(target, { goal: options.goal, date: today(), feedback }, context);
  },
};
