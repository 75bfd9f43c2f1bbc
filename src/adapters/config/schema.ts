import { z } from 'zod';
import { constraintsSchema } from '../../plan/schema.js';
import { effort } from '../../plan/chat.js';
import { duration, usd } from '../../plan/units.js';
import { modelsSchema, tokenPrice } from './models.js';
import { containmentSettings, host } from './containment.js';
import { teamSettings } from './team.js';
import { checkTriggers, triggerSettings } from './triggers.js';
import { variable } from './variables.js';
import { webhooksSchema } from './webhooks.js';

const names = z.array(z.string());
const count = z.number().int().positive();
const port = z.number().int().min(0).max(65_535);
const texts = z.record(z.string(), z.string());

const toolFacts = z.strictObject({
  writes: z.boolean().optional().describe("Default: true, unless the server's annotation says that it only reads."),
  idempotent: z.boolean().optional().describe('Default: false, unless the annotation says so.'),
  costUsd: usd.optional(),
  duration: duration.optional(),
  regions: names.optional(),
  compliance: names.optional(),
  alternatives: names.optional().describe('Tools that the optimizer may call in its place.'),
});

const forOtherClients = z.any().optional().describe('Read by other MCP clients that share the file. Not used here.');

const mcpServer = z
  .strictObject({
    type: z.enum(['stdio', 'http', 'streamable-http', 'sse']).optional(),
    command: z.string().optional(),
    args: names.optional(),
    env: texts.optional().describe('Added to PATH, HOME and the like. `${NAME}` is a variable of the worker.'),
    cwd: z.string().optional(),
    url: z.string().optional(),
    headers: texts.optional(),
    description: z.string().optional(),
    disabled: z.boolean().optional(),
    autoApprove: forOtherClients,
    alwaysAllow: forOtherClients,
    timeout: forOtherClients,
    startTimeout: duration.optional().describe('For its handshake. Default 60s.'),
    tools: z
      .record(z.string(), toolFacts)
      .optional()
      .describe('What you know of its tools; `*` is a wildcard, and the later pattern wins.'),
  })
  .refine(({ command, url }) => (command === undefined) !== (url === undefined), 'give either a command or a url');

export const mcpServersSchema = z.record(z.string(), mcpServer);

const agent = z
  .strictObject({
    description: z.string().optional(),
    capabilities: names.optional().describe('What tasks may ask for in place of its name.'),
    maxParallel: count.optional().describe('How many tasks it takes at once in one run.'),
    model: z.string().optional(),
    system: z.string().optional().describe('Its standing instructions.'),
    tools: names.optional().describe('What a model may call. `*` is a wildcard.'),
    maxTurns: count.optional().describe('Default 12.'),
    maxTokens: count.optional().describe('For each turn. Default 2048.'),
    effort: effort.optional(),
    preset: z.enum(['claude', 'codex', 'pi']).optional().describe('A coding agent whose options and output are known.'),
    command: names
      .min(1)
      .optional()
      .describe('It reads the goal from stdin, or from an argument `{goal}`, and prints its answer.'),
    models: texts.optional().describe('What `{model}` in the command stands for: default, simple, medium, complex.'),
    env: z.array(variable).optional().describe("The worker's variables that the command is given."),
    costUsd: usd.optional().describe('Charged for each attempt of a command agent. With a preset, the cap on one.'),
    planner: z
      .boolean()
      .optional()
      .describe('It plans in place of the `planner` model. Default: if it has a preset and there is no model.'),
    price: tokenPrice.optional().describe('For codex: US dollars per million tokens. Default: the published price.'),
  })
  .superRefine((given, context) => {
    const isCommand = given.command ?? given.preset;
    if (given.price && given.preset !== 'codex')
      context.addIssue({ code: 'custom', path: ['price'], message: 'this setting is for the preset codex' });
    const misplaced = isCommand
      ? (['tools', 'maxTurns', 'maxTokens', 'effort'] as const)
      : (['models', 'env', 'costUsd', 'planner'] as const);
    const message = `this setting is for an agent ${isCommand ? 'without' : 'with'} a command`;
    for (const key of misplaced)
      if (given[key] !== undefined) context.addIssue({ code: 'custom', path: [key], message });
  });

const connection = z.strictObject({
  url: z.string().describe('`sqlite:FILE` or `postgres://...`. `${NAME}` is a variable of the worker.'),
  writable: z.boolean().optional().describe('Default false.'),
  maxConnections: count.optional().describe('Queries at once on each worker. Default 10; for SQLite, 1.'),
});

const store = z.strictObject({
  location: z
    .string()
    .optional()
    .describe('A folder, or `s3://BUCKET/PREFIX`. Default `.planwright/store`. `PLANWRIGHT_STORE` overrides it.'),
  endpoint: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe('An S3-compatible server. Default: `AWS_ENDPOINT_URL`, or AWS.'),
  region: z.string().optional().describe('Default: `AWS_REGION`, or us-east-1.'),
  cacheMb: z.number().nonnegative().optional().describe('What a worker keeps in memory. Default 32.'),
});

