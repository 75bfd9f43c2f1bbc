import { stat } from 'node:fs/promises';
import { z } from 'zod';
import { PlanwrightError } from '../../plan/failure.js';
import { writeJson } from '../../plan/json-text.js';
import { LIMITS } from '../../plan/limits.js';
import { json } from '../../plan/schema.js';
import { decodeText } from '../../sources/document/index.js';
import { requireBase64 } from '../base64.js';
import { readBytes, writeAtomically } from '../files.js';
import { type Place, resolveInside } from '../workspace.js';
import { callable, type CallableTool, type CallContext, defineTool, exactCallable } from '../define-tool.js';
import { searchFiles } from './search.js';

const path = z.string().min(1).describe('A path in the workspace.');
const encoding = z.enum(['utf8', 'base64']).optional().describe('Default utf8.');

// Written out, since a run may call it a million times and it has nothing to check.
const echo: CallableTool = {
  info: {
    name: 'echo',
    description: 'Returns its arguments unchanged. Use it to name or reshape values.',
    inputSchema: { type: 'object' },
    writes: false,
    idempotent: true,
    pure: true,
    local: true,
    seconds: 0,
  },
  call: (input) => Promise.resolve(input),
};

/** Opening a pipe or a device could block for ever. */
async function regularFile(place: Place, given: string, access: 'read' | 'write'): Promise<string> {
  const real = await resolveInside(place, given, access);
  if ((await stat(real).catch(() => undefined))?.isFile() !== false) return real;
  throw new PlanwrightError('not-a-file', `${given} is not a regular file.`, {
    hint: 'To list a folder, use search_files.',
  });
}

export function builtInTools(whole: Place): CallableTool[] {
  async function placeOf({ cwd }: CallContext): Promise<Place> {
    return cwd === undefined ? whole : { config: whole.config, workspace: await resolveInside(whole, cwd, 'enter') };
  }
  const readFile = defineTool({
    name: 'read_file',
    description: 'Reads a file in the workspace.',
    input: z.object({ path, encoding }),
    output: z.object({ path: z.string(), text: z.string() }),
    writes: false,
    local: true,
    async run(input, context) {
      const place = await placeOf(context);
      const bytes = await readBytes(await regularFile(place, input.path, 'read'), LIMITS.outputBytes);
      return { path: input.path, text: input.encoding === 'base64' ? bytes.toString('base64') : decodeText(bytes) };
    },
  });
  const writeFile = defineTool({
    name: 'write_file',
    description: 'Creates or replaces a file in the workspace, with any folders that it needs.',
    input: z.object({ path, content: json.describe('Text. Any other value is written as JSON.'), encoding }),
    output: z.object({ path: z.string(), bytes: z.number() }),
    idempotent: true,
    local: true,
    async run({ content, ...input }, context) {
      const place = await placeOf(context);
      const text = typeof content === 'string' ? content : `${writeJson(content, 2)}\n`;
      const bytes = input.encoding === 'base64' ? requireBase64(text, 'The content') : Buffer.from(text);
      await writeAtomically(await regularFile(place, input.path, 'write'), bytes);
      return { path: input.path, bytes: bytes.length };
    },
  });
  const search = defineTool({
    name: 'search_files',
    description: 'Lists files in the workspace by name, and finds the lines that contain a text.',
    input: z.object({
      glob: z.string().max(1024).optional().describe('Such as `*.md` or `src/**/*.{ts,js}`. Default: every file.'),
      text: z.string().min(1).optional().describe('Plain text, matched without regard to case.'),
      path: path.optional().describe('The folder to search. Default: the workspace.'),
      limit: z
        .number()
        .int()
        .positive()
        .max(LIMITS.forEachItems)
        .optional()
        .describe('The most results. Default 10,000.'),
    }),
    output: z.object({
      files: z.array(z.string()),
      matches: z.array(z.object({ path: z.string(), line: z.number(), text: z.string() })),
      truncated: z.boolean(),
    }),
    writes: false,
    local: true,
    run: async (input, context) => searchFiles(await placeOf(context), input, context.signal),
  });
  return [echo, callable(readFile), exactCallable(writeFile), callable(search)];
}
