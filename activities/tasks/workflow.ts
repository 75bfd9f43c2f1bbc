import { withNamedPlans } from '../../src/adapters/named-plans.js';
import { matchesAny } from '../../src/engine/catalog.js';
import { tighten } from '../../src/engine/constraints.js';
import { checkPlan } from '../../src/engine/pipeline.js';
import { createDraft } from '../../src/engine/planner/model/remembered.js';
import { DEFAULTS } from '../../src/plan/defaults.js';
import { hasErrors } from '../../src/plan/diagnostics.js';
import { evaluate } from '../../src/plan/expressions/index.js';
import { PlanwrightError, valueOf } from '../../src/plan/failure.js';
import type { Json, JsonObject } from '../../src/plan/json.js';
import type { Plan } from '../../src/plan/schema.js';
import { bindInputs, inputValues, missingInputs, readPlanValue } from '../../src/sources/plan-file.js';
import { plural } from '../../src/text/format.js';
import { describeDocuments } from '../../src/views/describe.js';
import { briefOfGoal, complete, domainFor, plannerNamed } from '../brief.js';
import { planningContext } from '../surroundings.js';
import type { TaskContext, TaskHandler, TaskResult } from './handler.js';

type Context = TaskContext<'workflow'>;

async function startExternal({ inputs, services }: Context, workflowType: string): Promise<TaskResult> {
  const { allow } = await services.catalog({ tasks: [] });
  if (matchesAny(allow.workflows, workflowType)) {
    return { external: { workflowType, taskQueue: inputs.taskQueue, args: inputs.args ?? [] } };
  }
  throw new PlanwrightError('workflow-not-allowed', `The worker does not allow the workflow "${workflowType}".`, {
    hint: `Add to planwright.config.yaml: allow: { workflows: [${JSON.stringify(workflowType)}] }`,
  });
}

async function planGoal(context: Context): Promise<{ plan: Plan; writtenBy?: string }> {
  const { goal, domain, strategy, options, inputs, constraints } = context.inputs;
  const request = { goal, domain, strategy, options, inputs, constraints: tighten(context.constraints, constraints) };
  const planning = planningContext(context, await context.services.catalog(), context.models);
  const analyzed = await briefOfGoal(context, request, await domainFor(context, request), planning);
  if (hasErrors(analyzed.diagnostics)) throw PlanwrightError.from(analyzed.diagnostics);
  const brief = analyzed.value;
  for (let round = 1; ; round++) {
    const draft = await createDraft(plannerNamed(context, brief.strategy ?? 'graph'), brief.goal, planning);
    const inlined = draft.plan && (await withNamedPlans(draft.plan, context.services.config));
    const whole = inlined?.value ? complete(inlined.value, draft, brief) : inlined;
    const checked = whole?.value ? checkPlan(whole.value, planning.catalog) : { ...whole, plan: undefined };
    const diagnostics = [...(draft.diagnostics ?? []), ...(checked.diagnostics ?? [])];
    if (checked.plan && !hasErrors(diagnostics)) return { plan: checked.plan, writtenBy: draft.writtenBy };
    if (draft.final || !draft.writtenBy || round > DEFAULTS.repairs) throw PlanwrightError.from(diagnostics);
    planning.repair = { round, memo: draft.memo, diagnostics };
  }
}

function expand(plan: Plan): TaskResult {
  const missing = missingInputs(plan);
  if (missing.length > 0) throw PlanwrightError.from(missing);
  return { expand: { plan }, memo: { outputs: plan.outputs ?? {}, inputs: inputValues(plan) } };
}

export const workflow: TaskHandler<'workflow'> = async (context) => {
  const { inputs, children, approval, acceptPlan, run } = context;
  const memo = context.memo as { outputs: JsonObject; inputs: JsonObject; plan?: Json } | undefined;
  if (inputs.workflowType !== undefined) return startExternal(context, inputs.workflowType);
  if (children && memo) return { output: evaluate(memo.outputs, { run, inputs: memo.inputs, tasks: children }) };
  if (approval) return expand(memo?.plan as Plan);
  if (inputs.plan) {
    const plan = valueOf(bindInputs(valueOf(readPlanValue(inputs.plan)), inputs.inputs));
    return expand({ ...plan, constraints: tighten(plan.constraints, inputs.constraints) });
  }
  const { plan, writtenBy } = await planGoal(context);
  const approvers = context.constraints.reviewers;
  if (writtenBy === undefined || (acceptPlan && !approvers)) return expand(plan);
  const prompt = `${writtenBy} planned ${plural(plan.tasks.length, 'task')} for "${inputs.goal}". Run them?`;
  const documents = plan.tasks.map(describeDocuments);
  const data = documents.includes(undefined) ? plan.tasks : documents.join('\n');
  return { ask: { reason: 'review', prompt, data: data as Json, approvers }, memo: { plan: plan as Json } };
};
