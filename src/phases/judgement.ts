// A model's verdicts on a phase's plans, kept beside them and valid only for the texts that it read.
import { z } from 'zod';
import { sha256 } from '../plan/hash.js';
import type { ContextItem, PhaseContext } from './context.js';
import type { Phase, Project } from './project.js';

export const JUDGEMENT_FILE = '.judgement.json';

export const verdictSchema = z.object({
  id: z.string(),
  reason: z.string().describe('One sentence that names the task.'),
  respected: z.boolean(),
});

const judgementSchema = z.object({ model: z.string(), of: z.string(), verdicts: z.array(verdictSchema) });
export type Judgement = z.output<typeof judgementSchema>;

export function judgedItems({ decisions, deferred, constraints }: PhaseContext): ContextItem[] {
  return [...decisions, ...deferred, ...constraints];
}

export function judgedTexts(phase: Phase): string {
  // No judge reads the criteria, and without them a judgement that release 0.1.0 saved stays valid.
  const { criteria: _, ...judged } = phase.context;
  return sha256(JSON.stringify([judged, phase.plans.map(({ source }) => source?.text.replaceAll('\r', ''))]));
}

export function savedJudgement(project: Project, phase: Phase): Judgement | undefined {
  try {
    const judgement = judgementSchema.parse(JSON.parse(project.files.get(`${phase.dir}/${JUDGEMENT_FILE}`) ?? 'null'));
    return judgement.of === judgedTexts(phase) ? judgement : undefined;
  } catch {
    return undefined;
  }
}
