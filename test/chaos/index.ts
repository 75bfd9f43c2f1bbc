// npm run chaos. docs/reliability.md has the options.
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
    cuts: { type: 'string', default: '24' },
    workers: { type: 'string', default: '3' },
    small: { type: 'boolean', default: false },
    s3: { type: 'boolean', default: false },
    api: { type: 'boolean', default: false },
    'upgrade-from': { type: 'string' },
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
  const older = values['upgrade-from'] && resolve(values['upgrade-from'], 'dist');
  const [runs, kills, cuts, seed] = [values.runs, values.kills, values.cuts, values.seed].map(Number);
  const shape = { build, older, temporal, workers: Number(values.workers), s3: values.s3, api: values.api };
  const only = values.only === undefined ? undefined : Number(values.only);
  const findings = new Findings({ stories: values.stories });
  await chaosRound({ ...shape, runs, kills, cuts, seed, only, small: values.small, log: console.error }, findings);
  findings.conclude();
} finally {
  await rm(ownBuild, { recursive: true, force: true });
}
