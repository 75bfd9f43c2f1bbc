// The schemas that both a plan and the inputs of its tasks are built from.
import { z } from 'zod';
import type { Json } from './json.js';
import { LIMITS } from './limits.js';
import { duration, usd } from './units.js';

// Values come from a JSON or YAML parser, so walking them again would prove nothing.
export const json = z.any() as z.ZodType<Json, Json>;
export const jsonObject = z.record(z.string(), json);

export const names = z.array(z.string());
export const count = z.number().int().positive();
export const scalar = z.union([z.string(), z.number(), z.boolean()]);

const rules = names.max(LIMITS.constraintNames);

export const constraintsSchema = z.strictObject({
  budgetUsd: usd.optional().describe('A hard cap on spend. Default 5.'),
  timeLimit: duration.optional().describe('The run ends within it.'),
  allowTools: rules.optional().describe('Only these tools; `*` is a wildcard. Other task types are not restricted.'),
  denyTools: rules
    .optional()
    .describe('None of these tools, nor a listed type that runs a script, a request or a query.'),
  regions: rules.optional().describe('Tools and models must run in one of these. `eu` covers `eu-west-1`.'),
  compliance: rules.optional().describe('Tools and models must carry all of these tags.'),
  security: z.array(z.enum(['no-scripts', 'no-network', 'no-writes', 'no-secrets'])).optional(),
  requireApproval: rules
    .optional()
    .describe('Task ids, tools, agents or task types that wait for a person, or `writes`.'),
  approvers: rules.max(100).optional().describe('Who may answer the gates that `requireApproval` opens.'),
  reviewers: rules
    .max(100)
    .optional()
    .describe('Who may answer the review of a plan, which `--yes` then does not accept.'),
});
