// `roadmap`: a model divides a goal into phases; with no goal, the dependencies that plans show are recorded.
import { z } from 'zod';
import type { Draft, PlanningContext } from '../../engine/planner/planner.js';
import { type Diagnostic, error } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { withAgreed } from '../agreed.js';
import { checkSize } from '../check/tasks.js';
import { clauseTakingUp } from '../coverage.js';
import { compareIds, idKey, isBacklog, sameId } from '../ids.js';
import { paragraphs } from '../markdown.js';
import { type Project, withFiles } from '../project.js';
import { appendPhases, editText, type NewPhase, writeRoadmap } from '../roadmap-writer.js';
import { nextPhase } from '../roadmap.js';
import { TOKENS } from '../types.js';
import { allot, openItems } from './allotment.js';
import { askPlanner, type Memo, readingNote } from './drafting.js';
import { block, contextBlocks, filesBlock } from './prompt.js';
import { documentedRoadmap, type Proposal, proposalDraft, type Target } from './proposal.js';
import { type Briefing, feedbackBlock } from './standard.js';

const SYSTEM = `You divide a software project into phases. Each phase delivers something that a user can observe, in one to five small plans.
Give each a goal of one sentence, two to five observable success criteria, and the earlier phases that it really needs.
Plan only what the code does not do yet. In "takesUp", list the ids of the locked decisions and agreed criteria that the phase carries out.
Keep to the locked decisions. Leave out the deferred ideas. Be brief.`;

const replySchema = z.object({
  title: z.string(),
  phases: z
    .array(
      z.object({
        number: z.number().int(),
        name: z.string(),
        goal: z.string(),
        criteria: z.array(z.string()).min(1),
        takesUp: z.array(z.string()).default([]),
        plans: z.array(z.string()).describe('One line for each plan.'),
        dependsOn: z.array(z.union([z.number(), z.string()])).default([]),
      }),
    )
    .min(1)
    .max(50),
});

export interface RoadmapRequest extends Partial<Briefing> {
  goal?: string;
  date: string;
  feedback: readonly string[];
}

function proposal(
  target: Omit<Target, 'phase'>,
  goal: string,
  text: string,
  { origin, notes: more = [] }: Partial<Proposal> = {},
): Draft {
  const files = new Map([['ROADMAP.md', text]]);
  const { roadmap } = withFiles(target.project, files);
  const phases = roadmap.map(({ number, name, complete, dependsOn = [] }) => ({ number, name, complete, dependsOn }));
  const notes = phases.map(
    ({ number, name, complete, dependsOn }) =>
      `Phase ${number}: ${name}${dependsOn.length > 0 ? `, after ${dependsOn.join(', ')}` : ''}${complete ? ' (complete)' : ''}`,
  );
  return proposalDraft(target, {
    goal,
    files,
    notes: [...notes, ...more],
    origin,
    outputs: { phases, next: nextPhase(roadmap)?.number ?? null },
  });
}

function phasesFrom(
  reply: z.output<typeof replySchema>,
  first: number,
  project: Project,
): { phases: NewPhase[]; faults: Diagnostic[] } {
  const phases: NewPhase[] = [];
  const faults: Diagnostic[] = [];
  const waves = new Map<string, number>();
  const place = (number: string, needs: string[] = []): number => {
    const wave = 1 + Math.max(0, ...needs.map((other) => waves.get(idKey(other)) ?? 0));
    waves.set(idKey(number), wave);
    return wave;
  };
  for (const { number, dependsOn } of project.roadmap) place(number, dependsOn);
  for (const [index, given] of reply.phases.entries()) {
    const dependsOn = [...new Set(given.dependsOn.map(String))].flatMap((wanted) => {
      const earlier = reply.phases.slice(0, index).findIndex(({ number }) => sameId(String(number), wanted));
      const known =
        earlier >= 0 ? String(first + earlier) : project.roadmap.find(({ number }) => sameId(number, wanted))?.number;
      if (known === undefined)
        faults.push(
          error('unknown-dependency', `Phase ${given.number} depends on ${wanted}, which is not an earlier phase.`, {
            hint: 'Put each phase after those that it needs.',
          }),
        );
      return known ?? [];
    });
    const asTask = {
      id: '',
      kind: 'auto' as const,
      name: given.name,
      files: [],
      action: given.plans.join('\n'),
      verify: given.criteria.join('\n'),
      done: given.goal,
      details: {},
    };
    for (const idea of project.context.deferred.filter((item) => clauseTakingUp(item, asTask))) {
      faults.push(
        error('deferred-planned', `Phase ${given.number} takes up the deferred idea ${idea.id} ("${idea.text}").`, {
          hint: 'Leave it out.',
        }),
      );
    }
    const number = String(first + index);
    phases.push({ ...given, number, dependsOn, wave: place(number, dependsOn) });
  }
  return { phases, faults };
}

