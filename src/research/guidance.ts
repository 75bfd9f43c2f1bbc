// The files that every planner is shown, whatever else it chooses to read.
import { posix } from 'node:path';
import { clip } from '../plan/json.js';
import type { Repository } from './repository.js';

const MANIFEST =
  /^(?:package\.json|pyproject\.toml|requirements\.txt|go\.mod|Cargo\.toml|pom\.xml|build\.gradle(?:\.kts)?|Gemfile|composer\.json|Makefile)$/;
const INSTRUCTIONS = /^(?:AGENTS|CLAUDE)\.md$/;
const INTRODUCTION = /^(?:readme(?:\.\w+)?|(?:CONTRIBUTING|DEVELOPERS)\.md)$/i;
/** A shorter piece of a file says too little to be worth its place. */
const LEAST_SHOWN = 300;

export const isManifest = (path: string): boolean => MANIFEST.test(posix.basename(path));

/**
 * The instructions for agents, the manifests and the README, in that order and within `room` characters. Those of a
 * subfolder count if one of the files `near` lies in it.
 */
export async function guidance(repository: Repository, room: number, near: string[] = []): Promise<string[]> {
  const applies = (path: string): boolean =>
    !path.includes('/') || near.some((file) => file.startsWith(`${posix.dirname(path)}/`));
  const files = (await repository.files()).filter(applies).toSorted((a, b) => a.length - b.length);
  const chosen = [
    ...files.filter((path) => INSTRUCTIONS.test(posix.basename(path))),
    ...files.filter(isManifest),
    ...files.filter((path) => INTRODUCTION.test(path)),
  ];
  const shown: string[] = [];
  let left = room;
  for (const path of chosen) {
    const share = INTRODUCTION.test(path) ? left / 4 : left / 2;
    const text = share < LEAST_SHOWN ? undefined : (await repository.lines(path))?.join('\n').trim();
    if (!text) continue;
    shown.push(`# The project's ${path}\n${clip(text, Math.floor(share))}`);
    left -= Math.min(text.length, share);
  }
  return shown;
}
