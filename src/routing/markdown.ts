// Reads a Phoenix OS intent domain: version 1 with Context Enrichment, and versions 3 and 4 with Framing Structure.
import { lineAt, readSections, type Section } from '../text/markdown.js';
import { ownLines, plainTitle, prose, quotations, readBullets, readField, readTableRows } from './outline.js';
import type { Intent, IntentDomain, SubIntent } from './domain.js';

const INTENT_TITLE = /^Intent\s*:\s*(\S.*)$/i;

function commaList(text: string): string[] {
  return (text.match(/(?:\([^()]*\)|[^,])+/g) ?? []).map((item) => item.trim()).filter(Boolean);
}

/** Names are backticked, or bare in a list. Words in parentheses are remarks. */
function parseNames(text: string): string[] {
  const bare = text.replace(/\([^()]*\)/g, '').trim();
  if (bare.includes('`')) return Array.from(bare.matchAll(/`([^`]+)`/g), (match) => match[1]!.trim());
  const names = bare.replace(/^Agents?:? /i, '').split(/,| (?:or|and) /);
  return names.map((name) => name.trim()).filter((name) => /^\S+$/.test(name) && !/^(none|n\/a|-)\.?$/i.test(name));
}

function namesAt(lines: string[], label: string): string[] {
  const { value, bullets } = readField(lines, label);
  return [value, ...bullets].flatMap(parseNames);
}

/** A condition in parentheses covers the names that stand between it and the previous one. */
function readPrerequisites(lines: string[]): Pick<Intent, 'requiresFirst' | 'requiresFirstIfVague'> {
  const { value, bullets } = readField(lines, 'requires first');
  const groups = [value, ...bullets].flatMap((text) => text.split(/(?<=\))/));
  const conditional = (group: string): boolean => /\((?:only )?(?:if|when|unless)\b/i.test(group);
  return {
    requiresFirst: groups.filter((group) => !conditional(group)).flatMap(parseNames),
    requiresFirstIfVague: groups.filter(conditional).flatMap(parseNames),
  };
}

function readEnrichment(lines: string[]): Pick<Intent, 'userNeeds' | 'expects' | 'probeFor'> {
  const first = (...labels: string[]): string | undefined =>
    labels.map((label) => readField(lines, label).value).find(Boolean);
  const probes = readField(lines, 'probe for');
  const listed = [...commaList(probes.value), ...probes.bullets];
  const questions = readField(lines, 'question shape').bullets.map((bullet) => quotations(bullet)[0] ?? bullet);
  return {
    userNeeds: first('user needs', 'goal'),
    expects: first('expects', 'success criteria', 'input complete when'),
    probeFor: listed.length > 0 ? listed : questions,
  };
}

function readSubIntent(section: Section): SubIntent {
  const lines = ownLines(section);
  const examples = readField(lines, 'example');
  const keywords = readField(lines, 'pattern');
  return {
    name: plainTitle(section),
    agent: namesAt(lines, 'routes to'),
    skills: namesAt(lines, 'skill'),
    keywords: [...commaList(keywords.value), ...keywords.bullets],
    examples: [examples.value, ...examples.bullets].flatMap(quotations),
  };
}

function readIntent(section: Section): Intent {
  const part = (title: RegExp): Section[] => section.children.filter((child) => title.test(plainTitle(child)));
  const lines = (title: RegExp): string[] => part(title).flatMap(ownLines);
  const patterns = readBullets(lines(/^Patterns?$/i));
  const isPhrase = (bullet: string): boolean => /^["“]/.test(bullet);
  const related = lines(/^Related Intents$/i);
  const conflictsWithAll = /^all\b/i.test(readField(related, 'conflicts with').value);
  return {
    name: INTENT_TITLE.exec(plainTitle(section))![1]!,
    agent: namesAt(lines(/^Routes To$/i), 'agent'),
    skills: namesAt(lines(/^Routes To$/i), 'skill'),
    examples: readBullets(lines(/^Examples?$/i)).map((bullet) => (isPhrase(bullet) && quotations(bullet)[0]) || bullet),
    patterns: patterns.filter(isPhrase).flatMap(quotations),
    // An unquoted pattern describes a kind of query, as a signal does.
    signals: [...patterns.filter((bullet) => !isPhrase(bullet)), ...readBullets(lines(/^(Context )?Signals$/i))],
    ...readEnrichment(lines(/^(Context Enrichment|Framing Structure)$/i)),
    ...readPrerequisites(related),
    conflictsWith: conflictsWithAll ? ['*'] : namesAt(related, 'conflicts with'),
    evolvesTo: namesAt(related, 'evolves to'),
    uses: [],
    subIntents: part(/^Sub-?Intents$/i).flatMap((child) => child.children.map(readSubIntent)),
  };
}

function readThresholds(lines: string[]): Pick<IntentDomain, 'thresholds' | 'fallback'> {
  const rows = readTableRows(lines);
  const row = (sign: RegExp): string[] => rows.find(([range = '']) => sign.test(range)) ?? [];
  const bound = (cells: string[], usual: number): number => Number(/0?\.\d+/.exec(cells[0] ?? '')?.[0] ?? usual);
  const below = row(/^[<≤]/);
  return {
    thresholds: { select: bound(row(/^[>≥]/), 0.8), confirm: bound(below, 0.5) },
    fallback: /`([^`]+)`/.exec(below[1] ?? '')?.[1],
  };
}

/** `lines` holds the line of each intent's heading. */
export function readMarkdownDomain(text: string): { domain: IntentDomain; lines: number[] } {
  const visible = prose(text);
  const sections = readSections(visible);
  const linesUnder = (title: RegExp): string[] =>
    sections
      .filter((section) => title.test(plainTitle(section)))
      .slice(0, 1)
      .flatMap(ownLines);
  const priority = readBullets(linesUnder(/^Intent (Detection )?Priority$/i)).map((item) =>
    (/\*\*(.+?)\*\*/.exec(item)?.[1] ?? item.split(' ')[0]!).replaceAll('`', '').toLowerCase(),
  );
  const rank = ({ name }: Intent): number => priority.indexOf(name.toLowerCase()) + 1 || priority.length + 1;
  const found = sections
    .filter((section) => INTENT_TITLE.test(plainTitle(section)))
    .map((section) => ({ intent: readIntent(section), line: lineAt(visible, section.start) }))
    .toSorted((a, b) => rank(a.intent) - rank(b.intent));
  return {
    domain: {
      intents: found.map(({ intent }) => intent),
      outOfScope: readBullets(linesUnder(/^Out of Scope$/i)),
      plannedAgents: Array.from(text.matchAll(/`([^`\s]+)` ?\(TBD\)/gi), (match) => match[1]!),
      ...readThresholds(linesUnder(/Confidence Thresholds$/i)),
    },
    lines: found.map(({ line }) => line),
  };
}
