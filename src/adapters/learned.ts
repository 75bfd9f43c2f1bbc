// What runs have taught the estimates, one item a run, so that recording a run twice changes nothing.
import { readdir, readFile, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { type Learned, learnedSchema, learnFrom, mergeLearned } from '../engine/estimator/learned.js';
import { sha256 } from '../plan/hash.js';
import { parsedOrText } from '../plan/json.js';
import type { Plan } from '../plan/schema.js';
import type { TaskRecord } from '../contract/status.js';
import type { Env } from './config/index.js';
import { perServices } from './per-services.js';
import { openFolderOfStore, type StoreConfig } from './store/index.js';
import { openShelf } from './store/shelf.js';

/** Older runs are forgotten, so estimates follow a service that has become faster or slower. */
const RUNS_KEPT = 50;

export interface Experience {
  /** Never fails: an estimate can do without what cannot be read. */
  read(): Promise<Learned>;
  record(runKey: string, plan: Plan, records: Iterable<TaskRecord>): Promise<void>;
  forget(): Promise<void>;
}

/** Release 0.1.0 kept a file for each run in the worker's own home. */
async function formerRuns(folder: string): Promise<[id: string, learned: Learned][]> {
  const names = (await readdir(folder).catch(() => [])).filter((name) => /^[\da-f]{32}\.json$/.test(name));
  return Promise.all(
    names.map(async (name): Promise<[string, Learned]> => {
      const text = await readFile(join(folder, name), 'utf8').catch(() => '');
      return [basename(name, '.json'), learnedSchema.safeParse(parsedOrText(text)).data ?? {}];
    }),
  );
}

export function openExperience(config: StoreConfig, env: Env): Experience {
  const shelf = openShelf<Learned>(openFolderOfStore(config, env, 'learned'), RUNS_KEPT);
  const folder = join(config.home, 'learned');

  async function moveFormerRuns(): Promise<void> {
    const runs = await formerRuns(folder);
    await shelf.add(runs);
    await Promise.all(runs.map(([id]) => rm(join(folder, `${id}.json`), { force: true })));
  }

  return {
    async read() {
      const former = await formerRuns(folder);
      const shared = await shelf.read().catch(() => undefined);
      return mergeLearned([...new Map([...former, ...(shared?.items ?? [])]).values()]);
    },
    async record(runKey, plan, records) {
      await moveFormerRuns();
      const learned = learnFrom(plan, records);
      if (Object.keys(learned).length > 0) await shelf.add([[sha256(runKey).slice(0, 32), learned]]);
    },
    async forget() {
      await moveFormerRuns();
      await shelf.remove([...(await shelf.read()).items.keys()]);
    },
  };
}

export const experienceOf = perServices(({ config, env }) => openExperience(config, env));
