// A model's verdicts on a phase's plans, kept beside them and valid only for the texts that it read.
import { z } from 'zod';
import { sha256 } from '../plan/hash.js';
import type { Phase, Project } from './project.js';

export const JUDGEMENT_FILE = '.judgement.json';

export const verdictSchema = z.object({
  id: z.string(),
  reason: z.string().describe('One sentence that names the task.'),
  respected: z.boolean(),
});

const judgementSchema = z.object({ model: z.string(), of: z.string(), verdicts: z.array(verdictSchema) });
export type Judgement = z.output<typeof judgementSchema>;

export function judgedTexts(phase: Phase): string {
  return sha256(JSON.stringify([phase.context, phase.plans.map(({ source }) => source?.text.replaceAll('\r', ''))]));
}

export function savedJudgement(project: Project, phase: Phase): Judgement | undefined {
  try {
    const judgement = judgementSchema.parse(JSON.parse(project.files.get(`${phase.dir}/${JUDGEMENT_FILE}`) ?? 'null'));
    return judgement.of === judgedTexts(phase) ? judgement : undefined;
  } catch {
    return undefined;
  }
}
