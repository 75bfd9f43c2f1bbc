// Reads a planning folder from disk. It is synchronous because a planner's `validate` is.
import { type Dirent, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, posix, relative, resolve } from 'node:path';
import { messageOf } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { decodeFile } from '../../sources/document/decode.js';
import { checkProject, type PhaseReport } from '../check/index.js';
import { JUDGEMENT_FILE } from '../judgement.js';
import { PLANNING_DIR } from '../options.js';
import { isPlanFile, type Project, readProject } from '../project.js';
import { toPosix } from '../../adapters/files.js';

const MAX_FILE_BYTES = 2 * 1024 * 1024;
const HOLDERS = /^(?:[^/]*phases|quick)$/;
const WANTED = /^(?:(?:ROADMAP|STATE|CONTEXT|PROJECT|REQUIREMENTS)\.md|research\/[^/]+\.md)$/;
const OF_A_PHASE = /^(?!\.).*(?:PLAN|SUMMARY|CONTEXT|VERIFICATION|RESEARCH|DISCOVERY).*\.md$/i;
const SEARCHED = /^(?:phases|quick|research|milestones)(?:\/|$)/;

const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

/** Keeps a byte-order mark, so that a file that is edited keeps it too. */
export function readText(path: string): string {
  try {
    if (statSync(path).size > MAX_FILE_BYTES) throw new Error('it is over the limit of 2 MiB for a planning file');
    const { text, hadMark } = decodeFile(readFileSync(path));
    return hadMark ? `\uFEFF${text}` : text;
  } catch (cause) {
    throw new PlanwrightError('unreadable-file', `Cannot read ${path}: ${messageOf(cause).replace(/\.$/, '')}.`, {
      hint: 'Mend or move it.',
      cause,
    });
  }
}

/** A folder that does not exist reads as empty. `phaseDir` is read as a phase wherever it is. */
export function loadProject(root: string, phaseDir?: string): Project {
  const files = new Map<string, string>();
  const dirs: string[] = [];
  const listFolder = (dir: string): Dirent[] =>
    isFolder(join(root, dir)) ? readdirSync(join(root, dir), { withFileTypes: true }) : [];
  const queue = new Set(phaseDir === undefined ? ['.'] : ['.', phaseDir]);
  for (const dir of queue) {
    const isPhase = dir === phaseDir || HOLDERS.test(posix.basename(posix.dirname(dir)));
    if (isPhase) dirs.push(dir);
    for (const entry of listFolder(dir)) {
      const path = posix.join(dir, entry.name);
      if (entry.isDirectory() || (entry.isSymbolicLink() && isFolder(join(root, path)))) {
        if (!isPhase && SEARCHED.test(path) && path.split('/').length <= 4) queue.add(path);
      } else if (isPhase ? OF_A_PHASE.test(entry.name) || entry.name === JUDGEMENT_FILE : WANTED.test(path)) {
        files.set(path, readText(join(root, path)));
      }
    }
  }
  return readProject(files, dirs);
}

export interface Location {
  /** The planning folder. */
  root: string;
  /** Set when the path named one phase, or a folder of phases. */
  within?: string;
}

/** Finds the planning folder from a project, the folder itself, or anything inside it. */
export function locate(given: string): Location {
  const path = resolve(given);
  if (!isFolder(path)) {
    const hint = 'Name a .planning folder or one of its phases. "planwright roadmap" starts one.';
    throw new PlanwrightError(
      'no-planning-folder',
      `${given} ${existsSync(path) ? 'is not a folder' : 'does not exist'}.`,
      { hint },
    );
  }
  if (isFolder(join(path, PLANNING_DIR))) return { root: join(path, PLANNING_DIR) };
  for (let root = path, depth = 0; depth <= 4; root = dirname(root), depth++) {
    const within = toPosix(relative(root, path));
    const holdsPhases =
      within === ''
        ? ['phases', 'milestones', 'ROADMAP.md'].some((name) => existsSync(join(root, name)))
        : SEARCHED.test(within);
    const isMilestone = basename(dirname(root)) === 'milestones';
    if (basename(root) === PLANNING_DIR || (holdsPhases && !isMilestone)) return { root, within: within || undefined };
  }
  return { root: dirname(path), within: basename(path) };
}

/** The report of `phase check`. Its paths start with `dir` as it was given. */
export function checkFolder(dir: string, { strict }: { strict?: boolean } = {}): PhaseReport {
  const { root, within } = locate(dir);
  const holdsPlans = readdirSync(join(root, within ?? '')).some(isPlanFile);
  const project = loadProject(root, holdsPlans ? (within ?? '.') : undefined);
  const only = project.phases.filter((phase) => within === undefined || `${phase.dir}/`.startsWith(`${within}/`));
  if (only.length === 0 && (within !== undefined || project.roadmap.length === 0)) {
    const hint = 'Plans are files such as phases/01-name/01-01-PLAN.md in a .planning folder.';
    throw new PlanwrightError('no-plans', `There is no phase in ${dir}.`, { hint });
  }
  const report = checkProject(project, { strict, only: within === undefined ? undefined : only });
  const shown = (file: string): string => toPosix(join(dir, relative(resolve(dir), join(root, file))));
  return {
    ok: report.ok,
    diagnostics: report.diagnostics.map((found) => ({ ...found, file: found.file && shown(found.file) })),
    plans: report.plans.map((plan) => ({ ...plan, file: shown(plan.file) })),
    phases: report.phases.map((phase) => ({ ...phase, dir: shown(phase.dir), plans: phase.plans.map(shown) })),
  };
}
