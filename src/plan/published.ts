// What the pipeline adds to a plan on its way to being published.
import { z } from 'zod';

const texts = z.array(z.string());

export const metadataSchema = z.strictObject({
  planId: z.string().optional().describe("The hash of the plan's content."),
  workflowId: z.string().optional(),
  agentId: z.string().optional().describe('Who wrote the plan: `file`, `domain`, or the name of a model.'),
  version: z.number().int().positive().optional(),
  goal: z.string().optional(),
  priority: z.number().optional(),
  createdAt: z.string().optional(),
  updatedAt: z.string().optional(),
  plannerVersion: z.string().optional(),
  strategy: z.string().optional(),
  parent: z.string().optional().describe('The planId of the version that this one revises.'),
  reason: z.string().optional().describe('Why it was revised.'),
  drawnFrom: texts.optional().describe('The ids of the remembered plans that it was drawn from.'),
  holdsData: z.boolean().optional().describe('A model copied values from data into it, so it is not reused as it is.'),
  sandbox: z.literal(true).optional().describe('The worker that published it contains programs.'),
  notes: texts.optional().describe('What the planner and the optimizer chose, and why.'),
  alternatives: z
    .array(
      z.strictObject({
        summary: z.string(),
        tasks: z.number(),
        costUsd: z.number(),
        seconds: z.number(),
        errors: z.number(),
      }),
    )
    .optional()
    .describe('Candidates that were considered and not chosen.'),
});

export const analysisSchema = z.strictObject({
  requiredOutputs: texts,
  constraints: texts,
  dependencies: texts,
  availableTools: texts,
  risks: texts,
  complexity: z.enum(['simple', 'medium', 'complex']),
});

export const scheduleSchema = z.strictObject({
  order: texts.describe('Task ids in the order in which they should start.'),
  lanes: texts.optional().describe('Resources that are taken strictly in that order; `*` is the `maxParallel` slots.'),
});

const costRange = z.strictObject({ expected: z.number(), max: z.number() });

export const planEstimateSchema = z.strictObject({
  costUsd: costRange,
  byFactor: z.record(z.enum(['tokens', 'tools', 'compute', 'storage', 'network', 'approvals']), costRange),
  seconds: z.strictObject({ expected: z.number(), p90: z.number(), criticalPath: z.number() }),
  unmetered: z
    .number()
    .describe('How many tasks are charged their declared cost, because the real one cannot be seen.'),
});

export type Metadata = z.output<typeof metadataSchema>;
export type Analysis = z.output<typeof analysisSchema>;
export type Schedule = z.output<typeof scheduleSchema>;
export type PlanEstimate = z.output<typeof planEstimateSchema>;
