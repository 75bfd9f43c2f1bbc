// `graph` and `diff`, which take a plan or a run.
import { z } from 'zod';
import { valueOf } from '../src/plan/failure.js';
import type { Plan } from '../src/plan/schema.js';
import type { TaskRecord } from '../src/contract/status.js';
import type { GraphFormat, GraphView } from '../src/views/graph/index.js';
import { latestRun, planSource, type PlanWithInputs, planWithInputs } from './fields.js';
import { type Context, findRun, operation } from './operation.js';
import type { Run } from './runs.js';

/** Listed here too, since the renderers are slow to load. */
export const GRAPH_FORMATS = ['mermaid', 'dot', 'svg', 'html'] as const satisfies GraphFormat[];

const side = planSource.extend({
  run: z.string().optional().describe('A run, in place of a file or a plan.'),
  version: z.number().int().optional().describe("A version of the run's plan. Default: the current one."),
});

export const graph = operation({
  description: 'Draw a plan or a run (default: the latest).',
  role: 'viewer',
  input: planWithInputs.extend({ run: latestRun, format: z.enum(GRAPH_FORMATS).default('mermaid') }),
  async handle({ run, format, ...source }, context) {
    const { renderGraph } = await import('../src/views/graph/index.js');
    const isPlan = (source.file ?? source.plan) !== undefined;
    const view = isPlan ? await viewPlan(source, context) : await viewRun(await findRun(context, run));
    return { format, text: renderGraph(view, format) };
  },
});

export const diff = operation({
  description: "Compare two plan files, or two versions of a run's plan. Default: the run's latest revision.",
  role: 'viewer',
  input: z.strictObject({ run: latestRun, before: side.optional(), after: side.optional() }),
  async handle(input, context) {
    const { diffPlans } = await import('../src/plan/diff.js');
    const { run } = input;
    const { plans = [] } = input.before && input.after ? {} : await (await findRun(context, run)).status();
    const previous = plans.at(-2) ?? plans.at(-1);
    const before = await readSide({ run, ...(input.before ?? { version: previous?.version }) }, context);
    const after = await readSide({ run, ...(input.after ?? { version: plans.at(-1)?.version }) }, context);
    return { before, after, changes: diffPlans(before, after) };
  },
  toJson: ({ changes }) => changes,
});

async function viewPlan(source: PlanWithInputs, context: Context): Promise<GraphView> {
  const { plan, catalog, estimate } = await (await import('./plan-files.js')).priceSource(source, context);
  return { plan, catalog, estimated: estimate };
}

async function viewRun(run: Run): Promise<GraphView> {
  const { estimatePlan } = await import('../src/engine/estimator/index.js');
  const [status, catalog] = await Promise.all([run.status(), run.catalog()]);
  const plan = await run.plan();
  const earlier = await Promise.all(status.plans.slice(0, status.version - 1).map(({ version }) => run.plan(version)));
  const records: TaskRecord[] = [];
  for await (const record of run.records()) records.push(record);
  return { plan, catalog, estimated: estimatePlan(plan, catalog), status, records, earlier };
}

/** A plan need not be valid here to be compared; one that is valid is compared with its estimate. */
async function readSide({ run, version, ...source }: z.output<typeof side>, context: Context): Promise<Plan> {
  if ((source.file ?? source.plan) === undefined) return (await findRun(context, run)).plan(version);
  const [{ checkSource }, { readPlanSource }, { linkPlan }] = await Promise.all([
    import('./plan-files.js'),
    import('./request.js'),
    import('../src/engine/graph/index.js'),
  ]);
  const plan = linkPlan(valueOf(await readPlanSource(source, context)));
  return { ...plan, estimate: (await checkSource(source, context)).plan?.estimate };
}
