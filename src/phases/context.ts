// CONTEXT files: what must be planned, what must not be, and what the planner may choose.
import { maskFences, tableCells } from '../text/markdown.js';
import { singleLine } from '../text/format.js';
import { normalizeText } from './frontmatter.js';
import { padded } from './ids.js';
import { paragraphs, table } from './markdown.js';
import { escapeTags, unescapeTags } from './markup.js';
import type { Dialect } from './types.js';
import { sharedFraction, vocabulary } from './words.js';

export interface ContextItem {
  /** The file's own, or else one by position: `D-01` for decisions, `X-01` for deferred ideas, `A-01` for areas. */
  id: string;
  /** The few words that name it. */
  title: string;
  /** The user's words. */
  text: string;
}

const KINDS = ['decisions', 'deferred', 'discretion', 'constraints', 'criteria'] as const;
type Kind = (typeof KINDS)[number];
export type PhaseContext = Record<Kind, ContextItem[]>;
export type ContextInput = Partial<Record<Kind, { id?: string; text: string }[]>>;

const PREFIX: Record<Kind, string> = {
  decisions: 'D',
  deferred: 'X',
  discretion: 'A',
  constraints: 'C',
  criteria: 'ISC',
};
const HEADINGS: [RegExp, Kind | undefined][] = [
  [/^decision summary|^reviewed todos/i, undefined],
  [/^agreed criteria/i, 'criteria'],
  [/discretion/i, 'discretion'],
  [/^deferred|^out of scope/i, 'deferred'],
  [/^(?:locked |implementation |key )?decisions\b|^locked\b/i, 'decisions'],
  [/^(?:user )?constraints/i, 'constraints'],
];
const LABEL = /^\**([A-Z]{1,3}-?\d+[a-z]?)(?: \([^)]*\))?(?::\*\*|\*\*:?|:)\s*/;
const NOTHING =
  /^[_*(]*(?:none|nothing|n\/a|no (?:deferred|specific|ideas|areas|items))\b(?![ ](?:of|may|must|should|can|ever)\b)/i;

interface RawItem {
  text: string;
  title?: string;
}

export function readContext(source: string): PhaseContext {
  const text = normalizeText(source);
  const visible = maskFences(text).split('\n');
  const found: Record<Kind, RawItem[]> = { decisions: [], deferred: [], discretion: [], constraints: [], criteria: [] };
  let scopes: { level: number; kind?: Kind }[] = [];
  let current: RawItem | undefined;
  /** A heading whose section states one decision, so that its bullets are detail. */
  let topic: { title: string; stated: boolean } | undefined;

  for (const [index, line] of visible.entries()) {
    const tag = /^<(\/?)(\w+)>\s*$/.exec(line);
    const heading = /^(#{2,6})\s+(.*)/.exec(line);
    if (tag) scopes = [{ level: 0, kind: KINDS.find((kind) => !tag[1] && kind === tag[2]) }];
    if (heading) {
      const [, marks = '', title = ''] = heading;
      scopes = scopes.filter(({ level }) => level < marks.length);
      const known = HEADINGS.find(([pattern]) => pattern.test(title));
      scopes.push({ level: marks.length, kind: known ? known[1] : scopes.at(-1)?.kind });
      topic = known ? undefined : { title: title.replace(/^\d+\.\s*/, ''), stated: false };
    }
    const kind = scopes.at(-1)?.kind;
    if (tag || heading || kind === undefined || /^\s*(?:---+\s*$|<!--)/.test(line)) {
      current = undefined;
      continue;
    }
    const stated = /^\*\*Decision(?::\*\*|\*\*:)\s*(.*)/.exec(line)?.[1];
    const bullet =
      /^ ?(?:[-*+]|\d+\.)\s+(?:\[[ xX]\]\s+)?(.*)/.exec(line)?.[1] ?? (LABEL.test(line) ? line : undefined);
    if (stated !== undefined && topic) {
      topic.stated = true;
      current = { title: topic.title, text: `${topic.title}: ${stated}` };
      found[/^\W*(?:claude's )?discretion/i.test(stated) ? 'discretion' : kind].push(current);
    } else if (line.startsWith('|')) {
      const isHead = /^[\s|:-]+$/.test(line) || /^\|[\s|:-]+$/.test(visible[index + 1] ?? '');
      if (!isHead && !topic?.stated) found[kind].push(rowItem(tableCells(line)));
    } else if (bullet !== undefined && !topic?.stated) {
      current = { text: bullet };
      found[kind].push(current);
    } else if (current && (/^\s+\S/.test(line) || (line.trim() && visible[index - 1]?.trim()))) {
      current.text += ` ${line.trim()}`;
    }
  }
  return byKind((kind) =>
    numbered(kind, found[kind].filter((item) => item.text && !NOTHING.test(item.text)).map(toItem)),
  );
}

function rowItem(cells: string[]): RawItem {
  const [first = '', second = ''] = cells;
  if (/^\**[A-Z]{1,3}-?\d+\**$/.test(first)) return { text: `${first.replaceAll('*', '')}: ${second}` };
  return { text: /^\d+$/.test(first) ? second : first };
}

function toItem(raw: RawItem): { id?: string; title: string; text: string } {
  const [label = '', id] = LABEL.exec(raw.text) ?? [];
  const rest = raw.text.slice(label.length);
  const bold = /^\*\*(.+?)\*\*/.exec(rest)?.[1];
  const text = unescapeTags(singleLine(bold === undefined ? rest : rest.replace(/^\*\*(.+?)\*\*/, '$1')));
  const title = raw.title ?? bold ?? text.split(/ (?:--?|[—–]) | \(|[.:;] /)[0] ?? text;
  return { id, title: title.replace(/[.:]$/, ''), text };
}

function byKind<T>(make: (kind: Kind) => T): Record<Kind, T> {
  return {
    decisions: make('decisions'),
    deferred: make('deferred'),
    discretion: make('discretion'),
    constraints: make('constraints'),
    criteria: make('criteria'),
  };
}

function numbered<T extends { id?: string }>(kind: Kind, items: T[], reserved: string[] = []): (T & { id: string })[] {
  const taken = new Set([...reserved, ...items.map(({ id }) => id)]);
  let count = 0;
  const next = (): string => {
    count += 1;
    const id = `${PREFIX[kind]}-${kind === 'criteria' ? count : padded(count)}`;
    return taken.has(id) ? next() : id;
  };
  return items.map((item) => ({ ...item, id: item.id ?? next() }));
}

/** Both files apply. Where they name the same thing the phase's wins, and a clash of ids loses nothing. */
export function mergeContexts(project: PhaseContext, phase: PhaseContext): PhaseContext {
  const titles = new Set(KINDS.flatMap((kind) => phase[kind].map(({ title }) => title.toLowerCase())));
  const lockedNow = (item: ContextItem): boolean =>
    phase.decisions.some(
      ({ title }) => sharedFraction(item.title, vocabulary(title)) === 1 && !/\b(?:no|not|never)\b/i.test(title),
    );
  return byKind((kind) => [
    ...project[kind]
      .filter((item) => !titles.has(item.title.toLowerCase()) && !(kind === 'deferred' && lockedNow(item)))
      .map((item) => (phase[kind].some(({ id }) => id === item.id) ? { ...item, id: `P${item.id}` } : item)),
    ...phase[kind],
  ]);
}

function sections(context: ContextInput, dialect: Dialect, existing: PhaseContext): string[] {
  const items = byKind((kind) => {
    const known = new Set(existing[kind].map(({ text }) => text));
    const reserved = existing[kind].map(({ id }) => id);
    const fresh = (context[kind] ?? [])
      .filter(({ text }) => !known.has(toItem({ text: `X-0: ${text}` }).text))
      .map(({ id, text }) => ({ id: id && LABEL.test(`${id}:`) && !reserved.includes(id) ? id : undefined, text }));
    return numbered(kind, fresh, reserved).map(({ id, text }) => `**${id}:** ${escapeTags(singleLine(text))}`);
  });
  const list = (heading: string, kind: Kind): string =>
    items[kind].length > 0 ? `${heading}\n\n${items[kind].map((item) => `- ${item}`).join('\n')}` : '';
  const rows = (heading: string, kind: Kind, head: string[], rest: string[]): string =>
    items[kind].length > 0
      ? `${heading}\n\n${table(
          head,
          items[kind].map((item) => [item, ...rest]),
        )}`
      : '';
  const tagged = (tag: string, ...parts: string[]): string =>
    parts.some(Boolean) ? `<${tag}>\n${paragraphs(...parts)}</${tag}>` : '';
  const written =
    dialect === 'pbr'
      ? [
          rows('## Locked Decisions', 'decisions', ['Decision', 'Rationale', 'Locked By'], ['', 'User']),
          list('## User Constraints', 'constraints'),
          rows('## Deferred Ideas', 'deferred', ['Idea', 'Reason Deferred'], ['']),
          rows("## Claude's Discretion Areas", 'discretion', ['Area', 'Choice Made', 'Rationale'], ['', '']),
        ]
      : [
          tagged(
            'decisions',
            list('## Implementation Decisions', 'decisions'),
            list("### Claude's Discretion", 'discretion'),
          ),
          list('## User Constraints', 'constraints'),
          tagged('deferred', list('## Deferred Ideas', 'deferred')),
        ];
  return [...written, list('## Agreed Criteria', 'criteria')].filter(Boolean);
}

/** A new CONTEXT file, or `existing` with whatever it does not yet say added at its end. */
export function writeContext(context: ContextInput, dialect: Dialect, existing = '# Context\n'): string {
  const added = sections(context, dialect, readContext(existing));
  return added.length === 0 ? existing : paragraphs(existing, ...added);
}
