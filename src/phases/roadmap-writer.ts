// New roadmaps, and edits to existing ones that leave every other line as it was.
import { PlanwrightError } from '../plan/failure.js';
import { maskFences, readSections } from '../text/markdown.js';
import { singleLine } from '../text/format.js';
import { idKey, padded, sameId } from './ids.js';
import { bullets, paragraphs, table, tableRow } from './markdown.js';
import { CHECKLIST, DEPENDS_ON, labelPattern, PHASE_TITLE, progressRows, readRoadmap } from './roadmap.js';
import type { Dialect } from './types.js';

export interface NewPhase {
  number: string;
  name: string;
  goal: string;
  dependsOn: string[];
  criteria: string[];
  /** Each as `ID: text`. */
  decisions?: string[];
  plans: string[];
  /** Phases of one wave do not depend on each other. */
  wave: number;
}

/** Applies an edit made for `\n` line ends, whichever the file has. */
export function editText(source: string, edit: (text: string) => string): string {
  return source.includes('\r\n') ? edit(source.replaceAll('\r\n', '\n')).replaceAll('\n', '\r\n') : edit(source);
}

const label = (number: string, dialect: Dialect): string =>
  `Phase ${dialect === 'pbr' ? padded(number) : idKey(number)}`;
const numbered = (items: string[], indent: string): string[] =>
  items.map((item, index) => `${indent}${index + 1}. ${singleLine(item)}`);

function details(phase: NewPhase, dialect: Dialect): string {
  const needs = phase.dependsOn.map((number) => label(number, dialect)).join(', ');
  const opening = [
    `### ${label(phase.number, dialect)}: ${singleLine(phase.name)}`,
    `**Goal**: ${singleLine(phase.goal)}`,
  ];
  const decisions = phase.decisions?.length ? ['**Locked decisions**:', bullets(phase.decisions), ''] : [];
  const rest =
    dialect === 'pbr'
      ? [
          '**Must-Haves**:',
          ...phase.criteria.map((item) => `- ${singleLine(item)}`),
          '',
          ...decisions,
          '**Planned Plans**:',
          ...numbered(
            phase.plans.map((plan, index) => `${plan} (Wave ${index + 1}, autonomous)`),
            '',
          ),
          '',
          `**Dependencies**: ${needs || 'None'}`,
        ]
      : [
          `**Depends on**: ${needs || 'Nothing'}`,
          `**Requirements**: PHASE-${padded(phase.number)}`,
          '**Success Criteria** (what must be TRUE):',
          ...numbered(phase.criteria, '  '),
          ...decisions,
          `**Plans**: ${phase.plans.length} plans`,
          '',
          'Plans:',
          ...phase.plans.map(
            (plan, index) => `- [ ] ${padded(phase.number)}-${padded(index + 1)}: ${singleLine(plan)}`,
          ),
        ];
  return [...opening, ...rest].join('\n');
}

function checklistLine(phase: NewPhase, dialect: Dialect): string {
  const title = `${label(phase.number, dialect)}: ${singleLine(phase.name)}`;
  return `- [ ] ${dialect === 'pbr' ? `${title} --` : `**${title}** -`} ${singleLine(phase.goal)}`;
}

function drawing(phases: NewPhase[], dialect: Dialect): string[] {
  return phases.map(({ number, name, dependsOn }) => {
    const from = dependsOn.map((other) => label(other, dialect)).join(' + ');
    return `${from && `${from} --> `}${label(number, dialect)} (${singleLine(name).replaceAll('`', '')})`;
  });
}

function cellsFor(phase: NewPhase, head: string[]): string[] {
  const overview = head.includes('name');
  const values = new Map([
    ['name', phase.name],
    ['goal', phase.goal],
    ['plans', String(phase.plans.length)],
    ['plans complete', `0/${phase.plans.length}`],
    ['wave', String(phase.wave)],
    ['status', overview ? 'pending' : 'Not started'],
  ]);
  const first = overview ? padded(phase.number) : `${idKey(phase.number)}. ${phase.name}`;
  return [first, ...head.slice(1).map((column) => values.get(column) ?? '-')];
}

export function writeRoadmap(title: string, phases: NewPhase[], dialect: Dialect, date: string): string {
  const emptyTable = (...head: string[]): string =>
    table(
      head,
      phases.map((phase) =>
        cellsFor(
          phase,
          head.map((name) => name.toLowerCase()),
        ),
      ),
    );
  const graph = ['## Dependency Graph', ['```', ...drawing(phases, dialect), '```'].join('\n')];
  const body = [...graph, '## Phase Details', ...phases.map((phase) => details(phase, dialect))];
  const heading = `# Roadmap: ${singleLine(title)}`;
  if (dialect === 'gsd') {
    const checklist = phases.map((phase) => checklistLine(phase, dialect)).join('\n');
    return paragraphs(
      heading,
      '## Phases',
      checklist,
      ...body,
      '## Progress',
      emptyTable('Phase', 'Plans Complete', 'Status', 'Completed'),
    );
  }
  const totals = `> Generated: ${date}\n> Total phases: ${phases.length}\n> Estimated plans: ${phases.flatMap(({ plans }) => plans).length}`;
  return paragraphs(
    heading,
    totals,
    '## Phase Overview',
    emptyTable('Phase', 'Name', 'Goal', 'Plans', 'Wave', 'Status'),
    ...body,
  );
}

