// The strategies that write plans and roadmaps.
import { basename, dirname } from 'node:path';
import { resolveInside } from '../../adapters/workspace.js';
import { modelAllowed } from '../../engine/constraints.js';
import type { ModelReply, ModelRequest, Models } from '../../engine/model.js';
import type { Draft } from '../../engine/planner/planner.js';
import { warning } from '../../plan/diagnostics.js';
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
function planning(mode: (request: Request, briefing: Briefing) => Promise<Draft>): Modes[string] {
  return async (request) => {
    const { context, goal, root } = request;
    let unseen: string | undefined;
    const models: Models = (name) => {
      const model = context.models(name);
      const { id, agent } = model.info;
      if (!modelAllowed(model.info, goal.constraints))
        throw new PlanwrightError('model-not-allowed', `The constraints rule out the planner ${id}.`);
      if (agent === undefined) return model;
      async function generate(asked: ModelRequest): Promise<ModelReply> {
        const reply = await model.generate({ ...asked, folder: dirname(root) });
        if (reply.unseen) unseen = agent;
        return reply;
      }
      return { ...model, generate };
    };
    const draft = await mode({ ...request, context: { ...context, models } }, await gatherBriefing(request));
    if (unseen === undefined) return draft;
    const hint = `Give it a preset, or declare agents.${unseen}.costUsd.`;
    const remark = warning('unseen-spend', `The agent "${unseen}" reported no cost, so its spend was not seen.`, {
      hint,
    });
    return { ...draft, diagnostics: [...(draft.diagnostics ?? []), remark] };
  };
}

export const PLAN_MODES: Modes = {
  'phase-plan': planning(async (request, briefing) => {
    const { services, options, proposed, context } = request;
    const read = async (path: string): Promise<[string, string]> => [
      path,
      readText(await resolveInside(services, path, 'read')),
    ];
    const research = new Map(await Promise.all((options.research ?? []).map(read)));
    return planPhase(findTarget(request), { ...options, ...briefing, research, proposed }, context);
  }),

  'phase-gaps': planning((request, briefing) => planGaps(findTarget(request), briefing, request.context)),

  'phase-revise': planning((request, briefing) => {
    const { report, mechanical: mechanicalOnly } = request.options;
    return revisePhase(withPlans(request), { ...briefing, report, mechanicalOnly }, request.context);
  }),

  roadmap: planning(({ options, root, context }, briefing) => {
    const project = loadProject(root);
    const target = { dir: options.dir, project, dialect: options.dialect ?? detectDialect(project) };
    return planRoadmap(target, { ...briefing, goal: options.goal, date: today() }, context);
  }),
};
