// The graph and the charts, which the server draws with the code of `graph --format html`.
import type { VNode } from 'preact';
import { useLocation } from 'preact-iso';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Items } from '../../operations/console/tasks.js';
import { totalOf } from '../../src/plan/statuses.js';
import { thousands } from '../../src/text/format.js';
import type { Got } from '../api.js';
import { useRead } from '../live.js';
import { countsText, Progress, stateName } from '../parts/labels.js';
import { Card, Scroller } from '../parts/layout.js';
import { Loaded } from '../parts/states.js';
import { runPath, useAddress, withParams } from '../paths.js';

interface DrawingProps {
  /** From `src/views/graph/markup.ts`, which escapes all that a plan says. */
  markup: string;
  label: string;
  boxes: Got<'picture'>['boxes'];
  onPick(box: number): void;
}

function Drawing({ markup, label, boxes, onPick }: DrawingProps): VNode {
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = frame.current!;
    const focused = element.querySelector(':focus')?.getAttribute('data-box');
    element.innerHTML = markup;
    for (const box of element.querySelectorAll<SVGElement>('.box')) {
      Object.assign(box, { tabIndex: 0, role: 'button', ariaDescription: boxes[Number(box.dataset['box'])]?.subtitle });
      if (box.dataset['box'] === focused) box.focus({ preventScroll: true });
    }
  }, [markup]);
  function pick({ target }: Event): void {
    const box = (target as Element).closest('[data-box]')?.getAttribute('data-box');
    if (box) onPick(Number(box));
  }
  function onKey(event: KeyboardEvent): void {
    if (event.key !== 'Enter' && event.key !== ' ') return;
    event.preventDefault();
    pick(event);
  }
  return (
    <Scroller label={label} kind="drawing">
      <div ref={frame} onClick={pick} onKeyDown={onKey} />
    </Scroller>
  );
}

function ItemProgress({ run, list: { taskId, counts, items } }: { run: string; list: Items }): VNode {
  const { linkTo } = useAddress();
  return (
    <div class="stack tight">
      <p class="line">
        <strong>{taskId}</strong>
        <span class="muted">{countsText(counts)}</span>
        <a class="price" href={withParams(runPath(run, 'tasks'), { search: `${taskId}[` })}>
          List all {thousands(totalOf(counts))}
        </a>
      </p>
      {items.length < totalOf(counts) ? (
        <Progress counts={counts} />
      ) : (
        <div class="items">
          {items.map(({ taskId: id, status, label }, at) => {
            const words = `${at + 1}: ${label ?? id}, ${stateName(status).toLowerCase()}`;
            return (
              <a key={id} class={status} href={linkTo({ task: id })} title={words} aria-label={words}>
                {at + 1}
              </a>
            );
          })}
        </div>
      )}
    </div>
  );
}

export function Picture({ run }: { run: string }): VNode {
  const { route } = useLocation();
  const { linkTo } = useAddress();
  return (
    <Loaded query={useRead('picture', { run })} what="Drawing the run">
      {({ graph, timeline, costs, boxes, lists }) => {
        function onPick(box: number): void {
          const task = boxes[box]?.taskId;
          route(task === undefined ? withParams(runPath(run, 'tasks'), { box }) : linkTo({ task }));
        }
        const drawing = (title: string, markup: string, aside?: VNode): VNode => (
          <Card flush title={title} aside={aside}>
            <Drawing markup={markup} label={title} boxes={boxes} onPick={onPick} />
          </Card>
        );
        if (boxes.length === 0) return <p class="card muted">The graph appears when there is a plan.</p>;
        return (
          <>
            {drawing(
              'Graph',
              graph,
              <span class="muted">
                <i class="key critical" />
                Longest path
              </span>,
            )}
            {lists.length > 0 && (
              <Card title="Progress by item">
                {lists.map((list) => (
                  <ItemProgress key={list.taskId} run={run} list={list} />
                ))}
              </Card>
            )}
            <div class="pair">
              {timeline && drawing('Timeline', timeline)}
              {drawing('Spend against estimate', costs)}
            </div>
          </>
        );
      }}
    </Loaded>
  );
}
