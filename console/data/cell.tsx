// One field of a value: shown, or being edited.
import { createContext, type VNode } from 'preact';
import { useContext } from 'preact/hooks';
import { asText, type Json } from '../../src/plan/json.js';
import { bind } from '../parts/forms.js';
import { visible } from '../parts/text.js';
import { type Edits, expectedOf, keyOf, type Path, typedAs } from './edits.js';

export interface Editor {
  edits: Edits;
  /** Without it, the edits are only shown. */
  change?(path: Path, text: string | null | undefined): void;
}

export const Editing = createContext<Editor>({ edits: new Map() });

export function Cell({
  value,
  path,
  label,
  frozen,
}: {
  value: Json | undefined;
  path: Path;
  label: string;
  frozen?: boolean;
}): VNode {
  const { edits, change } = useContext(Editing);
  const original = asText(value);
  const typed = edits.get(keyOf(path)) ?? undefined;
  const isInvalid = typed !== undefined && typedAs(value, typed) === undefined;
  const was = typed !== undefined && <del>{visible(original)}</del>;
  if (!change || frozen) {
    return (
      <>
        {was}
        <bdi class={value === null ? 'text muted' : 'text'}>{visible(typed ?? original)}</bdi>
      </>
    );
  }
  return (
    <>
      <textarea
        rows={1}
        class={typed === undefined ? 'cell' : 'cell changed'}
        aria-label={label}
        aria-invalid={isInvalid}
        spellcheck={false}
        {...bind(typed ?? original, (text) => change(path, text === original ? undefined : text))}
      />
      {isInvalid ? <small class="error">{expectedOf(value)}</small> : was}
    </>
  );
}
