// Plans public requests with the configured model, in several ways, and scores each against the authors' plans.
import pLimit from 'p-limit';
import { analyzeGoal } from '../src/engine/analyzer/index.js';
import type { Catalog } from '../src/engine/catalog.js';
import type { Encoder } from '../src/engine/memory/encoder.js';
import type { PlanMemory } from '../src/engine/memory/index.js';
import { type Shape, shapeOf } from '../src/engine/memory/shape.js';
import type { Model } from '../src/engine/model.js';
import { checkPlan } from '../src/engine/pipeline.js';
import { createDraft } from '../src/engine/planner/model/remembered.js';
import type { PlanningContext, Surroundings } from '../src/engine/planner/planner.js';
import { builtInPlanners } from '../src/engine/strategies/index.js';
import { errorsIn, hasErrors } from '../src/plan/diagnostics.js';
import { PlanwrightError } from '../src/plan/failure.js';
import type { Plan } from '../src/plan/schema.js';
import { plainPrompt } from './baseline.js';
import type { Case, Dataset } from './datasets.js';
import { argumentF1, mean, scoreShape, table, withInterval } from './scores.js';
import { memories } from './suggesting.js';

const REPAIRS = 3;

export const METHODS = {
  baseline: 'Plain prompt',
  suggest: 'Suggestion, no model',
  fresh: 'Planner, empty memory',
  planwright: 'Planner with memory',
};
export type Method = keyof typeof METHODS;

export interface Settings {
  strategy: string;
  concurrency: number;
  methods: Method[];
  encoder?: Encoder;
  /** The cases to plan. Default: all. */
  chosen?: Set<Case>;
  log(line: string): void;
}

interface Attempt {
  plan?: Plan;
  shape?: Shape;
  /** The codes of the errors that make it invalid. */
  faults: string[];
}

export interface Result {
  benchmark: string;
  method: Method;
  valid: boolean;
  nodeF1: number;
  edgeF1: number;
  /** Only where the data names arguments. */
  argumentF1?: number;
  tokens: number;
  calls: number;
}

/** The rounds of `planWorkflow`, without Temporal. A plan that is still invalid is not published, and scores nothing. */
async function planwright(text: string, context: PlanningContext, strategy: string): Promise<Attempt> {
  const analyzed = await analyzeGoal({ text, strategy }, context);
  const planner = builtInPlanners.find(({ name }) => name === analyzed.strategy);
  if (!planner) throw new PlanwrightError('usage', `There is no strategy "${strategy}".`);
  let { diagnostics } = analyzed;
  for (let round = 0; round <= REPAIRS && !hasErrors(analyzed.diagnostics); round++) {
    const { plan, final, memo, diagnostics: found = [] } = await createDraft(planner, analyzed.goal, context);
    diagnostics = [...found, ...(plan ? checkPlan(plan, context.catalog).diagnostics : [])];
    if (plan && !hasErrors(diagnostics)) return { plan, faults: [] };
    if (final) break;
    context.repair = { round: round + 1, memo, diagnostics };
  }
  return { faults: errorsIn(diagnostics).map(({ code }) => code) };
}

async function baseline(text: string, catalog: Catalog, model: Model): Promise<Attempt> {
  const { plan, wellFormed } = await plainPrompt(text, Object.values(catalog.tools), model);
  const faults = plan ? errorsIn(checkPlan(plan, catalog).diagnostics).map(({ code }) => code) : [];
  return { plan, faults: wellFormed ? faults : ['bad-json', ...faults] };
}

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

const surroundingsWith = (memory: PlanMemory): Surroundings => ({
  memory: async () => ({ value: memory, diagnostics: [] }),
  tables: async () => [],
  read: () => Promise.reject(new Error("The benchmarks' tools are only described.")),
});