/** Phases that exist are never renumbered or rewritten: new ones come after them. */
export async function planRoadmap(
  target: Omit<Target, 'phase'>,
  request: RoadmapRequest,
  context: PlanningContext,
): Promise<Draft> {
  const { project, dialect } = target;
  const existing = documentedRoadmap(project, project.phases, dialect) ?? project.files.get('ROADMAP.md');
  const isAgreed = existing === undefined && project.context.decisions.length > 0;
  const goal = request.goal ?? (isAgreed ? 'Build what CONTEXT asks for' : undefined);
  if (goal === undefined) {
    if (existing !== undefined) return proposal(target, 'Record the dependencies between phases', existing);
    throw new PlanwrightError('no-goal', `There is no ${target.dir}/ROADMAP.md.`, {
      hint: 'Say what to build: planwright roadmap "a notes app with search"',
    });
  }
  const numbers = (phases: { number: string }[]): string[] =>
    phases
      .map(({ number }) => number)
      .filter((number) => !isBacklog(number))
      .toSorted(compareIds);
  const taken = numbers([...project.roadmap, ...project.phases.filter(({ dir }) => !dir.startsWith('quick/'))]);
  const first = Number.parseInt(taken.at(-1) ?? '0', 10) + 1;
  const prompt = paragraphs(
    block('Goal', goal),
    block('Project', project.files.get('PROJECT.md')),
    block('Requirements', project.files.get('REQUIREMENTS.md')),
    block('Research', project.files.get('research/SUMMARY.md')),
    ...contextBlocks(project.context),
    block(
      'Phases that exist already',
      project.roadmap.map(({ number, name, goal }) => `- ${idKey(number)}: ${name}. ${goal}`).join('\n'),
    ),
    filesBlock(request.codeFiles ?? []),
    feedbackBlock(request),
    `Give only new phases, numbered from ${first}.`,
  );
  const model = context.models('planner');
  const { sources } = request;
  const subject = [goal, ...openItems(project, 'decisions').map(({ text }) => text)].join(' ');
  const reply = await askPlanner(context, {
    system: SYSTEM,
    prompt,
    subject,
    schema: replySchema,
    maxTokens: 3000,
    sources,
  });
  const origin = { writtenBy: model.info.id, memo: { reply: reply.text, read: reply.read } satisfies Memo };
  if (!reply.value) return { ...origin, diagnostics: reply.diagnostics };
  const { phases, faults } = phasesFrom(reply.value, first, project);
  const fresh = writeRoadmap(reply.value.title, phases, dialect, request.date);
  const oversized = [...checkSize('The roadmap', 'ROADMAP.md', fresh, TOKENS.roadmap)].filter(
    ({ severity }) => severity === 'warning',
  );
  faults.push(...oversized.map(({ code, message, hint }) => error(code, message, { hint })));
  if (faults.length > 0) return { ...origin, diagnostics: faults };
  const allotted = allot(
    project,
    phases,
    reply.value.phases.map(({ takesUp }) => takesUp),
  );
  const text =
    existing === undefined
      ? writeRoadmap(reply.value.title, allotted.phases, dialect, request.date)
      : appendPhases(existing, numbers(project.roadmap).at(-1), allotted.phases, dialect);
  const { decisions, criteria, constraints, deferred } = project.context;
  const later = deferred.map((item) => ({ ...item, text: `Deferred: ${item.text}` }));
  const whole = editText(text, (plain) => withAgreed(plain, [...decisions, ...criteria, ...constraints, ...later]));
  const notes = [...allotted.notes, ...(sources ? [readingNote(model, reply.read)] : [])];
  return { ...proposal(target, `Write a roadmap: ${goal}`, whole, { origin, notes }), diagnostics: reply.warnings };
}
