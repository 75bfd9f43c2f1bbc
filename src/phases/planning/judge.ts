// Rules can show that a decision is cited. Whether it is kept takes a reader.
import { z } from 'zod';
import type { Model } from '../../engine/model.js';
import { askFor } from '../../engine/structured/index.js';
import { type Diagnostic, error, warning } from '../../plan/diagnostics.js';
import { type Judgement, judgedItems, judgedTexts, verdictSchema } from '../judgement.js';
import { paragraphs } from '../markdown.js';
import type { Phase } from '../project.js';
import { ownWords, type PhasePlan, workTasks } from '../types.js';
import { contextBlocks } from './prompt.js';

const JUDGE = `You review a coding plan against what its owner decided. Give one verdict for every id.
A locked decision or a constraint is respected unless a task does something else in its place; that a task cites the id proves nothing.
A deferred idea is respected unless a task builds it or prepares for it, under any name.`;

export interface Judged {
  judgement?: Judgement;
  /** Errors for what the plans go against, or a warning if the judge gave nothing of use. */
  diagnostics: Diagnostic[];
  /** The ids that got no verdict. */
  unjudged: string[];
}

export async function judge(model: Model, phase: Phase, plans: PhasePlan[]): Promise<Judged> {
  const items = judgedItems(phase.context);
  if (items.length === 0) return { diagnostics: [], unjudged: [] };
  const prompt = paragraphs(
    ...contextBlocks({ ...phase.context, discretion: [], criteria: [] }),
    ...plans.flatMap(workTasks).map((task) => `# Task ${task.id}\n${ownWords(task)}`),
    `Give a verdict for each of ${items.map(({ id }) => id).join(', ')}.`,
  );
  const answer = await askFor(model, {
    system: JUDGE,
    prompt,
    schema: z.object({ verdicts: z.array(verdictSchema) }),
    maxTokens: 300 + 80 * items.length,
    temperature: 0,
  });
  const given = answer.value?.verdicts ?? [];
  const verdicts = items.flatMap(({ id }) => {
    const own = given.filter((verdict) => verdict.id.trim().toLowerCase() === id.toLowerCase());
    const verdict = own.find(({ respected }) => !respected) ?? own[0];
    return verdict ? { ...verdict, id } : [];
  });
  const unjudged = items.map(({ id }) => id).filter((id) => !verdicts.some((verdict) => verdict.id === id));
  if (verdicts.length === 0) {
    const why =
      answer.diagnostics[0]?.message ?? `It answered for ${given.map(({ id }) => id).join(', ') || 'nothing'}.`;
    const message = `${model.info.id} gave no usable verdict on whether the plans keep to ${unjudged.join(', ')}. ${why}`;
    return { unjudged, diagnostics: [warning('not-judged', message, { hint: 'Read the plans against CONTEXT.' })] };
  }
  const diagnostics = verdicts
    .filter(({ respected }) => !respected)
    .map(({ id, reason }) => {
      const message = `${model.info.id} judged that the plans go against ${id} ("${items.find((item) => item.id === id)?.text}"): ${reason}`;
      return error('context-violated', message, { hint: 'Change the tasks so that they keep to it.' });
    });
  return { judgement: { model: model.info.id, of: judgedTexts(phase), verdicts }, diagnostics, unjudged };
}
