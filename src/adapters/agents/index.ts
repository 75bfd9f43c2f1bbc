// One call of a coding agent's program: what it said, what it cost, and why it failed.
import { costAt, type Usage } from '../../engine/cost.js';
import { tailOf } from '../../plan/characters.js';
import { PlanwrightError } from '../../plan/failure.js';
import { clip } from '../../plan/json.js';
import { usd } from '../../text/format.js';
import type { AgentConfig } from '../config/schema.js';
import { listedCost } from '../models/prices.js';
import { exitFailure, minimalEnv, type ProcessResult, runProcess } from '../process.js';
import { sandboxFor } from '../sandbox/index.js';
import { redactor, secretValues } from '../secrets.js';
import type { Services } from '../services.js';
import { needsOfAgent } from './needs.js';
import { type Invocation, PRESETS, type Told } from './presets.js';
import { limitEndsIn } from './usage-limit.js';

export interface AgentCall extends Invocation {
  /** As configured. */
  name: string;
  prompt: string;
  cwd: string;
  env?: Record<string, string>;
  signal: AbortSignal;
  /** Told what it says and does, as that happens. Secrets are redacted. */
  onLine?(this: void, line: string): void;
}

export interface AgentReport {
  text: string;
  /** Absent if it reported none, or only tokens that have no known price. */
  costUsd?: number;
  tokens?: Usage;
  /** Its code is `over-allowance` if the agent was stopped at its cap. */
  failure?: PlanwrightError;
}

const REFUSED = /\b40[13]\b|invalid (?:x-)?api[ -]key|authentication|unauthorized|not logged in|\/login/i;

/** `{goal}` and `{model}` stand only for whole arguments, so that neither can land inside shell text. */
function filledIn(command: string[], { prompt, model }: AgentCall): string[] {
  return command.flatMap((argument, index) => {
    // A goal such as "- fix the tests" must not be read as an option.
    if (argument === '{goal}') return prompt.startsWith('-') ? ` ${prompt}` : prompt;
    if (argument === '{model}') return model ?? [];
    return model === undefined && argument.startsWith('-') && command[index + 1] === '{model}' ? [] : argument;
  });
}

/** A preset adds those of its options that the command does not have. */
function commandOf({ preset, command = preset ? [preset] : [] }: AgentConfig, call: AgentCall): string[] {
  const given = new Set(command.map((argument) => argument.split('=')[0]));
  if (given.has('{model}')) given.add('--model');
  const options = preset ? PRESETS[preset].options(call) : [];
  return [...filledIn(command, call), ...options.flatMap((option) => (option && !given.has(option[0]) ? option : []))];
}

function eventsIn(text: string): unknown[] | undefined {
  try {
    return /^\s*[{[]/.test(text) ? [JSON.parse(text) as unknown].flat() : undefined;
  } catch {
    return undefined;
  }
}

async function costOf({ costUsd, usage }: Told, { price }: AgentConfig, model = ''): Promise<number | undefined> {
  if (usage === undefined) return costUsd;
  return price ? costAt(price, usage) : listedCost(usage, model, 'openai');
}

async function failureOf(
  { redact }: Services,
  { preset }: AgentConfig,
  { name, capUsd = 0 }: AgentCall,
  told: Told,
  ended: ProcessResult | PlanwrightError,
): Promise<PlanwrightError | undefined> {
  const label = `The agent "${name}"`;
  if (told.capped) {
    return new PlanwrightError('over-allowance', `${label} was stopped at its cap of ${usd(capUsd)}.`, {
      effect: 'partial',
      hint: `Raise the budget, or set the cap with agents.${name}.costUsd.`,
    });
  }
  if (ended instanceof PlanwrightError) return ended;
  if (told.error === undefined && ended.exitCode === 0) return undefined;
  const said = redact(told.error ?? `${tailOf(ended.stdout, 4000)}\n${tailOf(ended.stderr, 4000)}`);
  const retryAfterSeconds = await limitEndsIn(said);
  if (told.error === undefined) {
    const { code, message, hint, retryable, effect } = exitFailure(label, ended, redact);
    return new PlanwrightError(code, message, { hint, retryable, effect, retryAfterSeconds });
  }
  const isRefused = retryAfterSeconds === undefined && REFUSED.test(said);
  const message = `${label} ${retryAfterSeconds ? 'is at a usage limit' : 'failed'}: ${clip(said.trim(), 1500)}`;
  return new PlanwrightError(retryAfterSeconds ? 'usage-limit' : 'agent-failed', message, {
    retryable: !isRefused,
    retryAfterSeconds,
    effect: told.acted ? 'partial' : 'none',
    hint:
      ended.denied ?? (isRefused ? `Log in to ${preset} as the worker's user, or give the worker its key.` : undefined),
  });
}

/** A failure is part of the report, since a call that fails has a cost too. */
export async function callAgent(services: Services, agent: AgentConfig, call: AgentCall): Promise<AgentReport> {
  const { config, redact } = services;
  const preset = agent.preset && PRESETS[agent.preset];
  const told: Told = {};
  // A key of several lines arrives one line at a time.
  const redactLines = redactor(secretValues(config, services.env).flatMap((secret) => secret.split(/\r?\n/)));
  const overCap = new AbortController();
  function onLine(line: string, stream: 'stdout' | 'stderr'): void {
    const events = preset && stream === 'stdout' ? eventsIn(line) : undefined;
    const shown = events ? events.flatMap((event) => preset?.read(event, told) ?? []) : [line];
    // A preset's stderr holds notices, which would bury its work. They are shown if it fails without a reason.
    if (!preset || stream === 'stdout') for (const text of shown) call.onLine?.(redactLines(redact(text)));
    if (preset?.keepsCap || told.ended || (told.costUsd ?? 0) < (call.capUsd ?? Infinity)) return;
    told.capped = true;
    overCap.abort();
  }
  const needs = config.sandbox && (await needsOfAgent(agent, services.env));
  const ended = await runProcess({
    command: commandOf(agent, { ...call, contained: needs !== undefined }),
    sandbox: sandboxFor(services, { ...needs, inCopy: call.readOnly }),
    cwd: call.cwd,
    env: {
      ...minimalEnv(services.env, [...config.allow.env, ...(preset?.env ?? []), ...(agent.env ?? [])]),
      ...needs?.env,
      ...call.env,
    },
    stdin: agent.command?.includes('{goal}') ? undefined : call.prompt,
    signal: AbortSignal.any([call.signal, overCap.signal]),
    // pi repeats the whole message with every token, so a stream of events is read and not kept.
    keepLast: preset && 1024 * 1024,
    onLine,
  }).catch((thrown: unknown) => {
    if (thrown instanceof PlanwrightError) return thrown;
    throw thrown;
  });
  const stdout = ended instanceof PlanwrightError ? '' : ended.stdout;
  if (!(ended instanceof PlanwrightError) && ended.denied) call.onLine?.(redact(ended.denied));
  // One document over several lines.
  if (preset && Object.keys(told).length === 0) for (const event of eventsIn(stdout) ?? []) preset.read(event, told);
  return {
    text: (told.text ?? (told.ended ? '' : stdout)).trim(),
    costUsd: await costOf(told, agent, call.model),
    tokens: told.usage,
    failure: await failureOf(services, agent, call, told, ended),
  };
}
