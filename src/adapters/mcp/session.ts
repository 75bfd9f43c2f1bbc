import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type CallToolResult,
  Client,
  type ClientOptions,
  type Tool as McpTool,
  ProtocolError,
  ProtocolErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client';
import type { ToolInfo } from '../../engine/catalog.js';
import { checkJsonSchema, schemaFault } from '../../engine/validator/json-schema.js';
import { tailOf } from '../../plan/characters.js';
import { PlanwrightError } from '../../plan/failure.js';
import { clip, type Json, type JsonObject } from '../../plan/json.js';
import type { McpServerConfig } from '../config/schema.js';
import { expandValues, expandVariables } from '../config/variables.js';
import { minimalEnv } from '../process.js';
import { variablesOfServer } from '../bound-secrets.js';
import { sandboxFor } from '../sandbox/index.js';
import { reasonOf } from '../system-error.js';
import type { CallContext } from '../define-tool.js';
import { VERSION } from '../version.js';
import { outputOf, shownToModel, toolInfo, wholeOutputOf } from './convert.js';
import { marked, markedResponse, unmarked, unmarkedText } from './long-marks.js';
import type { McpHost } from './server.js';
import { type StdioTransport, stdioTransport } from './stdio.js';

export interface SessionOptions {
  name: string;
  settings: McpServerConfig;
  host: McpHost;
  signal: AbortSignal;
  onTools(this: void, tools: ToolInfo[]): void;
  onClose(this: void): void;
}

export interface Session {
  call(tool: string, input: JsonObject, context: CallContext): Promise<Json>;
  close(): Promise<void>;
}

/** The SDK would give up on a call after a minute. The task's timeout, which aborts the signal, is the only limit. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;
const STREAM_ENDED = 'The connection ended before the reply.';
const REFUSED_UNRUN: number[] = [ProtocolErrorCode.InvalidParams, ProtocolErrorCode.MethodNotFound];

type Wire = StdioTransport | StreamableHTTPClientTransport;

/** The SDK's own would take a long integer for text, and puts no bound on a pattern. */
const jsonSchemaValidator: NonNullable<ClientOptions['jsonSchemaValidator']> = {
  getValidator<T>(given: object) {
    const schema = unmarked(given, JSON.parse) as JsonObject;
    const fault = schemaFault(schema);
    if (fault !== undefined) throw new Error(fault);
    return (data: unknown) => {
      const faults = checkJsonSchema(schema, unmarked(data));
      if (faults.length > 0) return { valid: false, data: undefined, errorMessage: faults.join('; ') };
      return { valid: true, data: data as T, errorMessage: undefined };
    };
  },
};

function exactResult(result: CallToolResult): CallToolResult {
  try {
    return unmarked(result);
  } catch (thrown) {
    if (!(thrown instanceof PlanwrightError)) throw thrown;
    throw new PlanwrightError('too-deep', thrown.message, { hint: thrown.hint, effect: 'unknown' });
  }
}

async function httpTransport({ name, settings, host }: SessionOptions): Promise<Wire> {
  const { fetchOnce, statusFailure } = await import('../http/wire.js');
  const setting = `The MCP server "${name}"`;
  const transport = new StreamableHTTPClientTransport(new URL(expandVariables(settings.url ?? '', host.env, setting)), {
    requestInit: { headers: expandValues(settings.headers, host.env, setting) },
    async fetch(url, init = {}) {
      const body = typeof init.body === 'string' ? unmarkedText(init.body) : init.body;
      const response = await fetchOnce(new URL(url), { ...init, body }, host.env);
      // The SDK's error would leave out Retry-After.
      if (init.method !== 'POST' || ![429, 503].includes(response.status)) return markedResponse(response);
      await response.body?.cancel();
      throw statusFailure(setting, response, '');
    },
  });
  // The SDK leaves a request pending for ever when its stream breaks off. A reply to one that has ended is ignored.
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (!('method' in message && 'id' in message)) return send(message, options);
    const error = { code: ProtocolErrorCode.InternalError, message: STREAM_ENDED };
    return send(message, {
      ...options,
      onRequestStreamEnd: () => transport.onmessage?.({ jsonrpc: '2.0', id: message.id, error }),
    });
  };
  return transport;
}

