import type { CallToolResult, McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { explain } from '../errors.js';

interface ToolSpec<Shape extends z.ZodRawShape> {
  description: string;
  input: Shape;
  /** It changes nothing and spends nothing, so an assistant may call it without asking. */
  readOnly?: boolean;
  run(args: z.output<z.ZodObject<Shape>>, signal: AbortSignal): Promise<object> | object;
}

export type AddTool = <Shape extends z.ZodRawShape>(name: string, spec: ToolSpec<Shape>) => void;

/** Every result is one JSON object, and every failure has the diagnostics that `--json` prints. */
export function toolsOf(server: McpServer): AddTool {
  return (name, { description, input, readOnly = false, run }) => {
    const inputSchema: z.ZodType = z.strictObject(input);
    server.registerTool(
      name,
      { description, inputSchema, annotations: { readOnlyHint: readOnly } },
      async (args, context) => {
        try {
          return resultOf(await run(args as Parameters<typeof run>[0], context.mcpReq.signal));
        } catch (thrown) {
          const { code, message, hint, diagnostics } = explain(thrown);
          return { ...resultOf({ ok: false, error: { code, message, hint }, diagnostics }), isError: true };
        }
      },
    );
  };
}

function resultOf(value: object): CallToolResult {
  const text = JSON.stringify(value);
  return { content: [{ type: 'text', text }], structuredContent: JSON.parse(text) };
}
