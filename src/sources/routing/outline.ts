// Markdown as a tree of headings, and the few shapes of line that intent files use.
import { fromMarkdown } from 'mdast-util-from-markdown';

export interface Section {
  title: string;
  depth: number;
  line: number;
  /** Its own lines, up to the first subsection, without code blocks. */
  lines: string[];
  children: Section[];
}

/** Every section, in the order of the text. Headings inside code fences are not headings. */
export function sectionsOf(text: string): Section[] {
  const source = text.split(/\r\n?|\n/);
  const sections: Section[] = [];
  const open: Section[] = [];
  for (const node of fromMarkdown(text).children) {
    const line = node.position?.start.line ?? 1;
    const lines = source.slice(line - 1, node.position?.end.line);
    // A line of text above `---` is a heading to CommonMark, and a field above a rule to those who write these files.
    if (node.type === 'heading' && lines.length === 1) {
      const title = lines.join('').replace(/[#*`]/g, '').trim();
      const section = { title, depth: node.depth, line, lines: [], children: [] };
      while ((open.at(-1)?.depth ?? 0) >= node.depth) open.pop();
      open.at(-1)?.children.push(section);
      open.push(section);
      sections.push(section);
    } else if (node.type !== 'code') {
      for (const one of lines) open.at(-1)?.lines.push(one);
    }
  }
  return sections;
}

const BULLET = /^\s*(?:[-*+]|\d+[.)])\s+/;

export function bulletsOf(lines: string[]): string[] {
  return lines.filter((line) => BULLET.test(line)).map((line) => line.replace(BULLET, '').trim());
}

export function quotedIn(text: string): string[] {
  return Array.from(text.matchAll(/["“]([^"“”]+)["”]/g), (match) => match[1]!.trim());
}

/** The value of `**label**: value`, however the label is spelt, and the bullets that belong to it. */
export function fieldOf(lines: string[], label: string): { value: string; bullets: string[] } {
  const name = label.replaceAll(' ', '[ _-]?');
  const pattern = new RegExp(`^[*_]*${name}s?[*_]*(?: \\([^)]*\\))?[*_]*:[*_]*(.*)$`, 'i');
  const at = lines.findIndex((line) => pattern.test(line.replace(BULLET, '').trim()));
  if (at < 0) return { value: '', bullets: [] };
  const own = lines[at]!;
  const indent = BULLET.test(own) ? own.search(/\S/) : -1;
  const rest = lines.slice(at + 1);
  const end = rest.findIndex((line) => line.trim() !== '' && !(BULLET.test(line) && line.search(/\S/) > indent));
  const value = pattern.exec(own.replace(BULLET, '').trim())![1]!.trim();
  return { value, bullets: bulletsOf(end < 0 ? rest : rest.slice(0, end)) };
}

export function tableRowsOf(lines: string[]): string[][] {
  const rows = lines.filter((line) => line.trimStart().startsWith('|'));
  return rows.map((row) =>
    row
      .trim()
      .split('|')
      .slice(1)
      .map((cell) => cell.trim()),
  );
}
