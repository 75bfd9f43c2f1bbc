// What an operator can do to a run.
import { useMutation } from '@tanstack/preact-query';
import { Ban, ClipboardPen, Pause, Play, RotateCw, Wallet } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { ENDED_STATES } from '../../src/contract/status.js';
import { usd } from '../../src/text/format.js';
import { type Got, steer, tellRun } from '../api.js';
import { Confirm } from '../parts/dialog.js';
import { bind, DOLLARS, Field } from '../parts/forms.js';
import { toast } from '../parts/toasts.js';

interface Props {
  run: Got<'overview'>;
  onClose(): void;
}

function PlanFile({ onRead }: { onRead(text: string | undefined): void }): VNode {
  async function take(file: File | undefined): Promise<void> {
    onRead(await file?.text());
  }
  return (
    <Field label="A plan file of your own" help="Optional. The Plan tab has the present one to start from.">
      <input type="file" accept=".yaml,.yml,.json" onChange={(event) => void take(event.currentTarget.files?.[0])} />
    </Field>
  );
}

function Budget({ run, onClose }: Props): VNode {
  const [amount, setAmount] = useState(String(run.budgetUsd));
  return (
    <Confirm
      title="Change the budget"
      verb="Change the budget"
      done="The budget is changed."
      onClose={onClose}
      act={() => steer(run.id, 'budget', { budgetUsd: Number(amount) })}
    >
      <Field label="Budget in dollars" help={`For the whole run, with the ${usd(run.spentUsd)} already spent.`}>
        <input {...DOLLARS} required {...bind(amount, setAmount)} />
      </Field>
    </Confirm>
  );
}

function Revise({ run, onClose }: Props): VNode {
  const [reason, setReason] = useState('');
  const [plan, setPlan] = useState<string>();
  return (
    <Confirm
      title="Revise the plan"
      verb="Ask for a revision"
      done="A revision was asked for."
      onClose={onClose}
      act={() => steer(run.id, 'replan', { reason, plan })}
    >
      <p>Finished work is kept. A revision that changes more or costs more waits for a review.</p>
      <Field label="What has changed?">
        <textarea required rows={3} {...bind(reason, setReason)} />
      </Field>
      <PlanFile onRead={setPlan} />
    </Confirm>
  );
}

function Retry({ run, onClose }: Props): VNode {
  const [plan, setPlan] = useState<string>();
  const hasStopped = run.state === 'failed' || run.state === 'cancelled';
  return (
    <Confirm
      title="Retry"
      verb="Retry"
      done="The run goes on."
      onClose={onClose}
      act={() => tellRun(run.id, 'retry', hasStopped ? { plan } : { failed: true })}
    >
      <p>
        {hasStopped ? 'The run goes on from where it stopped.' : 'The items that failed are tried again.'} Finished work
        is kept.
      </p>
      {hasStopped && <PlanFile onRead={setPlan} />}
    </Confirm>
  );
}

function Cancel({ run, onClose }: Props): VNode {
  return (
    <Confirm
      danger
      title="Cancel this run?"
      verb="Cancel the run"
      done="The run is being cancelled."
      onClose={onClose}
      act={() => steer(run.id, 'cancel')}
    >
      <p>Running tasks are stopped. What has been written stays, unless the plan says how to undo it.</p>
    </Confirm>
  );
}

const DIALOGS = {
  Retry: [Retry, RotateCw],
  Budget: [Budget, Wallet],
  Revise: [Revise, ClipboardPen],
  Cancel: [Cancel, Ban],
} as const;

type Name = keyof typeof DIALOGS;

export function Controls({ run }: Pick<Props, 'run'>): VNode {
  const [open, setOpen] = useState<Name>();
  const { id, state, counts, progress = counts } = run;
  const isPaused = state === 'paused';
  const pausing = useMutation({
    mutationFn: () => steer(id, isPaused ? 'resume' : 'pause'),
    onError: ({ message }) => toast(message),
  });
  const isOpen = !ENDED_STATES.has(state) && state !== 'cancelling';
  const offered: Record<Name, boolean> = {
    Retry: state === 'failed' || state === 'cancelled' || progress.failed > 0,
    Budget: isOpen,
    Revise: isOpen,
    Cancel: isOpen,
  };
  const Shown = open && DIALOGS[open][0];
  return (
    <>
      {isOpen && (
        <button class="button" disabled={pausing.isPending} onClick={() => pausing.mutate()}>
          {isPaused ? <Play /> : <Pause />}
          {isPaused ? 'Resume' : 'Pause'}
        </button>
      )}
      {Object.entries(DIALOGS).map(
        ([name, [, Icon]]) =>
          offered[name as Name] && (
            <button
              key={name}
              class={name === 'Cancel' ? 'button danger-text' : 'button'}
              onClick={() => setOpen(name as Name)}
            >
              <Icon />
              {name}
            </button>
          ),
      )}
      {Shown && <Shown run={run} onClose={() => setOpen(undefined)} />}
    </>
  );
}
