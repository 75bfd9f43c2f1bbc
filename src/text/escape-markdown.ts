// The workflow bundle includes this file, so it imports nothing but `text.ts`.
import { oneLine } from './format.js';

/** The text as one line of Markdown that renders as itself: no emphasis, link, image, HTML, formula, list or table cell. */
export function escapeMarkdown(text: string): string {
  return oneLine(text)
    .replace(/[\\`*_[\]<>&|~#!@$]|:(?=\/\/)|(?<=www)\./gi, '\\$&')
    .replace(/^[-+=]/, '\\$&')
    .replace(/^(\d+)([.)])/, '$1\\$2');
}

/** The text as a code span, inside more backticks than it holds. */
export function inlineCode(text: string): string {
  const line = oneLine(text);
  const longest = (line.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const fence = '`'.repeat(longest + 1);
  return longest === 0 && line !== '' ? fence + line + fence : `${fence} ${line} ${fence}`;
}
