// The headings, tables and lists of planning files, to be read and written.
import { singleLine } from '../../views/text.js';
import { maskFences } from './markup.js';

export interface Section {
  level: number;
  title: string;
  /** Down to the next heading of the same or a higher level. */
  content: string;
  start: number;
  end: number;
}

export function sectionsOf(text: string): Section[] {
  const headings = [...maskFences(text).matchAll(/^(#{1,6})[ \t]+(.*)$/gm)];
  const sections: Section[] = [];
  const open: { section: Section; from: number }[] = [];
  const closeDownTo = (level: number, end: number): void => {
    for (let last = open.at(-1); last && last.section.level >= level; open.pop(), last = open.at(-1)) {
      Object.assign(last.section, { end, content: text.slice(last.from, end) });
    }
  };
  for (const { 0: line, 1: marks = '', 2: title = '', index } of headings) {
    closeDownTo(marks.length, index);
    const section = { level: marks.length, title: title.trim(), content: '', start: index, end: index };
    sections.push(section);
    open.push({ section, from: index + line.length });
  }
  closeDownTo(0, text.length);
  return sections;
}

export function cellsOf(row: string): string[] {
  const inner = row.trim().replace(/^\||(?<!\\)\|$/g, '');
  return inner.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll('\\|', '|'));
}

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

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}
