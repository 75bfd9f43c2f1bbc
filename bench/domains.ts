import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { analyzePlan } from '../src/engine/analyzer/index.js';
import type { Catalog } from '../src/engine/catalog.js';
import { domainPlanner } from '../src/engine/planner/domain/index.js';
import { htnPlanner } from '../src/engine/planner/htn/index.js';
import type { Goal, PlanningContext, PlanState } from '../src/engine/planner/planner.js';
import { reconcile } from '../src/engine/replanner/index.js';
import type { Action } from '../src/sources/domain/schema.js';
import { readHddl } from '../src/sources/hddl/index.js';
import type { HtnProblem } from '../src/sources/hddl/problem.js';
import {
  atLeast,
  type BenchContext,
  corpusFolder,
  ensure,
  figure,
  median,
  medianMs,
  type Row,
  scaled,
  timed,
  under,
} from './harness.js';
import { faultIn, Replay } from './hddl-replay.js';
import { benchCatalog, echoTask, randomEdges } from './plans.js';

function withoutModel(catalog: Catalog, text: string): { goal: Goal; context: PlanningContext } {
  const models = (): never => ensure(false, 'A model was called.') as never;
  return {
    goal: { text, inputs: {}, constraints: {}, analysis: analyzePlan({ tasks: [] }, catalog) },
    context: { catalog, models },
  };
}

/** Half of the plan has finished and the next task has failed. One fact in ten has a second, dearer provider. */
export async function replan(bench: BenchContext): Promise<Row[]> {
  const [size, count] = scaled(bench, 10_000);
  const { goal, context } = withoutModel(await benchCatalog(bench), 'everything');
  const failing = Math.floor(size / 20) * 10;
  const actions = randomEdges(size).flatMap((before, n): Action[] => {
    const action = { ...echoTask(n), needs: before.map((fact) => `f${fact}`), provides: [`f${n}`] };
    return n % 10 === 0
      ? [action, { ...action, taskId: `spare${n}`, inputs: { spare: n }, estimate: { costUsd: 0.01 } }]
      : [action];
  });
  goal.domain = { goals: [{ name: goal.text, needs: Array.from({ length: size }, (_, n) => `f${n}`) }], actions };
  const { plan } = domainPlanner.create(goal, context);
  ensure(plan?.tasks.length === size, 'The first plan lacks tasks.');
  const state: PlanState = {
    goal,
    plan,
    finished: Object.fromEntries(
      plan.tasks.slice(0, failing).map(({ taskId }) => [taskId, { status: 'succeeded', preview: '' }]),
    ),
    active: [],
    setbacks: [{ trigger: 'tool-failure', reason: 'It broke.', task: plan.tasks[failing] }],
  };
  const ms = await medianMs(() => {
    const proposed = domainPlanner.replan(state, context).plan;
    ensure(proposed, 'No way round the failure was found.');
    const { plan: revised, diagnostics } = reconcile(state, proposed, context.catalog);
    const replaced = revised.tasks.some(({ taskId }) => taskId === `spare${failing}`);
    ensure(replaced && revised.tasks.length === size && diagnostics.length === 0, 'The revision is wrong.');
  });
  return [under(`${count} tasks: replan round a failed action`, ms, 150, 'ms')];
}

interface LabelledPlan {
  problem: string;
  replay: string;
  plan: string[];
}

/** The replay's verdict on a plan from the competition, whose actions are written `name[a,b]` in any letter case. */
function verdictOn({ plan }: LabelledPlan, problem: HtnProblem): string {
  const names = [...problem.operators.map(({ name }) => name), ...[...problem.objects.values()].flat()];
  const spelling = new Map(names.map((name) => [name.toLowerCase(), name]));
  const replay = new Replay(problem);
  for (const action of plan) {
    const [name = '', ...args] = (action.toLowerCase().match(/[^[\],]+/g) ?? []).map(
      (word) => spelling.get(word) ?? word,
    );
    if (!replay.act({ name, args })) return 'precondition-fails';
  }
  return replay.holds(problem.goal) ? 'executable' : 'goal-not-reached';
}

/** Each folder of hddl/ holds a domain.hddl and its problems. */
export async function hddl(bench: BenchContext): Promise<Row[]> {
  const folder = corpusFolder(bench, 'hddl');
  const { goal, context } = withoutModel(await benchCatalog(bench), 'solve');
  const files = (await readdir(folder, { recursive: true })).toSorted();
  const problems = new Map<string, HtnProblem>();
  const times: number[] = [];
  let sound = 0;
  for (const file of files.filter((name) => name.endsWith('.hddl') && !name.endsWith('domain.hddl'))) {
    const texts = {
      domain: await readFile(join(folder, file, '../domain.hddl'), 'utf8'),
      problem: await readFile(join(folder, file), 'utf8'),
    };
    const { value: draft, ms } = await timed(() => htnPlanner.create({ ...goal, options: { hddl: texts } }, context));
    const problem = readHddl(texts).value;
    const fault = draft.plan && problem ? faultIn(draft.plan, problem) : draft.diagnostics?.[0]?.message;
    if (problem) problems.set(file, problem);
    if (fault === undefined) sound++;
    else console.error(`${file}: ${fault}`);
    times.push(ms / 1000);
  }
  const rows = [
    atLeast('HDDL: problems solved, with a plan that passes the replay', sound, times.length, '', `of ${times.length}`),
    under('HDDL: the slowest problem', Math.max(...times), 5, 's', `median ${figure(median(times) * 1000, 'ms')}`),
  ];
  if (!files.includes('plans.jsonl')) return rows;
  const lines = (await readFile(join(folder, 'plans.jsonl'), 'utf8')).trim().split('\n');
  const labelled = lines.map((line) => JSON.parse(line) as LabelledPlan);
  const agreed = labelled.filter((one) => verdictOn(one, problems.get(one.problem)!) === one.replay).length;
  return [
    ...rows,
    atLeast(
      "HDDL: the replay's agreement on others' valid and invalid plans",
      agreed,
      lines.length,
      '',
      `of ${lines.length}`,
    ),
  ];
}
