import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { openServices } from '../src/adapters/services.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { readDatasets, sample } from './datasets.js';
import { evaluatePlanning, type Method, resultTable } from './planning.js';
import { recorded } from './recorded.js';
import { evaluateRouting } from './routing.js';

interface Options {
  requests: number;
  offset: number;
  strategy: string;
  method?: Method;
  concurrency: number;
  config?: string;
  record?: string;
  routing?: true;
}

const atLeast = (least: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`Expected a whole number from ${least}.`);
};

async function planning(folder: string, options: Options): Promise<void> {
  const absent = ['nestful', 'ultratool'].find((name) => !existsSync(join(folder, name)));
  if (absent) throw new PlanwrightError('usage', `${folder} has no ${absent}/.`, { hint: 'See docs/evaluation.md.' });
  const datasets = sample(readDatasets(folder), options.requests, options.offset);
  const services = await openServices({ workspace: process.cwd(), env: process.env, configFile: options.config });
  try {
    await services.catalog({ tasks: [] });
    const model = services.models()('planner');
    const results = await evaluatePlanning(datasets, options.record ? recorded(model, options.record) : model, {
      ...options,
      methods: options.method ? [options.method] : ['baseline', 'planwright'],
      log: (line) => console.error(line),
    });
    console.log(`${model.info.id}, strategy ${options.strategy}. Tokens and calls are means per request.\n`);
    console.log(resultTable(results));
  } finally {
    await services.close();
  }
}

const program = new Command('npm run eval --')
  .description(
    'Measures planning with the configured model, against one plain prompt. It spends real money, with no budget.',
  )
  .argument('<folder>', 'the folder that holds nestful/, ultratool/ and clinc150/')
  .option('--requests <count>', 'about how many requests, half from each benchmark', atLeast(2), 40)
  .option('--offset <count>', 'shifts the sample, to tune on other requests than are reported', atLeast(0), 0)
  .option('--strategy <name>', 'a strategy that plans tool calls ahead', 'graph')
  .addOption(new Option('--method <name>', 'only one of the two').choices(['baseline', 'planwright']))
  .option('--concurrency <count>', 'requests at once', atLeast(1), 1)
  .option('--config <file>', 'the configuration that names the model')
  .option('--record <folder>', 'keep every request and reply there, and reuse those already there')
  .option('--routing', 'measure intent routing alone, with no model')
  .parse();

const [folder = '.'] = program.args;
try {
  const options = program.opts<Options>();
  // Routing comes first, so that it is reported even where there is no model to measure planning with.
  if ((options.routing || existsSync(join(folder, 'clinc150'))) && !evaluateRouting(folder)) process.exitCode = 1;
  if (!options.routing) await planning(folder, options);
} catch (thrown) {
  if (!(thrown instanceof PlanwrightError)) throw thrown;
  program.error(`${thrown.message} ${thrown.hint ?? ''}`);
}
