// The compensations that finished work is owed, should the run fail.
import { keysTo } from '../../contract/record.js';
import { hasChange } from './changes.js';
import type { Node, Scheduler, Undo } from './state.js';

function workOf({ write, finishedItem }: Node): string | undefined {
  return write?.idempotencyKey ?? (finishedItem && `${finishedItem.kind} ${keysTo(finishedItem).join('/')}`);
}

/** Work that a revision finds done is undone once, in its first turn, and in the way that the revision says. */
export function noteUndo(s: Scheduler, node: Node): void {
  const { undo, id, reads = [] } = node.spec;
  if (!undo || node.phase === 'join') return;
  const spec = { ...undo, id: `${id}/compensate`, label: `undo ${id}`, rank: 0, reads: [id, ...reads] };
  const work = hasChange(s, 'record') ? workOf(node) : undefined;
  const owed: Undo = { undoes: id, spec, origin: node.origin, item: node.item, work };
  const wasFoundDone = work !== undefined && node.reason !== undefined;
  const earlier = wasFoundDone ? s.undo.findIndex((each) => each.origin.former && each.work === work) : -1;
  if (earlier < 0) s.undo.push(owed);
  else s.undo[earlier] = owed;
}

/** A revision may drop a task or an item, but what that did still has to be undone, as its own version said. */
export function leftBehind(undo: Undo, results: string, version = 1): Undo {
  const { undoes, spec, origin } = undo;
  return {
    ...undo,
    spec: { ...spec, id: `${undoes}/v${version}/compensate`, reads: undefined },
    origin: { ...origin, page: 0, former: { results, page: origin.page } },
  };
}
