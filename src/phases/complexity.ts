import { posix } from 'node:path';
import type { Complexity, PhaseTask } from './types.js';

const KEYWORDS: [RegExp, Complexity][] = [
  [/\b(?:renam|config|update reference|add tests? for existing)/i, 'simple'],
  [/\b(?:implement|creat|integrat|migrat)/i, 'medium'],
  [/\b(?:architect|security|design|refactor across)/i, 'complex'],
];
const DATA = /^(?:md|json|ya?ml|toml|txt|)$/;
const BUMPED = { simple: 'medium', medium: 'complex', complex: 'complex' } as const;

function byFileCount(files: string[]): Complexity {
  if (files.length <= 2) return 'simple';
  return files.length <= 5 ? 'medium' : 'complex';
}

/** A folder or a glob has no count, so its file types decide. */
function byFileTypes(files: string[]): Complexity {
  const extensions = files.map((file) => posix.extname(file).slice(1).toLowerCase());
  const languages = new Set(
    extensions.filter((type) => !DATA.test(type)).map((type) => type.replace(/^[cm]?([jt]s)x?$/, '$1')),
  );
  if (languages.size > 1) return 'complex';
  return languages.size === 0 && !extensions.includes('') ? 'simple' : 'medium';
}

/** The first rule that applies decides: the name, the file count, the file types. Two dependencies then add a level. */
export function rateComplexity(task: Pick<PhaseTask, 'name' | 'files'>, dependencies: number): Complexity {
  const countable = !task.files.some((file) => /\*|\/$/.test(file));
  const level =
    KEYWORDS.find(([words]) => words.test(task.name))?.[1] ?? (countable ? byFileCount : byFileTypes)(task.files);
  return dependencies >= 2 ? BUMPED[level] : level;
}
