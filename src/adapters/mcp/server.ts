// One configured MCP server: connected on first use, and again whenever the connection has gone.
import type { McpServerConfig } from '../config/schema.js';
import type { Config, Env } from '../config/index.js';
import type { Redact } from '../secrets.js';
import type { CallableTool } from '../define-tool.js';
import type { Session } from './session.js';

/** How long a server that is down is left alone by those who can do without it. */
const REST_MS = 15_000;

export interface McpHost {
  workspace: string;
  env: Env;
  config: Config;
  redact: Redact;
}

export interface McpServer {
  name: string;
  mayOffer(pattern: string): boolean;
  /** As last listed. They outlive a connection. */
  tools(): CallableTool[];
  /** Why its tools could not be listed. */
  failure(): unknown;
  /** Lists its tools if that has not been done, or throws. */
  require(): Promise<void>;
  /** The same, but never throws, and waits only for the first try. */
  probe(): Promise<void>;
  close(): Promise<void>;
}

export function mcpServer(name: string, settings: McpServerConfig, host: McpHost, onChange: () => void): McpServer {
  const closing = new AbortController();
  let current: Promise<Session> | undefined;
  let tools: CallableTool[] | undefined;
  let failed: { cause: unknown; at: number } | undefined;

  function session(): Promise<Session> {
    if (current) return current;
    const forget = (): void => {
      if (current === opening) current = undefined;
    };
    const opening: Promise<Session> = import('./session.js').then(({ openSession }) =>
      openSession({
        name,
        settings,
        host,
        signal: closing.signal,
        onClose: forget,
        onTools(infos) {
          tools = infos.map((info) => ({ info, call: (input, context) => call(info.name, input, context) }));
          failed = undefined;
          onChange();
        },
      }),
    );
    opening.catch((cause: unknown) => {
      forget();
      if (!tools) failed = { cause, at: Date.now() };
      onChange();
    });
    current = opening;
    return opening;
  }

  const call = async (...request: Parameters<Session['call']>): ReturnType<Session['call']> =>
    (await session()).call(...request);

  return {
    name,
    mayOffer: (pattern) =>
      pattern.startsWith(`${name}.`) || (pattern.includes('*') && name.startsWith(pattern.split('*')[0] ?? '')),
    tools: () => tools ?? [],
    failure: () => failed?.cause,
    async require() {
      if (!tools) await session();
    },
    async probe() {
      if (tools || (failed && Date.now() - failed.at < REST_MS)) return;
      const tried = session().catch(() => undefined);
      if (!failed) await tried;
    },
    async close() {
      closing.abort();
      await (await current?.catch(() => undefined))?.close();
    },
  };
}
