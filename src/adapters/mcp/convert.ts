import type { CallToolResult, Tool as McpTool } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { matchesPattern, type ToolInfo } from '../../engine/catalog.js';
import { asText, canonical, type Json, type JsonObject, parsedOrText } from '../../plan/json.js';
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

export function isMcpTool(name: string, { mcpServers }: { mcpServers: object }): boolean {
  return Object.keys(mcpServers).some((server) => name.startsWith(`${server}.`));
}

function textOf({ content }: CallToolResult): string {
  return content.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n');
}

/** `{text}`, with `content` too when there is more than text. */
function contentOf(result: CallToolResult): JsonObject {
  const text = textOf(result);
  return result.content.every((block) => block.type === 'text') ? { text } : { text, content: result.content as Json };
}

/** What a plan gets: the structured result if there is one, else the content. */
export function outputOf(result: CallToolResult): Json {
  return result.structuredContent === undefined ? contentOf(result) : (result.structuredContent as Json);
}

/** What is kept of a call that a model made: the content and the structured result, since either can say more. */
export function wholeOutputOf(result: CallToolResult): Json {
  const structuredContent = result.structuredContent as Json | undefined;
  return structuredContent === undefined ? contentOf(result) : { ...contentOf(result), structuredContent };
}

const attachment = z.object({
  text: z.string().optional(),
  data: z.string().optional(),
  blob: z.string().optional(),
  mimeType: z.string().optional(),
  uri: z.string().optional(),
  name: z.string().optional(),
  description: z.string().optional(),
});
const contentBlock = attachment.extend({ type: z.string(), resource: attachment.optional() });
const wholeOutput = z.strictObject({
  text: z.string(),
  content: z.array(contentBlock).optional(),
  structuredContent: z.custom<Json>().optional(),
});

/** The kinds, and the size in base64, that the hosted providers take. */
const IMAGE_TYPES = new Set(['image/png', 'image/jpeg', 'image/gif', 'image/webp']);
const LARGEST_IMAGE = 5 * 1024 * 1024;

export interface Shown {
  text: string;
  images: { mimeType: string; data: string }[];
}

function shownBlock({ type, resource, ...fields }: z.output<typeof contentBlock>): string | Shown['images'][number] {
  const { text, blob, data = blob, mimeType = 'unknown type', uri, name, description } = resource ?? fields;
  if (type === 'resource_link') return `[A link: ${[name, uri, description].filter(Boolean).join(', ')}]`;
  if (text !== undefined) return uri === undefined ? text : `[${uri}]\n${text}`;
  if (data && IMAGE_TYPES.has(mimeType) && data.length <= LARGEST_IMAGE) return { mimeType, data };
  const size = `${Buffer.byteLength(data ?? '', 'base64')} bytes`;
  return `[Content that cannot be shown: ${[uri, mimeType, size].filter(Boolean).join(', ')}]`;
}

/** A whole output as a model is to see it. Bytes never appear as text. */
export function shownToModel(output: Json): Shown {
  const { data: whole } = wholeOutput.safeParse(output);
  if (!whole) return { text: asText(output), images: [] };
  const { text, content = [{ type: 'text', text }], structuredContent } = whole;
  const blocks = content.map(shownBlock);
  const texts = blocks.filter((block) => typeof block === 'string');
  // The protocol asks a server to repeat its structured result as text.
  const isRepeated = texts.some((each) => canonical(parsedOrText(each)) === canonical(structuredContent));
  if (structuredContent !== undefined && !isRepeated) texts.push(asText(structuredContent));
  return { text: texts.filter(Boolean).join('\n'), images: blocks.filter((block) => typeof block !== 'string') };
}
