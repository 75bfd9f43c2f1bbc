// What a task does, in words. The text comes from the plan: whoever shows it escapes it.
import type { Catalog } from '../engine/catalog.js';
import { asksPerson } from '../engine/estimator/attempt.js';
import { agentOf, needsApproval, textInput } from '../engine/traits.js';
import { asText, isObject, type Json, own } from '../plan/json.js';
import type { Plan, Step, Task } from '../plan/schema.js';
import { seconds } from './text.js';

function listOf(value: Json | undefined): string[] {
  return (Array.isArray(value) ? value : value === undefined ? [] : [value]).map(asText);
}

function words(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(' ');
}

function argumentsOf({ inputs = {} }: Step): string {
  const entries = Object.entries(inputs);
  if (entries.length === 1 && Array.isArray(inputs['args'])) return listOf(inputs['args']).join(' ');
  return entries.map(([name, value]) => `${name}=${asText(value)}`).join(' ');
}

export function subTasksOf(step: Step): Task[] {
  const plan = step.type === 'workflow' ? step.inputs?.['plan'] : undefined;
  const tasks = isObject(plan) && Array.isArray(plan['tasks']) ? plan['tasks'] : [];
  return tasks.filter((task) => isObject(task) && typeof task['taskId'] === 'string') as Task[];
}

/** The command, request, query or question itself. */
export function describeStep(step: Step): string {
  const text = (key: string): string | undefined => textInput(step, key);
  const list = (key: string): string[] => listOf(step.inputs?.[key]);
  switch (step.type) {
    case 'script':
      return (
        text('run') ??
        words(...list('command').map((word) => (/^(\S+|\$\{\{.*\}\})$/.test(word) ? word : JSON.stringify(word))))
      );
    case 'tool':
      return words(step.tool, argumentsOf(step));
    case 'http':
      return words(text('method') ?? 'GET', text('url'));
    case 'sql':
      return `${text('connection') ?? ''}: ${text('query') ?? ''}`;
    case 'llm':
      return words(text('model') && `${text('model')}:`, text('prompt'));
    case 'agent':
      return words(step.agent && `${step.agent}:`, text('goal'));
    case 'approval':
      return text('prompt') ?? '';
    case 'decision':
      return text('question') ?? '';
    case 'conditional':
      return words(
        ...['if', 'then', 'else'].map((key) => list(key).length > 0 && `${key} ${list(key).join(', ')}`),
      ).replace(/\$\{\{\s*|\s*\}\}/g, '');
    case 'workflow':
      return text('workflowType') ?? text('goal') ?? words('sub-plan:', ...subTasksOf(step).map((task) => task.taskId));
  }
}

/** Who has to answer before the task goes on, or undefined if nobody does. */
export function describeGate(task: Task, plan: Plan, catalog: Catalog): string | undefined {
  if (!asksPerson(task))
    return needsApproval(task, plan.constraints, catalog) ? 'approval required by policy' : undefined;
  const { approvers, quorum = 1, expiresIn } = task.inputs ?? {};
  const named = listOf(approvers).join(', ');
  const anyone = quorum === 1 ? 'anyone' : `any ${asText(quorum)} people`;
  const expiry = typeof expiresIn === 'number' ? seconds(expiresIn) : asText(expiresIn);
  return (named ? `${asText(quorum)} of ${named}` : anyone) + (expiry ? `, within ${expiry}` : '');
}

/** How a step that writes nothing itself may come to, through tasks that only the run will know. */
export function describeOpenWrites(step: Step, catalog: Catalog): string | undefined {
  if (step.type === 'workflow' && textInput(step, 'goal')) return 'whatever is planned for it';
  if (step.type !== 'agent') return undefined;
  if (step.inputs?.['agents'] ?? step.inputs?.['capability']) return 'whatever its agents may use';
  const tools = step.inputs?.['tools'] ? listOf(step.inputs['tools']) : (agentOf(step, catalog)?.tools ?? []);
  const writing = tools.filter((name) => own(catalog.tools, name)?.writes ?? true);
  return writing.length > 0 ? `may call ${writing.join(', ')}` : undefined;
}
