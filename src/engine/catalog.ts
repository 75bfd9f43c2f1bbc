import { type JsonObject, own } from '../plan/json.js';
import type { Constraints } from '../plan/schema.js';
import type { Effort } from '../plan/chat.js';

export interface Placement {
  /** Where it runs. Absent means unknown, which satisfies no region constraint. */
  regions?: string[];
  compliance?: string[];
}

export interface ToolInfo extends Placement {
  name: string;
  description: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  writes: boolean;
  idempotent: boolean;
  /** The result depends on the arguments alone and comes at once, so calls may be merged and batched. */
  pure?: boolean;
  /** Runs inside the worker and sends nothing anywhere, so region, compliance and network rules do not apply. */
  local?: boolean;
  costUsd?: number;
  seconds?: number;
  /** Tools that take the same arguments and give the same result, among which the optimizer may choose. */
  alternatives?: string[];
  /** For plans that Planwright itself writes. Never offered to a model. */
  internal?: boolean;
}

/** US dollars per million tokens. */
export interface TokenRates {
  input: number;
  output: number;
  cachedInput?: number;
  cacheWrite?: number;
}

export interface Price extends TokenRates {
  /** US dollars for each request, whatever its size. */
  perRequest?: number;
  /** The rates for the whole of a request whose prompt has more tokens than `from`. */
  longPrompt?: TokenRates & { from: number };
}

export interface ModelInfo extends Placement {
  /** The name in the configuration. */
  name: string;
  /** `provider/model`, or the model's name on an OpenAI-compatible server. */
  id: string;
  /** Absent means unknown, which is never read as free. */
  price?: Price;
  /** The highest rates of the coming day, for a model whose price changes by the hour or the date. */
  peakPrice?: Price;
  contextWindow?: number;
  /** The coding agent that answers in place of a model, and reads the project by itself. */
  agent?: string;
  /** It is known to reason when no effort is set. */
  reasons?: boolean;
  effort?: Effort;
  reasoningTokens?: number;
}

export interface AgentInfo {
  name: string;
  kind: 'model' | 'command';
  /** A command agent with one reports what it spends. */
  preset?: string;
  description?: string;
  capabilities: string[];
  model?: string;
  tools: string[];
  maxTurns?: number;
  maxTokens?: number;
  effort?: Effort;
  /** The declared cost of one task of a command agent. */
  costUsd?: number;
  /** How many tasks it takes at once in one run. */
  maxParallel?: number;
}

export interface Rates {
  cpuHour: number;
  memoryGbHour: number;
  storageGb: number;
  networkGb: number;
  approval: number;
}

/** What a worker offers and allows, as plain data with no secret in it. */
export interface Catalog {
  tools: Record<string, ToolInfo>;
  models: Record<string, ModelInfo>;
  agents: Record<string, AgentInfo>;
  connections: Record<string, { writable: boolean }>;
  secrets: string[];
  /** For those of `secrets` that are bound. */
  secretHosts?: Record<string, string[]>;
  /** The bound secrets that a contained script may be given. */
  scriptSecrets?: string[];
  /** With `secretHosts`: the origins of remote databases and MCP servers. One is empty if it is not known here. */
  addresses?: Record<'connections' | 'servers', Record<string, string>>;
  /** Whether the programs that tasks start are contained. */
  sandbox?: boolean;
  allow: { scripts: boolean; hosts: string[]; workflows: string[] };
  /** The worker's own constraints. A plan or a caller can only tighten them. */
  constraints: Constraints;
  rates: Rates;
  /** MCP servers whose tools are missing from `tools` because they could not be reached, and why. */
  unavailable?: Record<string, string>;
}

const ROLES = new Set(['planner', 'simple', 'medium', 'complex']);

/** Finds a model by its configured name or its id. A role with no model of its own falls to `default`. */
export function findModel(catalog: Catalog, name = 'default'): ModelInfo | undefined {
  return (
    own(catalog.models, name) ??
    Object.values(catalog.models).find((model) => model.id === name) ??
    (ROLES.has(name) ? catalog.models['default'] : undefined)
  );
}

/** Whether `name` fits a pattern in which `*` stands for any text. */
export function matchesPattern(pattern: string, name: string): boolean {
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined) return pattern === name;
  if (!name.startsWith(first)) return false;
  let position = first.length;
  for (const part of rest) {
    const found = name.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return name.length - last.length >= position && name.endsWith(last);
}

export function matchesAny(patterns: readonly string[] | undefined, name: string): boolean {
  return patterns?.some((pattern) => matchesPattern(pattern, name)) ?? false;
}
