// What needs no server and no model.
import { basename } from 'node:path';
import { z } from 'zod';
import { type Diagnostic, hasErrors } from '../src/plan/diagnostics.js';
import { count, type PlanWithInputs, planWithInputs } from './fields.js';
import { type Context, operation } from './operation.js';

export const schema = operation({
  description: 'The JSON Schema of a plan, domain or configuration file.',
  role: 'viewer',
  input: z.strictObject({ kind: z.enum(['plan', 'domain', 'config']).default('plan') }),
  handle: async ({ kind }) => (await import('./json-schemas.js')).jsonSchemaOf(kind),
});

export const catalog = operation({
  description: 'The tools, models, agents, connections, secret names and hosts that plans may use in this project.',
  role: 'viewer',
  input: z.strictObject({}),
  handle: async (_, context) => (await context.services()).catalog(),
});

export const validate = operation({
  description: 'Report every problem in a plan, domain or configuration file. Each has its line and a hint.',
  role: 'viewer',
  input: planWithInputs,
  async handle(input, context) {
    const diagnostics = await findProblems(input, context);
    return { ok: !hasErrors(diagnostics), diagnostics };
  },
});

export const estimate = operation({
  description: 'Estimate cost and time. Gives the expected and maximum cost, the duration and the critical path.',
  role: 'viewer',
  input: planWithInputs,
  handle: async (input, context) => (await import('./plan-files.js')).priceSource(input, context),
  toJson({ estimate: { estimate: totals, schedule, criticalPath, tasks }, diagnostics }) {
    return { ...totals, schedule, criticalPath, tasks, diagnostics };
  },
});

export const simulate = operation({
  description: 'Run the scheduler on a virtual clock. Gives the status with which the run would end.',
  role: 'viewer',
  input: planWithInputs.extend({
    fail: z.array(z.string()).optional().describe('Tasks to make fail.'),
    seed: count.optional().describe('Another draw of durations and branches.'),
  }),
  async handle({ fail, seed, ...source }, context) {
    const [files, estimator] = await Promise.all([
      import('./plan-files.js'),
      import('../src/engine/estimator/index.js'),
    ]);
    const { plan, catalog, learned, diagnostics } = await files.priceSource(source, context);
    return { status: estimator.simulate(plan, catalog, { fail, seed, learned }), diagnostics };
  },
  toJson: ({ status }) => status,
});

async function findProblems(source: PlanWithInputs, context: Context): Promise<Diagnostic[]> {
  const { file = '' } = source;
  if (/(^|\.)domain\.\w+$/i.test(basename(file))) {
    const { readDomainFile } = await import('../src/sources/domain/index.js');
    return readDomainFile(await context.readFile(file), file).diagnostics;
  }
  if (/^planwright\.config\.\w+$/i.test(basename(file))) {
    const [{ readDocument }, { configSchema }] = await Promise.all([
      import('../src/sources/document/index.js'),
      import('../src/adapters/config/index.js'),
    ]);
    return readDocument(await context.readFile(file), configSchema, file).diagnostics;
  }
  const { checkSource } = await import('./plan-files.js');
  return (await checkSource(source, context, { quick: true })).diagnostics;
}
