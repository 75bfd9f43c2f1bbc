// Plans public requests with the configured model, through Planwright and through one plain prompt, and scores both.
import pLimit from 'p-limit';
import { analyzeGoal } from '../src/engine/analyzer/index.js';
import type { Catalog } from '../src/engine/catalog.js';
import type { Model } from '../src/engine/model.js';
import { checkPlan } from '../src/engine/pipeline.js';
import { builtInPlanners } from '../src/engine/strategies/index.js';
import type { PlanningContext } from '../src/engine/planner/planner.js';
import { errorsIn, hasErrors } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import type { Plan } from '../src/plan/schema.js';
import { plainPrompt } from './baseline.js';
import type { Dataset } from './datasets.js';
import { score, toolGraph } from './scores.js';

const REPAIRS = 3;

export interface Settings {
  strategy: string;
  concurrency: number;
  methods: Method[];
  log(line: string): void;
}

interface Attempt {
  plan?: Plan;
  /** The codes of the errors that make it invalid. */
  faults: string[];
}

export interface Result {
  dataset: string;
  method: Method;
  valid: boolean;
  nodeF1: number;
  edgeF1: number;
  inputTokens: number;
  outputTokens: number;
  calls: number;
}

/** The rounds of `planWorkflow`, without Temporal. A plan that is still invalid is not published, and scores nothing. */
async function planwright(text: string, catalog: Catalog, model: Model, strategy: string): Promise<Attempt> {
  const context: PlanningContext = { catalog, models: () => model };
  const analyzed = await analyzeGoal({ text, strategy }, context);
  const planner = builtInPlanners.find(({ name }) => name === analyzed.strategy);
  if (!planner) throw new PlanwrightError('usage', `There is no strategy "${strategy}".`);
  let { diagnostics } = analyzed;
  for (let round = 0; round <= REPAIRS && !hasErrors(analyzed.diagnostics); round++) {
    const draft = await planner.create(analyzed.goal, context);
    diagnostics = [...(draft.diagnostics ?? []), ...(draft.plan ? checkPlan(draft.plan, catalog).diagnostics : [])];
    if (draft.plan && !hasErrors(diagnostics)) return { plan: draft.plan, faults: [] };
    if (draft.final) break;
    context.repair = { round: round + 1, memo: draft.memo, diagnostics };
  }
  return { faults: errorsIn(diagnostics).map(({ code }) => code) };
}

async function baseline(text: string, catalog: Catalog, model: Model): Promise<Attempt> {
  const { plan, wellFormed } = await plainPrompt(text, Object.values(catalog.tools), model);
  const faults = plan ? errorsIn(checkPlan(plan, catalog).diagnostics).map(({ code }) => code) : [];
  return { plan, faults: wellFormed ? faults : ['bad-json', ...faults] };
}

const METHODS = { baseline, planwright };
export type Method = keyof typeof METHODS;

function catalogOf({ tools }: Dataset, { info }: Model): Catalog {
  return {
    tools,
    models: { default: { ...info, name: 'default' } },
    agents: {},
    connections: {},
    secrets: [],
    allow: { scripts: false, hosts: [], workflows: [] },
    constraints: {},
    rates: { cpuHour: 0, memoryGbHour: 0, storageGb: 0, networkGb: 0, approval: 0 },
  };
}

async function measure(
  dataset: Dataset,
  one: Dataset['cases'][number],
  method: Method,
  model: Model,
  settings: Settings,
): Promise<Result> {
  const used = { inputTokens: 0, outputTokens: 0, calls: 0 };
  const counted: Model = {
    info: model.info,
    async generate(request) {
      const reply = await model.generate(request);
      used.inputTokens += reply.usage.inputTokens;
      used.outputTokens += reply.usage.outputTokens;
      used.calls++;
      return reply;
    },
  };
  const { plan, faults } = await METHODS[method](one.request, catalogOf(dataset, model), counted, settings.strategy);
  const found = plan ? toolGraph(plan).nodes.join(' ') : '';
  settings.log(`${dataset.name} ${method}: [${found}] for [${one.gold.nodes.join(' ')}] ${faults.join(' ')}`);
  return {
    dataset: dataset.name,
    method,
    valid: plan !== undefined && faults.length === 0,
    ...score(plan, one.gold),
    ...used,
  };
}

export function evaluatePlanning(datasets: Dataset[], model: Model, settings: Settings): Promise<Result[]> {
  // One method and one catalogue at a time, so that the model's server can reuse the start of each prompt.
  const work = settings.methods.flatMap((method) =>
    datasets.flatMap((dataset) => dataset.cases.map((one) => () => measure(dataset, one, method, model, settings))),
  );
  return pLimit(settings.concurrency).map(work, (run) => run());
}

function row(name: string, method: Method, results: Result[]): string {
  const mean = (of: keyof Result): number =>
    results.reduce((sum, result) => sum + Number(result[of]), 0) / results.length;
  const shares = (['valid', 'nodeF1', 'edgeF1'] as const).map((of) => (100 * mean(of)).toFixed(1));
  const cells = [
    name,
    method,
    results.length,
    ...shares,
    mean('inputTokens').toFixed(0),
    mean('outputTokens').toFixed(0),
    mean('calls').toFixed(1),
  ];
  return `| ${cells.join(' | ')} |`;
}

export function resultTable(results: Result[]): string {
  const rows = ['nestful', 'ultratool', 'both'].flatMap((name) =>
    (['baseline', 'planwright'] as const).flatMap((method) => {
      const chosen = results.filter(
        (result) => result.method === method && (name === 'both' || result.dataset.startsWith(name)),
      );
      return chosen.length > 0 ? row(name, method, chosen) : [];
    }),
  );
  const header = '| Data | Method | Requests | Valid % | Node F1 | Edge F1 | Tokens in | Tokens out | Calls |';
  return [header, `|${' --- |'.repeat(9)}`, ...rows].join('\n');
}