function transportOf(options: SessionOptions): Promise<Wire> | Wire {
  const { name, settings, host } = options;
  if (settings.type === 'sse') {
    throw new PlanwrightError('mcp-unavailable', `The MCP server "${name}" uses the retired SSE transport.`, {
      hint: 'Give the url of its streamable HTTP endpoint, with "type: http".',
    });
  }
  if (settings.command === undefined) return httpTransport(options);
  const setting = `The MCP server "${name}"`;
  const expand = (text: string): string => expandVariables(text, host.env, setting);
  return stdioTransport({
    command: [settings.command, ...(settings.args ?? [])].map(expand),
    cwd: resolve(dirname(host.config.file), expand(settings.cwd ?? '.')),
    env: { ...minimalEnv(host.env, host.config.allow.env), ...expandValues(settings.env, host.env, setting) },
    sandbox: sandboxFor(host, { configured: true, serves: true, secrets: variablesOfServer(settings) }),
  });
}

function explain(thrown: unknown, transport: Wire, { redact }: McpHost): string {
  const log = 'log' in transport ? tailOf(redact(transport.log()).trim(), 1000) : '';
  const status = thrown instanceof SdkHttpError ? `HTTP ${thrown.status}: ` : '';
  return `${status}${clip(redact(reasonOf(thrown)), 1000)}${log && `\nIt logged: ${log}`}`;
}

function denialOf(transport: Wire, said: string, { redact }: McpHost): string | undefined {
  return ('denials' in transport && redact(transport.denials(said).join(' '))) || undefined;
}

function startFailure(thrown: unknown, transport: Wire, { name, host }: SessionOptions): PlanwrightError {
  const refused = thrown instanceof SdkHttpError && thrown.status < 500;
  const known = thrown instanceof PlanwrightError ? thrown : undefined;
  const ofSandbox = known?.code === 'sandbox-unavailable' || known?.hint?.includes('sandbox') ? known.hint : undefined;
  const denial = ofSandbox ?? denialOf(transport, reasonOf(thrown), host);
  return new PlanwrightError(
    'mcp-unavailable',
    // Those who list the servers that are down show only the message.
    `The MCP server "${name}" is not available: ${explain(thrown, transport, host)}${denial ? `\n${denial}` : ''}`,
    {
      hint: `Check mcpServers.${name} in the configuration.`,
      retryable: known?.retryable ?? !refused,
      retryAfterSeconds: known?.retryAfterSeconds,
    },
  );
}

function callFailure(tool: string, thrown: unknown, transport: Wire, host: McpHost): PlanwrightError {
  if (thrown instanceof PlanwrightError) return thrown;
  if (thrown instanceof ProtocolError && thrown.message !== STREAM_ENDED) {
    const message = `The tool ${tool} failed: ${clip(host.redact(thrown.message), 2000)}`;
    // The SDK reports a result that breaks the tool's own schema with the code for bad arguments.
    if (/structured content/i.test(thrown.message))
      return new PlanwrightError('bad-tool-result', message, { effect: 'unknown' });
    if (REFUSED_UNRUN.includes(thrown.code)) return new PlanwrightError('bad-arguments', message);
    return new PlanwrightError('tool-failed', message, {
      retryable: true,
      effect: 'partial',
      hint: denialOf(transport, message, host),
    });
  }
  const said = explain(thrown, transport, host);
  if (thrown instanceof SdkHttpError && thrown.status < 500) {
    // A server that has restarted no longer knows the session. The protocol says 404; the official servers say 400.
    const retryable = [400, 404, 408].includes(thrown.status);
    return new PlanwrightError('mcp-unavailable', `The server of the tool ${tool} refused the call: ${said}`, {
      retryable,
    });
  }
  return new PlanwrightError('interrupted', `The tool ${tool} gave no reply: ${said}`, {
    retryable: true,
    effect: 'unknown',
  });
}

