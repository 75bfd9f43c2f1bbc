import { lineAt, maskFences, readSections, tableCells } from '../text/markdown.js';
import { singleLine } from '../text/format.js';
import { normalizeText } from './frontmatter.js';
import { compareIds, idKey, isBacklog, parsePhaseNumber, PHASE_NUMBER, sameId } from './ids.js';

export interface RoadmapPhase {
  /** As written. */
  number: string;
  name: string;
  goal: string;
  /** Phase numbers; absent when the roadmap does not say. */
  dependsOn?: string[];
  requirements: string[];
  criteria: string[];
  /** The texts of the locked decisions that it carries out. */
  decisions: string[];
  complete: boolean;
  line: number;
}

export const PHASE_TITLE = new RegExp(String.raw`^[^\w]*Phase\s+(${PHASE_NUMBER})\s*(?:[:—–]|-+\s|\.\s|$)\s*(.*)`, 'i');
export const CHECKLIST = new RegExp(
  String.raw`^\s*[-*] \[([ xX])\] \**Phase\s+(${PHASE_NUMBER})\**\s*(?:[:—–]|-+\s)\s*(.*)`,
  'i',
);
const DONE = /^[^a-z]*(?:complete|completed|done|shipped|verified)\b/i;

/** Matches a bold label and what follows it on the line, with the colon inside or outside the stars. */
export function labelPattern(names: string): RegExp {
  return new RegExp(String.raw`^((?:[-*] )?\*\*(?:${names})(?::\*\*|\*\*(?: \([^)\n]*\))?:))[ \t]*(.*)`, 'im');
}

export const DEPENDS_ON = labelPattern('Depends on|Dependencies');

