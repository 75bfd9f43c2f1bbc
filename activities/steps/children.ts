// A task's expansion into a sub-plan: an agent's turn, a delegation, or the plan of a `workflow` task.
import { tighten } from '../../src/engine/constraints.js';
import { buildGraph, linkPlan } from '../../src/engine/graph/index.js';
import { gatesBefore } from '../../src/engine/replanner/approvals.js';
import type { Expansion, NodeSpec, Outcome } from '../../src/engine/scheduler/types.js';
import { childNodes } from '../../src/engine/skeleton/index.js';
import { validatePlan } from '../../src/engine/validator/index.js';
import { hasErrors } from '../../src/plan/diagnostics.js';
import { literal } from '../../src/plan/expressions/index.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { put } from '../../src/plan/json.js';
import { LIMITS } from '../../src/plan/limits.js';
import type { Plan } from '../../src/plan/schema.js';
import { withUpstream } from '../../src/run/checkpoint.js';
import type { Page } from '../../src/run/manifest.js';
import type { Known } from '../../src/run/protocol.js';
import { definitionOf } from '../../src/plan/task-types/index.js';
import { fits, keep } from '../../src/contract/stored.js';
import type { ChildResult, Children } from '../tasks/handler.js';
import { outputsOf } from './scope.js';
import { type Progress, saveProgress, type StepContext } from './context.js';

const EXPANSION_BYTES = 1024 * 1024;
/** Every step in flight may bring this much at once, and the history still has room. */
const SMALL_EXPANSION_BYTES = 32 * 1024;

interface SubPlan extends Page {
  prefix: string;
  nodes: NodeSpec[];
  resources: Record<string, number>;
  tolerate: number;
}

function checkSize({ request }: StepContext, { tasks }: Plan): void {
  if (request.id.split('/').length > LIMITS.expansionDepth) {
    const hint = 'Flatten the plan, or check that a sub-goal does not lead back to itself.';
    throw new PlanwrightError('too-deep', `Sub-plans nest deeper than the limit of ${LIMITS.expansionDepth}.`, {
      hint,
    });
  }
  if (tasks.length > LIMITS.subPlanTasks) {
    const message = `Its sub-plan has ${tasks.length} tasks, and the limit is ${LIMITS.subPlanTasks}.`;
    throw new PlanwrightError('too-large', message, { hint: 'Use forEach, or move the tasks into the main plan.' });
  }
}

/** Validates and stores a sub-plan, and gives the blob that its tasks are read from. */
export async function storeChildren(step: StepContext, children: Children): Promise<string> {
  const { store, services, request } = step;
  checkSize(step, children.plan);
  if (step.task.compensate && children.plan.tasks.some(({ taskId }) => taskId === 'compensate')) {
    throw new PlanwrightError('duplicate-id', `"${request.id}/compensate" is the id of its own compensate step.`, {
      hint: "Give the sub-plan's task another id.",
    });
  }
  const given = services.redact(children.plan);
  const tasks = children.literal
    ? given.tasks.map((task) => ({ ...task, inputs: task.inputs && literal(task.inputs) }))
    : given.tasks;
  const plan = linkPlan({ ...given, tasks, constraints: tighten(step.constraints, given.constraints) });
  const visible = { ...step.head.resources, ...plan.resources };
  const catalog = await services.catalog(plan);
  // A child whose failure is tolerated fails by itself, when its inputs and its policy are checked before it runs.
  const { diagnostics } = children.tolerateFailures
    ? buildGraph(plan)
    : { diagnostics: validatePlan({ ...plan, resources: visible }, catalog) };
  if (hasErrors(diagnostics)) throw PlanwrightError.from(diagnostics);
  const prefix = `${request.id}/`;
  const { nodes, resources, owners } = childNodes(plan, prefix, catalog, step.head.owners);
  if (!fits(nodes, EXPANSION_BYTES)) {
    throw new PlanwrightError('too-large', 'The ids and dependencies of its sub-plan are over the limit of 1 MiB.');
  }
  const head = await keep(store, {
    inputs: plan.inputs,
    constraints: plan.constraints,
    retry: plan.retry,
    resources: visible,
    owners,
    cwd: children.cwd,
    item: step.item?.place,
    numbered: definitionOf(step.task).text.subPlan === undefined || undefined,
    gates: step.gates.length > 0 ? step.gates : undefined,
  });
  const tolerate = children.tolerateFailures ? tasks.length : 0;
  return (
    await store.put({
      head,
      tasks: plan.tasks,
      homes: [],
      gates: [...gatesBefore(plan.tasks, catalog)],
      prefix,
      nodes,
      resources,
      tolerate,
    } satisfies SubPlan)
  ).blob;
}

/** The children's results, or the expansion into those that have none yet. */
export async function childrenAt(
  step: StepContext,
  source: string,
): Promise<{ results: Record<string, ChildResult> } | { expansion: Expansion }> {
  const { nodes, prefix, resources, tolerate } = await step.store.get<SubPlan>(source);
  const found = await step.find(nodes.map(({ id }) => id));
  const missing = nodes.filter(({ id }) => !found.has(id)).map((node) => withUpstream(node, (id) => found.get(id)));
  if (missing.length > 0 || (nodes.length === 0 && step.progress.children !== source)) {
    return { expansion: { nodes: missing, source, resources, tolerate } };
  }
  const records = nodes.map(({ id }) => found.get(id) as Known);
  const outputs = await outputsOf(step.store, records);
  const results: Record<string, ChildResult> = {};
  records.forEach(({ taskId, status, reason }, at) =>
    put(results, taskId.slice(prefix.length), { status, reason, output: outputs[at] ?? null }),
  );
  return { results };
}

export async function expandInto(step: StepContext, expansion: Expansion, progress: Progress): Promise<Outcome> {
  const { lacksRoom } = step.request;
  const memo = await saveProgress(step, progress);
  const roomBytes = lacksRoom ? Buffer.byteLength(JSON.stringify(expansion)) : 0;
  return roomBytes > SMALL_EXPANSION_BYTES
    ? { kind: 'needs', reserveUsd: 0, roomBytes, memo }
    : { kind: 'expand', expansion, memo };
}
