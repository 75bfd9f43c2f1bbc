// A plan's steps in words.
import { Hand, PenLine } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { plural, someOf, thousands, usd } from '../../src/text/format.js';
import type { Some, StepOutline } from '../../src/views/outline.js';
import { visible } from '../parts/text.js';

const EXPRESSION = /\$\{\{\s*(.*?)\s*\}\}/s;
const LONGEST_UNFOLDED = 300;
const NAME = String.raw`[\w.-]+`;
const WORDINGS: [RegExp, string][] = [
  [/^item$/, 'the item'],
  [new RegExp(String.raw`^item\.(${NAME})$`), 'the item’s $1'],
  [/^tasks\.([\w-]+)\.output$/, 'the result of $1'],
  [new RegExp(String.raw`^tasks\.([\w-]+)\.output\.(${NAME})$`), '$2 from $1'],
  [new RegExp(String.raw`^secrets\.(${NAME})$`), 'the secret $1'],
  [new RegExp(String.raw`^inputs\.(${NAME})$`), 'the input $1'],
];

/** What is filled in only when the step runs is marked, and put in words where it is a plain reference. */
export function Template({ text }: { text: string }): VNode {
  const parts = visible(text).split(EXPRESSION);
  const worded = (written: string): string => {
    const found = WORDINGS.find(([pattern]) => pattern.test(written));
    return found ? written.replace(...found) : written;
  };
  return (
    <>
      {parts.map((part, at) =>
        at % 2 ? (
          <var key={at} title={part}>
            {worded(part)}
          </var>
        ) : (
          part
        ),
      )}
    </>
  );
}

/** What a write sends is never folded away. */
function Exactly({ step: { does, payload }, isFolded }: { step: StepOutline; isFolded: boolean }): VNode {
  const text = (
    <div class="exact">
      <Template text={does} />
      {payload.map(([field, value]) => (
        <div key={field}>
          <span class="muted">{visible(field)}: </span>
          <Template text={value} />
        </div>
      ))}
    </div>
  );
  if (!isFolded || [does, ...payload].join().length <= LONGEST_UNFOLDED) return text;
  return (
    <details>
      <summary>Show exactly what it does</summary>
      {text}
    </details>
  );
}

interface StepProps {
  step: StepOutline;
  /** In place of the step's own estimate. */
  cost?: ComponentChildren;
  notes?: string[];
  children?: ComponentChildren;
}

export function Step({ step, cost, notes = [], children }: StepProps): VNode {
  const { id, action, name, does, payload, after, forEach, when, gate, writes, estimate } = step;
  const expected = estimate?.costUsd.expected ?? 0;
  const terms = [
    forEach && (
      <>
        For each of <Template text={forEach} />
      </>
    ),
    when && (
      <>
        Only if <Template text={when} />
      </>
    ),
    after.length > 0 && `After ${someOf(after)}`,
    ...notes.map((note) => note.replace(/^\w/, (letter) => letter.toUpperCase())),
  ].filter(Boolean);
  return (
    <div class="step">
      <div class="line">
        <strong>{visible(action)}</strong>
        <code>{id}</code>
        {writes && (
          <span class="badge waiting">
            <PenLine />
            Changes something
          </span>
        )}
        {gate && (
          <span class="badge running">
            <Hand />
            {gate}
          </span>
        )}
        <span class="price">{cost ?? (expected > 0 && usd(expected))}</span>
      </div>
      {name && <p>{visible(name)}</p>}
      {(does || payload.length > 0) && <Exactly step={step} isFolded={!step.writes && notes.length === 0} />}
      {terms.length > 0 && (
        <p class="meta">
          {terms.map((term, at) => (
            <span key={at}>{term}</span>
          ))}
        </p>
      )}
      {children}
    </div>
  );
}

export function Listed<T>({
  some,
  noun,
  numbered,
  children,
}: {
  some: Some<T>;
  noun: string;
  numbered?: boolean;
  children(item: T): VNode;
}): VNode {
  const left = some.total - some.items.length;
  return (
    <>
      <ol class={numbered ? 'steps numbered' : 'steps'}>
        {some.items.map((item, at) => (
          <li key={at}>{children(item)}</li>
        ))}
      </ol>
      {left > 0 && (
        <p class="inset muted">
          These are the first {thousands(some.items.length)}. The plan file has the other {plural(left, noun)}.
        </p>
      )}
    </>
  );
}
