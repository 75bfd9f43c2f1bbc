// Which commits belong to which step. The last commit of a verified step names it in a trailer.
import type { Git } from '../../adapters/git.js';

export const TRAILER = 'Planwright-Step';

export interface StepWork {
  commits: string[];
  created: string[];
  modified: string[];
}

/** The work of each verified step by its key, and under `''` any commits that no step has claimed yet. */
export async function historyOf(git: Git, range: string): Promise<Map<string, StepWork>> {
  const format = `--format=%H %(trailers:key=${TRAILER},valueonly,separator=%x20)`;
  const log = await git.text(
    'log',
    '--reverse',
    '--topo-order',
    '--no-merges',
    '--no-show-signature',
    format,
    range,
    '--',
  );
  const steps = new Map<string, StepWork>();
  let work: StepWork = { commits: [], created: [], modified: [] };
  for (const [commit = '', key] of log
    .split('\n')
    .filter(Boolean)
    .map((line) => line.split(' '))) {
    const changes = await git.list(
      'diff-tree',
      '-r',
      '--no-commit-id',
      '--name-status',
      '--no-renames',
      '--relative',
      '-z',
      commit,
    );
    work.commits.push(commit);
    for (const [path, status] of parseChanges(changes)) (status === 'A' ? work.created : work.modified).push(path);
    if (!key) continue;
    steps.set(key, work);
    work = { commits: [], created: [], modified: [] };
  }
  return work.commits.length > 0 ? steps.set('', work) : steps;
}

export function parseChanges(fields: string[]): Map<string, string> {
  return new Map(
    fields.flatMap((status, index) => (index % 2 === 0 ? [[fields[index + 1] ?? '', status] as const] : [])),
  );
}
