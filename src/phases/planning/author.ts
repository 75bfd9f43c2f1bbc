// One round of a model writing plans: the reply, the mechanical fixes, the checker, then a second look at CONTEXT.
import type { Draft, PlanningContext } from '../../engine/planner/planner.js';
import { type Diagnostic, hasErrors } from '../../plan/diagnostics.js';
import type { Instrument, Sources } from '../../research/inquiry.js';
import { JUDGEMENT_FILE } from '../judgement.js';
import { paragraphs } from '../markdown.js';
import { realPlans, roadmapEntry } from '../project.js';
import type { PhasePlan } from '../types.js';
import { askPlanner, type Memo, readingNote } from './drafting.js';
import { judge } from './judge.js';
import { Workbench } from './mechanical.js';
import { METHOD } from './prompt.js';
import { applied, describe, filesFor, proposalDraft, proposalFaults, type Target } from './proposal.js';
import { type Authoring, nextIds, plansFrom, replySchema, uncitedCriteria, unknownKeeps } from './reply.js';

export interface Assignment extends Authoring {
  goal: string;
  prompt: string;
  /** The phase's plans to start from, if they differ from those on disk. */
  base?: readonly PhasePlan[];
  /** Whether every item of CONTEXT must have a task afterwards. */
  wholeContext: boolean;
  notes?: string[];
  sources?: Sources;
  /** What the model may use besides the project's files. */
  tools?: Instrument[];
  /** A new file, which is proposed with the plans. */
  research?: { path: string; text: string };
  /** The mode's own rule, applied to the new plans before they are checked. */
  adjust?(plans: PhasePlan[]): Diagnostic[];
}

export async function author(target: Target, assignment: Assignment, context: PlanningContext): Promise<Draft> {
  const model = context.models('planner');
  const { base = realPlans(target.phase), revisable, goal, wholeContext } = assignment;
  const numbered = { ...target, phase: { ...target.phase, plans: [...base] } };
  const prompt = paragraphs(assignment.prompt, `Number new plans from ${nextIds(numbered)()}.`);
  const { sources, tools, research } = assignment;
  const subject = [goal, roadmapEntry(target.project, target.phase.number)?.goal].join(' ');
  const asking = { system: METHOD, prompt, subject, schema: replySchema, maxTokens: 6000, sources, tools };
  const reply = await askPlanner(context, asking);
  const memo: Memo = { reply: reply.text, read: reply.read, ...(research && { research: research.text }) };
  const origin = { writtenBy: model.info.id, memo };
  const refused = (diagnostics: Diagnostic[]): Draft => ({ ...origin, diagnostics });
  if (!reply.value) return refused(reply.diagnostics);

  const written = plansFrom(reply.value, numbered, assignment);
  const own = [...unknownKeeps(reply.value, revisable), ...(assignment.adjust?.(written) ?? [])];
  const untouched = base.filter(({ id }) => !written.some((plan) => plan.id === id));
  const isEditable = (plan: PhasePlan): boolean =>
    revisable.length > 0 ? isReadable(plan) || written.some(({ id }) => id === plan.id) : !plan.source;
  const bench = new Workbench(target.project, target.phase, [...untouched, ...written], isEditable).tidy();
  const files = filesFor(target, bench.phase.plans.filter(isEditable));
  if (research) files.set(research.path, research.text);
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
    ).filter(({ code }) => !wholeContext || code !== 'uncovered-criterion'),
    ...(wholeContext ? uncitedCriteria(applied(target, files)) : []),
  ];
  if (faults.length > 0) return refused(faults);

  const { phase } = applied(target, files);
  const { judgement, diagnostics, unjudged } = await judge(model, phase, wholeContext ? realPlans(phase) : authored);
  if (hasErrors(diagnostics)) return refused(diagnostics);
  if (judgement && wholeContext) files.set(`${phase.dir}/${JUDGEMENT_FILE}`, `${JSON.stringify(judgement, null, 2)}\n`);
  const { notes, outputs } = describe(target, files);
  const draft = proposalDraft(target, {
    goal,
    files,
    outputs: { ...outputs, unjudged },
    origin,
    notes: [
      ...(assignment.notes ?? []),
      ...(sources ? [readingNote(model, reply.read)] : []),
      ...bench.notes,
      ...notes,
      ...(unjudged.length > 0 ? [`Not judged, so check them yourself: ${unjudged.join(', ')}.`] : []),
    ],
  });
  return { ...draft, diagnostics: [...reply.warnings, ...diagnostics] };
}

/** Editing a plan whose dependencies or must-haves could not be read would lose them. */
export function isReadable(plan: PhasePlan): boolean {
  return !hasErrors(plan.source?.diagnostics ?? []);
}
