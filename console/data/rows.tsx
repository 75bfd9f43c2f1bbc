// A list as a table that can be searched, sorted and edited.
import { ArrowDown, ArrowUp, Trash2, Undo2 } from 'lucide-preact';
import type { VNode } from 'preact';
import { useContext, useMemo, useState } from 'preact/hooks';
import { asText, isObject, type Json, own } from '../../src/plan/json.js';
import { plural, thousands } from '../../src/text/format.js';
import { SearchBox } from '../parts/forms.js';
import { Pager, Scroller } from '../parts/layout.js';
import { visible } from '../parts/text.js';
import { Cell, Editing } from './cell.js';
import { isNumeric, keyOf, type Path, typedAs } from './edits.js';

interface Column {
  name: string;
  /** The way from a row to this field: none, in a list of plain values. */
  steps: Path;
  of(row: Json): Json | undefined;
  numeric: boolean;
}

const PAGE = 50;
const MOST_COLUMNS = 60;
/** A sum of ids or of years would mean nothing. */
const AMOUNT = /amount|total|price|cost|cents|quantity|usd|eur|balance/i;
const ORDER = new Intl.Collator(undefined, { numeric: true });

function columnsOf(rows: Json[]): Column[] {
  const names = rows.every(isObject) ? [...new Set(rows.flatMap((row) => Object.keys(row)))] : [];
  const columns: Omit<Column, 'numeric'>[] =
    names.length > 0 && names.length <= MOST_COLUMNS
      ? names.map((name) => ({ name, steps: [name], of: (row) => own(row as Record<string, Json>, name) }))
      : [{ name: 'value', steps: [], of: (row) => row }];
  return columns.map((column) => {
    const values = rows.map(column.of).filter((value) => value !== null && value !== undefined);
    return { ...column, numeric: values.length > 0 && values.every(isNumeric) };
  });
}

function compare(a: Json | undefined, b: Json | undefined): number {
  return typeof a === 'number' && typeof b === 'number' ? a - b : ORDER.compare(asText(a), asText(b));
}

function Totals({ rows, columns, path }: { rows: Json[]; columns: Column[]; path: Path }): VNode | null {
  const { edits, change } = useContext(Editing);
  const totals = useMemo(() => {
    function totalOf({ name, numeric, steps, of }: Column): string | undefined {
      if (!numeric || !AMOUNT.test(name) || rows.length < 2) return undefined;
      let sum = 0;
      for (const [at, row] of rows.entries()) {
        if (edits.get(keyOf([...path, at])) === null) continue;
        const typed = edits.get(keyOf([...path, at, ...steps]));
        const value = typeof typed === 'string' ? typedAs(of(row), typed) : (of(row) ?? 0);
        if (typeof value !== 'number') return undefined;
        sum += value;
      }
      const minimumFractionDigits = Number.isInteger(sum) ? 0 : 2;
      return Number(sum.toPrecision(15)).toLocaleString('en', { minimumFractionDigits, maximumFractionDigits: 20 });
    }
    return columns.map(totalOf);
  }, [rows, columns, edits]);
  if (totals.every((total) => total === undefined)) return null;
  return (
    <tfoot>
      <tr>
        <th scope="row">Total</th>
        {totals.map((total, at) => (
          <td key={at} data-name={visible(columns[at]!.name)} class="number">
            {total}
          </td>
        ))}
        {change && <td />}
      </tr>
    </tfoot>
  );
}

function Row({ row, at, columns, path }: { row: Json; at: number; columns: Column[]; path: Path }): VNode {
  const { edits, change } = useContext(Editing);
  const here = [...path, at];
  const isRemoved = edits.get(keyOf(here)) === null;
  return (
    <tr class={isRemoved ? 'removed' : undefined}>
      <th scope="row">{thousands(at + 1)}</th>
      {columns.map(({ name, steps, of, numeric }) => (
        <td key={name} data-name={visible(name)} class={numeric ? 'number' : undefined}>
          <Cell value={of(row)} path={[...here, ...steps]} label={`${name} of row ${at + 1}`} frozen={isRemoved} />
        </td>
      ))}
      {change && (
        <td class="end">
          <button
            type="button"
            class="icon"
            aria-label={`${isRemoved ? 'Put back' : 'Remove'} row ${at + 1}`}
            onClick={() => change(here, isRemoved ? undefined : null)}
          >
            {isRemoved ? <Undo2 /> : <Trash2 />}
          </button>
        </td>
      )}
    </tr>
  );
}

export function Rows({ rows, path, label }: { rows: Json[]; path: Path; label: string }): VNode {
  const { change } = useContext(Editing);
  const [words, setWords] = useState('');
  const [from, setFrom] = useState(0);
  const [order, setOrder] = useState<{ name: string; sign: number }>();
  const columns = useMemo(() => columnsOf(rows), [rows]);
  const found = useMemo(() => {
    const wanted = words.trim().toLowerCase();
    const holds = (row: Json): boolean => columns.some(({ of }) => asText(of(row)).toLowerCase().includes(wanted));
    const matching = [...rows.keys()].filter((at) => wanted === '' || holds(rows[at]!));
    const by = columns.find(({ name }) => name === order?.name);
    return by ? matching.toSorted((a, b) => order!.sign * compare(by.of(rows[a]!), by.of(rows[b]!))) : matching;
  }, [rows, columns, words, order]);
  const offset = from < found.length ? from : 0;
  const page = found.slice(offset, offset + PAGE);
  const heading = ({ name, numeric }: Column): VNode => {
    const sign = order?.name === name ? order.sign : 0;
    return (
      <th
        key={name}
        scope="col"
        class={numeric ? 'number' : undefined}
        aria-sort={(['descending', undefined, 'ascending'] as const)[sign + 1]}
      >
        <button type="button" onClick={() => setOrder(sign < 0 ? undefined : { name, sign: sign ? -1 : 1 })}>
          {visible(name) || '(no name)'}
          {[<ArrowDown />, undefined, <ArrowUp />][sign + 1]}
        </button>
      </th>
    );
  };
  return (
    <div class="rows">
      {rows.length > 5 && (
        <div class="toolbar inset">
          <SearchBox label="Search the rows" onSearch={setWords} />
          <span class="muted" role="status">
            {found.length < rows.length && `${thousands(found.length)} of `}
            {plural(rows.length, 'row')}
          </span>
        </div>
      )}
      <Scroller label={label}>
        <table class={columns.length > 2 ? 'grid broad' : 'grid'}>
          <thead>
            <tr>
              <th scope="col">Row</th>
              {columns.map(heading)}
              {change && <td />}
            </tr>
          </thead>
          <tbody>
            {page.map((at) => (
              <Row key={at} row={rows[at]!} at={at} columns={columns} path={path} />
            ))}
          </tbody>
          {found.length === rows.length && <Totals rows={rows} columns={columns} path={path} />}
        </table>
      </Scroller>
      {found.length === 0 && <p class="inset muted">No row holds these words.</p>}
      <Pager offset={offset} shown={page.length} size={PAGE} total={found.length} onGo={setFrom} />
    </div>
  );
}
