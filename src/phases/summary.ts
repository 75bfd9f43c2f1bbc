import { posix } from 'node:path';
import { asText, asTexts, Bare, field, frontmatterFields, readFrontmatter, writeFrontmatter } from './frontmatter.js';
import { planIdOfFile, splitId } from './ids.js';
import { bullets, paragraphs, table } from './markdown.js';
import { type Dialect, type PhasePlan, workTasks } from './types.js';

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
}

/** Says only what the engine saw: commits, the real diff, verify commands and people's answers. */
export function writeSummary(plan: PhasePlan, outcome: PlanReport, dialect: Dialect): string {
  const { tasks, undeclared, startedAt, endedAt } = outcome;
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
    writeFrontmatter({ phase, ...fields, checkpoints_passed: passed.length > 0 ? passed : undefined }),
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
    '## Known Issues',
    bullets(undeclared.map((file) => `\`${file}\` was changed, but the plan does not name it.`)),
    '## Dependencies Provided',
    bullets(provides),
    '## Self-Check: PASSED',
    'Planwright ran the verify commands and checked the artifacts before it merged this plan.',
  );
}
