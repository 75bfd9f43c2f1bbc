// npm run chaos -- [--runs 200] [--kills 60] [--seed 1] [--sabotage]
import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { compile, ROOT } from '../../scripts/compile.js';
import { ensureTemporal } from '../../src/adapters/embedded/binary.js';
import { chaosRound } from './round.js';

const { values } = parseArgs({
  options: {
    runs: { type: 'string', default: '200' },
    kills: { type: 'string', default: '60' },
    seed: { type: 'string', default: '1' },
    sabotage: { type: 'boolean', default: false },
  },
});

/** Makes the engine take every write for idempotent, which the check must then notice. */
async function sabotage(build: string) {
  const file = join(build, 'src/engine/skeleton.js');
  const sound = await readFile(file, 'utf8');
  const broken = sound.replace('spec.unsafe = true', 'spec.unsafe = undefined');
  if (broken === sound) throw new Error(`${file} no longer has the line that the sabotage changes.`);
  await writeFile(file, broken);
}

const build = join(ROOT, '.build', `chaos-${process.pid}`);
try {
  await compile(build, ['--noCheck', '--declaration', 'false']);
  if (values.sabotage) await sabotage(build);
  const temporal = await ensureTemporal(process.env, console.error);
  const [runs, kills, seed] = [values.runs, values.kills, values.seed].map(Number);
  const { violations, ...figures } = await chaosRound({ runs, kills, seed, build, temporal, log: console.error });
  console.table(figures);
  console.log(`${violations.length} violations`);
  for (const violation of violations) console.log(violation);
  process.exitCode = violations.length === 0 ? 0 : 1;
} finally {
  await rm(build, { recursive: true, force: true });
}
