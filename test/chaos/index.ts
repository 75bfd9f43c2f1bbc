// npm run chaos -- [--runs 200] [--kills 60] [--seed 1] [--build DIR] [--steady] [--only JOB] [--stories]
import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { inspect, parseArgs } from 'node:util';
import { compile, ROOT } from '../../scripts/compile.js';
import { ensureTemporal } from '../../src/adapters/embedded/binary.js';
import { chaosRound } from './round.js';

const { values } = parseArgs({
  options: {
    runs: { type: 'string', default: '200' },
    kills: { type: 'string', default: '60' },
    seed: { type: 'string', default: '1' },
    build: { type: 'string' },
    steady: { type: 'boolean', default: false },
    only: { type: 'string' },
    stories: { type: 'boolean', default: false },
  },
});

const ownBuild = join(ROOT, '.build', `chaos-${process.pid}`);
try {
  if (!values.build) await compile(ownBuild, ['--declaration', 'false']);
  const build = values.build ? resolve(values.build, 'dist') : ownBuild;
  const temporal = await ensureTemporal(process.env, console.error);
  const [runs, kills, seed] = [values.runs, values.kills, values.seed].map(Number);
  const only = values.only === undefined ? undefined : Number(values.only);
  const { figures, faulty } = await chaosRound({
    runs,
    kills,
    seed,
    build,
    temporal,
    only,
    revisions: !values.steady,
    log: console.error,
  });
  const runsWith: Record<string, number> = {};
  for (const { job, story, violations } of faulty) {
    for (const violation of violations) console.log(`${job.id}: ${violation}`);
    if (values.stories)
      console.log(`${inspect(job, { depth: 5, breakLength: Infinity, compact: true })}\n${story.join('\n')}\n`);
    for (const kind of new Set(violations.map((text) => text.split(':')[0])))
      runsWith[kind] = (runsWith[kind] ?? 0) + 1;
  }
  console.table(figures);
  console.log(`${faulty.length} of ${runs} runs had a violation`, runsWith);
  process.exitCode = faulty.length === 0 ? 0 : 1;
} finally {
  await rm(ownBuild, { recursive: true, force: true });
}
