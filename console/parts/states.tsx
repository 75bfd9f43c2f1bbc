// What stands where there is nothing to show yet, nothing at all, or trouble.
import type { UseQueryResult } from '@tanstack/preact-query';
import { CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import type { Diagnostic } from '../../src/plan/diagnostics.js';
import { Refusal } from '../api.js';

const NOTICE_ICONS = { failed: CircleAlert, waiting: TriangleAlert, succeeded: CircleCheck, running: Info };
const MOST_DIAGNOSTICS = 20;

interface NoticeProps {
  tone: keyof typeof NOTICE_ICONS;
  title: ComponentChildren;
  children?: ComponentChildren;
  action?: ComponentChildren;
}

export function Notice({ tone, title, children, action }: NoticeProps): VNode {
  const Icon = NOTICE_ICONS[tone];
  return (
    <div class={`notice ${tone}`} role={tone === 'failed' ? 'alert' : 'status'}>
      <Icon />
      <div>
        <strong>{title}</strong>
        {children && <div>{children}</div>}
      </div>
      {action}
    </div>
  );
}

/** Hints put commands between backticks. */
export function Hint({ text = '' }: { text?: string }): VNode {
  return <>{text.split('`').map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}</>;
}

export function Diagnostics({ found }: { found: Diagnostic[] }): VNode {
  return (
    <ul class="bullets">
      {found.slice(0, MOST_DIAGNOSTICS).map(({ message, hint }, at) => (
        <li key={at}>
          {message} <Hint text={hint} />
        </li>
      ))}
      {found.length > MOST_DIAGNOSTICS && <li>And {found.length - MOST_DIAGNOSTICS} more.</li>}
    </ul>
  );
}

export function Problem({
  error,
  onRetry,
  retry = 'Try again',
}: {
  error: Error;
  onRetry?(): unknown;
  retry?: string;
}): VNode {
  const { hint, diagnostics = [] } = error instanceof Refusal ? error : {};
  const action = onRetry && (
    <button type="button" class="button" onClick={() => onRetry()}>
      {retry}
    </button>
  );
  return (
    <Notice tone="failed" title={error.message} action={action}>
      {diagnostics.length > 1 ? <Diagnostics found={diagnostics} /> : hint && <Hint text={hint} />}
    </Notice>
  );
}

export function Loading({ what = 'Loading' }: { what?: string }): VNode {
  return (
    <div class="loading" role="status">
      <i />
      <i />
      <i />
      <span>{what}…</span>
    </div>
  );
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="empty">
      <span class="emblem">
        <Icon />
      </span>
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

interface LoadedProps<T> {
  query: UseQueryResult<T>;
  what?: string;
  children(data: T): ComponentChildren;
}

/** What was read stays in view when a later reading fails, so that an edit under way is not lost. */
export function Loaded<T>({ query: { data, error, refetch }, what, children }: LoadedProps<T>): VNode {
  return (
    <>
      {error && <Problem error={error} onRetry={refetch} />}
      {data === undefined ? !error && <Loading what={what} /> : children(data)}
    </>
  );
}