function phaseSection(text: string, number: string): { start: number; end: number; level: number } | undefined {
  return readSections(text).find(({ title }) => sameId(PHASE_TITLE.exec(title)?.[1], number));
}

function splice(text: string, { start, end }: { start: number; end: number }, edit: (part: string) => string): string {
  return text.slice(0, start) + edit(text.slice(start, end)) + text.slice(end);
}

/** Adds phases after `last`, in each of the lists, tables and drawings that name it. */
export function appendPhases(source: string, last: string | undefined, phases: NewPhase[], dialect: Dialect): string {
  return editText(source, (original) => {
    const lines = original.split('\n');
    const listed = lines.findLastIndex((line) => sameId(CHECKLIST.exec(line)?.[2], last));
    if (listed >= 0) lines[listed] += phases.map((phase) => `\n${checklistLine(phase, dialect)}`).join('');
    for (const { line, head } of progressRows(original.split('\n')).filter(({ number }) => sameId(number, last))) {
      lines[line] += phases.map((phase) => `\n${tableRow(cellsFor(phase, head))}`).join('');
    }
    let text = lines
      .join('\n')
      .replace(/(?<=^> Total phases: )\d+/m, (count) => String(Number(count) + phases.length))
      .replace(/(?<=^> Estimated plans: )\d+/m, (count) =>
        String(Number(count) + phases.flatMap(({ plans }) => plans).length),
      );
    const graph = readSections(text).find(({ title }) => title === 'Dependency Graph');
    if (graph)
      text = splice(text, graph, (part) =>
        part.replace(/```(?=\s*$)/, () => [...drawing(phases, dialect), '```'].join('\n')),
      );
    const section = last === undefined ? undefined : phaseSection(text, last);
    const folded = section ? text.slice(section.start, section.end).indexOf('</details>') : -1;
    const at = section && folded >= 0 ? section.start + folded + '</details>'.length : (section?.end ?? text.length);
    const added = phases.map((phase) => details(phase, dialect).replace('###', '#'.repeat(section?.level ?? 3)));
    return paragraphs(text.slice(0, at), ...added, text.slice(at));
  });
}

export function addDependencies(source: string, number: string, needed: string[], dialect: Dialect): string {
  return editText(source, (text) => {
    const section = phaseSection(text, number);
    const names = needed.map((other) => label(other, dialect)).join(', ');
    if (needed.length === 0) return text;
    if (!section) {
      const entry = readRoadmap(text).find((phase) => sameId(phase.number, number));
      return paragraphs(text, `### ${label(number, dialect)}: ${entry?.name ?? ''}\n**Depends on**: ${names}`);
    }
    return splice(text, section, (part) => {
      if (!DEPENDS_ON.test(part)) return part.replace(/\n|$/, `\n**Depends on**: ${names}\n`);
      const known = readRoadmap(text).find((phase) => sameId(phase.number, number))?.dependsOn ?? [];
      return part.replace(DEPENDS_ON, (_, start: string, stated: string) => {
        const before = stated || known.map((other) => label(other, dialect)).join(', ');
        return `${start} ${names}${known.length > 0 ? `, ${before}` : ''}`;
      });
    });
  });
}

/** Marks the phase complete wherever the roadmap gives it a state. Fails if the roadmap does not have it. */
export function markComplete(
  source: string,
  number: string,
  plans: { done: string[]; total: number },
  date: string,
): string {
  const listedPhase = (text: string): { complete: boolean } | undefined =>
    readRoadmap(text).find((phase) => sameId(phase.number, number));
  if (!listedPhase(source)) {
    throw new PlanwrightError('unknown-phase', `The roadmap has no phase ${number}.`, {
      hint: `Add a "### Phase ${number}: name" section to ROADMAP.md.`,
    });
  }
  const count = `${plans.done.length}/${plans.total}`;
  return editText(source, (original) => {
    const lines = original.split('\n');
    const visible = maskFences(original).split('\n');
    for (const [index, line] of visible.entries()) {
      if (sameId(CHECKLIST.exec(line)?.[2], number)) lines[index] = line.replace('[ ]', '[x]');
    }
    for (const { line, head, cells } of progressRows(visible).filter((row) => sameId(row.number, number))) {
      const values = new Map([
        ['status', head.includes('name') ? 'complete' : 'Complete'],
        ['plans complete', count],
        ['completed', date],
      ]);
      lines[line] = tableRow(head.map((column, index) => values.get(column) ?? cells[index] ?? ''));
    }
    const text = lines.join('\n');
    const section = phaseSection(text, number);
    if (!section) return text;
    const status = labelPattern('Status');
    return splice(text, section, (part) => {
      const ticked = part
        .replace(/^([-*] )\[ \]( \**([\d.]+-\d+[a-z]?))/gm, (whole, bullet: string, rest: string, id: string) =>
          plans.done.some((done) => sameId(done, id)) ? `${bullet}[x]${rest}` : whole,
        )
        .replace(labelPattern('Plans'), (whole, start: string, rest: string) =>
          /^(?:\d[\d/]*(?: plans?\b.*)?|TBD)$/.test(rest) ? `${start} ${count} plans complete` : whole,
        );
      if (status.test(part)) return ticked.replace(status, '$1 Complete');
      return listedPhase(text)?.complete ? ticked : ticked.replace(/\n|$/, '\n**Status**: Complete\n');
    });
  });
}
