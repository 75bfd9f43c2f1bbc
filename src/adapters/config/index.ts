import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import type { Rates } from '../../engine/catalog.js';
import { type Checked, hasErrors } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { mapValues } from '../../plan/json.js';
import type { Constraints } from '../../plan/schema.js';
import { decodeBytes } from '../../sources/document/decode.js';
import { readDocument, readValue } from '../../sources/document/index.js';
import { readBytes } from '../files.js';
import { homeOf, worktreesOf } from '../home.js';
import { type Containment, containmentOf } from './containment.js';
import {
  type AgentConfig,
  type ConfigFile,
  type Settings,
  type WithSettings,
  configSchema,
  type ConnectionConfig,
  type McpServerConfig,
  mcpServersSchema,
  type ParsedConfig,
} from './schema.js';
import type { TriggerConfig } from './triggers.js';
import type { Env } from './variables.js';

export { type ConfigFile, configSchema, type Env, type WithSettings };

const FILE_NAMES = ['planwright.config.yaml', 'planwright.config.yml', 'planwright.config.json'] as const;
const KEY_VARIABLE = 'PLANWRIGHT_ENCRYPTION_KEY';
const SIGNING_VARIABLE = 'PLANWRIGHT_SIGNING_KEY';

export interface ConfigOptions {
  workspace: string;
  env: Env;
  configFile?: string;
  /** Used in place of the file. */
  config?: Settings;
  /** Whether the worker serves the project's own server. Default: when TEMPORAL_ADDRESS is not set. */
  embedded?: boolean;
}

/** With defaults filled in, times in seconds and paths absolute. */
export interface Config
  extends Containment, Pick<ParsedConfig, 'models' | 'encryption' | 'signing' | 'server' | 'identity'> {
  /** The configuration file, whether or not it exists. */
  file: string;
  /** Everything that a worker reads when it starts. */
  files: string[];
  home: string;
  tools: string[];
  mcpServers: Record<string, McpServerConfig>;
  agents: Record<string, AgentConfig>;
  phases?: ParsedConfig['phases'];
  /** Read it with `worktreesIn`. */
  worktrees?: string;
  delegation: 'cheapest' | 'first';
  domains: Record<string, string>;
  plans?: Record<string, string>;
  triggers?: Record<string, TriggerConfig>;
  connections: Record<string, ConnectionConfig>;
  allow: { scripts: boolean; hosts: string[]; env: string[]; workflows: string[] };
  constraints: Constraints;
  rates: Rates;
  store: { location: string; endpoint?: string; region?: string; cacheMb: number };
  /** Default: true. */
  memory?: boolean;
  /** A model's name, or the path of a folder. */
  encoder?: string;
  /** Whether the Temporal server is the project's own. */
  embedded?: boolean;
  worker: {
    heartbeatTimeout: number;
    maxActivities: number;
    rollOverEvents: number;
    shutdownGrace: number;
    healthPort?: number;
    deployment?: NonNullable<ParsedConfig['worker']>['deployment'];
  };
  telemetry: NonNullable<ParsedConfig['telemetry']>;
  webhooks: NonNullable<ParsedConfig['webhooks']>;
  mcp: { answerGates: boolean };
}

/** The files that steer a worker, or would if they existed. */
export function configurationFiles({ files, plans = {} }: Config, workspace: string): string[] {
  return [...new Set([...files, ...Object.values(plans), ...FILE_NAMES.map((name) => join(workspace, name))])];
}

function findConfigFile(workspace: string): string | undefined {
  const [file, other] = FILE_NAMES.map((name) => join(workspace, name)).filter((path) => existsSync(path));
  if (other === undefined) return file;
  throw new PlanwrightError('bad-config', `There are two configuration files: ${file} and ${other}.`, {
    hint: 'Remove one, or choose one with --config.',
  });
}

/** The value, or else `bad-config`. */
export function accepted<T>({ value, diagnostics }: Checked<T>, what = 'The configuration'): T {
  if (value !== undefined && !hasErrors(diagnostics)) return value;
  const { message, hint } = PlanwrightError.from(diagnostics);
  throw new PlanwrightError('bad-config', `${what} is not valid: ${message}`, { hint, diagnostics });
}

