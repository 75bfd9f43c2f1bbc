// The section in which a roadmap or a plan repeats CONTEXT, so that whoever reads only that file still has it.
import { readSections } from '../text/markdown.js';
import type { ContextItem } from './context.js';
import { bullets, paragraphs } from './markdown.js';
import { escapeTags } from './markup.js';

const TITLE = 'Agreed in CONTEXT';

/** The text with those of the items that it does not state yet. */
export function withAgreed(text: string, items: ContextItem[]): string {
  const missing = items.filter((item) => ![item.text, escapeTags(item.text)].some((words) => text.includes(words)));
  if (missing.length === 0) return text;
  const list = escapeTags(bullets(missing.map((item) => `${item.id}: ${item.text}`)));
  const section = readSections(text).find(({ title }) => title === TITLE);
  if (!section) return paragraphs(text, `## ${TITLE}`, list);
  return paragraphs(`${text.slice(0, section.end).trimEnd()}\n${list}`, text.slice(section.end));
}

/** The user's words do not count against a file's size, since no planner may shorten them. */
export function withoutAgreed(text: string): string {
  const section = readSections(text).find(({ title }) => title === TITLE);
  return section ? text.slice(0, section.start) + text.slice(section.end) : text;
}
