// One question, with all that is needed to answer it.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Waiting } from '../../src/contract/status.js';
import { clip } from '../../src/plan/json.js';
import type { Got } from '../api.js';
import { nameOf, visible } from '../parts/text.js';
import { Difference, Sent, useJson } from '../data/index.js';
import { Live, useRead } from '../live.js';
import { Reason, State } from '../parts/labels.js';
import { Card, PageHead } from '../parts/layout.js';
import { Loaded, Notice } from '../parts/states.js';
import { runPath, useTitle, withParams } from '../paths.js';
import { PlanReview } from '../plan/index.js';
import { useViewer } from '../session.js';
import { GateAnswer, Resolution, TopUp } from './answers.js';
import { AlreadyDone, costToCome, History, InDoubt, Terms, Unlocks } from './context.js';
import { DataCard, useDraft } from './draft.js';
import { headline, isGate, isStuck, obstacle, reviewReasons } from './rights.js';

type Question = Got<'question'>;

const LONGEST_TITLE = 160;

function Crumbs({ run }: Pick<Question, 'run'>): VNode {
  return (
    <>
      <a href="/">Inbox</a>
      <a href={runPath(run.id)}>{nameOf(run)}</a>
    </>
  );
}

interface OpenProps {
  question: Question;
  waiting: Waiting;
  /** The gate is no longer the one that the viewer began to read. */
  hasChanged: boolean;
  onSeen(): void;
}

function Open({ question, waiting, hasChanged, onSeen }: OpenProps): VNode {
  const { run, data, before, consequences, review, write } = question;
  const { taskId, reason, message = '', edit, earlier = [] } = waiting;
  const barrier = obstacle(waiting, useViewer());
  const original = useJson(data);
  const draft = useDraft(original);
  const rows = Array.isArray(draft.value) ? draft.value.length : undefined;
  const title = visible(headline(waiting));
  const more = edit?.prompt ? `${message} The question was written before the edit.` : message;
  const isMore = message !== '' && (visible(message) !== title || title.length > LONGEST_TITLE);
  const rejection = earlier.findLast(({ type }) => type === 'rejected');
  const editable = reason === 'approval' && consequences?.editable !== false && !barrier;
  function form(): VNode {
    if (barrier) return <Notice tone="running" title={barrier} />;
    if (reason === 'budget') return <TopUp run={run} waiting={waiting} />;
    if (!isGate(waiting)) return <Resolution run={run} waiting={waiting} />;
    if (!hasChanged)
      return <GateAnswer run={run} waiting={waiting} draft={draft} onDone={() => draft.setWork(undefined)} />;
    return (
      <>
        <Notice tone="waiting" title="This changed while you were reading">
          The page shows it as it now stands, without any edit of yours.
        </Notice>
        <button class="button" onClick={onSeen}>
          I have read it again
        </button>
      </>
    );
  }
  return (
    <>
      <PageHead title={clip(title, LONGEST_TITLE)} above={<Crumbs run={run} />}>
        <Reason of={reason} />
        <span>
          Run <a href={runPath(run.id)}>{run.id}</a>
        </span>
        {reason !== 'review' && reason !== 'budget' && (
          <span>
            Step <a href={withParams(runPath(run.id, 'tasks'), { task: taskId })}>{taskId}</a>
          </span>
        )}
      </PageHead>
      <div class="split">
        <div class="stack">
          {rejection && (
            <Notice tone="waiting" title={`${rejection.by ?? 'Someone'} rejected this before`}>
              {visible(rejection.comment ?? '')}
            </Notice>
          )}
          {reason === 'review' ? (
            <Notice tone="running" title="Why it needs a review">
              {visible(reviewReasons(waiting))}
            </Notice>
          ) : (
            isMore && <p class="card text">{visible(more)}</p>
          )}
          {review && <PlanReview review={review} work={waiting.work} />}
          {reason === 'review' && !review && (
            <Notice tone="waiting" title="This plan is too large to show here">
              Read it with <code>planwright show {run.id} plan</code> before you answer.
            </Notice>
          )}
          {edit && before && (
            <Card title={`The edit by ${edit.by ?? 'someone'}`}>
              <Difference before={before} after={data} />
            </Card>
          )}
          {original !== undefined && original !== null && (
            <DataCard original={original} draft={draft} editable={editable} />
          )}
          {data && original === undefined && (
            <Card flush title="What you are asked about">
              <Sent value={data} label="The data" />
            </Card>
          )}
          {isStuck(waiting) && write && <InDoubt run={run.id} task={taskId} write={write} />}
          {consequences && (
            <Unlocks
              consequences={consequences}
              rows={rows}
              title={reason === 'approval' ? 'What approving lets happen' : 'What waits for this answer'}
            />
          )}
          <AlreadyDone {...question} />
        </div>
        <div class="stack sticky">
          <Card title="Your answer">
            <Terms waiting={waiting} run={run} cost={consequences && costToCome(consequences, rows)} />
            {form()}
          </Card>
          <History {...question} />
        </div>
      </div>
    </>
  );
}

function Closed({ question, task }: { question: Question; task: string }): VNode {
  const { run, data, history } = question;
  const isAnswered = history.some(({ type }) => type !== 'gate-opened');
  const actions = (
    <div class="buttons">
      <a class="button" href={runPath(run.id)}>
        See the run
      </a>
      <a class="button primary" href="/">
        Back to the inbox
      </a>
    </div>
  );
  return (
    <>
      <PageHead title={nameOf(run)} above={<Crumbs run={run} />}>
        <State of={run.state} />
        <span>Step {task}</span>
      </PageHead>
      <Notice
        tone={isAnswered ? 'succeeded' : 'running'}
        title={isAnswered ? 'This question has been answered' : 'Nothing waits for an answer here'}
        action={actions}
      />
      <History {...question} />
      {data && (
        <Card flush title="What it was about">
          <Sent value={data} label="The data" />
        </Card>
      )}
    </>
  );
}

function Asked({ question, task }: { question: Question; task: string }): VNode {
  const { waiting } = question;
  const { name } = useViewer();
  const [seen, setSeen] = useState(waiting?.gate);
  useTitle(waiting ? clip(headline(waiting), 60) : task);
  if (!waiting) return <Closed question={question} task={task} />;
  const isOwnEdit = waiting.edit?.by === name && waiting.votes?.includes(name);
  const hasChanged = seen !== undefined && waiting.gate !== seen && !isOwnEdit;
  if (seen === undefined && waiting.gate !== undefined) setSeen(waiting.gate);
  return (
    <Open
      key={waiting.gate ?? question.write?.seq}
      question={question}
      waiting={waiting}
      hasChanged={hasChanged}
      onSeen={() => setSeen(waiting.gate)}
    />
  );
}

function Reader({ run, task }: { run: string; task: string }): VNode {
  return (
    <Loaded query={useRead('question', { run, task })}>
      {(question) => <Asked question={question} task={task} />}
    </Loaded>
  );
}

export function QuestionPage({ run, task }: { run: string; task: string }): VNode {
  return (
    <Live key={`${run} ${task}`} topic={{ run }}>
      <Reader run={run} task={task} />
    </Live>
  );
}
