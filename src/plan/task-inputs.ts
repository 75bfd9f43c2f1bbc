// The inputs of each task type. The validator checks what is literal; the worker checks again after evaluation.
import { z } from 'zod';
import { constraintsSchema, json, jsonObject, type TaskType } from './schema.js';
import { duration } from './units.js';

const names = z.array(z.string());
const scalar = z.union([z.string(), z.number(), z.boolean()]);
const count = z.number().int().positive();

// Temporal refuses a longer one by failing the workflow task, again and again.
const temporalName = z.string().trim().min(1).max(200);

const toolCall = z.strictObject({ id: z.string(), name: z.string(), input: json });

export const effort = z.enum(['none', 'low', 'medium', 'high', 'xhigh', 'max']).describe('How hard the model reasons.');
export type Effort = z.output<typeof effort>;

const image = z.strictObject({ mimeType: z.string(), data: z.string().describe('Base64.') });

const chatMessage = z.union([
  z.strictObject({ role: z.literal('user'), content: z.string() }),
  z.strictObject({
    role: z.literal('assistant'),
    content: z.string(),
    toolCalls: z.array(toolCall).optional(),
    providerState: json.optional().describe('As the task that gave this reply put it out.'),
  }),
  z.strictObject({
    role: z.literal('tool'),
    callId: z.string(),
    name: z.string(),
    output: json,
    images: z.array(image).optional(),
    isError: z.boolean().optional(),
  }),
]);

export const taskInputs = {
  llm: z.strictObject({
    prompt: z.string().optional(),
    system: z.string().optional(),
    model: z.string().optional(),
    maxTokens: count.optional(),
    effort: effort.optional(),
    schema: jsonObject.optional(),
    messages: z.array(chatMessage).optional().describe('Earlier turns, which come before `prompt`.'),
    tools: names.optional().describe('Tools that the model may ask for. The task only reports the requests.'),
  }),
  tool: jsonObject,
  script: z.strictObject({
    command: z.array(scalar).min(1).optional(),
    run: z.string().optional(),
    env: z.record(z.string(), scalar).optional(),
    cwd: z.string().optional(),
    stdin: json.optional(),
    okExitCodes: z.array(z.number().int()).optional().describe('Exit codes that count as success. Default [0].'),
  }),
  http: z.strictObject({
    method: z.enum(['GET', 'HEAD', 'OPTIONS', 'POST', 'PUT', 'PATCH', 'DELETE']).optional(),
    url: z.string(),
    headers: z.record(z.string(), scalar).optional(),
    body: json.optional(),
    okStatuses: z.array(z.number().int()).optional().describe('Error statuses that count as success, such as [404].'),
  }),
  sql: z.strictObject({ connection: z.string(), query: z.string(), params: z.array(json).optional() }),
  workflow: z.strictObject({
    plan: jsonObject.optional().describe('A sub-plan. Its expressions see only its own tasks and inputs.'),
    goal: z.string().optional(),
    domain: z.string().optional(),
    strategy: z.string().optional(),
    constraints: constraintsSchema.optional(),
    inputs: jsonObject.optional().describe("Values for the sub-plan's inputs."),
    workflowType: temporalName.optional(),
    taskQueue: temporalName.optional(),
    args: z.array(json).optional(),
  }),
  approval: z.strictObject({
    prompt: z.string().optional(),
    data: json.optional(),
    approvers: names.max(100).optional(),
    quorum: count.max(100).optional(),
    expiresIn: duration.optional(),
  }),
  agent: z.strictObject({
    goal: z.string(),
    context: json.optional().describe('Data that the agent is given with its goal.'),
    capability: z.string().optional().describe('Delegates to the cheapest agent that has it.'),
    agents: z
      .array(
        z.union([
          z.string(),
          z.strictObject({
            agent: z.string().optional(),
            capability: z.string().optional(),
            goal: z.string().optional(),
          }),
        ]),
      )
      .min(1)
      .optional(),
    merge: z.string().optional().describe('`list` (the default), `concat`, or the agent that joins the answers.'),
    model: z.string().optional(),
    tools: names.optional().describe("Narrows a configured agent's tools, or gives an unnamed agent its own."),
    maxTurns: count.optional(),
    effort: effort.optional(),
    mustCall: names.optional().describe('Tools that a model agent must really have called before its answer counts.'),
    cwd: z.string().optional().describe('Where a command agent runs.'),
  }),
  decision: z.strictObject({
    question: z.string(),
    options: z
      .array(
        z.union([
          z.string(),
          z.strictObject({ name: z.string(), description: z.string().optional(), if: z.boolean().optional() }),
        ]),
      )
      .min(1),
    by: z
      .enum(['rule', 'model', 'person'])
      .optional()
      .describe('Default: `rule` if an option has `if`, else `model` if one is named, else `person`.'),
    model: z.string().optional(),
    effort: effort.optional(),
    context: json.optional(),
    approvers: names.max(100).optional(),
    expiresIn: duration.optional(),
  }),
  // oxlint-disable-next-line unicorn/no-thenable -- `then` is the plan format's own key, and holds a list
  conditional: z.strictObject({ if: z.boolean(), then: names.optional(), else: names.optional() }),
} satisfies Record<TaskType, z.ZodType>;

export type TaskInputs<T extends TaskType> = z.output<(typeof taskInputs)[T]>;
export type ChatMessage = z.output<typeof chatMessage>;
export type ToolCall = z.output<typeof toolCall>;
