// The phase commands as strategies of the one pipeline. Each reads the folder afresh, on the worker.
import { join } from 'node:path';
import type { Services } from '../../adapters/services.js';
import { resolveInside } from '../../adapters/workspace.js';
import type { Draft, Goal, Planner, PlanningContext } from '../../engine/planner/planner.js';
import type { Diagnostic } from '../../plan/diagnostics.js';
import { valueOf } from '../../plan/failure.js';
import type { Plan } from '../../plan/schema.js';
import { readValue } from '../../sources/document/index.js';
import { deliveredFiles } from '../io/branch.js';
import { PHASE_NUMBER } from '../ids.js';
import { type Options, phaseOptions } from '../options.js';
import { proposalFaults, proposedFiles } from '../planning/proposal.js';
import { PLAN_MODES } from './plan-modes.js';
import { findTarget, inFolder } from './request.js';
import { RUN_MODES } from './run-modes.js';

const NAMED_PHASE = new RegExp(String.raw`\bphase\s+(${PHASE_NUMBER})`, 'i');

function readOptions(goal: Goal): Options {
  const options = valueOf(readValue(goal.options ?? {}, phaseOptions));
  // "Verify phase 1" with no options must not verify whichever phase is open.
  return { ...options, phase: options.phase ?? NAMED_PHASE.exec(goal.text)?.[1] };
}

/** Holds a proposal that was edited by hand to the same rules as the model's. */
function recheck(services: Services, plan: Plan, goal: Goal, wholeContext: boolean): Diagnostic[] {
  const options = readOptions(goal);
  const files = proposedFiles(plan);
  const target = findTarget({ options, root: join(services.workspace, options.dir) });
  return inFolder(options, proposalFaults(target, files, [...files.keys()], wholeContext));
}

export function phasePlanners(services: Services): Planner[] {
  return Object.entries({ ...PLAN_MODES, ...RUN_MODES }).map(([name, mode]): Planner => {
    async function draft(goal: Goal, context: PlanningContext, feedback: string[], last?: Plan): Promise<Draft> {
      const options = readOptions(goal);
      const root = await resolveInside(services, options.dir, 'enter');
      const result = await mode({
        services,
        options,
        goal,
        root,
        delivered: await deliveredFiles(services, root, options.branch),
        feedback,
        proposed: last && proposedFiles(last),
        context,
      });
      return { ...result, diagnostics: inFolder(options, result.diagnostics ?? []) };
    }
    return {
      name,
      create: (goal, context) => draft(goal, context, []),
      replan: ({ goal, setbacks, plan }, context) =>
        draft(
          goal,
          context,
          setbacks.map(({ reason }) => reason),
          plan,
        ),
      validate: (plan, goal) =>
        name === 'phase-plan' || name === 'phase-gaps' ? recheck(services, plan, goal, name === 'phase-plan') : [],
    };
  });
}
