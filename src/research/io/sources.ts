// The worker's read-only tools, as far as policy lets a planner use them with nobody to ask.
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { sendRequest } from '../../adapters/http/index.js';
import { shownToModel } from '../../adapters/mcp/convert.js';
import type { Services } from '../../adapters/services.js';
import { searchFiles } from '../../adapters/tools/search.js';
import type { Catalog } from '../../engine/catalog.js';
import { violations } from '../../engine/constraints.js';
import { needsApproval } from '../../engine/traits.js';
import { hasErrors } from '../../plan/diagnostics.js';
import { PlanwrightError, valueOf } from '../../plan/failure.js';
import { asText, clip, type JsonObject } from '../../plan/json.js';
import type { Constraints, Step } from '../../plan/schema.js';
import { readValue } from '../../sources/document/index.js';
import type { Instrument, Sources } from '../inquiry.js';
import { matchList, type Repository } from '../repository.js';
import { openRepository } from './repository.js';

const CALL_MS = 60_000;
const MOST_RESULTS = 100;

export interface Access {
  services: Services;
  catalog: Catalog;
  /** The run's own. The worker's apply anyway. */
  constraints?: Constraints;
  /** The project's root. Default: the workspace. */
  folder?: string;
  signal?: AbortSignal;
}

function permits({ catalog, constraints }: Access, step: Step): boolean {
  const isGated = needsApproval({ ...step, taskId: 'research' }, constraints, catalog);
  return !isGated && !hasErrors(violations(step, constraints, catalog));
}

const deadline = ({ signal }: Access): AbortSignal =>
  AbortSignal.any([AbortSignal.timeout(CALL_MS), ...(signal ? [signal] : [])]);

function instrument<Input>(
  name: string,
  description: string,
  schema: z.ZodType<Input>,
  source: (input: Input) => string,
  read: (input: Input, room: number) => Promise<string>,
): Instrument {
  const checked = (input: JsonObject): Input => valueOf(readValue(input, schema));
  const { $schema: _, ...inputSchema } = z.toJSONSchema(schema) as JsonObject;
  return {
    name,
    description,
    inputSchema,
    source: (input) => source(checked(input)),
    call: async (input, room) => ({ text: await read(checked(input), room), images: [] }),
  };
}

const from = z.number().optional().describe('The line to start at.');

/** As many lines as there is room for, and where to go on. */
function linesFrom(lines: string[], start: number | undefined, room: number): string {
  const first = Math.max(1, Math.floor(start ?? 1));
  let shown = '';
  for (const [index, line] of lines.slice(first - 1).entries()) {
    const next = `${shown}${clip(line, room / 2)}\n`;
    if (next.length > room - 80) return `${shown}[It has ${lines.length} lines. Go on with from: ${first + index}.]`;
    shown = next;
  }
  return shown.trimEnd() || `It has ${lines.length} lines.`;
}

/** `read_file` and `search_files`, with line numbers to cite and without what is generated or ignored. */
function readingFiles(access: Access, repository: Repository): Instrument[] {
  const { services, folder = services.workspace } = access;
  const read = instrument(
    'read_file',
    'Reads a file of the project, with line numbers.',
    z.object({ path: z.string(), from }),
    ({ path }) => path,
    async (input, room) => {
      const lines = await repository.lines(input.path);
      if (!lines) throw new PlanwrightError('file-not-found', 'There is no such file that may be read.');
      const numbered = lines.map((line, index) => `${index + 1}: ${line}`);
      return linesFrom(numbered, input.from, room);
    },
  );
  const search = instrument(
    'search_files',
    'Lists the files that match a glob, or finds the lines that contain a text.',
    z.object({
      glob: z.string().max(1024).optional().describe('Such as `src/**/*.ts`.'),
      text: z.string().optional().describe('Plain text, in any case.'),
      path: z.string().optional().describe('The folder to search.'),
    }),
    ({ glob, text }) => `a search for "${text || glob || '*'}"`,
    async ({ glob, text, path }) => {
      const query = { glob: glob || undefined, text: text || undefined, path: path || undefined, limit: MOST_RESULTS };
      const place = { workspace: folder, config: services.config };
      const found = services.redact(await searchFiles(place, query, deadline(access), await repository.files()));
      const matches = found.matches.map((match) => ({ ...match, text: clip(match.text.trim(), 200) }));
      const listing = (text ? matchList(matches) : found.files.join('\n')) || 'None.';
      return found.truncated ? `${listing}\n[There is more. Narrow the search.]` : listing;
    },
  );
  return [read, search].filter(({ name }) => permits(access, { type: 'tool', tool: name }));
}

async function pageText(access: Access, url: string): Promise<string> {
  const { services } = access;
  const request = { method: 'GET', url, headers: {}, idempotencyKey: randomUUID(), repeated: false };
  const { body, encoding, headers } = await sendRequest({ ...request, signal: deadline(access) }, services);
  if (encoding === 'base64') throw new PlanwrightError('bad-input', 'That page is not text.');
  if (!/html/i.test(headers['content-type'] ?? '')) return asText(body);
  const { convert } = await import('html-to-text');
  return convert(asText(body), {
    wordwrap: 200,
    limits: { maxDepth: 200 },
    selectors: [
      { selector: 'a', options: { pathRewrite: (path: string) => URL.parse(path, url)?.href ?? path } },
      { selector: 'table', format: 'dataTable' },
      ...['img', 'svg', 'footer'].map((selector) => ({ selector, format: 'skip' })),
    ],
  });
}

function readingPages(access: Access): Instrument[] {
  const { hosts } = access.catalog.allow;
  if (hosts.length === 0 || !permits(access, { type: 'http', inputs: { method: 'GET' } })) return [];
  return [
    instrument(
      'read_page',
      `Reads a web page as text. Only these hosts can be reached: ${hosts.join(', ')}.`,
      z.object({ url: z.string(), from }),
      ({ url }) => url,
      async (input, room) =>
        linesFrom(access.services.redact(await pageText(access, input.url)).split(/\r?\n/), input.from, room),
    ),
  ];
}

async function askingServers(given: Access): Promise<Instrument[]> {
  const { services } = given;
  const { workspace, secret, config } = services;
  const access = { ...given, catalog: await services.catalog() };
  const isServed = (name: string): boolean => Object.keys(config.mcpServers).some((it) => name.startsWith(`${it}.`));
  return Object.values(access.catalog.tools)
    .filter(({ name, writes }) => isServed(name) && !writes && permits(access, { type: 'tool', tool: name }))
    .map(({ name, description, inputSchema, costUsd }) => ({
      name,
      description,
      inputSchema,
      costUsd,
      source: (input) => `${name} ${clip(asText(input), 200)}`,
      async call(input) {
        const key = randomUUID();
        const task = { idempotencyKey: key, runId: key, taskId: 'researcher', attempt: 1 };
        const context = { ...task, signal: deadline(access), workspace, secret, forModel: true };
        return shownToModel(services.redact(await services.tools.call(name, input, context)));
      },
    }));
}

export function openSources(access: Access): Sources {
  const whole = openRepository(access.services, access.folder, access.signal);
  const mayRead = permits(access, { type: 'tool', tool: 'read_file' });
  const repository: Repository = mayRead ? whole : { ...whole, lines: () => Promise.resolve(undefined) };
  return {
    repository,
    files: readingFiles(access, repository),
    web: readingPages(access),
    servers: () => askingServers(access),
  };
}
