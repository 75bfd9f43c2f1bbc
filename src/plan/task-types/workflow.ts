import { z } from 'zod';
import { constraintsSchema, json, jsonObject } from '../fields.js';
import { asText, isObject, type JsonObject } from '../json.js';
import { defineTaskType, INSTANT, type Usual } from './definition.js';
import { exactlyOne, invalidInput, named, type StepFields, textInput, words } from './step.js';

// Temporal refuses a longer one by failing the workflow task, again and again.
const temporalName = z.string().trim().min(1).max(200);

const USUAL: Usual = { seconds: 60, spread: 0.8, failureRate: 0, cpu: 0, memory: 0, network: 0 };

const isExternal = (step: StepFields): boolean => step.inputs?.['workflowType'] !== undefined;

/** The tasks of its sub-plan, which are unchecked but for their ids. */
export function writtenTasks({ inputs: { plan } = {} }: StepFields): JsonObject[] {
  const tasks = isObject(plan) && Array.isArray(plan['tasks']) ? plan['tasks'] : [];
  return tasks.filter(isObject).filter((task) => typeof task['taskId'] === 'string');
}

export const workflow = defineTaskType({
  name: 'workflow',
  inputs: z.strictObject({
    plan: z
      .union([jsonObject, z.string()])
      .optional()
      .describe('A sub-plan, or the name of a configured one. Its expressions see only its own tasks and inputs.'),
    goal: z.string().optional().describe('Or a sub-goal, planned when the task starts.'),
    domain: z.string().optional().describe('For the sub-goal.'),
    strategy: z.string().optional().describe('For the sub-goal.'),
    options: jsonObject.optional().describe('For the strategy.'),
    constraints: constraintsSchema.optional().describe("On top of the run's."),
    inputs: jsonObject.optional().describe("Values for the sub-plan's inputs."),
    workflowType: temporalName.optional().describe('Or any Temporal workflow that `allow.workflows` covers.'),
    taskQueue: temporalName.optional().describe('For that workflow.'),
    args: z.array(json).optional().describe('For that workflow.'),
  }),
  cost(step) {
    if (isExternal(step)) return { by: 'declaration', factor: 'tools', unmetered: true, usual: USUAL };
    if (step.inputs?.['plan'] !== undefined) return { by: 'nothing', usual: INSTANT };
    if (step.inputs?.['domain'] !== undefined) return { by: 'nothing', usual: USUAL };
    // A goal that is yet to be planned is as open-ended as an agent's.
    return { by: 'agent', openEnded: true };
  },
  denial: { byName: false, runsProgram: false, callsOut: isExternal, writes: isExternal },
  text: { code: 'none', secrets: [], prose: ['goal'], subPlan: 'plan' },
  describe: (step) =>
    textInput(step, 'workflowType') ??
    textInput(step, 'goal') ??
    words('sub-plan:', ...writtenTasks(step).map((task) => asText(task['taskId']))),
  payload: ['args'],
  rules(inputs) {
    const faults = exactlyOne(inputs, 'workflow', ['plan', 'goal', 'workflowType']);
    const unusable = isExternal({ inputs }) ? ['inputs', 'constraints'] : ['taskQueue', 'args'];
    if (inputs['goal'] === undefined) unusable.push('domain', 'strategy', 'options');
    const stray = unusable.find((key) => key in inputs);
    if (faults.length > 0 || stray === undefined) return faults;
    const hint =
      '"inputs" and "constraints" go with "plan" or "goal", "domain", "strategy" and "options" with "goal", and "taskQueue" and "args" with "workflowType".';
    return invalidInput(`"${stray}" would have no effect here.`, hint, stray);
  },
  output: ({ inputs: { plan } = {} }) => (isObject(plan) ? { like: plan['outputs'] } : undefined),
  needs: (step) => ({ workflows: named(step.inputs?.['workflowType'], 'inputs', 'workflowType') }),
  expands: true,
  isExternal,
});
