// The strategies that write plans and roadmaps.
import { basename, dirname } from 'node:path';
import { resolveInside } from '../../adapters/workspace.js';
import { modelAllowed } from '../../engine/constraints.js';
import type { PlanningContext } from '../../engine/planner/planner.js';
import { PlanwrightError } from '../../plan/failure.js';
import { openSources } from '../../research/io/sources.js';
import { loadProject, readText } from '../io/folder.js';
import { planGaps } from '../planning/gaps.js';
import { revisePhase } from '../planning/revise.js';
import { planRoadmap } from '../planning/roadmap.js';
import { type Briefing, planPhase } from '../planning/standard.js';
import { detectDialect } from '../project.js';
import { findTarget, type Modes, type Request, today, withPlans } from './request.js';

async function gatherBriefing({ services, root, goal, feedback, context }: Request): Promise<Briefing> {
  const access = { services, catalog: context.catalog, constraints: goal.constraints, folder: dirname(root) };
  const sources = openSources(access);
  // The planning folder reaches the prompt by rule, and would crowd the code out of every search.
  const codeFiles = (await sources.repository.files()).filter((file) => !file.startsWith(`${basename(root)}/`));
  const repository = { ...sources.repository, files: () => Promise.resolve(codeFiles) };
  return { feedback, codeFiles, sources: { ...sources, repository } };
}

/** The planner is sent the project's code, so the run's constraints bind it as they bind a task's model. */
function planning({ context, goal, root }: Request): PlanningContext {
  return {
    ...context,
    models(name) {
      const model = context.models(name);
      if (!modelAllowed(model.info, goal.constraints))
        throw new PlanwrightError('model-not-allowed', `The constraints rule out the planner ${model.info.id}.`);
      if (model.info.agent === undefined) return model;
      return { ...model, generate: (request) => model.generate({ ...request, folder: dirname(root) }) };
    },
  };
}

export const PLAN_MODES: Modes = {
  async 'phase-plan'(request) {
    const { services, options, proposed } = request;
    const read = async (path: string): Promise<[string, string]> => [
      path,
      readText(await resolveInside(services, path, 'read')),
    ];
    const research = new Map(await Promise.all((options.research ?? []).map(read)));
    const briefing = await gatherBriefing(request);
    return planPhase(findTarget(request), { ...options, ...briefing, research, proposed }, planning(request));
  },

  'phase-gaps': async (request) => planGaps(findTarget(request), await gatherBriefing(request), planning(request)),

  async 'phase-revise'(request) {
    const { report, mechanical: mechanicalOnly } = request.options;
    const briefing = await gatherBriefing(request);
    return revisePhase(withPlans(request), { ...briefing, report, mechanicalOnly }, planning(request));
  },

  async roadmap(request) {
    const { options, root } = request;
    const project = loadProject(root);
    const target = { dir: options.dir, project, dialect: options.dialect ?? detectDialect(project) };
    const briefing = await gatherBriefing(request);
    return planRoadmap(target, { ...briefing, goal: options.goal, date: today() }, planning(request));
  },
};
