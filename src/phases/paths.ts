import { posix } from 'node:path';
import { alternatives, globMatcher } from '../text/glob.js';
import { LANGUAGES } from '../text/languages.js';

/** One spelling for `./src/a.ts`, `src\a.ts` and "`src/a.ts` (new)". Brackets are literal, as in `app/[id]/page.tsx`. */
export function cleanPath(text: string): string {
  const bare = text
    .trim()
    .replace(/^[-*] +/, '')
    .replace(/(?:^|\s)(?:\([^)]*\)?(?!\S)|(?:--?|[—–#])\s).*$/, '')
    .trim()
    .replace(/^[`"']+|[`"']+$/g, '')
    .replaceAll('\\', '/');
  return /^(|none|n\/a|-)$/i.test(bare) ? '' : posix.normalize(bare);
}

/** The paths in a `<files>` element: one a line, or separated by commas, with or without notes. */
export function parsePaths(text: string): string[] {
  const withoutNotes = text.replace(/(?<!\S)\([^()]*\)(?![^\s,])/g, '').replace(/\s(?:--|[—–])\s.*/g, '');
  return withoutNotes
    .split(/\n|,(?![^{}\n]*\})/)
    .map(cleanPath)
    .filter((path) => path !== '' && (!path.includes(' ') || /\.\w+$/.test(path)));
}

export function isGlob(path: string): boolean {
  return /\*|\{.*,.*\}/.test(path);
}

export function leavesProject(path: string): boolean {
  return /^(?:\/|~|\.\.(?:\/|$)|[A-Za-z]:\/)/.test(path);
}

/** The path itself, or the folder that holds everything a glob can match. */
export function fixedPart(path: string): string {
  const whole = isGlob(path) ? path.replace(/[^/]*[*{].*$/, '') : path;
  return whole.replace(/\/+$/, '') || '.';
}

/** Whether a file, folder or glob takes in `path`. A glob that matches a folder takes in all that it holds. */
export function covers(entry: string, path: string): boolean {
  if (isGlob(entry)) {
    const names = path.split('/');
    return names.some((_, last) => globMatcher(entry)(names.slice(0, last + 1).join('/')));
  }
  const folder = fixedPart(entry);
  return folder === '.' || `${path}/`.startsWith(`${folder}/`);
}

/** What follows the last wildcard, for each alternative. */
const endings = (glob: string): string[] => alternatives(glob).map((one) => one.replace(/^.*(?:\*\*\/|\*)/, ''));

/** Two globs are taken to overlap unless their folders or their endings rule it out. */
export function overlap(a: string, b: string): boolean {
  if (!isGlob(a) || !isGlob(b)) return covers(a, b) || covers(b, a);
  const endAlike = endings(a).some((endA) => endings(b).some((endB) => endA.endsWith(endB) || endB.endsWith(endA)));
  return endAlike && overlap(fixedPart(a), fixedPart(b));
}

export function sharedFiles(a: readonly string[], b: readonly string[]): string[] {
  return a.filter((path) => b.some((other) => overlap(path, other)));
}

const EXTENSIONS = `${Object.keys(LANGUAGES).join('|')}|css|ejs|h|html|json|md|tmpl|toml|txt|ya?ml`;
const PATH_WORD = new RegExp(String.raw`^(?:[^\s:]*/[^\s:]*(?:\.\w+|/)|[^\s:]+\.(?:${EXTENSIONS})|\.[\w.-]+|\w+file)$`);

/** The words of a sentence that name files. */
export function pathsMentioned(text: string): string[] {
  return text
    .split(/[\s`"',;]+/)
    .map((word) => word.replace(/^\((?!.*\)\/)|(?::\d+(?:-\d+)?)?[.:)]{0,3}$/g, ''))
    .filter((word) => word.length < 300 && PATH_WORD.test(word) && !/^(?:[A-Z][a-z]+\.js|[a-z]+file)$/.test(word))
    .map(cleanPath);
}
