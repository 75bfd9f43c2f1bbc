import type { CallToolResult, Tool as McpTool } from '@modelcontextprotocol/client';
import { matchesPattern, type ToolInfo } from '../../engine/catalog.js';
import type { Json, JsonObject } from '../../plan/json.js';
import type { McpServerConfig } from '../config/schema.js';

/** The configuration has the last word. Where it is silent the server's annotations count, with the protocol's defaults. */
export function toolInfo(server: string, tool: McpTool, settings: McpServerConfig): ToolInfo {
  let declared: NonNullable<McpServerConfig['tools']>[string] = {};
  for (const [pattern, facts] of Object.entries(settings.tools ?? {})) {
    if (matchesPattern(pattern, tool.name)) declared = { ...declared, ...facts };
  }
  const { duration, writes = !tool.annotations?.readOnlyHint, idempotent, ...rest } = declared;
  return {
    ...rest,
    name: `${server}.${tool.name}`,
    description: tool.description ?? tool.title ?? '',
    inputSchema: tool.inputSchema as JsonObject,
    outputSchema: tool.outputSchema as JsonObject | undefined,
    writes,
    idempotent: idempotent ?? (!writes || tool.annotations?.idempotentHint === true),
    seconds: duration,
  };
}

export function textOf({ content }: CallToolResult): string {
  return content.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n');
}

/** The structured result if there is one. Else `{text}`, with `content` too when there is more than text. */
export function outputOf(result: CallToolResult): Json {
  if (result.structuredContent !== undefined) return result.structuredContent as Json;
  const text = textOf(result);
  return result.content.every((block) => block.type === 'text') ? { text } : { text, content: result.content as Json };
}
