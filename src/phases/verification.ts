// VERIFICATION files, in both dialects.
import { posix } from 'node:path';
import type { Json } from '../plan/json.js';
import { readSections } from '../text/markdown.js';
import { singleLine } from '../text/format.js';
import {
  asList,
  asText,
  asTexts,
  Bare,
  field,
  frontmatterFields,
  readFrontmatter,
  type Value,
  writeFrontmatter,
} from './frontmatter.js';
import { bullets, paragraphs, table } from './markdown.js';
import { cleanPath, pathsMentioned } from './paths.js';
import type { Phase } from './project.js';
import { labelPattern } from './roadmap.js';
import type { Dialect } from './types.js';

/** In the order in which they are closed. */
export const GAP_KINDS = ['missing', 'stub', 'wiring', 'failed'] as const;
export type GapKind = (typeof GAP_KINDS)[number];

export interface Gap {
  kind: GapKind;
  mustHave: string;
  evidence: string;
  fix: string;
  files: string[];
  /** Exits 0 once the gap is closed. */
  command?: string;
  /** The plan that promised it and has not finished. Running that plan closes the gap. */
  pendingPlan?: string;
}

export interface Check {
  subject: 'truth' | 'artifact' | 'link';
  text: string;
  status: 'verified' | 'failed' | 'human';
  evidence: string;
}

export interface Findings {
  status: 'passed' | 'gaps_found' | 'human_needed';
  checks: Check[];
  gaps: Gap[];
  plans: string[];
  /** What a reader should know, and that is no gap. */
  notes?: string[];
}

export interface Verification {
  status: string;
  /** Those that are still open. */
  gaps: Gap[];
  /** The plans that it covers, if it says. */
  plans?: string[];
  /** Must-haves that a person has accepted as they are. */
  overrides: Record<string, string>[];
}

