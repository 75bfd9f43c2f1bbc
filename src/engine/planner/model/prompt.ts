// The fixed part of a prompt comes first, so that providers and local servers can cache it.
import { type Diagnostic, errorsIn } from '../../../plan/diagnostics.js';
import { member } from '../../../plan/expressions/syntax.js';
import { writeJson } from '../../../plan/json-text.js';
import { clip } from '../../../plan/json.js';
import type { Task } from '../../../plan/schema.js';
import { database } from '../../../plan/task-types/database.js';
import { BLANK } from '../../memory/blanks.js';
import type { Goal } from '../planner.js';
import { SIGN_OFF } from './offer.js';
import type { Form } from './reply.js';
import type { Detail } from './signature.js';

const SHOWN_FAULTS = 20;
const LIKELY = 0.6;

// Not for a small model, which makes a condition of every date in the goal.
const RULES = `
- rules is usually empty. A rule gives a task a "when" (a CEL condition), a "forEach" (a list; each element is \${{ item }}), an "itemKey" (what identifies an element, such as \${{ item.id }}) or a "timeout".`;

export const LOOK = `look is usually false. If you cannot plan without seeing some data first, set it to true and write only calls that read, with plain values: you are shown their results and asked again. The plan must still fetch what it needs.`;

export const LOOPS = `forEach is "", except in a task that is repeated for each element of a list. There it is the list, such as \${{ tasks.t1.output.rows }}, and \${{ item.FIELD }} is a field of the element.`;

/** A small model follows an example, and no rule. It would copy a gate, so it is shown one only if the goal asks for one. */
export function exampleOverRows({ text }: Goal, { loops, linear }: Form): string {
  const isGated = SIGN_OFF.test(text);
  const rows = '${{ tasks.t1.output.rows }}';
  const query = {
    description: 'List the idle accounts',
    tool: database.name,
    ...(loops && { forEach: '' }),
    inputs: { connection: 'crm', query: 'select * from idle_accounts' },
    options: [],
  };
  const gate = {
    description: 'get three people in legal to sign them off',
    tool: 'approval',
    inputs: { prompt: 'Go ahead with these?' },
    options: [
      { name: 'data', value: rows },
      { name: 'approvers', value: ['group:legal'] },
      { name: 'quorum', value: 3 },
    ],
  };
  const loop = {
    description: 'close each',
    tool: 'close_account',
    forEach: rows,
    inputs: { account: '${{ item.id }}' },
  };
  const steps = [query, ...(isGated ? [gate] : []), ...(loops ? [loop] : [])];
  const tasks = steps.map((step, at) => ({
    taskId: `t${at + 1}`,
    ...step,
    ...(!linear && { dependsOn: at > 0 ? [`t${at}`] : [] }),
  }));
  return `Example, for "${steps.map(({ description }) => description).join(', ')}":\n${writeJson({ tasks, missing: [] })}`;
}

export function planningInstructions({ linear, detail }: Form): string {
  // A small model that coins long ids goes on to confuse them.
  const [price, post] = detail === 'brief' ? ['t1', 't2'] : ['price', 'post'];
  const after = (...dependsOn: string[]): object => (linear ? {} : { dependsOn });
  const tasks = [
    { taskId: price, description: 'Look up the price of SKU 12', tool: 'get_price', inputs: { sku: '12' }, ...after() },
    {
      taskId: post,
      description: 'Post it to the sales channel',
      tool: 'post_message',
      inputs: { text: `\${{ tasks.${price}.output.amount }}` },
      options: [{ name: 'channel', value: 'sales' }],
      ...after(price),
    },
  ];
  const order = linear
    ? 'List the tasks in the order in which they must run.'
    : 'dependsOn lists the earlier tasks whose result or effect a task needs. Unrelated tasks run side by side.';
  return `You turn a goal into a plan of tool calls. Reply with JSON on one line.
- Write one task for each action that the goal needs, with the tool that fits it best. Most of the tools listed are not needed.
- description quotes the words of the goal that ask for the task. Add no task that the goal does not ask for or need.
- inputs holds the required arguments. options holds optional ones (marked ?), only where the goal gives a value.
- Take values from the goal. For a value that an earlier task gives, write \${{ tasks.ID.output.FIELD }}, or \${{ tasks.ID.output }} for its whole result. Never make one up.
- ${order}${detail === 'full' ? RULES : ''}
- If the tools cannot achieve the goal, write no tasks and say in missing what is lacking.

Example, for "Look up the price of SKU 12 and post it to the sales channel":
${writeJson({ tasks, ...(detail === 'full' && { rules: [] }), missing: [] })}`;
}

