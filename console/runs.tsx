import { Play, SearchX, Workflow } from 'lucide-preact';
import type { VNode } from 'preact';
import type { RunSummary } from '../client.js';
import { plural, seconds, usd } from '../src/text/format.js';
import { Live, useRead } from './live.js';
import { Choices, SearchBox } from './parts/forms.js';
import { State, Time } from './parts/labels.js';
import { PageHead, Pager } from './parts/layout.js';
import { Empty, Loaded } from './parts/states.js';
import { nameOf } from './parts/text.js';
import { runPath, useAddress, useTitle, wholeNumber } from './paths.js';
import { useViewer } from './session.js';

const PAGE = 50;
const FILTERS = [
  ['open', 'Open'],
  ['waiting', 'Waiting'],
  ['paused', 'Paused'],
  ['succeeded', 'Succeeded'],
  ['failed', 'Failed'],
  ['cancelled', 'Cancelled'],
] as const;

function RunRow({ run: { id, goal, state, waiting, spentUsd, startedAt, endedAt } }: { run: RunSummary }): VNode {
  return (
    <li>
      <span class="state">
        <State of={state} />
      </span>
      <div class="about">
        <p class="cut">
          <a class="row-link" href={runPath(id)}>
            {nameOf({ id, goal })}
          </a>
        </p>
        <p class="meta">
          <span class="cut">{id}</span>
          {endedAt && <span>took {seconds((Date.parse(endedAt) - Date.parse(startedAt)) / 1000)}</span>}
        </p>
      </div>
      <div class="line">
        {waiting > 0 && <span class="badge waiting">{plural(waiting, 'question')}</span>}
        <span class="price">{usd(spentUsd)}</span>
        <Time at={startedAt} />
      </div>
    </li>
  );
}

function Runs(): VNode {
  useTitle('Runs');
  const viewer = useViewer();
  const { params, offset, filter } = useAddress();
  const state = FILTERS.find(([name]) => name === params['state'])?.[0];
  const asked = { state, search: params['search'], hours: wholeNumber(params['hours']) };
  const query = useRead('runs', { ...asked, offset }, { keep: true });
  const start = viewer.may('operator') && (
    <a class="button primary" href="/start">
      <Play />
      Start a run
    </a>
  );
  const nothing =
    Object.values(asked).some(Boolean) || offset > 0 ? (
      <Empty icon={SearchX} title="No run matches">
        <a href="/runs">Show every run</a>
      </Empty>
    ) : (
      <Empty icon={Workflow} title="No runs yet">
        <a href="/start">Start one here</a>, or with <code>planwright run</code>.
      </Empty>
    );
  return (
    <>
      <PageHead title="Runs" aside={start}>
        Open runs first, then those that have ended.
      </PageHead>
      <div class="toolbar">
        <Choices
          label="State"
          options={[['', 'All'], ...FILTERS.map((one): [string, string] => [...one])]}
          value={state}
          onChoose={(chosen) => filter({ state: chosen })}
        />
        <select
          aria-label="Started"
          value={params['hours'] ?? ''}
          onChange={(event) => filter({ hours: event.currentTarget.value })}
        >
          <option value="">Any time</option>
          <option value="1">Last hour</option>
          <option value="24">Last 24 hours</option>
          <option value="168">Last 7 days</option>
          <option value="720">Last 30 days</option>
        </select>
        <SearchBox label="Search by goal or id" value={asked.search} onSearch={(search) => filter({ search })} />
      </div>
      <Loaded query={query}>
        {({ items, next }) => (
          <div class="card flush">
            {items.length === 0 && nothing}
            <ul class="list">
              {items.map((run) => (
                <RunRow key={run.id} run={run} />
              ))}
            </ul>
            <Pager
              offset={offset}
              shown={items.length}
              size={PAGE}
              next={next}
              onGo={(to) => filter({ offset: to || undefined })}
            />
          </div>
        )}
      </Loaded>
    </>
  );
}

export function RunsPage(): VNode {
  return (
    <Live topic="runs">
      <Runs />
    </Live>
  );
}
