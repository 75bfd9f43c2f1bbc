import { z } from 'zod';
import { hasErrors } from '../../src/plan/diagnostics.js';
import { jsonObject } from '../../src/plan/schema.js';
import { readPlanFile } from '../../src/sources/plan-file.js';
import { type CommonOptions, usageError } from '../command.js';
import { withServices } from '../connect.js';
import { checkDocument, type PlanDocument, priced, readSource } from '../plan-files.js';
import { jsonSchemaOf } from '../schemas.js';
import type { AddTool } from './tool.js';

export const planArguments = {
  file: z.string().optional().describe('The path of a plan file.'),
  plan: z.union([z.string(), jsonObject]).optional().describe('A plan, as YAML text or as an object.'),
  inputs: jsonObject.optional().describe("Values for the plan's inputs."),
  budgetUsd: z.number().nonnegative().optional(),
};

type PlanArguments = z.output<z.ZodObject<typeof planArguments>>;

export async function documentOf({ file, plan }: PlanArguments): Promise<PlanDocument> {
  if (file !== undefined && plan === undefined) return readPlanFile(await readSource(file), file);
  if (file === undefined && plan !== undefined)
    return readPlanFile(typeof plan === 'string' ? plan : JSON.stringify(plan, null, 1));
  throw usageError('One plan is needed.', 'Give either `file` or `plan`.');
}

export function addPlanTools(add: AddTool, options: CommonOptions): void {
  add('schema', {
    description: 'The JSON Schema of a plan, domain or configuration file.',
    input: { kind: z.enum(['plan', 'domain', 'config']).default('plan') },
    readOnly: true,
    run: ({ kind }) => jsonSchemaOf(kind),
  });

  add('catalog', {
    description: 'The tools, models, agents, connections, secret names and hosts that plans may use in this project.',
    input: {},
    readOnly: true,
    run: () => withServices(options, (services) => services.catalog()),
  });

  add('validate', {
    description: 'Report every problem in a plan, each with its line and a hint. It runs nothing.',
    input: planArguments,
    readOnly: true,
    async run(args) {
      const given = { ...options, inputs: args.inputs, budget: args.budgetUsd, quick: true };
      const { diagnostics } = await checkDocument(await documentOf(args), given);
      return { ok: !hasErrors(diagnostics), diagnostics };
    },
  });

  add('estimate', {
    description: "A plan's expected and maximum cost, its duration and its critical path. It runs nothing.",
    input: planArguments,
    readOnly: true,
    async run(args) {
      const given = { ...options, inputs: args.inputs, budget: args.budgetUsd };
      const { estimate, diagnostics } = priced(await checkDocument(await documentOf(args), given));
      return { ...estimate.estimate, criticalPath: estimate.criticalPath, diagnostics };
    },
  });
}
