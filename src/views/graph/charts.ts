import { fit } from '../style.js';
import { seconds, thousands, usd } from '../../text/format.js';
import type { Box, Picture } from './fold.js';
import { type Content, type Markup, markup } from './markup.js';
import { type Span, spanning } from './view.js';

const MOST_COSTS = 25;

interface Row {
  box: Box;
  at: number;
  estimate?: Span;
  actual?: Span;
}

/** In SVG, which takes a size as an attribute: a strict content security policy allows no `style`. */
function bar(kind: string, span: Span | undefined, scale: number, top: number): Content {
  if (!span) return undefined;
  const width = Math.max(0.1, (100 * (span.end - span.start)) / scale);
  return markup`<rect class="bar ${kind}" x="${(100 * span.start) / scale}%" y="${top}" width="${width}%" height="5" rx="1"/>`;
}

/** Each row has its estimate above and what happened below, on one scale. */
function chart(rows: Row[], format: (amount: number) => string): Markup {
  const scale = spanning(rows.flatMap((row) => [row.estimate, row.actual]))?.end || 1;
  const ran = rows.some((row) => row.box.status);
  const amount = (span: Span | undefined): string => (span ? format(span.end - span.start) : '–');
  const lines = rows.map(({ box, at, estimate, actual }) => {
    const name = fit(box.title, 60) + (box.members.length > 1 ? ` (${thousands(box.members.length)})` : '');
    const bars = [
      bar(box.critical ? 'estimate critical' : 'estimate', estimate, scale, ran ? 2 : 6),
      bar(`actual ${box.status}`, actual, scale, 11),
    ];
    return markup`<tr data-box="${at}"><th scope="row">${name}</th><td class="track"><svg aria-hidden="true">${bars}</svg></td><td>${amount(estimate)}</td>${ran && markup`<td>${amount(actual)}</td>`}</tr>\n`;
  });
  const ticks = [0, 0.5, 1].map((share) => markup`<span>${format(share * scale)}</span>`);
  return markup`<table class="chart"><thead><tr><td></td><td><div class="axis">${ticks}</div></td><th><i class="key estimate"></i>Estimate</th>${
    ran && markup`<th><i class="key actual"></i>Actual</th>`
  }</tr></thead><tbody>\n${lines}</tbody></table>`;
}

export function timeline({ boxes }: Picture): Content {
  const rows = boxes
    .map((box, at): Row => ({
      box,
      at,
      estimate: spanning(box.members.map((one) => one.planned)),
      actual: spanning(box.members.map((one) => one.actual)),
    }))
    .filter((row) => row.estimate ?? row.actual);
  const rowStart = (row: Row): number => (row.estimate ?? row.actual)?.start ?? 0;
  return rows.length === 0
    ? undefined
    : chart(
        rows.toSorted((a, b) => rowStart(a) - rowStart(b)),
        seconds,
      );
}

export function costChart({ boxes }: Picture): Content {
  const total = (box: Box, key: 'expectedUsd' | 'spentUsd'): Span => ({
    start: 0,
    end: box.members.reduce((sum, one) => sum + one[key], 0),
  });
  const size = (row: Row): number => Math.max(row.estimate?.end ?? 0, row.actual?.end ?? 0);
  const rows = boxes
    .map((box, at): Row => ({
      box,
      at,
      estimate: total(box, 'expectedUsd'),
      actual: box.status && total(box, 'spentUsd'),
    }))
    .filter((row) => size(row) > 0)
    .toSorted((a, b) => size(b) - size(a));
  if (rows.length === 0) return markup`<p class="muted">No task costs anything.</p>`;
  const rest = rows.length - MOST_COSTS;
  return [
    chart(rows.slice(0, MOST_COSTS), usd),
    rest > 0 && markup`<p class="muted">And ${thousands(rest)} that cost less.</p>`,
  ];
}
