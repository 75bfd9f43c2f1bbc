// Globs for paths: `*`, `**` and `{a,b}`. All else is literal, as in `app/(shop)/[id]/page.tsx`.
import picomatch from 'picomatch';
import { RE2JS } from 're2js';
import { PlanwrightError } from '../plan/failure.js';
import { memoized } from '../plan/memoized.js';

const MOST_ALTERNATIVES = 256;
/** RE2 has no look-ahead. picomatch uses it only to refuse `.`, `..` and empty names, which a normal path lacks. */
const LOOK_AHEAD = /\(\?[=!](?:[^()]|\([^()]*\))*\)/g;

/** The globs without braces that a glob stands for. */
export function alternatives(glob: string): string[] {
  const all = [glob];
  const plain: string[] = [];
  for (const pattern of all) {
    const [braces, choices] = /\{([^{}]*)\}/.exec(pattern) ?? [];
    if (braces) all.push(...choices!.split(',').map((choice) => pattern.replace(braces, () => choice)));
    else plain.push(pattern);
    if (all.length > MOST_ALTERNATIVES) {
      throw new PlanwrightError('bad-arguments', `The glob has more than ${MOST_ALTERNATIVES} alternatives.`);
    }
  }
  return plain;
}

function toRegex(glob: string): string {
  const anchored = glob.includes('/') ? glob : `**/${glob}`;
  const literal = anchored.replace(/[?[\](){}!+@|"$^]/g, '\\$&');
  return picomatch.makeRe(literal, { dot: true, fastpaths: false, windows: false }).source.replace(LOOK_AHEAD, '');
}

/** A glob with no slash is matched against the file's name. Models write globs, so matching must never backtrack. */
export const globMatcher = memoized((glob): ((path: string) => boolean) => {
  const regex = RE2JS.compile(alternatives(glob.replaceAll('\\', '/')).map(toRegex).join('|'), RE2JS.DOTALL);
  return (path) => regex.test(path);
}, 200);
