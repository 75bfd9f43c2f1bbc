import { pathToFileURL } from 'node:url';
import { messageOf } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { codeOf } from '../system-error.js';
import { isTool, type Tool } from '../define-tool.js';

/** Every tool that the module exports, alone or in a list. */
export async function toolsIn(path: string): Promise<Tool[]> {
  const module = (await import(pathToFileURL(path).href).catch((cause: unknown) => {
    const hint =
      codeOf(cause) === 'ERR_UNKNOWN_FILE_EXTENSION'
        ? 'Compile it to JavaScript, or use Node 22.18 or later, which runs TypeScript.'
        : 'Check `tools` in the configuration, and that the packages which the module imports are installed.';
    throw new PlanwrightError('bad-config', `The tool module ${path} cannot be loaded: ${messageOf(cause)}`, { hint });
  })) as Record<string, unknown>;
  const tools = Object.values(module).flat().filter(isTool);
  if (tools.length > 0) return [...new Set(tools)];
  throw new PlanwrightError('bad-config', `The module ${path} exports no tool.`, {
    hint: 'Write `export const myTool = defineTool({ name, description, input, run })`.',
  });
}
