// What a coding agent needs of the sandbox: its model's hosts, its login and its settings.
import { readFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { own } from '../../plan/json.js';
import { homeFolder } from '../config/containment.js';
import type { Env } from '../config/index.js';
import type { AgentConfig } from '../config/schema.js';
import type { Needs } from '../sandbox/index.js';
import { PRESETS } from './presets.js';

interface Habits {
  /** The variable that names its folder, and where that is by default. */
  folder: [variable: string, inHome: string];
  /** Written when a login is renewed. */
  login: string[];
  /** Read only, since they can name programs that the user's own sessions would run. */
  settings: string[];
  hosts: string[];
  /** The variable that names a server in place of those. */
  server?: string;
}

const ANTHROPIC = ['api.anthropic.com', 'console.anthropic.com', 'platform.claude.com'];
const OPENAI = ['api.openai.com', 'auth.openai.com', 'chatgpt.com'];

const HABITS: Record<keyof typeof PRESETS, Habits> = {
  claude: {
    folder: ['CLAUDE_CONFIG_DIR', '.claude'],
    login: ['.credentials.json'],
    settings: ['settings.json', 'CLAUDE.md', 'agents', 'commands', 'skills'],
    hosts: ANTHROPIC,
    server: 'ANTHROPIC_BASE_URL',
  },
  codex: {
    folder: ['CODEX_HOME', '.codex'],
    login: ['auth.json'],
    settings: ['config.toml', 'AGENTS.md', 'prompts'],
    hosts: OPENAI,
  },
  pi: {
    folder: ['PI_CODING_AGENT_DIR', '.pi/agent'],
    login: ['auth.json'],
    settings: ['settings.json', 'models.json', 'AGENTS.md', 'bin', 'extensions', 'prompts', 'skills'],
    hosts: [...ANTHROPIC, ...OPENAI, 'generativelanguage.googleapis.com', 'openrouter.ai'],
  },
};

const MODEL_SERVER = /^[^#\n]*?base_?url"?\s*[:=]\s*["'](https?:[^"']+)/gim;

/** The worker's variables that it is given, besides those that every program gets. */
export function variablesOfAgent({ preset, env: listed = [] }: AgentConfig, env: Env): string[] {
  return [...(preset ? PRESETS[preset].env : []).filter((name) => env[name]), ...listed];
}

export async function needsOfAgent(agent: AgentConfig, env: Env): Promise<Needs & { env?: Record<string, string> }> {
  const secrets = variablesOfAgent(agent, env);
  const habits = own(HABITS, agent.preset ?? basename(agent.command?.[0] ?? ''));
  if (!habits) return { configured: true, secrets };
  const [variable, inHome] = habits.folder;
  const folder = resolve(env[variable] || join(homeFolder(env), inHome));
  const files = habits.settings.filter((name) => /\.(json|toml)$/.test(name));
  const texts = await Promise.all(files.map((name) => readFile(join(folder, name), 'utf8').catch(() => '')));
  const server = habits.server && env[habits.server];
  const urls = [
    server ?? '',
    ...[...texts.join('\n').replaceAll(',', '\n').matchAll(MODEL_SERVER)].map(([, url = '']) => url),
  ];
  const named = urls.filter((url) => URL.canParse(url)).map((url) => new URL(url).host);
  return {
    configured: true,
    secrets,
    hosts: [...(server ? [] : habits.hosts), ...named],
    own: { folder, login: habits.login, settings: habits.settings },
    // Otherwise claude keeps a file in the home folder itself.
    env: { [variable]: folder },
  };
}
