// Every open question, of every run.
import { useMutation } from '@tanstack/preact-query';
import { CheckCheck, SearchX } from 'lucide-preact';
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ListedQuestion } from '../../operations/console/lists.js';
import { thousands } from '../../src/text/format.js';
import { type Asked, type Got, read } from '../api.js';
import { Live, queries, useRead } from '../live.js';
import { Choices, SearchBox } from '../parts/forms.js';
import { PageHead, Pager } from '../parts/layout.js';
import { Empty, Loaded, Problem } from '../parts/states.js';
import { runPath, useAddress, useTitle } from '../paths.js';
import { obstacle } from '../question/rights.js';
import { useViewer } from '../session.js';
import { BulkActions, suitsBulk } from './bulk.js';
import { idOf, QuestionRow } from './row.js';

const PAGE = 25;
const MOST_SELECTED = 500;
/** A vote that leaves its gate open changes no list of Temporal's. */
const VOTES_EVERY_MS = 10_000;

function Nothing({ isFiltered }: { isFiltered: boolean }): VNode {
  return isFiltered ? (
    <Empty icon={SearchX} title="No question matches">
      <a href="/">Show every question</a>
    </Empty>
  ) : (
    <Empty icon={CheckCheck} title="Nothing is waiting for an answer">
      When a run needs an approval, a decision or more budget, it asks here. Meanwhile, see the <a href="/runs">runs</a>
      .
    </Empty>
  );
}

function Questions({ page: { items, next }, asked }: { page: Got<'questions'>; asked: Asked<'questions'> }): VNode {
  const viewer = useViewer();
  const { offset, filter } = useAddress();
  const [selected, setSelected] = useState<ReadonlyMap<string, ListedQuestion>>(new Map());
  const maySelect = (question: ListedQuestion): boolean =>
    suitsBulk(question) && !obstacle(question, { ...viewer, mayPose: false });
  function select(questions: ListedQuestion[], isOn: boolean): void {
    const now = new Map(selected);
    for (const question of questions.filter(maySelect)) {
      if (isOn) now.set(idOf(question), question);
      else now.delete(idOf(question));
    }
    setSelected(now);
  }
  const more = useMutation({
    mutationFn: () => read('questions', { ...asked, limit: MOST_SELECTED }),
    onSuccess: (page) => select(page.items, true),
  });
  const selectable = items.filter(maySelect);
  const hasAll = selectable.length > 0 && selectable.every((question) => selected.has(idOf(question)));
  const isFiltered = Boolean(asked.search ?? asked.named ?? asked.run) || offset > 0;
  return (
    <div class="card flush">
      {(selectable.length > 0 || selected.size > 0) && (
        <div class="selection">
          <label class="check">
            <input
              type="checkbox"
              checked={hasAll}
              indeterminate={!hasAll && selected.size > 0}
              onChange={() => (hasAll ? setSelected(new Map()) : select(items, true))}
            />
            {selected.size > 0 ? `${thousands(selected.size)} selected` : 'Select all'}
          </label>
          {hasAll && next !== undefined && selected.size <= PAGE && (
            <button class="link" disabled={more.isPending} onClick={() => more.mutate()}>
              Select the following pages too, up to {MOST_SELECTED}
            </button>
          )}
          <BulkActions selected={[...selected.values()]} onDone={() => setSelected(new Map())} />
        </div>
      )}
      {more.error && <Problem error={more.error} />}
      {items.length === 0 && <Nothing isFiltered={isFiltered} />}
      <ul class="list">
        {items.map((question) => {
          const isOn = selected.has(idOf(question));
          return (
            <QuestionRow
              key={idOf(question)}
              question={question}
              selected={isOn}
              onToggle={maySelect(question) ? () => select([question], !isOn) : undefined}
            />
          );
        })}
      </ul>
      <Pager
        offset={offset}
        shown={items.length}
        size={PAGE}
        next={next}
        onGo={(to) => filter({ offset: to || undefined })}
      />
    </div>
  );
}

function Inbox(): VNode {
  useTitle('Inbox');
  const { names } = useViewer();
  const { params, offset, filter } = useAddress();
  const { search, run } = params;
  const asked = { search, run, named: params['for'] === 'me' ? names : undefined, offset };
  const query = useRead('questions', { ...asked, limit: PAGE }, { keep: true, everyMs: VOTES_EVERY_MS });
  useEffect(
    () => void queries.invalidateQueries({ queryKey: ['read', 'questionCount'] }, { cancelRefetch: false }),
    [query.data],
  );
  return (
    <>
      <PageHead title="Inbox">
        {run === undefined ? (
          'What runs are waiting for, the newest first.'
        ) : (
          <span>
            The questions of <a href={runPath(run)}>{run}</a>. <a href="/">Show all</a>
          </span>
        )}
      </PageHead>
      <div class="toolbar">
        <Choices
          label="Whose questions"
          options={[
            ['', 'All'],
            ['me', 'Naming me'],
          ]}
          value={params['for']}
          onChoose={(whose) => filter({ for: whose })}
        />
        {run === undefined && (
          <SearchBox label="Search by goal or run" value={search} onSearch={(words) => filter({ search: words })} />
        )}
      </div>
      <Loaded query={query}>
        {(page) => <Questions key={`${search} ${run} ${params['for']}`} page={page} asked={asked} />}
      </Loaded>
    </>
  );
}

export function InboxPage(): VNode {
  const { run } = useAddress().params;
  return (
    <Live topic={run === undefined ? 'questions' : { run }}>
      <Inbox />
    </Live>
  );
}
