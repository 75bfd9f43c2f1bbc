import { ChevronLeft, ChevronRight } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { thousands } from '../../src/text/format.js';

interface Titled {
  title: ComponentChildren;
  /** What stands to the right of the title. */
  aside?: ComponentChildren;
  children?: ComponentChildren;
}

export function PageHead({ title, aside, above, children }: Titled & { above?: ComponentChildren }): VNode {
  return (
    <div class="page-head">
      <div>
        {above && <p class="crumbs">{above}</p>}
        <h1 dir="auto">{title}</h1>
        {children && <div class="meta">{children}</div>}
      </div>
      {aside && <div class="buttons">{aside}</div>}
    </div>
  );
}

export function Card({ title, aside, flush, children }: Titled & { flush?: boolean }): VNode {
  return (
    <section class="card flush">
      <div class="title-bar">
        <h2>{title}</h2>
        {aside}
      </div>
      <div class={flush ? undefined : 'inset stack'}>{children}</div>
    </section>
  );
}

export function Stat({
  label,
  value,
  children,
}: {
  label: string;
  value: ComponentChildren;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="stat">
      <span>{label}</span>
      <strong>{value}</strong>
      {children}
    </div>
  );
}

/** Those without a value are left out. */
export function Facts({ of }: { of: [name: string, value: ComponentChildren][] }): VNode {
  return (
    <dl class="facts">
      {of.map(
        ([name, value]) =>
          value !== undefined &&
          value !== false && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** It takes the focus, so that the keyboard can scroll it. */
export function Scroller({
  label,
  kind = '',
  children,
}: {
  label: string;
  kind?: string;
  children: ComponentChildren;
}): VNode {
  return (
    <div class={`scroller ${kind}`} tabIndex={0} role="group" aria-label={label}>
      {children}
    </div>
  );
}

interface PagerProps {
  offset: number;
  shown: number;
  size: number;
  /** Either the length of the list, or where its next page starts. */
  total?: number;
  next?: number;
  onGo(offset: number): void;
}

export function Pager({ offset, shown, size, total, next, onGo }: PagerProps): VNode | null {
  const following = next ?? (offset + shown < (total ?? 0) ? offset + shown : undefined);
  if (offset === 0 && following === undefined) return null;
  return (
    <div class="pager">
      <span>
        {shown > 0 && `${thousands(offset + 1)}–${thousands(offset + shown)}`}
        {shown > 0 && total !== undefined && ` of ${thousands(total)}`}
      </span>
      <button
        type="button"
        class="icon"
        aria-label="Previous page"
        disabled={offset === 0}
        onClick={() => onGo(Math.max(0, offset - size))}
      >
        <ChevronLeft />
      </button>
      <button
        type="button"
        class="icon"
        aria-label="Next page"
        disabled={following === undefined}
        onClick={() => onGo(following!)}
      >
        <ChevronRight />
      </button>
    </div>
  );
}
