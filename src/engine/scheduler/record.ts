// The newest end of the run's record, which the scheduler holds until a checkpoint has saved it.
import type { Entry, WriteOutcome } from '../../contract/record.js';
import { hasChange } from './changes.js';
import type { Node, Scheduler } from './state.js';
import type { Outcome, Sender } from './types.js';

export type Note = Omit<Entry, 'seq' | 'time' | 'actor'> & Pick<Sender, 'by' | 'verified'>;

export function note(s: Scheduler, { by, verified = false, ...fields }: Note): void {
  if (!hasChange(s, 'record')) return;
  s.record ??= { tail: [], length: 0 };
  s.record.length++;
  const actor = by ? { name: by, verified } : undefined;
  s.record.tail.push({
    seq: s.record.length,
    time: new Date(s.now).toISOString(),
    version: s.version,
    ...fields,
    actor,
  });
}

function writeOutcome(outcome: Outcome): WriteOutcome {
  if (outcome.kind === 'succeeded') return outcome.kept === undefined ? 'done' : 'kept';
  if (outcome.kind === 'skipped') return 'skipped';
  return outcome.kind === 'failed' && outcome.effect !== 'unknown' ? 'failed' : 'unknown';
}

export function noteWrite(s: Scheduler, node: Node, outcome: Outcome): void {
  const { write } = outcome;
  if (!write) return;
  const result = writeOutcome(outcome);
  // A person's resolution settles this very write, and a compensation undoes it.
  node.write = (result === 'done' || result === 'kept') && !node.spec.undo ? undefined : write;
  if (outcome.kind === 'unsure') return;
  const details =
    outcome.kind === 'succeeded'
      ? { output: outcome.output, comment: outcome.kept }
      : { comment: outcome.kind === 'failed' ? outcome.error.message : undefined };
  note(s, { type: 'write', taskId: node.spec.id, ...write, outcome: result, ...details });
}

export function markSaved(s: Scheduler, blob: string, seq: number): void {
  if (s.record) Object.assign(s.record, { blob, tail: s.record.tail.filter((entry) => entry.seq > seq) });
}
