// What a task does, in words. The text comes from the plan: whoever shows it escapes it.
import type { Catalog } from '../engine/catalog.js';
import { agentOf, asksPerson, needsApproval } from '../engine/traits.js';
import { asText, isObject, own } from '../plan/json.js';
import type { Plan, Step, Task } from '../plan/schema.js';
import { definitionOf, TASK_TYPES } from '../plan/task-types/index.js';
import { textInput, textsInput } from '../plan/task-types/step.js';
import { writtenTasks } from '../plan/task-types/workflow.js';
import { seconds } from '../text/format.js';

export function subTasksOf(step: Step): Task[] {
  const written = definitionOf(step).text.subPlan ? (writtenTasks(step) as Task[]) : [];
  return written.filter((task) => TASK_TYPES.includes(task.type));
}

export function describeStep(step: Step): string {
  return definitionOf(step).describe(step);
}

/** The files that a planning command proposes, as they will read. */
export function describeDocuments({ tool, inputs: { dir, files } = {} }: Step): string | undefined {
  if (tool !== 'phase_write' || !Array.isArray(files)) return undefined;
  return files
    .filter(isObject)
    .map(({ path, content }) => {
      const name = `${asText(dir)}/${asText(path)}`;
      return name.endsWith('.json') ? `=== ${name} (for Planwright's own use)\n` : `=== ${name}\n\n${asText(content)}`;
    })
    .join('\n');
}

/** For a run's plan. Whoever looks at it may not have the worker's configuration. */
export function asPublished(catalog: Catalog, plan: Plan): Catalog {
  return { ...catalog, sandbox: plan.metadata?.sandbox };
}

/** For a step that starts a program. */
export function describeContainment(step: Step, catalog: Catalog): string | undefined {
  if (!definitionOf(step).denial.runsProgram && agentOf(step, catalog)?.kind !== 'command') return undefined;
  return catalog.sandbox ? 'contained by the sandbox' : 'not contained';
}

/** Who has to answer before the task goes on, or undefined if nobody does. */
export function describeGate(task: Task, plan: Plan, catalog: Catalog): string | undefined {
  if (!asksPerson(task))
    return needsApproval(task, plan.constraints, catalog) ? 'approval required by policy' : undefined;
  const { quorum = 1, expiresIn, selfApproval } = task.inputs ?? {};
  const named = textsInput(task, 'approvers').join(', ');
  const anyone = quorum === 1 ? 'anyone' : `any ${asText(quorum)} people`;
  const expiry = typeof expiresIn === 'number' ? seconds(expiresIn) : asText(expiresIn);
  const barred = selfApproval === false ? ', but not whoever starts the run' : '';
  return (named ? `${asText(quorum)} of ${named}` : anyone) + barred + (expiry ? `, within ${expiry}` : '');
}

/** How a step that writes nothing itself may come to, through tasks that only the run will know. */
export function describeOpenWrites(step: Step, catalog: Catalog): string | undefined {
  const { text, performer } = definitionOf(step);
  if (text.subPlan && textInput(step, 'goal')) return 'whatever is planned for it';
  if (performer !== 'agent') return undefined;
  if (step.inputs?.['agents'] ?? step.inputs?.['capability']) return 'whatever its agents may use';
  const tools = step.inputs?.['tools'] ? textsInput(step, 'tools') : (agentOf(step, catalog)?.tools ?? []);
  const writing = tools.filter((name) => own(catalog.tools, name)?.writes ?? true);
  return writing.length > 0 ? `may call ${writing.join(', ')}` : undefined;
}
