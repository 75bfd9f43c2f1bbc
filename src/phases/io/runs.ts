import { sha256 } from '../../plan/hash.js';
import { isOpen, unlessGone } from '../../client/ended.js';
import type { Session } from '../../client/session.js';

/**
 * The id of the phase's open run, or else the next in its series. Callers who race arrive at the same id, and Temporal
 * lets only one of them start it.
 */
export async function phaseRunId(
  session: Session,
  dir: string,
  phase: { number: string; dir: string },
  branch?: string,
): Promise<string> {
  const series = `phase-${phase.number}-${sha256(JSON.stringify([session.taskQueue, dir, phase.dir, ...(branch === undefined ? [] : [branch])])).slice(0, 6)}`;
  for (let count = 1; ; count++) {
    const id = `${series}-${count}`;
    const info = await session.temporal.workflow.getHandle(id).describe().catch(unlessGone);
    if (!info || isOpen(info)) return id;
  }
}
