// Any JSON value, for someone who does not read JSON.
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Value } from '../../operations/console/moment.js';
import { readJson } from '../../src/plan/json-text.js';
import { isObject, type Json } from '../../src/plan/json.js';
import { plural } from '../../src/text/format.js';
import { without } from '../../src/views/waiting.js';
import { visible } from '../parts/text.js';
import { Cell } from './cell.js';
import type { Path } from './edits.js';
import { Rows } from './rows.js';

const DEEPEST = 3;
const MOST_FIELDS = 200;

const hasParts = (value: Json): boolean => (Array.isArray(value) || isObject(value)) && Object.keys(value).length > 0;

export function Data({ value, label, path = [] }: { value: Json; label: string; path?: Path }): VNode {
  if (Array.isArray(value) && value.length > 0) return <Rows rows={value} path={path} label={label} />;
  if (!isObject(value) || !hasParts(value) || Object.keys(value).length > MOST_FIELDS) {
    return (
      <div class="inset">
        <Cell value={value} path={path} label={label} />
      </div>
    );
  }
  return (
    <dl class="fields">
      {Object.entries(value).map(([name, field]) => {
        const isNested = hasParts(field) && path.length < DEEPEST;
        const Part = isNested ? Data : Cell;
        return (
          <div key={name} class={isNested ? 'nested' : undefined}>
            <dt>{visible(name)}</dt>
            <dd>
              <Part value={field} path={[...path, name]} label={name} />
            </dd>
          </div>
        );
      })}
    </dl>
  );
}

/** Gives nothing for a value that was too large to send. */
export function useJson(value: Value | undefined): Json | undefined {
  const text = value && 'json' in value ? value.json : undefined;
  return useMemo(() => (text === undefined ? undefined : readJson(text)), [text]);
}

export function Sent({ value, label }: { value: Value; label: string }): VNode {
  const json = useJson(value);
  if (json !== undefined) return <Data value={json} label={label} />;
  return (
    <p class="inset muted">
      It has {plural('bytes' in value ? value.bytes : 0, 'byte')}, too many for this page. <code>planwright show</code>{' '}
      prints it.
    </p>
  );
}

function differences(before: Json, after: Json): [Json, Json] {
  if (Array.isArray(before) && Array.isArray(after)) return [without(before, after), without(after, before)];
  if (!isObject(before) || !isObject(after)) return [before, after];
  const [old, now] = [Object.entries(before), Object.entries(after)];
  return [Object.fromEntries(without(old, now)), Object.fromEntries(without(now, old))];
}

/** What an edit took out and put in. A changed row is in both. */
export function Difference({ before, after }: { before?: Value; after?: Value }): VNode | null {
  const [old, now] = [useJson(before), useJson(after)];
  const parts = useMemo(() => (old === undefined || now === undefined ? [] : differences(old, now)), [old, now]);
  const sides = [
    { label: 'Taken out', tone: 'failed' },
    { label: 'Put in', tone: 'succeeded' },
  ];
  return (
    <>
      {parts.map(
        (part, at) =>
          (hasParts(part) || !(Array.isArray(part) || isObject(part))) && (
            <div key={at} class={`difference ${sides[at]!.tone}`}>
              <strong>{sides[at]!.label}</strong>
              <Data value={part} label={sides[at]!.label} />
            </div>
          ),
      )}
    </>
  );
}
