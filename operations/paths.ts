import { statSync } from 'node:fs';

/** Tells a file from a goal, a domain's name or a run's id. A mistyped file name must not go to a model as a goal. */
export function namesFile(argument: string): boolean {
  try {
    if (!statSync(argument).isDirectory()) return true;
  } catch {
    // Any text may be a goal, such as one that is too long for a file name.
  }
  return looksLikeFile(argument);
}

export function looksLikeFile(argument: string): boolean {
  return /^\S+\.(ya?ml|jsonc?)$|^\.{0,2}\/\S+$/i.test(argument);
}
