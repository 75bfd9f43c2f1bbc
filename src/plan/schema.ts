import { z } from 'zod';
import { constraintsSchema, count, json, jsonObject, names } from './fields.js';
import { LIMITS } from './limits.js';
import { analysisSchema, metadataSchema, planEstimateSchema, scheduleSchema } from './published.js';
import { TASK_STATUSES } from './statuses.js';
import { TASK_TYPES } from './task-types/index.js';
import { duration, usd } from './units.js';

export { constraintsSchema, json, jsonObject };

export const PLAN_FORMAT = 1;

const amount = z.number().nonnegative();

// `/` and `[` are left out because expansions use them: `deploy/build`, `review[17]`.
export const taskId = z
  .string()
  .max(LIMITS.taskIdLength)
  .regex(/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.:-]*$/u, 'an id is made of letters, digits, "_", "-", "." and ":"');

const retrySchema = z.strictObject({
  strategy: z.enum(['immediate', 'fixed', 'exponential', 'fibonacci', 'manual']).optional(),
  maxAttempts: count.optional().describe('Attempts in all, the first included. Default 3.'),
  delay: duration.optional().describe('The first wait. Default 1s.'),
  maxDelay: duration.optional().describe('The longest wait. Default 1h.'),
});

const taskEstimateSchema = z.strictObject({
  duration: duration.optional(),
  costUsd: usd.optional(),
  tokens: amount.optional(),
  cpu: amount.optional().describe('Cores.'),
  memory: amount.optional().describe('Megabytes.'),
  network: amount.optional().describe('Megabytes.'),
  storage: amount.optional().describe('Megabytes.'),
});

/** What a task and its `compensate` step have in common. */
export const stepSchema = z.strictObject({
  type: z.enum(TASK_TYPES),
  tool: z.string().optional().describe('The tool that a `tool` task calls.'),
  agent: z.string().optional().describe('The configured agent that an `agent` task goes to.'),
  inputs: jsonObject.optional().describe('What its type takes.'),
  timeout: duration.optional().describe('The limit on one attempt.'),
  retry: retrySchema.optional().describe("In place of the plan's."),
  idempotent: z.boolean().optional().describe('Safe to repeat after an interruption.'),
  estimate: taskEstimateSchema
    .optional()
    .describe(
      'In place of the guess: `duration`, `costUsd`, `tokens`, `cpu` (cores), and `memory`, `network` and `storage` (megabytes). With `forEach`, for one item.',
    ),
});

export const taskSchema = z.strictObject({
  taskId: taskId.describe('Letters, digits, `_`, `-`, `.` and `:`. `plan` is reserved for the review.'),
  name: z.string().optional().describe('For people.'),
  description: z.string().optional().describe('For people.'),
  ...stepSchema.shape,
  dependsOn: names.optional().describe('Tasks that it waits for, besides those that it reads.'),
  when: z.union([z.string(), z.boolean()]).optional().describe('An expression; the task is skipped when it is false.'),
  forEach: z
    .union([z.string(), z.array(json)])
    .optional()
    .describe(
      'A list, or an expression that gives one. The task runs for each item, and gives the list of their outputs.',
    ),
  itemKey: z
    .string()
    .optional()
    .describe('An expression for what makes an item the same item across retries and replans. Default: its value.'),
  maxItems: count.max(LIMITS.forEachItems).optional().describe('The most items `forEach` may have. Default 10,000.'),
  tolerateFailures: z.number().int().nonnegative().optional().describe('Items that may fail; their output is null.'),
  outputs: jsonObject
    .optional()
    .describe("Reshapes the result: expressions over `output` that become the task's output."),
  priority: z.number().optional().describe('Higher starts first. Default 0.'),
  uses: z.record(z.string(), amount).optional().describe("Units of the plan's resources held while the task runs."),
  files: names.optional().describe('Files and folders that it changes. Tasks that overlap never run together.'),
  complexity: z.enum(['simple', 'medium', 'complex']).optional().describe('Selects the model tier.'),
  compensate: stepSchema
    .optional()
    .describe('A step, with its own `type` and `inputs`, that undoes the task if the run fails or is cancelled.'),
  parent: z.string().optional().describe('The sub-goal that the task belongs to.'),
  status: z.enum(TASK_STATUSES).optional().describe('For display only: the run holds the real status.'),
});

export const inputSchema = z.strictObject({
  type: z.enum(['string', 'number', 'boolean', 'array', 'object', 'any']).optional(),
  description: z.string().optional().describe('For people.'),
  default: json.optional().describe('Without one, the caller must give a value.'),
});

const executionSchema = z.strictObject({
  maxParallel: count.optional().describe('The most tasks at once. Default 16.'),
  onFailure: z.enum(['stop', 'continue', 'replan']).optional().describe('Default `stop`.'),
  maxReplans: z.number().int().nonnegative().optional().describe('Default 3.'),
});

/** The settings that a plan file and a domain file share. */
export const planSettings = {
  $schema: z.string().optional(),
  format: z
    .number()
    .int()
    .max(PLAN_FORMAT, `this file has a newer format than ${PLAN_FORMAT}; upgrade Planwright to read it`)
    .optional()
    .describe('The version of this format, 1.'),
  inputs: z.record(z.string(), inputSchema).optional().describe('Values that the caller gives, by name.'),
  constraints: constraintsSchema.optional().describe('What the run may spend and do.'),
  resources: z
    .record(z.string(), z.number().positive())
    .optional()
    .describe('Capacities by name, which tasks take with `uses`.'),
  execution: executionSchema.optional(),
  retry: retrySchema.optional().describe('For tasks that have none of their own.'),
};

export const planSchema = z.strictObject({
  goal: z.string().optional().describe('Titles the run, and guides a replan.'),
  ...planSettings,
  tasks: z.array(taskSchema).max(LIMITS.tasks).describe('In any order.'),
  dependencies: z
    .array(z.strictObject({ from: z.string(), to: z.string() }))
    .optional()
    .describe('`{from, to}` edges, as an alternative to `dependsOn`: `to` waits for `from`.'),
  subGoals: z.array(z.strictObject({ id: z.string(), goal: z.string(), parent: z.string().optional() })).optional(),
  outputs: jsonObject.optional().describe("The run's result: a map of expressions."),
  metadata: metadataSchema.optional(),
  analysis: analysisSchema.optional(),
  schedule: scheduleSchema.optional(),
  estimate: planEstimateSchema.optional(),
});

export type Plan = z.output<typeof planSchema>;
/** A plan as it may be written, with durations and amounts still in words. */
export type PlanFile = z.input<typeof planSchema>;
export type Task = z.output<typeof taskSchema>;
export type Step = z.output<typeof stepSchema>;
export type TaskType = Task['type'];
export type Constraints = z.output<typeof constraintsSchema>;
export type Retry = z.output<typeof retrySchema>;
export type OnFailure = NonNullable<z.output<typeof executionSchema>['onFailure']>;
