// How each coding agent's program is called, and what its stream of JSON events means.
import { z } from 'zod';
import type { Usage } from '../../engine/cost.js';

export interface Invocation {
  model?: string;
  capUsd?: number;
  readOnly?: boolean;
  /** It runs in Planwright's sandbox. */
  contained?: boolean;
}

/** What the events have told so far. */
export interface Told {
  text?: string;
  error?: string;
  costUsd?: number;
  usage?: Usage;
  /** It has asked for a tool, and so may have changed something. */
  acted?: boolean;
  /** It has said its last word. */
  ended?: boolean;
  capped?: boolean;
}

interface Preset {
  /** Each with its values. */
  options(call: Invocation): (string[] | false)[];
  /** The variables that hold its login and its settings. */
  env: string[];
  /** Whether it stops at `capUsd` by itself. */
  keepsCap?: true;
  /** Takes in one event, and gives the lines that are worth showing. */
  read(event: unknown, told: Told): string[];
}

const tokens = z.number().nonnegative().catch(0);
const dollars = z.number().nonnegative().optional().catch(undefined);
const input = z.record(z.string(), z.unknown()).optional();
const blocks = z.array(
  z.object({ type: z.string(), text: z.string().optional(), name: z.string().optional(), input, arguments: input }),
);

function readBlocks(content: z.output<typeof blocks>, told: Told): string[] {
  return content.flatMap(({ text, name, ...block }) => {
    if (name === undefined) return text ?? [];
    told.acted = true;
    const { command, file_path: file, path, pattern } = block.input ?? block.arguments ?? {};
    return [name, command ?? file ?? pattern ?? path].filter((word) => typeof word === 'string').join(': ');
  });
}

const claudeEvent = z.union([
  z.object({ type: z.literal('assistant'), message: z.object({ content: blocks }) }),
  z.object({
    type: z.literal('result'),
    subtype: z.string().optional(),
    is_error: z.boolean().optional(),
    result: z.string().optional(),
    errors: z.array(z.string()).optional(),
    total_cost_usd: dollars,
  }),
]);

const claude: Preset = {
  options: ({ model, capUsd, readOnly }) => [
    ['-p'],
    ['--verbose'],
    ['--output-format', 'stream-json'],
    ['--no-session-persistence'],
    readOnly ? ['--tools', 'Read,Grep,Glob'] : ['--permission-mode', 'acceptEdits'],
    !readOnly && ['--allowedTools', 'Bash'],
    model !== undefined && ['--model', model],
    capUsd !== undefined && ['--max-budget-usd', String(Math.max(0.0001, Math.floor(capUsd * 1e4 + 1e-6) / 1e4))],
  ],
  env: [
    'ANTHROPIC_API_KEY',
    'ANTHROPIC_AUTH_TOKEN',
    'ANTHROPIC_BASE_URL',
    'CLAUDE_CODE_OAUTH_TOKEN',
    'CLAUDE_CONFIG_DIR',
  ],
  keepsCap: true,
  read(given, told) {
    const event = claudeEvent.safeParse(given).data;
    if (event?.type !== 'result') return event ? readBlocks(event.message.content, told) : [];
    const { subtype, result, errors } = event;
    Object.assign(told, { text: result ?? '', ended: true, capped: subtype === 'error_max_budget_usd' });
    told.costUsd = event.total_cost_usd;
    // Called with `--output-format json`, it shows no tool call.
    told.acted ||= told.costUsd !== 0;
    if (event.is_error) told.error = result || errors?.join(' ') || subtype || 'It gave no reason.';
    return [];
  },
};

const codexEvent = z.object({
  type: z.string(),
  message: z.string().optional(),
  error: z.object({ message: z.string() }).optional(),
  item: z.object({ type: z.string(), text: z.string().optional(), command: z.string().optional() }).optional(),
  usage: z.object({ input_tokens: tokens, cached_input_tokens: tokens, output_tokens: tokens }).optional(),
});

const codex: Preset = {
  options: ({ model, readOnly, contained }) => [
    ['exec'],
    ['--json'],
    ['--ephemeral'],
    ['--skip-git-repo-check'],
    // Its own sandbox cannot start inside another.
    contained ? ['--sandbox', 'danger-full-access'] : ['--sandbox', readOnly ? 'read-only' : 'workspace-write'],
    model !== undefined && ['--model', model],
  ],
  env: ['OPENAI_API_KEY', 'CODEX_API_KEY', 'CODEX_HOME'],
  read(given, told) {
    const { type, message, error, item, usage } = codexEvent.safeParse(given).data ?? {};
    if (type === 'error' || type === 'turn.failed') told.error = error?.message ?? message;
    // An error that it got over, such as a lost connection, is no failure.
    if (type === 'turn.completed') Object.assign(told, { error: undefined, ended: true });
    if (usage) {
      const { input_tokens: inputTokens, output_tokens: outputTokens, cached_input_tokens: cachedInputTokens } = usage;
      told.usage = { inputTokens, outputTokens, cachedInputTokens };
    }
    if (item === undefined || item.type === 'error' || item.type === 'reasoning') return [];
    if (item.type === 'agent_message') {
      told.text = item.text;
      return [item.text ?? ''];
    }
    told.acted = true;
    return type === 'item.started' ? [item.command ?? item.type] : [];
  },
};

const piEvent = z.object({
  type: z.literal('message_end'),
  message: z.object({
    role: z.literal('assistant'),
    content: blocks,
    stopReason: z.string().optional(),
    errorMessage: z.string().optional(),
    usage: z.object({ cost: z.object({ total: dollars }) }).optional(),
  }),
});

const pi: Preset = {
  options: ({ model, readOnly }) => [
    ['-p'],
    ['--mode', 'json'],
    ['--no-session'],
    readOnly === true && ['--tools', 'read,grep,find,ls'],
    model !== undefined && ['--model', model],
  ],
  env: ['ANTHROPIC_API_KEY', 'OPENAI_API_KEY', 'GEMINI_API_KEY', 'OPENROUTER_API_KEY', 'PI_CODING_AGENT_DIR'],
  read(given, told) {
    const message = piEvent.safeParse(given).data?.message;
    if (!message) return [];
    const { content, stopReason, errorMessage, usage } = message;
    if (usage?.cost.total !== undefined) told.costUsd = (told.costUsd ?? 0) + usage.cost.total;
    told.text = content.flatMap(({ text }) => text ?? []).join('\n');
    // It exits with 0 whatever happened.
    told.error = stopReason === 'error' || stopReason === 'aborted' ? (errorMessage ?? stopReason) : undefined;
    told.ended = stopReason !== 'toolUse';
    return readBlocks(content, told);
  },
};

export const PRESETS = { claude, codex, pi };
