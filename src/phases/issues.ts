// What a plan checker found: ours, Plan-Build-Run's bullets, or the YAML of its later versions and of GSD.
import type { Diagnostic } from '../plan/diagnostics.js';
import { isObject, type Json } from '../plan/json.js';
import { asList, asText, field, frontmatterFields, normalizeText, readEntries } from './frontmatter.js';
import { parsePlanId, sameId } from './ids.js';
import type { Phase } from './project.js';

export interface Issue {
  blocker: boolean;
  dimension: string;
  /** Absent for an issue of the whole phase. */
  plan?: string;
  task?: string;
  description: string;
  fix?: string;
}

const DIMENSIONS = [
  'requirement_coverage',
  'task_completeness',
  'dependency_correctness',
  'key_links_planned',
  'scope_sanity',
  'verification_derivation',
  'context_compliance',
];
const BULLET =
  /^\s*[-*] +\[([^\]]+)\] +(?:D(\d+) +)?(?:\[?(blocker|warning|info)\]?)? *(?:\((?:Task )?([^)]*)\))?:? *(.*)$/i;

export function blockersFirst(issues: Issue[]): Issue[] {
  return issues.toSorted((a, b) => Number(b.blocker) - Number(a.blocker));
}

export function toIssue({ severity, code, message, hint, file, taskId }: Diagnostic, phase: Phase): Issue {
  const plan = phase.plans.find((it) => file?.endsWith(it.file.slice(phase.dir.length)))?.id;
  return { blocker: severity === 'error', dimension: code, plan, task: taskId, description: message, fix: hint };
}

function parseEntries(text: string): Json[] {
  try {
    const value: Json = JSON.parse(text);
    return Array.isArray(value) ? value : asList(field(value, 'issues', 'diagnostics'));
  } catch {
    const blocks = text.matchAll(/^issues?:[ \t]*\n(?:(?:[ \t-].*)?(?:\n|$))+/gm);
    return [...blocks].flatMap(([block]) =>
      asList(field(frontmatterFields({ entries: readEntries(block.split('\n'), 1) }), 'issues', 'issue')),
    );
  }
}

/** Undefined for a text that is no report at all. Notes below the level of a warning are left out. */
export function readIssues(source: string, phase: Phase): Issue[] | undefined {
  const text = normalizeText(source);
  const entries = parseEntries(text).filter(isObject);
  let heading = 'warning';
  for (const line of text.split('\n')) {
    heading = /^#+ +(blocker|warning|info)/i.exec(line)?.[1] ?? heading;
    const [, plan = '', dimension = '', severity = heading, task = '', rest] = BULLET.exec(line) ?? [];
    const [description, fix = ''] = rest?.split(/\s*(?:→|->)\s*Fix:\s*/) ?? [];
    if (description && plan.trim().length > 1)
      entries.push({ plan, dimension, severity, task, description, fix_hint: fix });
  }
  if (entries.length === 0) return /(?:VERIFICATION|CHECK) PASSED|"ok": *true/.test(text) ? [] : undefined;
  const issues = entries.flatMap((entry): Issue[] => {
    const read = (...keys: string[]): string => asText(field(entry, ...keys));
    const severity = read('severity').toLowerCase();
    const dimension = read('dimension', 'code');
    const named = parsePlanId(read('plan') || (read('file').split('/').at(-1) ?? ''), phase.number);
    const plan = phase.plans.find(({ id }) => sameId(id, named))?.id;
    if (severity === 'info' || (named !== undefined && plan === undefined)) return [];
    return [
      {
        blocker: severity === 'blocker' || severity === 'error',
        dimension: DIMENSIONS[Number(dimension.replace(/^D/, '')) - 1] ?? dimension,
        plan,
        task: read('task', 'taskId', 'affected_field') || undefined,
        description: read('description', 'finding', 'message'),
        fix: read('fix_hint', 'suggested_fix', 'hint') || undefined,
      },
    ];
  });
  return blockersFirst(issues);
}
