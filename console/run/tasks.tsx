import { SearchX } from 'lucide-preact';
import type { VNode } from 'preact';
import { TASK_STATUSES } from '../../src/plan/statuses.js';
import { plural, thousands, usd } from '../../src/text/format.js';
import { visible } from '../parts/text.js';
import { useRead } from '../live.js';
import { Choices, SearchBox } from '../parts/forms.js';
import { State, stateName } from '../parts/labels.js';
import { Pager } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { runPath, useAddress, wholeNumber } from '../paths.js';
import { durationOf } from './task.js';

const PAGE = 50;

export function Tasks({ run }: { run: string }): VNode {
  const { params, offset, filter, linkTo } = useAddress();
  const status = TASK_STATUSES.find((one) => one === params['status']);
  const box = wholeNumber(params['box']);
  const query = useRead('tasks', { run, status, search: params['search'], box, offset }, { keep: true });
  const counts = query.data?.counts;
  const present = TASK_STATUSES.filter((one) => one === status || counts?.[one]);
  const options = present.map((one): [string, string] => [one, `${stateName(one)} ${thousands(counts?.[one] ?? 0)}`]);
  const showAll = <a href={runPath(run, 'tasks')}>Show every task</a>;
  return (
    <>
      <div class="toolbar">
        <Choices
          label="Status"
          options={[['', 'All'], ...options]}
          value={status}
          onChoose={(chosen) => filter({ status: chosen })}
        />
        {box !== undefined && <span class="muted">One box of the graph. {showAll}</span>}
        <SearchBox label="Search by task or item" value={params['search']} onSearch={(search) => filter({ search })} />
      </div>
      <Loaded query={query}>
        {({ items, total }) => (
          <div class="card flush">
            {items.length === 0 && (
              <Empty icon={SearchX} title="No task matches">
                {showAll}
              </Empty>
            )}
            <ul class="list compact">
              {items.map((task) => (
                <li key={task.taskId}>
                  <span class="state">
                    <State of={task.status} />
                  </span>
                  <p class={task.isChild ? 'about cut child' : 'about cut'}>
                    <a class="row-link" href={linkTo({ task: task.taskId })}>
                      {task.taskId}
                    </a>
                    <bdi class="muted preview">{visible([task.about, task.reason].filter(Boolean).join(' · '))}</bdi>
                  </p>
                  <div class="line muted">
                    {task.attempts > 1 && <span>{plural(task.attempts, 'attempt')}</span>}
                    {task.costUsd > 0 && <span class="price">{usd(task.costUsd)}</span>}
                    <span class="took">{durationOf(task)}</span>
                  </div>
                </li>
              ))}
            </ul>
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