const settings = z.strictObject({
  $schema: z.string().optional(),
  models: modelsSchema.optional().describe("Each is `provider/model`, another entry's name, or these settings."),
  tools: names.optional().describe('Modules that export tools made with `defineTool`.'),
  mcpServers: z.union([z.string(), mcpServersSchema]).optional().describe('As in .mcp.json, or the path of one.'),
  agents: z.record(z.string(), agent).optional(),
  phases: z
    .strictObject({
      check: z
        .union([z.string().trim().min(1), z.literal(false)])
        .optional()
        .describe(
          "Must pass on the merged result, and in `phase verify`. Default: the project's own test command; `false` is none.",
        ),
      repairs: z.number().int().min(0).max(20).optional().describe('Further tries after a failed check. Default 2.'),
      setup: z.string().optional().describe('Prepares each worktree, such as `npm ci`.'),
    })
    .optional(),
  delegation: z
    .enum(['cheapest', 'first'])
    .optional()
    .describe('Which of the agents with a capability gets the task. Default cheapest.'),
  domains: texts.optional().describe('Domain files, by name.'),
  connections: z
    .record(z.string(), z.union([z.string(), connection]))
    .optional()
    .describe('Databases, each a URL or these settings.'),
  ...containmentSettings,
  allow: z
    .strictObject({
      scripts: z.boolean().optional().describe('Default: true on the embedded server, false on any other.'),
      hosts: z.array(host).optional().describe('What `http` tasks may reach: `host`, `host:port` or `*.domain`.'),
      env: z
        .array(variable)
        .optional()
        .describe('Variables that scripts and command agents get besides PATH, HOME and the like.'),
      workflows: names.optional().describe('The Temporal workflow types that a task may start. Default: any.'),
    })
    .optional(),
  constraints: constraintsSchema.optional().describe('Hold for every run. A plan or a caller can only tighten them.'),
  rates: z
    .strictObject({ cpuHour: usd, memoryGbHour: usd, storageGb: usd, networkGb: usd, approval: usd })
    .partial()
    .optional()
    .describe('US dollars, for estimates. Default 0.'),
  store: z.union([z.string(), store]).optional().describe('A location, or these settings.'),
  memory: z.boolean().optional().describe('Whether plans are remembered and drawn on. Default true.'),
  encoder: z
    .string()
    .min(1)
    .optional()
    .describe('A sentence encoder: a Hugging Face model with ONNX weights, or a folder.'),
  encryption: z
    .strictObject({
      keyEnv: variable.describe('The variable that holds the key for blobs and Temporal payloads.'),
      oldKeyEnvs: z.array(variable).optional().describe('Earlier keys, which only decrypt.'),
    })
    .optional(),
  ...teamSettings,
  worker: z
    .strictObject({
      heartbeatTimeout: duration
        .refine((seconds) => seconds >= 1, 'expected a second or more')
        .optional()
        .describe('How soon a dead worker is noticed. Default 10s.'),
      maxActivities: count.optional().describe('Tasks at once, and planning stages at once. Default 100.'),
      rollOverEvents: count.optional().describe('The history length at which a run continues as new. Default 4000.'),
      shutdownGrace: duration.optional().describe('How long tasks may go on after SIGTERM. Default 10s.'),
      healthPort: port.optional(),
      deployment: z
        .strictObject({
          name: z.string().regex(/^[^.]+$/, 'expected a name with no dot'),
          buildId: z.string().min(1).describe('`${NAME}` is a variable of the worker.'),
          pinned: z.boolean().optional().describe('Whether a run stays on the build that began it. Default true.'),
        })
        .optional()
        .describe("Turns on Temporal's worker deployment versioning."),
    })
    .optional(),
  telemetry: z
    .strictObject({
      logLevel: z.enum(['debug', 'info', 'warn', 'error', 'silent']).optional().describe('Default warn.'),
      metricsPort: port.optional().describe('Serves Prometheus metrics.'),
      otlpEndpoint: z.string().optional().describe('Receives OpenTelemetry traces.'),
    })
    .optional(),
  ...triggerSettings,
  webhooks: webhooksSchema,
  mcp: z
    .strictObject({
      answerGates: z.boolean().optional().describe('Lets `planwright mcp` answer gates. Default false.'),
    })
    .optional(),
});

export const configSchema = settings.superRefine(checkTriggers);

/** The configuration as it may be written. */
export type Settings = z.input<typeof configSchema>;
/** A program may read `secrets` as a list of names. Functions take `Settings`, in which a secret may be bound. */
export type ConfigFile = Omit<Settings, 'secrets'> & { secrets?: string[] };
export type WithSettings<Options> = Omit<Options, 'config'> & { config?: Settings };
export type ParsedConfig = z.output<typeof configSchema>;
export type McpServerConfig = z.output<typeof mcpServer>;
export type AgentConfig = z.output<typeof agent>;
export type ConnectionConfig = z.output<typeof connection>;
