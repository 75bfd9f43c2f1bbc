// What starts runs without a person.
import { useQuery } from '@tanstack/preact-query';
import { CalendarClock, Play, Webhook } from 'lucide-preact';
import type { VNode } from 'preact';
import { useLocation } from 'preact-iso';
import { useState } from 'preact/hooks';
import type { triggers as listing } from '../operations/triggers.js';
import { API, request } from './api.js';
import { Confirm } from './parts/dialog.js';
import { State, Time } from './parts/labels.js';
import { Facts, PageHead } from './parts/layout.js';
import { Empty, Hint, Loaded, Notice } from './parts/states.js';
import { runPath, useTitle } from './paths.js';
import { useViewer } from './session.js';

type Trigger = Awaited<ReturnType<(typeof listing)['handle']>>['triggers'][number];

const EVERY_MS = 5000;

function TriggerCard({ trigger }: { trigger: Trigger }): VNode {
  const { name, plan, kind, cron, timezone, path, paused, next: [next] = [], last, problem } = trigger;
  const { route } = useLocation();
  const viewer = useViewer();
  const [isAsking, setIsAsking] = useState(false);
  async function fire(): Promise<void> {
    const { id } = await request<{ id: string }>(`${API}/triggers/${encodeURIComponent(name)}/fire`, {});
    route(runPath(id));
  }
  const lastRun = last && (
    <span class="line">
      <a href={runPath(last.runId)}>
        <Time at={last.time} />
      </a>
      {last.state && <State of={last.state} />}
    </span>
  );
  return (
    <li class="card stack">
      <div class="line">
        <span class="emblem running">{kind === 'schedule' ? <CalendarClock /> : <Webhook />}</span>
        <h2>{name}</h2>
        {paused && <State of="paused" />}
        {viewer.may('operator') && kind === 'schedule' && (
          <button class="button small price" aria-label={`Run now: ${name}`} onClick={() => setIsAsking(true)}>
            <Play />
            Run now
          </button>
        )}
      </div>
      {problem && <Notice tone="waiting" title={<Hint text={problem} />} />}
      <Facts
        of={[
          ['Plan', plan && <a href={`/start/${encodeURIComponent(plan)}`}>{plan}</a>],
          ['Schedule', cron && <code>{cron}</code>],
          ['Time zone', timezone],
          ['Address', path && <code>POST {path}</code>],
          ['Next run', next ? <Time at={next} exact /> : kind === 'webhook' && 'At the next delivery'],
          ['Last run', lastRun ?? 'None yet'],
        ]}
      />
      {isAsking && (
        <Confirm
          title={`Run ${name} now?`}
          verb="Start the run"
          done="The run has started."
          act={fire}
          onClose={() => setIsAsking(false)}
        >
          <p>It starts {plan} with the trigger’s inputs. The schedule stays as it is.</p>
        </Confirm>
      )}
    </li>
  );
}

export function TriggersPage(): VNode {
  useTitle('Triggers');
  const viewer = useViewer();
  const [isAsking, setIsAsking] = useState(false);
  const query = useQuery({
    queryKey: ['read', 'triggers'],
    queryFn: () => request<{ triggers: Trigger[] }>(`${API}/triggers`),
    refetchInterval: EVERY_MS,
  });
  const apply = viewer.may('admin') && query.data?.triggers.some(({ problem }) => problem) && (
    <button class="button primary" onClick={() => setIsAsking(true)}>
      Apply the configuration
    </button>
  );
  return (
    <>
      <PageHead title="Triggers" aside={apply}>
        Schedules and webhooks that start runs.
      </PageHead>
      <Loaded query={query}>
        {({ triggers }) =>
          triggers.length > 0 ? (
            <ul class="tiles large">
              {triggers.map((trigger) => (
                <TriggerCard key={trigger.name} trigger={trigger} />
              ))}
            </ul>
          ) : (
            <div class="card">
              <Empty icon={CalendarClock} title="No triggers yet">
                Add <code>{'triggers: { monday: { plan: refund, cron: 0 9 * * MON } }'}</code> to{' '}
                <code>planwright.config.yaml</code>, then run <code>planwright triggers apply</code>.
              </Empty>
            </div>
          )
        }
      </Loaded>
      {isAsking && (
        <Confirm
          title="Apply the configuration?"
          verb="Apply"
          done="The schedules match the configuration."
          act={() => request(`${API}/triggers/apply`, {})}
          onClose={() => setIsAsking(false)}
        >
          <p>Schedules are made, changed and removed to match it, and then start runs at their times.</p>
        </Confirm>
      )}
    </>
  );
}