async function measure(
  [dataset, one, memory]: [Dataset, Case, PlanMemory],
  method: Method,
  model: Model,
  { strategy, log }: Settings,
): Promise<Result> {
  const used = { tokens: 0, calls: 0 };
  const counted: Model = {
    info: model.info,
    async generate(request) {
      const reply = await model.generate(request);
      used.tokens += reply.usage.inputTokens + reply.usage.outputTokens;
      used.calls++;
      return reply;
    },
  };
  const catalog = catalogOf(dataset, model);
  async function attempt(): Promise<Attempt> {
    if (method === 'baseline') return baseline(one.goal, catalog, counted);
    if (method === 'suggest') return { shape: await memory.suggest(one.goal), faults: [] };
    return planwright(one.goal, { catalog, models: () => counted, surroundings: surroundingsWith(memory) }, strategy);
  }
  const { plan, faults, shape = plan && shapeOf(plan) } = await attempt();
  const gold = shapeOf(one.plan);
  const [found, wanted] = [shape, gold].map((some) => some?.calls.join(' ') ?? '');
  log(`${dataset.benchmark} ${method}: [${found}] for [${wanted}], ${used.tokens} tokens ${faults.join(' ')}`);
  const hasArguments = method !== 'suggest' && one.plan.tasks.some(({ inputs }) => inputs);
  return {
    benchmark: dataset.benchmark,
    method,
    valid: plan !== undefined && faults.length === 0,
    ...scoreShape(shape, gold),
    argumentF1: hasArguments ? argumentF1(plan, one.plan) : undefined,
    ...used,
  };
}

export function evaluatePlanning(datasets: Dataset[], model: Model, settings: Settings): Promise<Result[]> {
  const { methods, encoder, chosen, concurrency } = settings;
  const [full, empty] = [memories(encoder), memories(encoder, () => [])];
  // One method and one catalogue at a time, so that the model's server can reuse the start of each prompt.
  const work = methods.flatMap((method) =>
    datasets.flatMap((dataset) =>
      dataset.cases
        .filter((one) => chosen?.has(one) ?? true)
        .map((one) => () => {
          const memory = (method === 'fresh' ? empty : full)(dataset, one);
          return measure([dataset, one, memory], method, model, settings);
        }),
    ),
  );
  return pLimit(concurrency).map(work, (run) => run());
}

function cellsOf(results: Result[]): (string | number)[] {
  const meanOf = (key: 'valid' | 'tokens' | 'calls'): number => mean(results.map((one) => Number(one[key])));
  const scores = (['nodeF1', 'edgeF1', 'argumentF1'] as const).map((key) => results.flatMap((one) => one[key] ?? []));
  return [
    results.length,
    results[0]!.method === 'suggest' ? '' : (100 * meanOf('valid')).toFixed(0),
    ...scores.map((values) => (values.length > 0 ? withInterval(values) : '')),
    meanOf('tokens').toFixed(0),
    meanOf('calls').toFixed(1),
  ];
}

/** The planner's lead is taken request by request, which leaves out how hard each one is. */
export function resultTables(results: Result[]): string {
  const rows: (string | number)[][] = [];
  const leads: string[][] = [];
  for (const benchmark of new Set(results.map((one) => one.benchmark))) {
    const by = (method: string): Result[] =>
      results.filter((one) => one.benchmark === benchmark && one.method === method);
    const ours = by('planwright');
    for (const [method, name] of Object.entries(METHODS)) {
      const theirs = by(method);
      if (theirs.length > 0) rows.push([benchmark, name, ...cellsOf(theirs)]);
      if (theirs.length === 0 || ours.length === 0 || method === 'planwright') continue;
      const lead = (key: 'nodeF1' | 'edgeF1'): string =>
        withInterval(ours.map((one, at) => one[key] - theirs[at]![key]));
      leads.push([benchmark, name, lead('nodeF1'), lead('edgeF1')]);
    }
  }
  return [
    table(['Data', 'Method', 'Requests', 'Valid %', 'Node F1', 'Edge F1', 'Argument F1', 'Tokens', 'Calls'], rows),
    table(['Data', 'Lead of the planner with memory over', 'Node F1', 'Edge F1'], leads),
  ].join('\n\n');
}
