// One task, over whichever tab is open.
import type { VNode } from 'preact';
import type { TaskRecord } from '../../src/contract/status.js';
import { seconds, usd } from '../../src/text/format.js';
import { visible } from '../parts/text.js';
import { Sent } from '../data/index.js';
import { useRead } from '../live.js';
import { Dialog } from '../parts/dialog.js';
import { EventList } from '../parts/events.js';
import { State, Time } from '../parts/labels.js';
import { Card, Facts } from '../parts/layout.js';
import { Hint, Loaded, Notice } from '../parts/states.js';
import { questionPath } from '../paths.js';
import { Step } from '../plan/steps.js';

export function durationOf({ startedAt, endedAt }: Pick<TaskRecord, 'startedAt' | 'endedAt'>): string | undefined {
  return startedAt === undefined || endedAt === undefined ? undefined : seconds((endedAt - startedAt) / 1000);
}

export function TaskDrawer({ run, task, onClose }: { run: string; task: string; onClose(): void }): VNode {
  const answer = (
    <a class="button primary" href={questionPath(run, task)}>
      Open the question
    </a>
  );
  return (
    <Dialog kind="drawer" title={task} onClose={onClose}>
      <Loaded query={useRead('task', { run, task })}>
        {({ status, reason, attempts, costUsd, step, inputs, output, errors = [], events, isAsking, ...times }) => (
          <>
            {isAsking && <Notice tone="waiting" title="It waits for a person" action={answer} />}
            <Facts
              of={[
                ['Status', <State of={status} />],
                ['Why', reason && visible(reason)],
                ['Attempts', attempts],
                ['Started', times.startedAt && <Time at={times.startedAt} exact />],
                ['Took', durationOf(times)],
                ['Cost', costUsd !== undefined && usd(costUsd)],
              ]}
            />
            {step && (
              <Card title="In the plan">
                <Step step={step} />
              </Card>
            )}
            {errors.length > 0 && (
              <Card flush title="Attempts that failed">
                <ol class="steps numbered">
                  {errors.map(({ code, message, hint }, at) => (
                    <li key={at}>
                      <div>
                        <p class="text">{visible(message)}</p>
                        <p class="muted">
                          <code>{code}</code> <Hint text={hint} />
                        </p>
                      </div>
                    </li>
                  ))}
                </ol>
              </Card>
            )}
            {inputs && (
              <Card flush title="Inputs">
                <Sent value={inputs} label="Inputs" />
              </Card>
            )}
            {output && (
              <Card flush title="Output">
                <Sent value={output} label="Output" />
              </Card>
            )}
            {events.length > 0 && (
              <Card flush title="In the audit">
                <EventList events={events} exact />
              </Card>
            )}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
