// The fields that several operations share.
import { z } from 'zod';
import { jsonObject } from '../src/plan/schema.js';

export const RUN_ID = /^[^\s\p{C}-][^\p{C}]{0,199}$/u;
export const RUN_ID_RULE = 'An id has 1 to 200 printable characters and does not start with "-".';

export const run = z.string().describe("The run's id.");
export const latestRun = z.string().optional().describe("The run's id. Default: the latest run.");
export const by = z.string().optional().describe('Who does it (default: you).');
export const count = z.number().int().positive();
export const offset = z.number().int().nonnegative().optional().describe('How many to pass over first.');
export const dollars = z.number().nonnegative();

export const planSource = z.strictObject({
  file: z.string().optional().describe('The path of a plan file.'),
  plan: z
    .union([z.string(), jsonObject])
    .optional()
    .describe('A plan, as YAML text or as an object, or the name of a configured one.'),
});

export const revisedPlan = {
  file: planSource.shape.file.describe('The file of a revised plan of your own.'),
  plan: planSource.shape.plan.describe('A revised plan of your own, as YAML text or as an object.'),
};

export const planWithInputs = planSource.extend({
  inputs: jsonObject.optional().describe("Values for the plan's inputs."),
  inputFiles: z.record(z.string(), z.string()).optional().describe('Inputs to read from files: a path for each name.'),
  budgetUsd: dollars.optional().describe('The most that may be spent.'),
});

export const goalOrPlan = planWithInputs.extend({
  goal: z.string().optional().describe('What is wanted, in words. It needs a domain or a configured model.'),
  domain: z
    .union([z.string(), jsonObject])
    .optional()
    .describe('Plan with no model, from a domain file, an HDDL domain or a configured domain.'),
  problem: z.string().optional().describe('The path of the HDDL problem.'),
  strategy: z
    .string()
    .optional()
    .describe('How to plan: auto, sequential, graph, hierarchical, tree-search, react, planner-executor or htn.'),
  options: jsonObject.optional().describe('Passed to the strategy, such as {"phase": "1"} for phase-verify.'),
  constraints: jsonObject.optional().describe("A policy, as in a plan file. It can only tighten the project's."),
});

export type PlanSource = z.output<typeof planSource>;
export type PlanWithInputs = z.output<typeof planWithInputs>;
export type GoalOrPlan = z.output<typeof goalOrPlan>;
