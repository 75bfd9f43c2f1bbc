import { posix } from 'node:path';
import { tailOf } from '../plan/characters.js';
import { plural } from '../text/format.js';
import { readSections } from '../text/markdown.js';
import { asText, asTexts, Bare, field, frontmatterFields, readFrontmatter, writeFrontmatter } from './frontmatter.js';
import { admissionsIn } from './admissions.js';
import type { Ruling } from './diff-judge.js';
import { planIdOfFile, splitId } from './ids.js';
import { bullets, paragraphs, table } from './markdown.js';
import { type Dialect, type PhasePlan, workTasks } from './types.js';

export interface ProjectCheck {
  command: string;
  /** What fails with the work, and without it as well. */
  failedBefore: string[];
  /** It fails, and shows no test that passes. */
  isBlind?: boolean;
}

export interface Summary {
  /** Absent in a summary of the whole phase. */
  id?: string;
  file: string;
  text: string;
  complete: boolean;
  status: string;
  provides: string[];
  requires: string[];
  keyFiles: string[];
  keyDecisions: string[];
  patterns: string[];
  /** The checkpoints that a person passed. */
  approved: string[];
  check?: ProjectCheck;
  /** The ids of decisions on which the judge gave no usable answer. */
  unjudged: string[];
  /** The tasks whose verify commands passed without the plan's work too. */
  idle: string[];
  issues: string[];
}

