// All of a worker's tools: built in, the user's own, and those of MCP servers, which start when they are first needed.
import type { ToolInfo } from '../../engine/catalog.js';
import { messageOf } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import type { Json, JsonObject } from '../../plan/json.js';
import { didYouMean } from '../../plan/suggest.js';
import { type McpHost, mcpServer } from '../mcp/server.js';
import { builtInTools } from './built-in.js';
import { type CallableTool, callable, type CallContext, type Tool } from '../define-tool.js';
import { toolsIn } from './modules.js';

export interface ToolListing {
  tools: Record<string, ToolInfo>;
  /** MCP servers that could not be reached, and why. */
  unavailable: Record<string, string>;
}

export interface Toolbox {
  add(tools: Tool[]): void;
  /**
   * With `wanted`, a list of tool names and patterns, starts only the servers that those need and fails if one is down.
   * Without it, tries them all. The same object comes back for as long as nothing changes.
   */
  list(wanted?: Iterable<string>): Promise<ToolListing>;
  call(name: string, input: JsonObject, context: CallContext): Promise<Json>;
  close(): Promise<void>;
}

export function openToolbox(host: McpHost, given: Tool[] = []): Toolbox {
  const added = [...given];
  let local: Promise<CallableTool[]> | undefined;
  let listing: ToolListing | undefined;
  let byName = new Map<string, CallableTool>();
  const changed = (): void => {
    listing = undefined;
  };
  const servers = Object.entries(host.config.mcpServers).map(([name, settings]) =>
    mcpServer(name, settings, host, changed),
  );

  async function loadLocal(): Promise<CallableTool[]> {
    const fromModules = await Promise.all(host.config.tools.map(toolsIn));
    const tools = [...builtInTools(host), ...[...new Set([...fromModules.flat(), ...added])].map(callable)];
    const names = new Set<string>();
    for (const { info } of tools) {
      if (names.has(info.name))
        throw new PlanwrightError('bad-config', `Two tools are named "${info.name}".`, { hint: 'Rename one.' });
      names.add(info.name);
    }
    return tools;
  }

  async function list(wanted?: Iterable<string>): Promise<ToolListing> {
    if (servers.length > 0) {
      const patterns = wanted && [...new Set(wanted)];
      const needed = servers.filter((server) => patterns?.some((pattern) => server.mayOffer(pattern)) ?? true);
      await Promise.all(needed.map((server) => (patterns ? server.require() : server.probe())));
    }
    local ??= loadLocal();
    const own = await local;
    if (listing) return listing;
    byName = new Map([...servers.flatMap((server) => server.tools()), ...own].map((tool) => [tool.info.name, tool]));
    const down = servers.filter((server) => server.failure() !== undefined);
    listing = {
      tools: Object.fromEntries([...byName].map(([name, tool]) => [name, tool.info])),
      unavailable: Object.fromEntries(down.map((server) => [server.name, messageOf(server.failure())])),
    };
    return listing;
  }

  return {
    list,
    add(tools) {
      added.push(...tools);
      local = undefined;
      changed();
    },
    async call(name, input, context) {
      if (!listing || !byName.has(name)) await list([name]);
      const tool = byName.get(name);
      if (tool) return tool.call(input, context);
      throw new PlanwrightError('unknown-tool', `This worker has no tool "${name}".`, {
        hint: didYouMean(name, [...byName.keys()]) ?? 'Give every worker on the task queue the same tools.',
      });
    },
    async close() {
      await Promise.all(servers.map((server) => server.close()));
    },
  };
}
