// Small planning folders, and a git repository round them.
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { checkProject } from '../../src/phases/check/index.js';
import { readProject } from '../../src/phases/project.js';

export const PHASE = 'phases/02-notes';

interface TaskSketch {
  name?: string;
  type?: string;
  files?: string[];
  action?: string;
  verify?: string;
  done?: string;
  attributes?: string;
}

export interface PlanSketch {
  wave?: number;
  dependsOn?: string[];
  files?: string[];
  tasks?: TaskSketch[];
  truths?: string[];
  artifacts?: string[];
  keyLinks?: string[];
  /** More lines of frontmatter. */
  more?: string;
}

/** A Plan-Build-Run plan that passes the strict check unless the sketch says otherwise. */
export function planText(id: string, sketch: PlanSketch = {}) {
  const { wave = 1, dependsOn = [], tasks = [{}], artifacts = [], keyLinks = [], more = '' } = sketch;
  const full = tasks.map((task, index) => {
    const files = task.files ?? sketch.files ?? [`src/${id}-${index + 1}.js`];
    const usual = { name: `Write ${files[0]}`, type: 'auto', action: `1. Put the note store into ${files[0]}.` };
    return { ...usual, verify: `test -e ${files[0]}`, done: `Step ${index + 1} of ${id} stores notes`, ...task, files };
  });
  const list = (items: string[]) => JSON.stringify(items);
  const elements = full.map(
    (task, index) => `<task id="${id}-T${index + 1}" type="${task.type}"${task.attributes ?? ''}>
<name>${task.name}</name>
<files>${task.files.join('\n')}</files>
<action>${task.action}</action>
<verify>${task.verify}</verify>
<done>${task.done}</done>
</task>`,
  );
  return `---
phase: "02-notes"
plan: "${id}"
type: "feature"
wave: ${wave}
depends_on: ${list(dependsOn)}
files_modified: ${list(sketch.files ?? [...new Set(full.flatMap((task) => task.files))])}
autonomous: ${full.every((task) => !task.type.startsWith('checkpoint'))}
must_haves:
  truths: ${list(sketch.truths ?? full.map((task) => task.done))}
  artifacts: ${list(artifacts)}
  key_links: ${list(keyLinks)}${more && `\n${more}`}
---

# Plan ${id}: Keep notes

${elements.join('\n\n')}
`;
}

/** Plans of phase 02 by their id, as files of a planning folder. */
export function planFiles(plans: Record<string, PlanSketch>, prefix = '') {
  return Object.fromEntries(
    Object.entries(plans).map(([id, sketch]) => [`${prefix}${PHASE}/${id}-PLAN.md`, planText(id, sketch)]),
  );
}

export const projectOf = (files: Record<string, string>) => readProject(new Map(Object.entries(files)));

export const check = (files: Record<string, string>, strict = false) => checkProject(projectOf(files), { strict });

export const ROADMAP = `# Roadmap: Notes

## Phase Overview

| Phase | Name | Goal | Plans | Wave | Status |
|---|---|---|---|---|---|
| 02 | Notes | People can keep notes | 2 | 1 | pending |
| 03 | Search | People can find notes | 1 | 2 | pending |

## Phase Details

### Phase 02: Notes
**Goal**: People can keep notes
**Dependencies**: None

### Phase 03: Search
**Goal**: People can find notes
**Dependencies**: None
`;

/** One task of a model's reply. */
export function replyTask(file: string, more = {}) {
  const done = `${file} keeps notes`;
  return {
    name: `Create ${file}`,
    truths: [1],
    files: [file],
    action: [`Write the note store in ${file}.`],
    verify: [`test -s ${file}`],
    done,
    ...more,
  };
}

/** One plan of a model's reply. */
export function replyPlan(id: string, tasks: object[], more = {}) {
  return { id, objective: 'Keep notes', truths: [`Notes of ${id} survive a restart`], artifacts: [], tasks, ...more };
}

/** The developer's own git settings, such as signing and hooks, must not reach a test. */
export const GIT_ENV = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  // Worktrees go here, and not to the developer's home.
  XDG_STATE_HOME: join(tmpdir(), `planwright-test-state-${userInfo().uid}`),
};

export function gitAt(cwd: string) {
  const identity = ['-c', 'user.name=Developer', '-c', 'user.email=developer@example.com'];
  return async (...args: string[]) => (await execa('git', [...identity, ...args], { cwd, env: GIT_ENV })).stdout;
}

export async function initRepository(dir: string) {
  const git = gitAt(dir);
  await git('init', '--quiet', '--initial-branch=main');
  await git('add', '--all');
  await git('commit', '--quiet', '-m', 'Start');
  return git;
}
