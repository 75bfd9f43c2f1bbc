// The real claude, codex and pi, each with an empty home, a dummy key and a scripted model that streams on loopback.
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { text as textOf } from 'node:stream/consumers';
import { listen } from './http-server.js';

/** A shell command to run, a file to read, an answer, or an HTTP error. */
export type Move =
  | { run: string }
  | { read: string }
  | { say: string }
  | { status: number; body: unknown; headers?: object };
/** `results` has what the agent's tool calls have given so far. */
export type AgentScript = (prompt: string, results: string[]) => Move | Promise<Move>;

export const USAGE = { input_tokens: 10_000, output_tokens: 1000 };
export const MODELS = { claude: 'claude-sonnet-4-5', codex: 'gpt-5', pi: 'mock/m1' };

const strings = (value): string[] =>
  typeof value === 'string' ? [value] : value && typeof value === 'object' ? Object.values(value).flatMap(strings) : [];

function anthropicEvents(body, move, id: string) {
  const wanted = move.read ? 'Read' : 'Bash';
  const name = body.tools?.find((tool) => tool.name.toLowerCase() === wanted.toLowerCase())?.name ?? wanted;
  const input = move.read ? { [name === 'Read' ? 'file_path' : 'path']: move.read } : { command: move.run };
  const isCall = move.say === undefined;
  const [block, delta] = isCall
    ? [
        { type: 'tool_use', id: `toolu_${id}`, name, input: {} },
        { type: 'input_json_delta', partial_json: JSON.stringify(input) },
      ]
    : [
        { type: 'text', text: '' },
        { type: 'text_delta', text: move.say },
      ];
  const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: body.model, content: [] };
  return [
    { type: 'message_start', message: { ...message, usage: { ...USAGE, output_tokens: 1 } } },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: isCall ? 'tool_use' : 'end_turn' }, usage: USAGE },
    { type: 'message_stop' },
  ];
}

function responsesEvents(move, id: string) {
  const cmd = move.read ? `cat ${move.read}` : move.run;
  const item = cmd
    ? { type: 'function_call', call_id: id, name: 'exec_command', arguments: JSON.stringify({ cmd }) }
    : { type: 'message', role: 'assistant', id: `msg_${id}`, content: [{ type: 'output_text', text: move.say }] };
  const usage = { ...USAGE, total_tokens: USAGE.input_tokens + USAGE.output_tokens };
  return [
    { type: 'response.created', response: { id } },
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { id, usage } },
  ];
}

export async function startCodingAgents(script: AgentScript) {
  const requests: { prompt: string; results: string[]; body: any }[] = [];
  const server = createServer(async (request, response) => {
    const path = new URL(request.url, 'http://localhost').pathname;
    if (request.method !== 'POST' || !/\/(messages|responses)$/.test(path)) return void response.writeHead(404).end();
    const body = JSON.parse(await textOf(request));
    const parts = body.input ?? body.messages.flatMap(({ content }) => content);
    const isResult = ({ type }) => type === 'tool_result' || type === 'function_call_output';
    const results = parts.filter(isResult).map((part) => strings(part.output ?? part.content).join('\n'));
    const prompt = strings(parts.filter((part) => !isResult(part))).join('\n');
    const id = String(requests.push({ prompt, results, body }));
    const move = await script(prompt, results);
    if ('status' in move) {
      response.writeHead(move.status, { 'content-type': 'application/json', ...move.headers });
      return void response.end(JSON.stringify(move.body));
    }
    const events = body.input ? responsesEvents(move, id) : anthropicEvents(body, move, id);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
  });
  const { url, close } = await listen(server);

  // Codex's sandbox refuses a home in the temporary folder.
  const home = await mkdtemp(join('/var/tmp', 'planwright-agent-home-'));
  const cost = { input: 3, output: 15, cacheRead: 0, cacheWrite: 0 };
  const files = {
    '.codex/config.toml': `model = "${MODELS.codex}"
model_provider = "mock"
check_for_update_on_startup = false
analytics = { enabled = false }
feedback = { enabled = false }
features = { plugins = false, apps = false }

[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`,
    '.pi/agent/models.json': JSON.stringify({
      providers: { mock: { baseUrl: url, api: 'anthropic-messages', apiKey: 'dummy', models: [{ id: 'm1', cost }] } },
    }),
    '.pi/agent/settings.json': JSON.stringify({ retry: { enabled: false, provider: { maxRetries: 0 } } }),
  };
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(home, path)), { recursive: true });
    await writeFile(join(home, path), text);
  }
  const offline = {
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_MAX_RETRIES: '0',
    DISABLE_AUTOUPDATER: '1',
    DISABLE_TELEMETRY: '1',
    PI_OFFLINE: '1',
    PI_TELEMETRY: '0',
    PI_SKIP_VERSION_CHECK: '1',
  };
  const keys = { ANTHROPIC_API_KEY: 'dummy-key-for-tests', OPENAI_API_KEY: 'dummy-key-for-tests' };
  return {
    requests,
    /** For the worker. */
    env: { HOME: home, ANTHROPIC_BASE_URL: url, ...keys, ...offline },
    /** An entry for the configuration's `agents`. */
    entry: (preset: keyof typeof MODELS, settings = {}) => ({
      preset,
      env: Object.keys(offline),
      ...settings,
    }),
    close: () => Promise.all([close(), rm(home, { recursive: true, force: true })]),
  };
}