function labelled(content: string, label: RegExp): { text: string; items: string[] } | undefined {
  const match = label.exec(content);
  if (!match) return undefined;
  const below =
    content.slice(match.index + match[0].length).split(/\n(?=\*\*|[-*] \*\*[^*\n]*(?::\*\*|\*\*:)|#|Plans:|<\/)/)[0] ??
    '';
  const items = below.match(/(?<=^[ \t]{0,8}(?:[-*]|\d{1,3}\.) ).+(?:\n[ \t]+(?![-*] |\d+\. )\S.*)*/gm) ?? [];
  return { text: match[2]?.trim() ?? '', items: items.map(singleLine) };
}

/** Under either label or both: a list, or one criterion on the label's own line. */
function criteriaIn(content: string): string[] {
  return ['Success Criteria', 'Must[- ]Haves']
    .flatMap((name) => {
      const { text = '', items = [] } = labelled(content, labelPattern(name)) ?? {};
      return items.length > 0 ? items : [text];
    })
    .map((item) => item.replace(/^\[[ xX]\] +/, ''))
    .filter((item) => !/^[\s\p{P}]*(?:|TBD\b.*|none|n\/a|to be (?:defined|planned).*)[\s\p{P}]*$/iu.test(item));
}

function phasesNamed(prose: string, all: string[]): string[] {
  const text = prose.replace(/\([^()]*\)/g, ' ').split(/ — | -- /)[0] ?? '';
  if (/^\W*(?:none|nothing)/i.test(text)) return [];
  const mentions = text.matchAll(
    new RegExp(String.raw`(?<![\w.-])(${PHASE_NUMBER})(?:\s*(?:[–-]|through|to)\s*(${PHASE_NUMBER}))?`, 'g'),
  );
  return [...mentions].flatMap(([, first = '', last]) => {
    const range = last === undefined ? [] : all.filter((n) => compareIds(first, n) <= 0 && compareIds(n, last) <= 0);
    // `02-01` is a plan of phase 02, where `2-4` is a range.
    return range.length > 0 ? range : [first];
  });
}

export interface ProgressRow {
  /** Counted from 0. */
  line: number;
  number: string;
  head: string[];
  cells: string[];
}

/** The rows of every table that gives phases a status. */
export function progressRows(lines: string[]): ProgressRow[] {
  let head: string[] | undefined;
  return lines.flatMap((text, line) => {
    if (!text.startsWith('|')) head = undefined;
    else if (!head) head = tableCells(text).map((cell) => cell.toLowerCase());
    else if (/^(?:phase|#)$/.test(head[0] ?? '') && head.includes('status')) {
      const cells = tableCells(text);
      const first = cells[0]?.replaceAll('*', '') ?? '';
      const number = /^[\d.]+[–-]\d/.test(first) ? undefined : parsePhaseNumber(first);
      if (number !== undefined) return [{ line, number, head, cells }];
    }
    return [];
  });
}

/** The phases that a heading, a checklist or a table names, in order of their numbers. */
export function readRoadmap(source: string): RoadmapPhase[] {
  const text = normalizeText(source);
  const lines = maskFences(text).split('\n');
  const phases = new Map<string, RoadmapPhase>();
  const phaseFor = (number: string, name: string, line: number): RoadmapPhase => {
    const bare = name.replace(/\(INSERTED\)|\*\*/gi, '').trim();
    const phase = phases.get(idKey(number)) ?? {
      number,
      name: bare,
      goal: '',
      requirements: [],
      criteria: [],
      decisions: [],
      complete: false,
      line,
    };
    phases.set(idKey(number), phase);
    return phase;
  };
  const stated = new Map<RoadmapPhase, string>();
  for (const { title, content, start } of readSections(text)) {
    const [, number, name = ''] = PHASE_TITLE.exec(title) ?? [];
    if (number === undefined) continue;
    const phase = phaseFor(number, name, lineAt(text, start));
    const read = (names: string): ReturnType<typeof labelled> => labelled(content, labelPattern(names));
    phase.goal ||= read('Goal')?.text ?? '';
    phase.requirements.push(...(read('Requirements')?.text.match(/\b[A-Z][A-Z\d]*(?:-[A-Z\d]+)+\b/g) ?? []));
    phase.criteria.push(...criteriaIn(content));
    phase.decisions.push(...(read('Locked decisions')?.items ?? []).map((item) => item.replace(/^\S+: /, '')));
    phase.complete ||= DONE.test(read('Status')?.text ?? '') || /✅|\(complete/i.test(title);
    const dependencies = labelled(content, DEPENDS_ON);
    if (dependencies) stated.set(phase, dependencies.text || dependencies.items.join(', '));
  }
  for (const [index, line] of lines.entries()) {
    const [, mark, number, rest = ''] = CHECKLIST.exec(line) ?? [];
    if (number === undefined) continue;
    const [name = '', ...description] = rest.split(/ (?:--?|[—–]) /);
    const phase = phaseFor(number, name, index + 1);
    phase.goal ||= description.join(' - ');
    phase.complete ||= mark !== ' ';
  }
  for (const { line, number, head, cells } of progressRows(lines)) {
    const name = cells[head.indexOf('name')] ?? cells[0]?.replace(/^\S+\s*/, '') ?? '';
    const phase = phaseFor(number, name, line + 1);
    phase.goal ||= cells[head.indexOf('goal')] ?? '';
    phase.complete ||= DONE.test(cells[head.indexOf('status')] ?? '');
  }
  const sorted = [...phases.values()].toSorted((a, b) => compareIds(a.number, b.number));
  const numbers = sorted.map(({ number }) => number);
  for (const [phase, prose] of stated)
    phase.dependsOn = phasesNamed(prose, numbers).filter((n) => !sameId(n, phase.number));
  return sorted;
}

/** The first phase that is not complete, looking first past `after`. The backlog is never next. */
export function nextPhase(phases: readonly RoadmapPhase[], after?: string): RoadmapPhase | undefined {
  const open = phases.filter(({ number, complete }) => !complete && !isBacklog(number));
  return open.find(({ number }) => after === undefined || compareIds(number, after) > 0) ?? open[0];
}