async function connect(
  options: SessionOptions,
  mode: 'legacy' | 'auto',
): Promise<{ client: Client; transport: Wire; tools: McpTool[] }> {
  const transport = await transportOf(options);
  const client = new Client(
    { name: 'planwright', version: VERSION },
    { versionNegotiation: { mode }, listMaxPages: 1000, jsonSchemaValidator },
  );
  const limits = { timeout: (options.settings.startTimeout ?? 60) * 1000, signal: options.signal };
  try {
    await client.connect(transport, limits);
    return {
      client,
      transport,
      tools: client.getServerCapabilities()?.tools ? (await client.listTools(undefined, limits)).tools : [],
    };
  } catch (thrown) {
    await transport.close();
    // Some older servers exit when they are probed, so the 2026 handshake is only for those that refuse the earlier one.
    const refusedHandshake =
      thrown instanceof ProtocolError || (thrown instanceof SdkHttpError && thrown.status === 400);
    if (mode === 'legacy' && refusedHandshake) return connect(options, 'auto');
    throw startFailure(thrown, transport, options);
  }
}

export async function openSession(options: SessionOptions): Promise<Session> {
  const { name, settings, host, onTools, onClose } = options;
  const { client, transport, tools } = await connect(options, 'legacy');
  const announce = (listed: McpTool[]): void =>
    onTools(listed.map((tool) => toolInfo(name, unmarked(tool, JSON.parse), settings)));
  announce(tools);
  // oxlint-disable-next-line unicorn/prefer-add-event-listener -- the SDK's only hook
  client.onclose = onClose;
  client.setNotificationHandler('notifications/tools/list_changed', async () => {
    announce((await client.listTools(undefined, { cacheMode: 'refresh' })).tools);
  });
  let calls = 0;
  let stale = false;

  async function request(
    tool: string,
    input: JsonObject,
    { signal, idempotencyKey }: CallContext,
  ): Promise<CallToolResult> {
    const params = {
      name: tool.slice(name.length + 1),
      arguments: marked(input),
      _meta: { 'planwright/idempotencyKey': idempotencyKey },
    };
    calls++;
    try {
      return exactResult(await client.callTool(params, { signal, timeout: NO_TIMEOUT_MS }));
    } catch (thrown) {
      stale ||= thrown instanceof SdkHttpError && thrown.status < 500;
      throw callFailure(tool, thrown, transport, host);
    } finally {
      if (stale) onClose();
      // Closing sooner would turn other calls' clean refusals into unknown outcomes.
      if (--calls === 0 && stale) await client.close();
    }
  }

  return {
    async call(tool, input, context) {
      const result = await request(tool, input, context);
      if (!result.isError) return context.forModel ? wholeOutputOf(result) : outputOf(result);
      const said = clip(host.redact(shownToModel(wholeOutputOf(result)).text), 2000);
      // The official servers report refused arguments and unknown tools this way, not as errors of the protocol.
      if (/^(MCP error -32602: )?(Input validation error|Tool \S+ not found)/.test(said)) {
        throw new PlanwrightError('bad-arguments', `The tool ${tool} refused the call: ${said}`);
      }
      throw new PlanwrightError('tool-failed', `The tool ${tool} failed: ${said}`, {
        retryable: true,
        effect: 'partial',
        hint: denialOf(transport, said, host),
      });
    },
    async close() {
      if ('terminateSession' in transport) {
        await Promise.race([
          transport.terminateSession().catch(() => undefined),
          sleep(1000, undefined, { ref: false }),
        ]);
      }
      await client.close();
    },
  };
}