const COMPLETE = /^[^a-z]*(?:completed?|done|passed|success(?:ful)?|succeeded|shipped|finished|verified)(?![a-z])/i;
const STOPPED =
  /^[#*\s]*(?:status|self-check)\W{1,6}(halted|failed|blocked|partial|incomplete|checkpoint|aborted|paused)/im;

/** GSD has no `status`, so a summary is complete unless it says otherwise. */
export function readSummary(text: string, file: string, phase: string): Summary {
  const frontmatter = readFrontmatter(text);
  const fields = frontmatterFields(frontmatter);
  const stated = asText(fields['status']) || (text.trim() === '' ? 'empty' : 'complete');
  const status = STOPPED.exec(frontmatter.body)?.[1]?.toLowerCase() ?? stated;
  const keyFiles = fields['key_files'];
  const command = asText(fields['project_check']);
  const issues = readSections(frontmatter.body).find(({ title }) => title === 'Known Issues')?.content;
  const grouped = ['created', 'modified'].flatMap((key) => asTexts(field(keyFiles, key)));
  return {
    id: planIdOfFile(posix.basename(file), asText(fields['plan']), phase),
    file,
    text,
    complete: COMPLETE.test(status),
    status,
    provides: asTexts(fields['provides']),
    requires: asTexts(fields['requires']),
    keyFiles: Array.isArray(keyFiles) ? asTexts(keyFiles) : grouped,
    keyDecisions: asTexts(field(fields, 'key_decisions', 'decisions')),
    patterns: asTexts(field(fields, 'patterns', 'patterns_established')),
    approved: asTexts(fields['checkpoints_passed']),
    check: command === '' ? undefined : { command, failedBefore: asTexts(fields['failed_before']) },
    unjudged: asTexts(fields['decisions_unjudged']),
    idle: asTexts(fields['passed_without_work']),
    issues: issues?.match(/(?<=^- ).+/gm) ?? [],
  };
}

interface TaskReport {
  id: string;
  commits: string[];
  created: string[];
  modified: string[];
  /** How many verify commands passed. */
  commands: number;
  /** Who passed its gate, or what was chosen there. */
  approvedBy?: string;
  choice?: string;
}

export interface PlanReport {
  tasks: TaskReport[];
  /** Changed files that the plan did not name. */
  undeclared: string[];
  startedAt: string;
  endedAt: string;
  /** The agent's answers, by task. */
  said?: Record<string, string[]>;
  check?: ProjectCheck;
  idle?: string[];
  /** Absent when there was nothing to judge. */
  ruling?: Ruling | 'no model';
  /** What a person let through. */
  accepted?: { by: string; reasons: string[] };
  /** After the tasks were done. */
  repairs?: number;
}

const QUOTED_LENGTH = 2000;

function checksMade({ check, ruling, repairs = 0 }: PlanReport): string[] {
  const lines: string[] = [];
  if (!check) lines.push('The project has no test command, so only the verify commands of the tasks were run.');
  else if (check.failedBefore.length > 0)
    lines.push(`\`${check.command}\` fails on the merged result only as it did before.`);
  else lines.push(`\`${check.command}\` passes on the merged result.`);
  if (repairs > 0) lines.push(`The work as a whole took ${plural(repairs, 'repair')}.`);
  if (typeof ruling === 'object' && ruling.broken.length + ruling.unjudged.length === 0)
    lines.push('A model read the diff, and found nothing that goes against the locked decisions.');
  return lines;
}

function knownIssues({ said = {}, check, idle = [], ruling, accepted, undeclared }: PlanReport): string[] {
  const admitted = Object.entries(said).flatMap(([task, answers]) =>
    answers.flatMap(admissionsIn).map((line) => `The agent says (${task}): ${line}`),
  );
  const unjudged = typeof ruling === 'object' ? ruling.unjudged : [];
  return [
    ...new Set(admitted),
    ...(accepted?.reasons.map((reason) => `Approved by ${accepted.by}: ${reason}`) ?? []),
    ...unjudged.map(
      ({ id, text }) => `The judge gave no usable answer on ${id} (${text}), so it is not known to be respected.`,
    ),
    ...(ruling === 'no model'
      ? ['The diff was not judged against the locked decisions, as no model is configured.']
      : []),
    ...idle.map((id) => `The verify commands of ${id} pass without this work too, so they do not prove it.`),
    ...(check?.isBlind ? [`\`${check.command}\` shows no test that passes, so it may hide what this plan broke.`] : []),
    ...(check?.failedBefore.slice(0, 20).map((name) => `Failed before this plan, and still fails: ${name}`) ?? []),
    ...undeclared.map((file) => `\`${file}\` was changed, but the plan does not name it.`),
  ];
}

/** Quoted, so that nothing in them is read as the summary's own status. */
function agentsWords({ said = {} }: PlanReport): string | undefined {
  const quotes = Object.entries(said).flatMap(([task, answers]) =>
    answers.map((answer) => `${task}:\n\n${tailOf(answer, QUOTED_LENGTH).replace(/^/gm, '> ')}`),
  );
  return quotes.length > 0 ? paragraphs('## What the Agent Said', ...quotes) : undefined;
}

/** Says what the engine saw: commits, the real diff, checks and people's answers. The agent's word is marked as such. */
export function writeSummary(plan: PhasePlan, outcome: PlanReport, dialect: Dialect): string {
  const { tasks, startedAt, endedAt, check, ruling } = outcome;
  const ifAny = (items: string[] = []): string[] | undefined => (items.length > 0 ? items : undefined);
  const created = [...new Set(tasks.flatMap((task) => task.created))];
  const modified = [...new Set(tasks.flatMap((task) => task.modified))].filter((file) => !created.includes(file));
  const taskName = (id: string): string => workTasks(plan).find((task) => task.id === id)?.name ?? id;
  const decisions = tasks.flatMap(({ id, choice }) => (choice === undefined ? [] : [`${taskName(id)}: ${choice}`]));
  const minutes = Math.round((Date.parse(endedAt) - Date.parse(startedAt)) / 6000) / 10;
  const provides = plan.provides.length > 0 ? plan.provides : plan.truths;
  const phase = posix.basename(posix.dirname(plan.file));
  const passed = tasks.filter((task) => task.approvedBy !== undefined).map(({ id }) => id);
  const commits = tasks.flatMap((task) => task.commits).length;
  const fields =
    dialect === 'pbr'
      ? {
          plan: plan.id,
          status: 'complete',
          requires: plan.dependsOn.map(
            (id) => `${id}: ${plan.consumes.find((item) => item.includes(id)) ?? 'its work'}`,
          ),
          provides,
          key_files: [...created.map((file) => `${file}: created`), ...modified.map((file) => `${file}: modified`)],
          key_decisions: decisions,
          patterns: [],
          requirements_completed: plan.requirements,
          metrics: {
            duration_minutes: minutes,
            tasks_completed: tasks.length,
            tasks_total: tasks.length,
            commits,
            files_created: created.length,
            files_modified: modified.length,
          },
          deferred: [],
        }
      : {
          plan: new Bare(splitId(plan.id).number),
          requires: plan.dependsOn.map((id) => ({ phase: id, provides: plan.consumes.join(', ') || 'its work' })),
          provides,
          'key-files': { created, modified },
          'key-decisions': decisions,
          'patterns-established': [],
          'requirements-completed': plan.requirements,
          duration: `${minutes}min`,
          completed: new Bare(endedAt.slice(0, 10)),
        };
  const rows = tasks.map((task) => [
    `${task.id}: ${taskName(task.id)}`,
    'done',
    task.commits.map((commit) => commit.slice(0, 7)).join(', ') || 'none',
    task.created.length + task.modified.length,
    task.commands > 0 ? 'passed' : `approved by ${task.approvedBy || 'a person'}`,
  ]);
  return paragraphs(
    writeFrontmatter({
      phase,
      ...fields,
      checkpoints_passed: ifAny(passed),
      project_check: check?.command,
      failed_before: ifAny(check?.failedBefore),
      passed_without_work: ifAny(outcome.idle),
      decisions_unjudged: ifAny(typeof ruling === 'object' ? ruling.unjudged.map(({ id }) => id) : []),
    }),
    `# Plan Summary: ${plan.id}`,
    '## What Was Built',
    plan.objective || bullets(plan.truths),
    '## Task Results',
    table(['Task', 'Status', 'Commit', 'Files', 'Verify'], rows),
    '## Key Implementation Details',
    bullets([
      ...decisions,
      ...created.map((file) => `Created \`${file}\``),
      ...modified.map((file) => `Changed \`${file}\``),
    ]),
    '## Checks',
    bullets(checksMade(outcome)),
    '## Known Issues',
    bullets(knownIssues(outcome)),
    agentsWords(outcome),
    '## Dependencies Provided',
    bullets(provides),
    '## Self-Check: PASSED',
    'Planwright ran the verify commands and checked the artifacts before it merged this plan.',
  );
}
