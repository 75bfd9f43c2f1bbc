// Reads the headings and tables of Markdown as people and agents write it. A CommonMark parser would lose every
// heading after a fence that was left open, and those that stand directly under a tag such as `<details>`.
import { PlanwrightError } from '../plan/failure.js';

const MOST_FENCES = 5000;

export interface Section {
  level: number;
  title: string;
  /** Down to the next heading of the same or a higher level. */
  content: string;
  children: Section[];
  start: number;
  end: number;
}

export const blankOut = (text: string): string => text.replace(/[^\n]/g, ' ');

/** The text with its fenced code blanked out, at the same offsets. `isCode` may disown a pair of fences. */
export function maskFences(text: string, isCode = (_start: number, _end: number): boolean => true): string {
  const fences = [...text.matchAll(/^[ \t]*(`{3,}|~{3,})([^`\n]*)$/gm)];
  if (fences.length > MOST_FENCES) {
    throw new PlanwrightError('too-large', `The file has more than ${MOST_FENCES} code fences.`, { hint: 'Split it.' });
  }
  let masked = '';
  for (const [index, opener] of fences.entries()) {
    if (opener.index < masked.length) continue;
    const closer = fences.slice(index + 1).find((fence) => fence[1]?.startsWith(opener[1] ?? ''));
    if (!closer || closer[2]?.trim()) continue;
    const end = closer.index + closer[0].length;
    if (!isCode(opener.index, end)) continue;
    masked += text.slice(masked.length, opener.index) + blankOut(text.slice(opener.index, end));
  }
  return masked + text.slice(masked.length);
}

/** Every section, in the order of the text. Headings inside code fences are not headings. */
export function readSections(text: string): Section[] {
  const sections: Section[] = [];
  const open: { section: Section; from: number }[] = [];
  const closeDownTo = (level: number, end: number): void => {
    while (open.length > 0 && open.at(-1)!.section.level >= level) {
      const { section, from } = open.pop()!;
      Object.assign(section, { end, content: text.slice(from, end) });
    }
  };
  for (const { 0: line, 1: marks = '', 2: title = '', index } of maskFences(text).matchAll(
    /^ {0,3}(#{1,6})[ \t]+(.*)$/gm,
  )) {
    closeDownTo(marks.length, index);
    const section = { level: marks.length, title: title.trim(), content: '', children: [], start: index, end: index };
    open.at(-1)?.section.children.push(section);
    open.push({ section, from: index + line.length });
    sections.push(section);
  }
  closeDownTo(0, text.length);
  return sections;
}

export function tableCells(row: string): string[] {
  const inner = row.trim().replace(/^\||(?<!\\)\|$/g, '');
  return inner.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll('\\|', '|'));
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}
