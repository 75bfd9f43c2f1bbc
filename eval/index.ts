import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { openServices } from '../src/adapters/services.js';
import type { Encoder } from '../src/engine/memory/encoder.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { type Dataset, historyAlone, readDatasets, sample, ultratool } from './datasets.js';
import { evaluatePlanning, type Method, METHODS, resultTables } from './planning.js';
import { recorded, recordedEncoder } from './recorded.js';
import { evaluateRouting } from './routing.js';
import { evaluateSuggesting } from './suggesting.js';

interface Options {
  requests: number;
  strategy: string;
  methods: Method[];
  concurrency: number;
  benchmark?: string;
  examples?: number;
  tune?: true;
  encoder?: string;
  config?: string;
  record?: string;
  routing?: true;
  suggest?: true;
}

const atLeast = (least: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`Expected a whole number from ${least}.`);
};

function datasetsIn(folder: string, { tune, benchmark }: Options): Dataset[] {
  const absent = ['nestful', 'ultratool'].find((name) => !existsSync(join(folder, name)));
  if (absent) throw new PlanwrightError('usage', `${folder} has no ${absent}/.`, { hint: 'See docs/evaluation.md.' });
  const all = tune ? [historyAlone(ultratool(folder))] : readDatasets(folder);
  return all.filter((one) => benchmark === undefined || one.benchmark.toLowerCase() === benchmark);
}

async function planning(datasets: Dataset[], encoder: Encoder | undefined, options: Options): Promise<void> {
  const services = await openServices({ workspace: process.cwd(), env: process.env, configFile: options.config });
  try {
    await services.catalog({ tasks: [] });
    const model = services.models()('planner');
    const results = await evaluatePlanning(datasets, options.record ? recorded(model, options.record) : model, {
      ...options,
      encoder,
      chosen: sample(datasets, options.requests),
      log: (line) => console.error(line),
    });
    console.log(`${model.info.id}, strategy ${options.strategy}. Tokens and calls are means per request.\n`);
    console.log(resultTables(results));
  } finally {
    await services.close();
  }
}

const methods = Object.keys(METHODS);
const program = new Command('npm run eval --')
  .description('Measures planning with the configured model. It spends real money, with no budget.')
  .argument('<folder>', 'the folder that holds nestful/, ultratool/ and clinc150/')
  .option('--suggest', 'measure suggestions instead, on every request and with no language model')
  .option('--routing', 'measure intent routing instead, with no language model')
  .option('--examples <count>', 'with --routing: how many of each intent (default: 10, then 100)', atLeast(1))
  .option('--encoder <name>', 'a sentence encoder, as in the configuration')
  .option('--requests <count>', 'how many of each benchmark', atLeast(1), 20)
  .addOption(new Option('--benchmark <name>', 'only one of the two').choices(['nestful', 'ultratool']))
  .option('--tune', 'take the requests from the history, or the training split, and leave the reported ones unseen')
  .option('--strategy <name>', 'a strategy that plans tool calls ahead', 'graph')
  .addOption(new Option('--methods <names...>', 'which to compare').choices(methods).default(methods))
  .option('--concurrency <count>', 'requests at once', atLeast(1), 1)
  .option('--config <file>', 'the configuration that names the model')
  .option('--record <folder>', 'keep every request, reply and embedding there, and reuse those already there')
  .parse();

const [folder = '.'] = program.args;
try {
  const options = program.opts<Options>();
  const encoder = options.encoder === undefined ? undefined : await recordedEncoder(options.encoder, options.record);
  if (options.routing)
    console.log(
      await evaluateRouting(folder, encoder, {
        ...options,
        examples: options.examples ? [options.examples] : [10, 100],
      }),
    );
  else if (options.suggest) console.log(await evaluateSuggesting(datasetsIn(folder, options), encoder));
  else await planning(datasetsIn(folder, options), encoder, options);
} catch (thrown) {
  if (!(thrown instanceof PlanwrightError)) throw thrown;
  program.error(`${thrown.message} ${thrown.hint ?? ''}`);
}
