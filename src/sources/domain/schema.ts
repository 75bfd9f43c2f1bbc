import { z } from 'zod';
import { jsonObject, planSettings, taskSchema } from '../../plan/schema.js';

const texts = z.array(z.string());

const goalSchema = z.strictObject({
  name: z.string(),
  description: z.string().optional(),
  phrases: texts.optional().describe('A request that contains one of these selects the goal. Default: its name.'),
  needs: texts.optional().describe('The facts that must hold at the end.'),
  steps: texts.optional().describe('Tasks for the methods to break down, in order. Selects the `htn` strategy.'),
  outputs: jsonObject.optional().describe("The plan's outputs. Default: the facts in `needs`."),
});

const actionSchema = taskSchema.extend({
  needs: texts.optional().describe('Facts that must hold first. `facts.NAME` is the output of whatever provides one.'),
  provides: texts.optional().describe('Facts that hold afterwards.'),
  removes: texts.optional().describe('For `htn`: facts that no longer hold afterwards.'),
  parameters: texts.optional().describe('For `htn`: its arguments, `?NAME` in facts and `args.NAME` in expressions.'),
});

const methodSchema = z.strictObject({
  task: z.string().describe('The task that it carries out, such as `ship ?service`.'),
  description: z.string().optional(),
  needs: texts.optional().describe('When it applies, such as `hosted ?service ?host` or `not locked ?host`.'),
  steps: texts.describe('Actions and other tasks, in order, each with its arguments.'),
});

export const domainSchema = z.strictObject({
  description: z.string().optional(),
  ...planSettings,
  facts: texts.optional().describe('What holds before anything runs.'),
  goals: z.array(goalSchema).min(1),
  actions: z.array(actionSchema),
  methods: z.array(methodSchema).optional().describe('For `htn`: ways to carry out a task, the preferred one first.'),
});

export type Domain = z.output<typeof domainSchema>;
export type DomainFile = z.input<typeof domainSchema>;
export type DomainGoal = z.output<typeof goalSchema>;
export type Action = z.output<typeof actionSchema>;
