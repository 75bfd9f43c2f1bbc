import { useMutation } from '@tanstack/preact-query';
import { X } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { Form } from './forms.js';
import { Problem } from './states.js';
import { toast } from './toasts.js';

interface DialogProps {
  title: string;
  kind?: 'drawer' | 'wide';
  onClose(): void;
  children?: ComponentChildren;
}

/** Open for as long as it is rendered. The browser keeps the focus within it, and gives it back. */
export function Dialog({ title, kind, onClose, children }: DialogProps): VNode {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = element.current!;
    dialog.showModal();
    dialog.querySelector<HTMLElement>('input, textarea')?.focus();
    return () => dialog.close();
  }, []);
  return (
    <dialog ref={element} class={kind} aria-labelledby={id} onClose={onClose}>
      <div class="title-bar">
        <h2 id={id}>{title}</h2>
        <button class="icon" aria-label="Close" onClick={onClose}>
          <X />
        </button>
      </div>
      <div class="stack">{children}</div>
    </dialog>
  );
}

interface ConfirmProps extends DialogProps {
  verb: string;
  danger?: boolean;
  /** What is said once it has been done. */
  done: string;
  act(): Promise<unknown>;
}

export function Confirm({ verb, danger, done, act, children, ...dialog }: ConfirmProps): VNode {
  const action = useMutation({
    mutationFn: act,
    onSuccess() {
      toast(done);
      dialog.onClose();
    },
  });
  return (
    <Dialog {...dialog}>
      <Form onSubmit={action.mutate}>
        {children}
        {action.error && <Problem error={action.error} />}
        <div class="buttons end">
          <button type="button" class="button" onClick={dialog.onClose}>
            Back
          </button>
          <button class={`button ${danger ? 'danger' : 'primary'}`} disabled={action.isPending}>
            {verb}
          </button>
        </div>
      </Form>
    </Dialog>
  );
}
