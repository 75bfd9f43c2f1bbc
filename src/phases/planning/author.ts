// One round of a model writing plans: the reply, the mechanical fixes, the checker, then a second look at CONTEXT.
import { z } from 'zod';
import type { Model } from '../../engine/model.js';
import type { Draft, PlanningContext } from '../../engine/planner/planner.js';
import { askFor } from '../../engine/structured/index.js';
import { type Diagnostic, error, errorsIn, hasErrors } from '../../plan/diagnostics.js';
import type { ChatMessage } from '../../plan/chat.js';
import { JUDGEMENT_FILE, type Judgement, judgedTexts, verdictSchema } from '../judgement.js';
import { paragraphs } from '../markdown.js';
import { type Phase, realPlans } from '../project.js';
import { type PhasePlan, taskText, workTasks } from '../types.js';
import { Workbench } from './mechanical.js';
import { contextBlocks, METHOD } from './prompt.js';
import { applied, describe, filesFor, proposalDraft, proposalFaults, type Target } from './proposal.js';
import { type Authoring, nextIds, plansFrom, replySchema, unknownKeeps } from './reply.js';

export interface Assignment extends Authoring {
  goal: string;
  prompt: string;
  /** The phase's plans to start from, if they differ from those on disk. */
  base?: readonly PhasePlan[];
  /** Whether every item of CONTEXT must have a task afterwards. */
  wholeContext: boolean;
  notes?: string[];
  /** The mode's own rule, applied to the new plans before they are checked. */
  adjust?(plans: PhasePlan[]): Diagnostic[];
}

/** The earlier reply and what was wrong with it. */
export function conversation(prompt: string, repair: PlanningContext['repair']): ChatMessage[] {
  const first: ChatMessage = { role: 'user', content: prompt };
  if (typeof repair?.memo !== 'string') return [first];
  const faults = errorsIn(repair.diagnostics).map(({ message, hint = '' }) => `- ${message} ${hint}`);
  const request = `The checker refused that:\n${faults.join('\n')}\nGive the whole reply again with these mended.`;
  return [first, { role: 'assistant', content: repair.memo || '(nothing)' }, { role: 'user', content: request }];
}

export async function author(target: Target, assignment: Assignment, context: PlanningContext): Promise<Draft> {
  const model = context.models('planner');
  const { base = realPlans(target.phase), revisable, goal, wholeContext } = assignment;
  const numbered = { ...target, phase: { ...target.phase, plans: [...base] } };
  const prompt = paragraphs(assignment.prompt, `Number new plans from ${nextIds(numbered)()}.`);
  const messages = conversation(prompt, context.repair);
  const reply = await askFor(model, { system: METHOD, messages, schema: replySchema, maxTokens: 6000 });
  const origin = { writtenBy: model.info.id, memo: reply.text };
  const refused = (diagnostics: Diagnostic[]): Draft => ({ ...origin, diagnostics });
  if (!reply.value) return refused(reply.diagnostics);

  const written = plansFrom(reply.value, numbered, assignment);
  const own = [...unknownKeeps(reply.value, revisable), ...(assignment.adjust?.(written) ?? [])];
  const untouched = base.filter(({ id }) => !written.some((plan) => plan.id === id));
  const isEditable = (plan: PhasePlan): boolean =>
    revisable.length > 0 ? isReadable(plan) || written.some(({ id }) => id === plan.id) : !plan.source;
  const bench = new Workbench(target.project, target.phase, [...untouched, ...written], isEditable).tidy();
  const files = filesFor(target, bench.phase.plans.filter(isEditable));
  const authored = bench.phase.plans.filter(
    ({ id }) => !untouched.some((plan) => plan.id === id) || revisable.some((plan) => plan.id === id),
  );
  const faults = [
    ...own,
    ...proposalFaults(
      target,
      files,
      authored.map(({ file }) => file),
      wholeContext,
    ),
  ];
  if (faults.length > 0) return refused(faults);

  const { phase } = applied(target, files);
  const { judgement, diagnostics } = await judge(model, phase, wholeContext ? realPlans(phase) : authored);
  if (diagnostics.length > 0) return refused(diagnostics);
  if (judgement && wholeContext) files.set(`${phase.dir}/${JUDGEMENT_FILE}`, `${JSON.stringify(judgement, null, 2)}\n`);
  const { notes, outputs } = describe(target, files);
  return proposalDraft(target, {
    goal,
    files,
    outputs,
    origin,
    notes: [...(assignment.notes ?? []), ...bench.notes, ...notes],
  });
}

/** Editing a plan whose dependencies or must-haves could not be read would lose them. */
export function isReadable(plan: PhasePlan): boolean {
  return !hasErrors(plan.source?.diagnostics ?? []);
}

const JUDGE = `You review a coding plan against what its owner decided. Give one verdict for every id.
A locked decision is respected unless a task does something else in its place; that a task cites the id proves nothing.
A deferred idea is respected unless a task builds it or prepares for it, under any name.`;

/** Rules can show that a decision is cited. Whether it is kept takes a reader. */
async function judge(
  model: Model,
  phase: Phase,
  plans: PhasePlan[],
): Promise<{ judgement?: Judgement; diagnostics: Diagnostic[] }> {
  const { decisions, deferred } = phase.context;
  const items = [...decisions, ...deferred];
  if (items.length === 0) return { diagnostics: [] };
  const prompt = paragraphs(
    ...contextBlocks({ decisions, deferred, discretion: [], constraints: [] }),
    ...plans.flatMap(workTasks).map((task) => `# Task ${task.id}\n${taskText(task)}`),
  );
  const schema = z.object({ verdicts: z.array(verdictSchema) });
  const answer = await askFor(model, {
    system: JUDGE,
    prompt,
    schema,
    maxTokens: 300 + 80 * items.length,
    temperature: 0,
  });
  // What the model left out stays unjudged, and the report says so.
  const verdicts = items.flatMap(({ id }) => answer.value?.verdicts.find((verdict) => verdict.id === id) ?? []);
  const diagnostics = verdicts
    .filter(({ respected }) => !respected)
    .map(({ id, reason }) => {
      const message = `${model.info.id} judged that the plans go against ${id} ("${items.find((item) => item.id === id)?.text}"): ${reason}`;
      return error('context-violated', message, { hint: 'Change the tasks so that they keep to it.' });
    });
  return {
    judgement: verdicts.length > 0 ? { model: model.info.id, of: judgedTexts(phase), verdicts } : undefined,
    diagnostics,
  };
}
