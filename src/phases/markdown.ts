// Writes the tables, lists and paragraphs of planning files.
import { singleLine } from '../text/format.js';

export function tableRow(cells: (string | number)[]): string {
  return `| ${cells.map((cell) => singleLine(String(cell)).replaceAll('|', '\\|')).join(' | ')} |`;
}

export function table(head: string[], rows: (string | number)[][]): string {
  return [tableRow(head), `|${head.map(() => '---').join('|')}|`, ...rows.map(tableRow)].join('\n');
}

export function bullets(items: readonly string[], empty = 'None.'): string {
  return items.map((item) => `- ${singleLine(item)}`).join('\n') || empty;
}

export function paragraphs(...parts: (string | false | undefined)[]): string {
  return `${parts.flatMap((part) => (part ? [part.trim()] : [])).join('\n\n')}\n`;
}
