// The form that answers each kind of question.
import { useMutation, type UseMutationResult } from '@tanstack/preact-query';
import { Check } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AnswerReceipt, Waiting } from '../../src/contract/status.js';
import { parsedOrText } from '../../src/plan/json.js';
import { plural, usd } from '../../src/text/format.js';
import { suggestedBudget } from '../../src/views/waiting.js';
import { type Got, steer } from '../api.js';
import { bind, DOLLARS, Field, Form } from '../parts/forms.js';
import { Facts } from '../parts/layout.js';
import { Notice, Problem } from '../parts/states.js';
import { visible } from '../parts/text.js';
import { toast } from '../parts/toasts.js';
import { useViewer } from '../session.js';
import type { Draft } from './draft.js';
import { namesFor } from './rights.js';

interface AnswerProps {
  run: Got<'question'>['run'];
  waiting: Waiting;
}

interface Answer {
  verb: string;
  message: object;
  done: string;
}

function useAnswer(run: string, onDone?: () => void): UseMutationResult<AnswerReceipt, Error, Answer> {
  return useMutation({
    mutationFn: ({ verb, message }: Answer) => steer(run, verb, message),
    onSuccess({ message = '' }, { done }) {
      toast(`${done} ${message.replace(/; the gate is now .*/, '.')}`);
      onDone?.();
    },
  });
}

interface OptionsProps {
  legend: string;
  options: [value: string, text: string, help?: string][];
  value: string | undefined;
  onChoose(value: string): void;
}

function Options({ legend, options, value, onChoose }: OptionsProps): VNode {
  return (
    <fieldset class="options">
      <legend>{legend}</legend>
      {options.map(([option, text, help]) => (
        <label key={option}>
          <input type="radio" name="option" required checked={option === value} onChange={() => onChoose(option)} />
          <span>
            {text}
            {help && <small>{help}</small>}
          </span>
        </label>
      ))}
    </fieldset>
  );
}

export function GateAnswer({ run, waiting, draft, onDone }: AnswerProps & { draft: Draft; onDone(): void }): VNode {
  const { taskId, gate, options, votes = [], work = [], reason, barred } = waiting;
  const viewer = useViewer();
  const [chosenName, setName] = useState<string>();
  const names = namesFor(waiting, viewer);
  const name = chosenName ?? names?.find((one) => !votes.includes(one)) ?? viewer.name;
  const [comment, setComment] = useState('');
  const [choice, setChoice] = useState<string>();
  const [redo, setRedo] = useState(false);
  const answer = useAnswer(run.id, () => {
    setComment('');
    setName(undefined);
    onDone();
  });
  const { summary, problem } = draft;
  const said = { taskId, gate, by: names && name, comment: comment.trim() || undefined };
  const again = work.reduce((sum, one) => sum + one.again, 0);
  const hasVoted = votes.includes(name) && !summary;
  const isBarred = barred === name;
  function approve(): void {
    const data = choice ?? (summary ? draft.value : undefined);
    answer.mutate({
      verb: 'approve',
      message: { ...said, data, redo: redo || undefined },
      done: options ? 'Decided.' : 'Approved.',
    });
  }
  const approval = summary ? 'Approve as edited' : 'Approve';
  return (
    <Form onSubmit={approve}>
      {options && (
        <Options
          legend="Your choice"
          options={options.map((option) => [option, visible(option)])}
          value={choice}
          onChoose={setChoice}
        />
      )}
      {names && (
        <Field
          label="Answer as"
          help="You own this project, so you may answer for an approver. The audit marks the name as unverified."
        >
          <select {...bind(name, setName)}>
            {names.map((one) => (
              <option key={one}>{one}</option>
            ))}
          </select>
        </Field>
      )}
      {isBarred && <Notice tone="running" title="You started this run, so someone else must approve" />}
      {hasVoted && <Notice tone="succeeded" title="You have approved" />}
      {problem && <Notice tone="failed" title={problem} />}
      {summary && !problem && (
        <Notice tone="running" title={summary}>
          {votes.some((voter) => voter !== name) && 'Those who have approved will be asked again.'}
        </Notice>
      )}
      {again > 0 && (
        <label class="check">
          <input type="checkbox" checked={redo} onChange={() => setRedo(!redo)} />
          Also do the {plural(again, 'finished item')} a second time
        </label>
      )}
      <Field
        label="Comment"
        help={
          reason === 'review'
            ? 'With a rejection, a planner takes it as what to change.'
            : 'Optional. It is kept in the audit.'
        }
      >
        <textarea rows={2} {...bind(comment, setComment)} />
      </Field>
      {answer.error && <Problem error={answer.error} />}
      <div class="buttons fill">
        <button class="button primary" disabled={answer.isPending || hasVoted || isBarred || problem !== undefined}>
          <Check />
          {options ? 'Decide' : approval}
        </button>
        <button
          type="button"
          class="button danger-text"
          disabled={answer.isPending}
          onClick={() => answer.mutate({ verb: 'reject', message: said, done: 'Rejected.' })}
        >
          Reject
        </button>
      </div>
    </Form>
  );
}

export function Resolution({ run, waiting: { taskId, reason } }: AnswerProps): VNode {
  const [action, setAction] = useState<string>();
  const [output, setOutput] = useState('');
  const answer = useAnswer(run.id);
  const isUnknown = reason === 'unknown-outcome';
  const options: OptionsProps['options'] = [
    ['done', isUnknown ? 'It took effect' : 'It is done', 'Go on, and do not send it again.'],
    [
      'retry',
      isUnknown ? 'It did not: send it again' : 'Try it again',
      isUnknown ? 'If it did after all, it happens twice.' : undefined,
    ],
    ['skip', 'Skip it', 'Go on without it.'],
  ];
  const given = action === 'done' && output.trim() !== '' ? parsedOrText(output) : undefined;
  return (
    <Form
      onSubmit={() => answer.mutate({ verb: 'resolve', message: { taskId, action, output: given }, done: 'Settled.' })}
    >
      <Options
        legend={isUnknown ? 'Look in the other system first' : 'What should happen?'}
        options={options}
        value={action}
        onChoose={setAction}
      />
      {action === 'done' && (
        <Field label="Its result" help="Optional: JSON or text, for the steps that use it.">
          <textarea class="code" rows={2} {...bind(output, setOutput)} />
        </Field>
      )}
      {answer.error && <Problem error={answer.error} />}
      <button class="button primary" disabled={answer.isPending}>
        Confirm
      </button>
    </Form>
  );
}

export function TopUp({ run, waiting }: AnswerProps): VNode {
  const [amount, setAmount] = useState(suggestedBudget(waiting).toFixed(2));
  const answer = useAnswer(run.id);
  const { budgetUsd: least = 0, likelyUsd = 0 } = waiting;
  return (
    <Form
      onSubmit={() =>
        answer.mutate({ verb: 'budget', message: { budgetUsd: Number(amount) }, done: 'The budget is changed.' })
      }
    >
      <Facts
        of={[
          ['To go on', usd(least)],
          ['To finish, likely', likelyUsd > least && usd(likelyUsd)],
        ]}
      />
      <Field label="New budget in dollars" help="For the whole run, with what is already spent.">
        <input {...DOLLARS} required {...bind(amount, setAmount)} />
      </Field>
      {answer.error && <Problem error={answer.error} />}
      <button class="button primary" disabled={answer.isPending}>
        Raise the budget
      </button>
    </Form>
  );
}
