// The commands of a .planning folder. They read the caller's folder, so none of them has an HTTP route.
import { z } from 'zod';
import type { Run } from '../client.js';
import { PLANNING_DIR, phaseOptions } from '../src/phases/options.js';
import { dollars } from './fields.js';
import { type Context, type Operation, operation } from './operation.js';

export interface StartedPhase {
  run: Run;
  /** The planning folder, from the project. */
  dir: string;
  /** Its number. A roadmap has none. */
  phase?: string;
  branch?: string;
  dryRun?: boolean;
}

const { dialect, goal, discovery, research, mechanical } = phaseOptions.shape;
const { agent, setup, maxParallel, timeout, confirm, force, check, repairs, branch, dryRun, rounds } =
  phaseOptions.shape;
const phase = z.string().optional().describe("The phase's number or folder (default: the first open one).");
const budgetUsd = dollars.optional().describe('The most that may be spent.');
const planning = { budgetUsd, dialect };

const running = { agent, setup, check, repairs, branch, maxParallel, timeout };

const common = {
  dir: z.string().optional().describe('The planning folder (default: .planning).'),
  id: z.string().optional().describe('Name the run; the same id attaches to the same run.'),
  acceptPlan: z.boolean().optional().describe("Accept the plan review; never a task's gate."),
};

/** Each accepts, in a person's name, what a check has not. */
const PERSON_ONLY = ['acceptPlan', 'confirm', 'force', 'check', 'setup'];

function phaseRun<Shape extends z.ZodRawShape>(
  strategy: string,
  description: string,
  fields: Shape,
): Operation<z.ZodObject<Shape & typeof common, z.core.$strict>, StartedPhase> {
  return {
    description,
    role: 'admin',
    input: z.strictObject({ ...fields, ...common }) as z.ZodObject<Shape & typeof common, z.core.$strict>,
    personOnly: PERSON_ONLY,
    handle: async (input: object, context: Context) =>
      (await import('./phase-request.js')).startPhaseRun(strategy, input, context),
    toJson: ({ run: { id, attached } }) => ({ id, attached }),
  };
}

export const PHASE_RUNS = {
  roadmap: phaseRun('roadmap', 'Divide a goal into phases, or record the dependencies between them.', {
    goal: goal.describe('What to build; its phases are added to those that exist.'),
    ...planning,
  }),
  phase_plan: phaseRun('phase-plan', "Write a phase's plans from its goal, CONTEXT, research and the code.", {
    phase,
    goal,
    discovery,
    research,
    ...planning,
  }),
  phase_revise: phaseRun('phase-revise', "Mend a phase's plans from a checker's findings.", {
    phase,
    report: z.string().optional().describe("The file of another checker's report."),
    mechanical,
    ...planning,
  }),
  phase_run: phaseRun('phase-run', "Carry out a phase's plans with a coding agent, each in a git worktree.", {
    phase,
    ...running,
    dryRun,
    budgetUsd,
  }),
  phase_auto: phaseRun(
    'phase-auto',
    'Plan, run and verify a phase, and close its gaps, until it passes or needs a person.',
    {
      phase,
      ...running,
      rounds,
      discovery,
      ...planning,
    },
  ),
  phase_verify: phaseRun(
    'phase-verify',
    "Check a phase's must-haves against the code, and write its VERIFICATION file.",
    { phase, confirm, check, branch, setup, timeout },
  ),
  phase_gaps: phaseRun('phase-gaps', 'Write plans that close the gaps in the VERIFICATION file.', {
    phase,
    branch,
    ...planning,
  }),
  phase_complete: phaseRun('phase-complete', 'Mark a phase complete in ROADMAP and STATE.', {
    phase: z.string().describe("The phase's number or folder."),
    force,
  }),
};

export const phaseCheck = operation({
  description: 'Check plans by rule, with no server and no model. Covers order, shared files, must-haves and CONTEXT.',
  role: 'admin',
  readOnly: true,
  input: z.strictObject({
    dir: z.string().default(PLANNING_DIR).describe('A .planning folder, or one phase of it.'),
    strict: z.boolean().optional().describe('Make house rules and repairable syntax errors.'),
  }),
  handle: async ({ dir, strict }) => (await import('../src/phases/io/folder.js')).checkFolder(dir, { strict }),
});
