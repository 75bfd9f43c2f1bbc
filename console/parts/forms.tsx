import { Search } from 'lucide-preact';
import { cloneElement, type ComponentChildren, type VNode } from 'preact';
import { useEffect, useId, useRef, useState } from 'preact/hooks';

const TYPING_MS = 200;

export function Form({ onSubmit, children }: { onSubmit(): void; children: ComponentChildren }): VNode {
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      {children}
    </form>
  );
}

interface FieldProps {
  label: string;
  help?: ComponentChildren;
  /** The control. */
  children: VNode;
}

export function Field({ label, help, children }: FieldProps): VNode {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {cloneElement(children, { id, 'aria-describedby': help ? `${id}-help` : undefined })}
      {help && <small id={`${id}-help`}>{help}</small>}
    </div>
  );
}

/** The props that tie a control to a piece of text. */
export function bind(value: string, set: (value: string) => void): { value: string; onInput(event: Event): void } {
  return { value, onInput: (event) => set((event.currentTarget as HTMLInputElement).value) };
}

export const DOLLARS = { type: 'number', min: 0, step: 'any', inputMode: 'decimal' } as const;

/** The value, once it has stopped changing. */
export function useSettled<T>(value: T): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), TYPING_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

export function SearchBox({
  label,
  value = '',
  onSearch,
}: {
  label: string;
  value?: string;
  onSearch(words: string): void;
}): VNode {
  const [text, setText] = useState(value);
  const settled = useSettled(text);
  const told = useRef(value);
  useEffect(() => {
    if (settled === told.current) return;
    told.current = settled;
    onSearch(settled);
  }, [settled, onSearch]);
  // A link can change the search too.
  useEffect(() => {
    if (value !== told.current) setText(value);
  }, [value]);
  return (
    <div class="search">
      <Search />
      <input type="search" aria-label={label} placeholder={label} maxLength={200} {...bind(text, setText)} />
    </div>
  );
}

interface ChoicesProps {
  label: string;
  /** The first is chosen when there is no value. */
  options: [value: string, text: string][];
  value?: string;
  onChoose(value: string): void;
}

export function Choices({ label, options, value = options[0]?.[0], onChoose }: ChoicesProps): VNode {
  return (
    <div class="choices" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChoose(option)}>
          {text}
        </button>
      ))}
    </div>
  );
}
