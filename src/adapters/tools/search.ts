import { readdir, stat } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { PlanwrightError } from '../../plan/failure.js';
import { decodeText } from '../../sources/document/index.js';
import { globMatcher } from '../../text/glob.js';
import { readBytes, toPosix } from '../files.js';
import { type Fence, fenceOf, type Place, resolveInside } from '../workspace.js';

const LARGEST_FILE = 16 * 2 ** 20;

export interface Search {
  glob?: string;
  text?: string;
  path?: string;
  limit?: number;
}

export interface Found {
  files: string[];
  matches: { path: string; line: number; text: string }[];
  truncated: boolean;
}

/** In order of name. Links are not followed, so the walk can neither leave the workspace nor loop. */
async function* filesUnder(folder: string, fence: Fence, among?: Set<string>): AsyncIterable<string> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  for (const entry of entries.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (entry.name === 'node_modules' || among?.has(path) === false || fence.refusal(path, 'read')) continue;
    if (entry.isDirectory()) yield* filesUnder(path, fence, among);
    else if (entry.isFile()) yield path;
  }
}

async function linesWith(file: string, text: string): Promise<{ line: number; text: string }[]> {
  const content = await readBytes(file, LARGEST_FILE)
    .then(decodeText)
    .catch(() => '');
  if (content.includes('\0')) return [];
  const wanted = text.toLowerCase();
  return content
    .split(/\r?\n/)
    .flatMap((line, index) => (line.toLowerCase().includes(wanted) ? { line: index + 1, text: line } : []));
}

function withFolders(root: string, files: string[]): Set<string> {
  const paths = new Set(files.map((file) => join(root, file)));
  for (const path of paths) paths.add(dirname(path));
  return paths;
}

/** With `among`, only those files of the workspace are looked at. */
export async function searchFiles(place: Place, search: Search, signal: AbortSignal, among?: string[]): Promise<Found> {
  const { glob = '*', text, path: given = '.', limit = 10_000 } = search;
  const [fence, folder] = await Promise.all([fenceOf(place), resolveInside(place, given, 'read')]);
  if (!(await stat(folder).catch(() => undefined))?.isDirectory()) {
    throw new PlanwrightError('file-not-found', `${given} is not a folder.`, { hint: 'Check the path.' });
  }
  const wanted = globMatcher(glob);
  const from = (start: string, file: string): string => toPosix(relative(start, file));
  const found: Found = { files: [], matches: [], truncated: false };
  for await (const file of filesUnder(folder, fence, among && withFolders(fence.root, among))) {
    signal.throwIfAborted();
    if (!wanted(from(folder, file))) continue;
    const lines = text === undefined ? [] : await linesWith(file, text);
    if (text !== undefined && lines.length === 0) continue;
    const room = limit - Math.max(found.files.length, found.matches.length);
    const path = from(fence.root, file);
    if (room > 0) found.files.push(path);
    for (const line of lines.slice(0, room)) found.matches.push({ path, ...line });
    if (room < Math.max(lines.length, 1)) return { ...found, truncated: true };
  }
  return found;
}
