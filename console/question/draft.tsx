// The data at a gate, with the viewer's edit of it.
import { Braces, Pencil } from 'lucide-preact';
import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { messageOf } from '../../src/plan/diagnostics.js';
import { readJson, writeJson } from '../../src/plan/json-text.js';
import type { Json } from '../../src/plan/json.js';
import { plural } from '../../src/text/format.js';
import { Editing, type Editor } from '../data/cell.js';
import { applyEdits, type Edits, withEdit } from '../data/edits.js';
import { Data } from '../data/index.js';
import { bind } from '../parts/forms.js';
import { Card } from '../parts/layout.js';

/** How it is being edited: field by field, or as text. */
type Work = { edits: Edits } | { text: string };

export interface Draft {
  work?: Work;
  setWork(work: Work | undefined): void;
  /** The data as it would be approved. */
  value: Json | undefined;
  /** Given if that differs from what the gate shows. */
  summary?: string;
  problem?: string;
}

function resultOf(original: Json | undefined, work: Work | undefined): Omit<Draft, 'setWork'> {
  if (original === undefined || !work) return { value: original };
  if ('edits' in work) {
    const { value, changed, removed, invalid } = applyEdits(original, work.edits);
    const parts = [removed && `${plural(removed, 'row')} removed`, changed && `${plural(changed, 'field')} changed`];
    const problem = invalid > 0 ? `Correct the ${plural(invalid, 'field')} marked in red.` : undefined;
    return { value, summary: parts.filter(Boolean).join(', ') || undefined, problem };
  }
  try {
    const value = readJson(work.text);
    if (value === null) return { value: original, problem: 'The data cannot be null. To refuse it, reject it.' };
    return { value, summary: writeJson(value) === writeJson(original) ? undefined : 'Edited as JSON' };
  } catch (thrown) {
    return { value: original, problem: `That is not JSON: ${messageOf(thrown)}` };
  }
}

export function useDraft(original: Json | undefined): Draft {
  const [work, setWork] = useState<Work>();
  return { work, setWork, ...useMemo(() => resultOf(original, work), [original, work]) };
}

export function DataCard({ original, draft, editable }: { original: Json; draft: Draft; editable: boolean }): VNode {
  const { work, setWork, value, problem } = draft;
  const editor: Editor =
    work && 'edits' in work
      ? { edits: work.edits, change: (path, text) => setWork({ edits: withEdit(work.edits, path, text) }) }
      : { edits: new Map() };
  const buttons = editable && (
    <div class="buttons">
      {work && 'edits' in work && (
        <button
          class="button small"
          disabled={problem !== undefined}
          onClick={() => setWork({ text: writeJson(value, 2) })}
        >
          <Braces />
          Edit as JSON
        </button>
      )}
      <button key="toggle" class="button small" onClick={() => setWork(work ? undefined : { edits: new Map() })}>
        {!work && <Pencil />}
        {work ? 'Discard the edit' : 'Edit'}
      </button>
    </div>
  );
  return (
    <Card flush title="What you are asked about" aside={buttons}>
      {work && 'text' in work ? (
        <div class="inset">
          <textarea
            class="code"
            rows={16}
            aria-label="The data as JSON"
            aria-invalid={problem !== undefined}
            spellcheck={false}
            {...bind(work.text, (text) => setWork({ text }))}
          />
        </div>
      ) : (
        <Editing.Provider value={editor}>
          <Data value={original} label="The data" />
        </Editing.Provider>
      )}
    </Card>
  );
}
