// One small file a run, so that writers need no lock and recording a run twice changes nothing.
import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { type Learned, learnedSchema, learnFrom, mergeLearned } from '../engine/estimator/learned.js';
import { sha256 } from '../plan/hash.js';
import type { Plan } from '../plan/schema.js';
import type { TaskRecord } from '../contract/status.js';
import { writeAtomically } from './files.js';

/** Older runs are forgotten, so estimates follow a service that has become faster or slower. */
const RUNS_KEPT = 50;

const folderIn = (home: string): string => join(home, 'learned');

async function runFiles(home: string): Promise<string[]> {
  const names = await readdir(folderIn(home)).catch(() => []);
  return names
    .filter((name) => /^[\da-f]{32}\.json$/.test(name))
    .toSorted()
    .map((name) => join(folderIn(home), name));
}

async function readRun(file: string): Promise<Learned> {
  try {
    return learnedSchema.parse(JSON.parse(await readFile(file, 'utf8')));
  } catch {
    // Just pruned, or damaged. Either way an estimate can do without it.
    return {};
  }
}

export async function readLearned(home: string): Promise<Learned> {
  return mergeLearned(await Promise.all((await runFiles(home)).map(readRun)));
}

export async function recordRun(
  home: string,
  runKey: string,
  plan: Plan,
  records: Iterable<TaskRecord>,
): Promise<void> {
  const learned = learnFrom(plan, records);
  if (Object.keys(learned).length === 0) return;
  await mkdir(folderIn(home), { recursive: true });
  await writeAtomically(join(folderIn(home), `${sha256(runKey).slice(0, 32)}.json`), JSON.stringify(learned));
  await forgetOldest(await runFiles(home));
}

async function forgetOldest(files: string[]): Promise<void> {
  if (files.length <= RUNS_KEPT) return;
  const dated = await Promise.all(
    files.map(async (file) => ({ file, time: (await stat(file).catch(() => undefined))?.mtimeMs ?? 0 })),
  );
  const oldest = dated.toSorted((a, b) => b.time - a.time).slice(RUNS_KEPT);
  await Promise.all(oldest.map(({ file }) => rm(file, { force: true })));
}