export function section(title: string, lines: string[]): string {
  return lines.length === 0 ? '' : `${title}:\n${lines.join('\n')}`;
}

export function paragraphs(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

/** The goal with its inputs and the findings of its analysis. */
export function describeGoal({ text, inputs, analysis }: Goal): string {
  const given = Object.entries(inputs).map(
    ([name, value]) => `\${{ ${member('inputs', name)} }} is ${clip(writeJson(value), 300)}`,
  );
  const isNews = (finding: string): boolean => !text.includes(finding.replace(/…$/, ''));
  const findings = Object.entries({
    'It asks for': analysis.requiredOutputs.filter(isNews),
    Order: analysis.dependencies.filter(isNews),
    Constraints: analysis.constraints,
    Risks: analysis.risks,
  }).flatMap(([title, found]) => (found.length > 0 ? [`${title}: ${found.join('; ')}`] : []));
  return paragraphs(section('Inputs', given), [`Goal: ${text}`, ...findings].join('\n'));
}

export function describeRemarks({ memory }: Goal): string {
  return section('What people said of plans for similar goals', memory?.remarks.map(({ text }) => `- ${text}`) ?? []);
}

/** A plan with no inputs teaches nothing that the list of its tools does not. */
export function describeExamples({ memory }: Goal, detail: Detail): string {
  const { examples = [] } = memory ?? {};
  const instructive = examples.filter(({ plan }) =>
    plan.tasks.some(({ type, inputs = {} }) => type !== 'tool' || Object.keys(inputs).length > 0),
  );
  return paragraphs(
    ...instructive
      .slice(0, detail === 'brief' ? 1 : undefined)
      .map(({ plan }) =>
        section(`A plan that worked for a similar goal, with ${BLANK} for its values`, plan.tasks.map(describeTask)),
      ),
    describeSuggestion(memory),
  );
}

/** A model takes whatever is suggested, so the doubtful tools are left for it to judge by the goal's words. */
function describeSuggestion(memory: Goal['memory']): string {
  const isDoubtful = (call: string): boolean =>
    memory!.ranked.some(({ name, chance }) => name === call && chance < LIKELY);
  const likely = memory?.suggested.filter((call) => !isDoubtful(call)) ?? [];
  if (likely.length === 0) return '';
  return `Going by past plans, this goal needs: ${likely.join(', then ')}. Use another tool only for a part of the goal that these leave undone.`;
}

/** A task much as a model would write it. */
export function describeTask({ taskId, type, tool, agent, dependsOn, inputs, when, forEach, timeout }: Task): string {
  return clip(writeJson({ taskId, tool: tool ?? type, agent, dependsOn, when, forEach, timeout, inputs }), 1500);
}

export function describeFaults(diagnostics: Diagnostic[]): string {
  const faults = errorsIn(diagnostics).map(({ taskId, message, hint }) =>
    `- ${taskId === undefined || message.includes(taskId) ? '' : `${taskId}: `}${message} ${hint ?? ''}`.trim(),
  );
  return `${section('The last reply was refused', [...new Set(faults)].slice(0, SHOWN_FAULTS))}\nCorrect every fault and reply again in full.`;
}
