// What surrounds a question: what the answer lets happen, what has happened, and who has said what.
import type { VNode } from 'preact';
import type { Unlocked } from '../../operations/console/question.js';
import type { Waiting } from '../../src/contract/status.js';
import { plural, thousands, usd } from '../../src/text/format.js';
import type { Got } from '../api.js';
import { visible } from '../parts/text.js';
import { Sent } from '../data/index.js';
import { useRead } from '../live.js';
import { EventList } from '../parts/events.js';
import { approverName, Time } from '../parts/labels.js';
import { Card, Facts } from '../parts/layout.js';
import { runPath } from '../paths.js';
import { Listed, Step } from '../plan/steps.js';

type Question = Got<'question'>;
type Consequences = NonNullable<Question['consequences']>;

/** A write for each row is priced by the rows as they stand, the viewer's edit included. */
function costOf({ perRow, estimate }: Unlocked, rows: number | undefined): number {
  const { costUsd, items } = estimate ?? {};
  const expected = costUsd?.expected ?? 0;
  return perRow && rows !== undefined && items ? (expected / items) * rows : expected;
}

export function costToCome({ writes, otherUsd }: Consequences, rows: number | undefined): number {
  return writes.items.reduce((sum, write) => sum + (write.perRow ? costOf(write, rows) : 0), otherUsd);
}

export function Unlocks({
  consequences: { writes },
  rows,
  title,
}: {
  consequences: Consequences;
  rows?: number;
  title: string;
}): VNode {
  return (
    <Card flush title={title}>
      {writes.total === 0 && <p class="inset muted">No step that waits for this answer changes anything outside.</p>}
      <Listed some={writes} noun="change">
        {(write) => {
          const isCounted = write.perRow && rows !== undefined;
          const cost = [
            isCounted && (write.done > 0 ? `up to ${plural(rows, 'time')}` : plural(rows, 'time')),
            costOf(write, rows) > 0 && usd(costOf(write, rows)),
          ];
          const notes = [
            isCounted && 'once for each row',
            write.done > 0 && `${thousands(write.done)} done before in this run`,
            write.askedAgain && 'needs another approval first',
            ...write.notes,
          ];
          return (
            <Step
              step={{ ...write, writes: false, after: [], forEach: isCounted ? undefined : write.forEach }}
              cost={cost.filter(Boolean).join(' · ')}
              notes={notes.filter((note) => note !== false)}
            />
          );
        }}
      </Listed>
    </Card>
  );
}

export function Terms({ waiting, run, cost }: { waiting: Waiting; run: Question['run']; cost?: number }): VNode {
  const { approvers, quorum = 1, votes = [], until } = waiting;
  return (
    <Facts
      of={[
        ['Approvers', approvers?.map(approverName).join(', ')],
        ['Approvals', quorum > 1 && `${votes.length} of ${quorum}${votes.length > 0 ? `: ${votes.join(', ')}` : ''}`],
        ['Expires', until && <Time at={until} />],
        ['Cost to run', cost !== undefined && cost > 0 && `about ${usd(cost)}`],
        ['Spent so far', `${usd(run.spentUsd)} of ${usd(run.budgetUsd)}`],
      ]}
    />
  );
}

export function InDoubt({
  run,
  task,
  write,
}: {
  run: string;
  task: string;
  write: NonNullable<Question['write']>;
}): VNode {
  const inputs = useRead('task', { run, task }).data?.inputs;
  const { target = '', item, time, idempotencyKey } = write;
  return (
    <Card title="What was sent">
      <Facts
        of={[
          ['To', visible(target)],
          ['For', item && visible(item)],
          ['When', <Time at={time} exact />],
          ['Request key', <code title="Idempotency key">{idempotencyKey}</code>],
        ]}
      />
      {inputs && (
        <div class="framed">
          <Sent value={inputs} label="What was sent" />
        </div>
      )}
    </Card>
  );
}

export function AlreadyDone({ run, done }: Question): VNode | null {
  if (done.total === 0) return null;
  return (
    <Card
      title="Already done in this run"
      aside={<a href={`${runPath(run.id, 'audit')}?only=writes`}>See each write</a>}
    >
      <ul class="bullets">
        {done.items.slice(0, 10).map(({ target, count }) => (
          <li key={target}>
            {visible(target)} <span class="muted">· {plural(count, 'time')}</span>
          </li>
        ))}
        {done.total > 10 && <li>And {thousands(done.total - 10)} more.</li>}
      </ul>
    </Card>
  );
}

export function History({ history, waiting }: Question): VNode | null {
  // An item that has moved in its list was asked about under another id, which only the gate knows.
  const moved = (waiting?.earlier ?? []).filter(({ time }) => !history.some((event) => event.time === time));
  const earlier = moved.map(({ by, ...answer }) => ({ ...answer, seq: 0, actor: by ? { name: by } : undefined }));
  const events = [...earlier, ...history].toSorted((a, b) => a.time.localeCompare(b.time));
  if (events.length === 0) return null;
  return (
    <Card flush title="History">
      <EventList events={events} />
    </Card>
  );
}
