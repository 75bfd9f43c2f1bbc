// What the phase commands take. The worker checks a run's options against it, and the operations pick their fields from it.
import { z } from 'zod';
import { duration } from '../plan/units.js';

export const PLANNING_DIR = '.planning';

export const phaseOptions = z.strictObject({
  dir: z.string().default(PLANNING_DIR),
  phase: z.string().optional(),
  dialect: z.enum(['pbr', 'gsd']).optional().describe("The file format (default: the folder's own)."),
  goal: z.string().optional().describe("In place of the roadmap's."),
  discovery: z
    .literal([0, 1, 2, 3])
    .optional()
    .describe('0 skips research, 1 checks facts while planning, 2 researches first, 3 researches in depth.'),
  research: z.array(z.string()).optional().describe('One more research document.'),
  report: z.string().optional(),
  mechanical: z.boolean().optional().describe('Make only the fixes that need no model.'),
  agent: z.string().optional().describe('A configured command agent (default: the only one, or "developer").'),
  setup: z.string().optional().describe('Run this in each worktree first.'),
  check: z
    .string()
    .trim()
    .min(1)
    .optional()
    .describe("Must pass on the merged result (default: the project's test command)."),
  repairs: z
    .number()
    .int()
    .min(0)
    .max(20)
    .optional()
    .describe('Further tries for the agent after a failed check (default: 2).'),
  branch: z.string().min(1).optional().describe('The branch that holds the work, in place of the checkout.'),
  dryRun: z.boolean().optional().describe('Show what would run, and change nothing.'),
  rounds: z.number().int().min(0).max(20).optional().describe('The most rounds of closing gaps (default: 2).'),
  timeout: duration.optional().describe("The limit on a task's verify commands, or on all of verify (default: 10m)."),
  maxParallel: z.number().int().positive().optional().describe('The most steps at once.'),
  confirm: z.string().optional().describe('Record that this person has checked what no rule can.'),
  force: z.boolean().optional().describe('Even if it has unfinished plans or did not pass verification.'),
});

/** `RunRequest.options` for the strategies `phase-*` and `roadmap`. */
export type PhaseOptions = z.input<typeof phaseOptions>;
export type Options = z.output<typeof phaseOptions>;
