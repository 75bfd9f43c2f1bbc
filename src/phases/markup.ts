// The tags in a plan only look like XML: `&`, `<`, generics and quoted tags stand bare among them.
import { maskFences } from '../text/markdown.js';

export interface Element {
  tag: string;
  attributes: Record<string, string>;
  content: string;
  start: number;
  end: number;
  closed: boolean;
}

const ATTRIBUTES = String.raw`(?:\s(?:"[^"\n]*"|[^<>"]){0,2000})?`;
const TASK_TAG = new RegExp(
  String.raw`^[ \t]*(?:<tasks>[ \t]*)?(<task${ATTRIBUTES}>)|(?<!\x60)</task>(?=[ \t]*(?:$|<))`,
  'gm',
);
const STRUCTURE =
  'tasks?|name|files|action|verify|done|automated|manual|covers|read_first|acceptance_criteria|objective|feature|' +
  'what-built|how-to-verify|what-needed|how-to-do|resume-signal|decisions?|deferred|context|options?';
const NEXT_CHILD = new RegExp(String.raw`^[ \t]*<(?:${STRUCTURE})>`, 'gm');

/**
 * `maskFences` for a text with tasks in it. A fence that was never closed would pair with a later one and hide real
 * tasks, so a pair that cuts across a task's boundary is not believed.
 */
function maskCode(text: string): string {
  const tags = [...text.matchAll(TASK_TAG)].map((match) => ({ at: match.index, opens: match[1] !== undefined }));
  let maskedTo = 0;
  let inTask = false;
  return maskFences(text, (start, end) => {
    inTask = tags.findLast(({ at }) => at >= maskedTo && at < start)?.opens ?? inTask;
    const inside = tags.filter(({ at }) => at > start && at < end);
    const leaves = inTask && inside[0]?.opens === false;
    const enters = !inTask && inside.at(-1)?.opens && tags.find(({ at }) => at >= end)?.opens === false;
    if (leaves || enters || (inTask && cutsElement(text.slice(start, end)))) return false;
    maskedTo = end;
    return true;
  });
}

function cutsElement(fenced: string): boolean {
  return /^[ \t]*<(\/?)(?:action|verify)>/m.exec(fenced)?.[1] === '/';
}

function parseAttributes(tag: string): Record<string, string> {
  const pairs = tag.matchAll(/\s([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))/g);
  return Object.fromEntries([...pairs].map(([, name, double, single, bare]) => [name, double ?? single ?? bare ?? '']));
}

export function taskElements(body: string): Element[] {
  const scan = (text: string): RegExpExecArray[] => [...text.matchAll(TASK_TAG)];
  const visible = maskCode(body);
  // With an odd fence left over and every task hidden, it was the first fence that had no partner.
  const tags = scan(visible).length === 0 && /^[ \t]*```/m.test(visible) ? scan(body) : scan(visible);
  return tags.flatMap((match, index) => {
    const opening = match[1];
    if (opening === undefined) return [];
    const from = match.index + match[0].length;
    const next = tags[index + 1];
    const closed = next !== undefined && next[1] === undefined;
    const to = next?.index ?? from + body.slice(from).search(/^<\/tasks>|^## Summary|(?![^])/m);
    const end = closed ? to + next[0].length : to;
    const attributes = parseAttributes(opening);
    return [{ tag: 'task', attributes, content: body.slice(from, to), start: from - opening.length, end, closed }];
  });
}

/** The outermost elements. One opens at the start of a line or right after another; tags in prose are prose. */
export function childElements(text: string, only = String.raw`[a-z][\w-]*`): Element[] {
  const visible = maskCode(text);
  const opening = new RegExp(String.raw`(?:^|(?<=</[\w-]{1,40}>))[ \t]*(<(${only})${ATTRIBUTES}>)`, 'gm');
  const elements: Element[] = [];
  for (let match = opening.exec(visible); match; match = opening.exec(visible)) {
    const [, whole = '', tag = ''] = match;
    const from = opening.lastIndex;
    const empty = whole.endsWith('/>');
    const close = empty
      ? undefined
      : search(new RegExp(String.raw`(?<!\x60)</${tag}>(?=[ \t]*(?:$|<))`, 'gm'), visible, from);
    if (!close && !empty && !new RegExp(`^(?:${STRUCTURE})$`).test(tag)) continue;
    const to = empty ? from : ((close ?? search(NEXT_CHILD, visible, from))?.index ?? text.length);
    const end = to + (close?.[0].length ?? 0);
    const content = dedent(text.slice(from, to));
    elements.push({
      tag,
      attributes: parseAttributes(whole),
      content,
      start: from - whole.length,
      end,
      closed: empty || !!close,
    });
    opening.lastIndex = end;
  }
  return elements;
}

export function elementText(text: string, tag: string): string | undefined {
  return childElements(text, tag)[0]?.content;
}

function search(pattern: RegExp, text: string, from: number): RegExpExecArray | undefined {
  pattern.lastIndex = from;
  return pattern.exec(text) ?? undefined;
}

function dedent(text: string): string {
  const [first = '', ...rest] = text.split('\n');
  if (first.trim() !== '') return text.trim();
  const indent = rest.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), Infinity);
  return rest
    .map((line) => line.slice(indent))
    .join('\n')
    .trim();
}

/** Keeps text from closing or opening an element. Nothing else is escaped, since no tool would decode it. */
export function escapeTags(text: string): string {
  return text.replace(new RegExp(String.raw`<(?=/?(?:${STRUCTURE})[\s>])`, 'g'), '&lt;');
}

export function unescapeTags(text: string): string {
  return text.replace(new RegExp(String.raw`&lt;(?=/?(?:${STRUCTURE})[\s>])`, 'g'), '<');
}
