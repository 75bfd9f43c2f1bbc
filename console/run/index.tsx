// One run, as it happens.
import { ExternalLink } from 'lucide-preact';
import type { VNode } from 'preact';
import { useLocation } from 'preact-iso';
import type { Got } from '../api.js';
import { Sent } from '../data/index.js';
import { Live, useRead } from '../live.js';
import { State, Time } from '../parts/labels.js';
import { Card, PageHead } from '../parts/layout.js';
import { Loaded } from '../parts/states.js';
import { nameOf } from '../parts/text.js';
import { runPath, useAddress, useTitle } from '../paths.js';
import { useViewer } from '../session.js';
import { Audit } from './audit.js';
import { Controls } from './controls.js';
import { Picture } from './picture.js';
import { Attention, Figures } from './summary.js';
import { TaskDrawer } from './task.js';
import { Tasks } from './tasks.js';
import { Versions } from './versions.js';

interface Props {
  run: Got<'overview'>;
}

function Overview({ run: { id, outputs } }: Props): VNode {
  return (
    <>
      <Picture run={id} />
      {outputs && (
        <Card flush title="Outputs">
          <Sent value={outputs} label="Outputs" />
        </Card>
      )}
    </>
  );
}

const TABS: { path: string; name: string; Body(props: Props): VNode }[] = [
  { path: '', name: 'Overview', Body: Overview },
  { path: 'tasks', name: 'Tasks', Body: ({ run }) => <Tasks run={run.id} /> },
  { path: 'plan', name: 'Plan', Body: Versions },
  { path: 'audit', name: 'Audit', Body: ({ run }) => <Audit run={run.id} /> },
];

function Shown({ run, tab }: Props & { tab?: string }): VNode {
  const { id, state, startedAt, version, temporalUrl } = run;
  const viewer = useViewer();
  const { route } = useLocation();
  const { params, linkTo } = useAddress();
  const { task } = params;
  const current = TABS.find(({ path }) => path === tab) ?? TABS[0]!;
  return (
    <>
      <PageHead
        title={nameOf(run)}
        above={<a href="/runs">Runs</a>}
        aside={viewer.may('operator') && <Controls run={run} />}
      >
        <State of={state} />
        <span>{id}</span>
        <span>
          started <Time at={startedAt} />
        </span>
        {version > 1 && <span>version {version}</span>}
        {temporalUrl && (
          <a href={temporalUrl} target="_blank" rel="noreferrer">
            Temporal <ExternalLink />
          </a>
        )}
      </PageHead>
      <Attention run={run} />
      <Figures run={run} />
      <nav class="tabs" aria-label="The run">
        {TABS.map(({ path, name }) => (
          <a key={path} href={runPath(id, path)} aria-current={path === current.path ? 'page' : undefined}>
            {name}
          </a>
        ))}
      </nav>
      <current.Body run={run} />
      {task !== undefined && (
        <TaskDrawer key={task} run={id} task={task} onClose={() => route(linkTo({ task: undefined }), true)} />
      )}
    </>
  );
}

function Reader({ run, tab }: { run: string; tab?: string }): VNode {
  const query = useRead('overview', { run });
  useTitle(query.data?.goal || run);
  return <Loaded query={query}>{(overview) => <Shown run={overview} tab={tab} />}</Loaded>;
}

export function RunPage({ run, tab }: { run: string; tab?: string }): VNode {
  return (
    <Live key={run} topic={{ run }}>
      <Reader run={run} tab={tab} />
    </Live>
  );
}
