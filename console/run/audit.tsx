import { SearchX } from 'lucide-preact';
import type { VNode } from 'preact';
import { type Got, read } from '../api.js';
import { Difference, Sent } from '../data/index.js';
import { useRead } from '../live.js';
import { EventList } from '../parts/events.js';
import { Choices, SearchBox } from '../parts/forms.js';
import { Pager } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { runPath, useAddress } from '../paths.js';
import { Download } from './download.js';

const PAGE = 50;
const FORMATS = [
  ['csv', 'CSV'],
  ['jsonl', 'JSON Lines'],
] as const;

function dataOf({ type, data, before }: Got<'events'>['items'][number]): VNode | undefined {
  if (type === 'edited') return <Difference before={before} after={data} />;
  return data && <Sent value={data} label="The choice" />;
}

export function Audit({ run }: { run: string }): VNode {
  const { params, offset, filter, linkTo } = useAddress();
  const only = (['writes', 'people'] as const).find((kind) => kind === params['only']);
  const query = useRead('events', { run, only, search: params['search'], offset }, { keep: true });
  return (
    <>
      <div class="toolbar">
        <Choices
          label="Kind of event"
          options={[
            ['', 'All'],
            ['people', 'By people'],
            ['writes', 'Writes'],
          ]}
          value={only}
          onChoose={(kind) => filter({ only: kind })}
        />
        <SearchBox label="Search the audit" value={params['search']} onSearch={(search) => filter({ search })} />
        {FORMATS.map(([format, name]) => (
          <Download key={format} file={`${run}-audit.${format}`} get={() => read('auditFile', { run, format })}>
            {name}
          </Download>
        ))}
      </div>
      <Loaded query={query}>
        {({ items, total }) => (
          <div class="card flush">
            {items.length === 0 && (
              <Empty icon={SearchX} title="No event matches">
                <a href={runPath(run, 'audit')}>Show every event</a>
              </Empty>
            )}
            <EventList
              events={items}
              exact
              below={dataOf}
              beside={({ taskId }) => taskId && taskId !== 'plan' && <a href={linkTo({ task: taskId })}>{taskId}</a>}
            />
            <Pager
              offset={offset}
              shown={items.length}
              size={PAGE}
              total={total}
              onGo={(to) => filter({ offset: to || undefined })}
            />
          </div>
        )}
      </Loaded>
    </>
  );
}
