// npm run chaos -- [--runs 200] [--kills 60] [--seed 1] [--build DIR] [--only JOB] [--stories]
import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { compile, ROOT } from '../../scripts/compile.js';
import { ensureTemporal } from '../../src/adapters/embedded/binary.js';
import { Findings } from './findings.js';
import { chaosRound } from './round.js';

const { values } = parseArgs({
  options: {
    runs: { type: 'string', default: '200' },
    kills: { type: 'string', default: '60' },
    seed: { type: 'string', default: '1' },
    build: { type: 'string' },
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
  const findings = new Findings({ stories: values.stories });
  await chaosRound({ runs, kills, seed, build, temporal, only, log: console.error }, findings);
  findings.conclude();
} finally {
  await rm(ownBuild, { recursive: true, force: true });
}