const LEVELS: Record<GapKind, string> = {
  missing: 'existence',
  stub: 'substantive',
  wiring: 'wired',
  failed: 'substantive',
};
const SIGNS: [RegExp, GapKind][] = [
  [
    /\b(?:not|never|isn't|no) (?:\w+ )?(?:wired|import|call|connect|regist|mount|invok|used|referenc|link)|orphan|unwired/i,
    'wiring',
  ],
  [
    /\b(?:does not|doesn't) exist|\bfile (?:is )?(?:missing|not found|absent)|\bno such file|\bnever created|^missing\b|\.\w+ (?:is )?missing/im,
    'missing',
  ],
  [/\bstub|placeholder|\bTODO\b|not implemented|is empty|hard-?coded|incomplete/i, 'stub'],
  [/\bfail|\berror|\bthrows|\bcrash|exits? (?:with )?[1-9]/i, 'failed'],
];

function readGap(entry: Json): Gap {
  const text = (...keys: string[]): string => asText(field(entry, ...keys));
  const artifacts = asList(field(entry, 'artifacts'));
  const mustHave = text('must_have', 'truth', 'gap', 'description') || asText(entry);
  const evidence = [text('evidence', 'reason'), ...artifacts.map((it) => asText(field(it, 'issue')))]
    .filter(Boolean)
    .join('\n');
  const fix = asTexts(field(entry, 'recommendation', 'missing', 'tasks')).join('\n');
  const level = text('level').toLowerCase();
  const signed = SIGNS.find(([sign]) => sign.test(evidence || mustHave))?.[1];
  const byLevel = GAP_KINDS.find((kind) => level.includes(LEVELS[kind].slice(0, 3)));
  const stated = [...asTexts(field(entry, 'files')), ...artifacts.map((it) => asText(field(it, 'path') ?? it))].map(
    cleanPath,
  );
  const mentioned = [fix, mustHave, evidence].map(pathsMentioned).find((paths) => paths.length > 0) ?? [];
  return {
    kind:
      GAP_KINDS.find((kind) => kind === text('kind')) ??
      (byLevel === 'stub' && signed === 'failed' ? signed : (byLevel ?? signed ?? 'failed')),
    mustHave,
    evidence,
    fix,
    files: [...new Set(stated.length > 0 ? stated : mentioned)].filter(Boolean),
    command: text('command') || undefined,
    pendingPlan: text('pending_plan') || undefined,
  };
}

function gapsInBody(body: string): Json[] {
  return readSections(body)
    .filter(({ title }) => /^Gap \d+/i.test(title))
    .map(({ title, content }) => {
      const read = (name: string): string => labelPattern(name).exec(content)?.[2] ?? '';
      const mustHave = read('Must-Have') || title.replace(/^Gap \d+:?\s*/i, '');
      return {
        must_have: mustHave,
        level: read('Level(?: Failed)?'),
        evidence: read('Evidence'),
        recommendation: read('Recommendation'),
        status: read('Status'),
      };
    });
}

export function readVerification(text: string): Verification {
  const frontmatter = readFrontmatter(text);
  const fields = frontmatterFields(frontmatter);
  const listed = [asList(fields['gaps']), asList(fields['fix_plans'])].find((list) => list.length > 0);
  const stated =
    asText(fields['status']) ||
    (/^\W*status\W+(\w+(?:[ _]found|[ _]needed)?)/im.exec(frontmatter.body)?.[1] ?? 'no status');
  const status = stated
    .toLowerCase()
    .replace(/^(?:pass|resolved)$/, 'passed')
    .replace(/^(gaps|human) /, '$1_');
  const entries = listed ?? (status === 'passed' ? [] : gapsInBody(frontmatter.body));
  const overrides = asList(fields['overrides']).map((it) =>
    Object.fromEntries(Object.entries(it ?? {}).map(([key, value]) => [key, asText(value)])),
  );
  return {
    status,
    gaps: entries
      .filter((entry) => !/^(?:resolved|closed|fixed|deferred)/i.test(asText(field(entry, 'status'))))
      .map(readGap),
    plans: fields['plans_checked'] === undefined ? undefined : asTexts(fields['plans_checked']),
    overrides: overrides.filter((it) => it['must_have']),
  };
}

export function writeVerification(
  phase: Phase,
  findings: Findings,
  dialect: Dialect,
  about: { at: string; previous?: Verification },
): string {
  const { status, checks, gaps, plans } = findings;
  const { at, previous } = about;
  const having = (wanted: Check['status']): Check[] => checks.filter((check) => check.status === wanted);
  const score = `${having('verified').length}/${checks.length} must-haves verified`;
  const ours = ({ kind, command, pendingPlan }: Gap): Record<string, Value> => ({
    kind,
    command,
    pending_plan: pendingPlan,
  });
  const isOpen = (gap: Gap): boolean => gaps.some(({ mustHave }) => mustHave === gap.mustHave);
  const names = (list: Gap[]): string[] => list.map(({ mustHave }) => mustHave);
  const regressions = names(gaps).filter((name) => previous && !names(previous.gaps).includes(name));
  const fields: Record<string, Value> =
    dialect === 'pbr'
      ? {
          status,
          is_re_verification: previous !== undefined,
          score: {
            total_must_haves: checks.length,
            verified: having('verified').length,
            failed: having('failed').length,
            partial: 0,
            human_needed: having('human').length,
          },
          gaps: gaps.map((gap) => ({
            must_have: gap.mustHave,
            level: LEVELS[gap.kind],
            evidence: gap.evidence,
            recommendation: gap.fix,
            files: gap.files,
            ...ours(gap),
          })),
        }
      : {
          status: new Bare(status),
          score,
          re_verification: previous && {
            previous_status: previous.status,
            gaps_closed: names(previous.gaps.filter((gap) => !isOpen(gap))),
            gaps_remaining: names(previous.gaps.filter(isOpen)),
            regressions,
          },
          gaps: gaps.map((gap) => ({
            truth: gap.mustHave,
            status: new Bare('failed'),
            reason: gap.evidence,
            artifacts: gap.files.map((path) => ({ path })),
            missing: [gap.fix],
            ...ours(gap),
          })),
          human_verification: having('human').map(({ text, evidence }) => ({
            test: text,
            expected: 'It holds.',
            why_human: evidence,
          })),
        };
  const section = (title: string, subject: Check['subject'], [good, bad]: string[]): string => {
    const words = { verified: good, failed: bad, human: 'HUMAN_NEEDED' };
    const rows = checks
      .filter((check) => check.subject === subject)
      .map((check, index) => [index + 1, check.text, words[check.status] ?? '', check.evidence]);
    return `## ${title}\n\n${rows.length > 0 ? table(['#', 'Must-have', 'Status', 'Evidence'], rows) : 'None.'}`;
  };
  const described = gaps.map((gap, index) => {
    const facts = {
      'Must-Have': gap.mustHave,
      'Level Failed': LEVELS[gap.kind],
      Evidence: gap.evidence,
      Recommendation: gap.fix,
    };
    return `### Gap ${index + 1}: ${singleLine(gap.mustHave)}\n\n${bullets(Object.entries(facts).map(([name, value]) => `**${name}**: ${value}`))}`;
  });
  const folder = posix.basename(phase.dir);
  const overrides = previous?.overrides.length ? previous.overrides : undefined;
  return paragraphs(
    writeFrontmatter({ phase: folder, verified: at, ...fields, plans_checked: plans, overrides }),
    `# Phase Verification: ${folder}`,
    section('Observable Truths', 'truth', ['VERIFIED', 'FAILED']),
    section('Artifact Verification', 'artifact', ['VERIFIED', 'FAILED']),
    section('Key Link Verification', 'link', ['WIRED', 'BROKEN']),
    '## Gaps Found',
    described.join('\n\n') || 'None.',
    '## Human Verification Items',
    bullets(having('human').map(({ text, evidence }) => `${text} (${evidence})`)),
    previous && `## Regressions\n\n${bullets(regressions)}`,
    '## Summary',
    `${score}, by commands, file checks and people's answers. No model judged anything here.`,
    bullets(findings.notes ?? [], ''),
  );
}
