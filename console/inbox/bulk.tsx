// Many answers at once. Each carries the token of its gate as it was selected, so none approves what has changed since.
import { useMutation } from '@tanstack/preact-query';
import pLimit from 'p-limit';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ListedQuestion } from '../../operations/console/lists.js';
import { messageOf } from '../../src/plan/diagnostics.js';
import { plural, thousands } from '../../src/text/format.js';
import { steer } from '../api.js';
import { visible } from '../parts/text.js';
import { Dialog } from '../parts/dialog.js';
import { bind, Field, Form } from '../parts/forms.js';
import { Scroller } from '../parts/layout.js';
import { Notice } from '../parts/states.js';
import { toast } from '../parts/toasts.js';
import { questionPath } from '../paths.js';
import { headline, isStuck } from '../question/rights.js';
import { idOf, previewOf } from './row.js';

interface Action {
  name: string;
  verb: string;
  action?: string;
  look: string;
  suits(question: ListedQuestion): boolean;
}

const AT_ONCE = 4;

const isApproval = ({ reason }: ListedQuestion): boolean => reason === 'approval';

/** A plan, a decision and a budget each need a look of their own. */
const ACTIONS: Action[] = [
  { name: 'Approve', verb: 'approve', look: 'primary', suits: isApproval },
  { name: 'Reject', verb: 'reject', look: 'danger-text', suits: isApproval },
  { name: 'Mark as done', verb: 'resolve', action: 'done', look: '', suits: isStuck },
  { name: 'Try again', verb: 'resolve', action: 'retry', look: '', suits: isStuck },
  { name: 'Skip', verb: 'resolve', action: 'skip', look: '', suits: isStuck },
];

export const suitsBulk = (question: ListedQuestion): boolean => ACTIONS.some(({ suits }) => suits(question));

interface Batch extends Action {
  questions: ListedQuestion[];
}

function BatchDialog({ batch, onClose }: { batch: Batch; onClose(wasSent: boolean): void }): VNode {
  const { name, verb, action, questions } = batch;
  const [comment, setComment] = useState('');
  const [sent, setSent] = useState(0);
  async function answer({ runId, taskId, gate }: ListedQuestion): Promise<string | undefined> {
    const message = action ? { taskId, action } : { taskId, gate, comment: comment.trim() || undefined };
    const refusal = await steer(runId, verb, message).then(() => undefined, messageOf);
    setSent((count) => count + 1);
    return refusal;
  }
  const sending = useMutation({
    mutationFn: () => pLimit(AT_ONCE).map(questions, answer),
    onSuccess(refusals) {
      if (refusals.some(Boolean)) return;
      toast(`${plural(questions.length, 'answer')} accepted.`);
      onClose(true);
    },
  });
  const refusals = sending.data;
  const refused = refusals?.filter(Boolean).length ?? 0;
  const close = (): void => onClose(!sending.isIdle);
  return (
    <Dialog kind="wide" title={`${name}: ${plural(questions.length, 'question')}`} onClose={close}>
      {refusals && (
        <Notice tone="failed" title={`${thousands(questions.length - refused)} accepted, ${thousands(refused)} not`} />
      )}
      {action === 'retry' && questions.some(({ reason }) => reason === 'unknown-outcome') && (
        <Notice tone="waiting" title="A write that did take effect will happen twice" />
      )}
      <Scroller label="The questions" kind="short framed">
        <ul class="steps">
          {questions.map(
            (question, at) =>
              (!refusals || refusals[at]) && (
                <li key={idOf(question)}>
                  <div>
                    <a href={questionPath(question.runId, question.taskId)}>{visible(headline(question))}</a>
                    <p class="meta">
                      <span>{question.runId}</span>
                      <span>{question.taskId}</span>
                      <span>{previewOf(question)}</span>
                    </p>
                    {refusals && <p class="error">{refusals[at]}</p>}
                  </div>
                </li>
              ),
          )}
        </ul>
      </Scroller>
      {!refusals && (
        <Form onSubmit={sending.mutate}>
          {!action && (
            <Field label="Comment" help="Optional. It is kept with each answer.">
              <textarea rows={2} {...bind(comment, setComment)} />
            </Field>
          )}
          <div class="buttons end">
            <span class="muted" role="status">
              {sending.isPending && `${thousands(sent)} of ${thousands(questions.length)} sent`}
            </span>
            <button class={`button ${verb === 'reject' ? 'danger' : 'primary'}`} disabled={sending.isPending}>
              {name} {thousands(questions.length)}
            </button>
          </div>
        </Form>
      )}
    </Dialog>
  );
}

export function BulkActions({ selected, onDone }: { selected: ListedQuestion[]; onDone(): void }): VNode {
  const [batch, setBatch] = useState<Batch>();
  const batches = ACTIONS.map((action) => ({ ...action, questions: selected.filter(action.suits) }));
  function close(wasSent: boolean): void {
    setBatch(undefined);
    if (wasSent) onDone();
  }
  return (
    <div class="buttons">
      {batches.map(
        (one) =>
          one.questions.length > 0 && (
            <button key={one.name} class={`button small ${one.look}`} onClick={() => setBatch(one)}>
              {one.name} {thousands(one.questions.length)}…
            </button>
          ),
      )}
      {batch && <BatchDialog batch={batch} onClose={close} />}
    </div>
  );
}
