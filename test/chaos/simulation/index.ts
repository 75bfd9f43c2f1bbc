// npm run simulate -- [--runs 10000] [--seed 1] [--stories] [--json] [SEED...]
import { register } from 'node:module';
import { parseArgs } from 'node:util';
import { Findings } from '../findings.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: 'string', default: '10000' },
    seed: { type: 'string', default: '1' },
    stories: { type: 'boolean', default: false },
    json: { type: 'boolean', default: false },
  },
});

register('./hooks.mjs', import.meta.url);
const { simulate } = await import('./world.js');

const [first, runs] = [values.seed, values.runs].map(Number);
const findings = new Findings(values.json ? undefined : { stories: values.stories });
const seeds = positionals.length > 0 ? positionals.map(Number) : Array.from({ length: runs }, (_, at) => first + at);
for (const [at, seed] of seeds.entries()) {
  findings.judge(await simulate(seed));
  if (at % 500 === 499) console.error(`${at + 1} of ${seeds.length} runs`);
}
if (values.json) console.log(JSON.stringify(findings));
else findings.conclude();
