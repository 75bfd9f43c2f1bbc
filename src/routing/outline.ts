// The few shapes of line that intent files use.
import { blankOut, maskFences, type Section, tableCells } from '../text/markdown.js';

/** The text without its code and its comments, on the same lines. */
export function prose(text: string): string {
  return maskFences(text.replace(/\r\n?/g, '\n')).replace(/^ {0,3}<!--[^]*?(?:-->|(?![^]))/gm, blankOut);
}

export const plainTitle = ({ title }: Section): string => title.replace(/[#*`]/g, '').trim();

/** The section's lines up to its first subsection. */
export function ownLines({ content, children, end }: Section): string[] {
  const nested = end - (children[0]?.start ?? end);
  return content.slice(0, content.length - nested).split('\n');
}

const BULLET = /^\s*(?:[-*+]|\d+[.)])\s+/;

export function readBullets(lines: string[]): string[] {
  return lines.filter((line) => BULLET.test(line)).map((line) => line.replace(BULLET, '').trim());
}

export function quotations(text: string): string[] {
  return Array.from(text.matchAll(/["“]([^"“”]+)["”]/g), (match) => match[1]!.trim());
}

/** The value of `**label**: value`, however the label is spelt, and the bullets that belong to it. */
export function readField(lines: string[], label: string): { value: string; bullets: string[] } {
  const name = label.replaceAll(' ', '[ _-]?');
  const pattern = new RegExp(`^[*_]*${name}s?[*_]*(?: \\([^)]*\\))?[*_]*:[*_]*(.*)$`, 'i');
  const at = lines.findIndex((line) => pattern.test(line.replace(BULLET, '').trim()));
  if (at < 0) return { value: '', bullets: [] };
  const own = lines[at]!;
  const indent = BULLET.test(own) ? own.search(/\S/) : -1;
  const rest = lines.slice(at + 1);
  const end = rest.findIndex((line) => line.trim() !== '' && !(BULLET.test(line) && line.search(/\S/) > indent));
  const value = pattern.exec(own.replace(BULLET, '').trim())![1]!.trim();
  return { value, bullets: readBullets(end < 0 ? rest : rest.slice(0, end)) };
}

export function readTableRows(lines: string[]): string[][] {
  return lines.filter((line) => line.trimStart().startsWith('|')).map(tableCells);
}