async function read<T>(file: string, schema: z.ZodType<T>): Promise<T> {
  const content = await readBytes(file).catch(({ message, hint }: PlanwrightError) => {
    throw new PlanwrightError('bad-config', message, { hint });
  });
  const onlyComments = decodeBytes(content)
    ?.text.split('\n')
    .every((line) => /^\s*(#|$)/.test(line));
  return accepted(readDocument(onlyComments ? '{}' : content, schema, file));
}

function storeOf(given: ParsedConfig['store'], folder: string, home: string, options: ConfigOptions): Config['store'] {
  const settings = typeof given === 'string' ? { location: given } : given;
  const override = options.env['PLANWRIGHT_STORE'];
  const location = override || settings?.location || join(home, 'store');
  const isUrl = location.includes('://');
  return {
    ...settings,
    location: isUrl ? location : resolve(override ? options.workspace : folder, location),
    cacheMb: settings?.cacheMb ?? 32,
  };
}

/** Fails with `bad-config`, whose diagnostics give every problem with its line. */
export async function loadConfig(options: ConfigOptions): Promise<Config> {
  const { workspace, env, embedded = !env['TEMPORAL_ADDRESS']?.trim() } = options;
  const named = options.configFile ?? env['PLANWRIGHT_CONFIG'];
  const found = named ? resolve(workspace, named) : findConfigFile(workspace);
  const file = found ?? resolve(workspace, FILE_NAMES[0]);
  const given =
    options.config || !found ? accepted(readValue(options.config ?? {}, configSchema)) : await read(file, configSchema);

  const folder = dirname(file);
  const home = homeOf(workspace, env);
  const tools = (given.tools ?? []).map((path) => resolve(folder, path));
  const domains = mapValues(given.domains, (path) => resolve(folder, path));
  const files = [file, ...tools, ...Object.values(domains)];
  let servers = given.mcpServers ?? {};
  if (typeof servers === 'string') {
    const path = resolve(folder, servers);
    files.push(path);
    servers = (await read(path, z.looseObject({ mcpServers: mcpServersSchema }))).mcpServers;
  }
  const { allow, worker, rates } = given;
  return {
    file,
    files,
    home,
    tools,
    domains,
    plans: mapValues(given.plans, (path) => resolve(folder, path)),
    triggers: given.triggers ?? {},
    models: given.models,
    mcpServers: Object.fromEntries(Object.entries(servers).filter(([, server]) => !server.disabled)),
    agents: given.agents ?? {},
    phases: given.phases,
    worktrees: worktreesOf(workspace, env),
    delegation: given.delegation ?? 'cheapest',
    connections: mapValues(given.connections, (entry) => (typeof entry === 'string' ? { url: entry } : entry)),
    ...containmentOf(given, allow?.hosts ?? [], folder, env),
    allow: {
      scripts: allow?.scripts ?? embedded,
      hosts: allow?.hosts ?? [],
      env: allow?.env ?? [],
      workflows: allow?.workflows ?? ['*'],
    },
    constraints: given.constraints ?? {},
    rates: {
      cpuHour: rates?.cpuHour ?? 0,
      memoryGbHour: rates?.memoryGbHour ?? 0,
      storageGb: rates?.storageGb ?? 0,
      networkGb: rates?.networkGb ?? 0,
      approval: rates?.approval ?? 0,
    },
    store: storeOf(given.store, folder, home, options),
    memory: given.memory,
    encoder:
      given.encoder && existsSync(resolve(folder, given.encoder)) ? resolve(folder, given.encoder) : given.encoder,
    encryption: given.encryption ?? (env[KEY_VARIABLE] ? { keyEnv: KEY_VARIABLE } : undefined),
    embedded,
    server: given.server,
    identity: given.identity,
    signing: given.signing ?? (env[SIGNING_VARIABLE] ? { keyEnv: SIGNING_VARIABLE } : undefined),
    worker: {
      heartbeatTimeout: worker?.heartbeatTimeout ?? 10,
      maxActivities: worker?.maxActivities ?? 100,
      rollOverEvents: worker?.rollOverEvents ?? 4000,
      shutdownGrace: worker?.shutdownGrace ?? 10,
      healthPort: worker?.healthPort,
      deployment: worker?.deployment,
    },
    telemetry: given.telemetry ?? {},
    webhooks: given.webhooks ?? [],
    mcp: { answerGates: given.mcp?.answerGates ?? false },
  };
}
