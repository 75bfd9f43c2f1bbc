import { z } from 'zod';
import { jsonObject, planSettings, taskSchema } from '../../plan/schema.js';

const facts = z.array(z.string());

export const domainSchema = z.strictObject({
  ...planSettings,
  goals: z.array(
    z.strictObject({
      name: z.string(),
      phrases: z.array(z.string()).optional(),
      needs: facts.optional(),
      outputs: jsonObject.optional(),
    }),
  ),
  actions: z.array(taskSchema.extend({ needs: facts.optional(), provides: facts.optional() })),
});

export type Domain = z.output<typeof domainSchema>;
export type DomainFile = z.input<typeof domainSchema>;
