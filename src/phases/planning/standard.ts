// `phase plan`: from a goal, CONTEXT and research to plan files.
import type { Draft, PlanningContext } from '../../engine/planner/planner.js';
import { PlanwrightError } from '../../plan/failure.js';
import type { Sources } from '../../research/inquiry.js';
import { paragraphs } from '../markdown.js';
import { type Files, isFinished, realPlans, roadmapEntry } from '../project.js';
import { author } from './author.js';
import { discover } from './discovery.js';
import { memoOf } from './drafting.js';
import { background, block } from './prompt.js';
import type { Target } from './proposal.js';

export interface Briefing {
  /** The files of the project, by path. */
  codeFiles: readonly string[];
  /** Why earlier proposals of this run were turned down. */
  feedback: readonly string[];
  /** Without them the planner is told only the names of the files. */
  sources?: Sources;
}

export interface PlanRequest extends Briefing {
  goal?: string;
  /** 0 skips research, 1 reads what there is and may open pages, 2 researches first, and 3 does so in depth. */
  discovery?: number;
  research: Files;
  /** The files of the last proposal, whose research need not be done again. */
  proposed?: Files;
}

export const feedbackBlock = ({ feedback }: Pick<Briefing, 'feedback'>): string | undefined =>
  block('Feedback on earlier proposals (locked decisions still come first)', feedback.join('\n'));

function researchAt(level: number, { project, phase }: Target, given: Files): Files {
  const shared = [...project.files.keys()].filter((path) =>
    level >= 3 ? path.startsWith('research/') : path === 'research/SUMMARY.md',
  );
  const found = level === 0 ? [] : [...phase.researchFiles, ...shared];
  return new Map([...given, ...found.map((path) => [path, project.files.get(path) ?? ''] as const)]);
}

/** Level 2 writes RESEARCH and level 3 DISCOVERY, unless the phase has as much already. */
async function newResearch(
  target: Target,
  { sources, research: given, proposed }: PlanRequest,
  task: { goal: string; level: number },
  context: PlanningContext,
): Promise<{ path: string; text: string } | undefined> {
  const { phase, dialect } = target;
  const isDeep = task.level >= 3;
  const isDone = isDeep
    ? phase.researchFiles.some((path) => /DISCOVERY[^/]*$/i.test(path))
    : phase.researchFiles.length + given.size > 0;
  if (task.level < 2 || isDone || !sources) return undefined;
  const path = `${phase.dir}/${dialect === 'gsd' ? `${phase.number}-` : ''}${isDeep ? 'DISCOVERY' : 'RESEARCH'}.md`;
  const earlier = memoOf(context)?.research ?? proposed?.get(path);
  return { path, text: earlier ?? (await discover(target, task, context.models('planner'), sources)) };
}

export async function planPhase(target: Target, request: PlanRequest, context: PlanningContext): Promise<Draft> {
  const { project, phase } = target;
  const goal = request.goal ?? roadmapEntry(project, phase.number)?.goal;
  if (!goal)
    throw new PlanwrightError('no-goal', `The roadmap gives phase ${phase.number} no goal.`, {
      hint: 'Give one with --goal.',
    });
  const existing = realPlans(phase);
  if (existing.length > 0 && request.goal === undefined) {
    const next = existing.every(({ id }) => isFinished(phase, id)) ? 'verify' : 'run';
    throw new PlanwrightError(
      'already-planned',
      `Phase ${phase.number} already has plans: ${existing.map(({ id }) => id).join(', ')}.`,
      {
        hint: `Go on with "planwright phase ${next} ${phase.number}", or add plans with --goal.`,
      },
    );
  }
  const discovery = request.discovery ?? (phase.researchFiles.length > 0 ? 2 : 1);
  const written = await newResearch(target, request, { goal, level: discovery }, context);
  const research = new Map(researchAt(discovery, target, request.research));
  if (written) research.set(written.path, written.text);
  const inFolder =
    written !== undefined ||
    phase.researchFiles.length > 0 ||
    [...project.files.keys()].some((path) => path.startsWith('research/'));
  if (discovery >= 2 && research.size === 0) {
    throw new PlanwrightError(
      'research-missing',
      `Discovery level ${discovery} needs research, and phase ${phase.number} has none.`,
      {
        hint: `Write ${target.dir}/${phase.dir}/RESEARCH.md, name a document with --research, or use --discovery 1.`,
      },
    );
  }
  const prompt = paragraphs(
    background(target, goal, request.codeFiles),
    ...[...research].map(([path, text]) => block(`Research: ${path}`, text)),
    feedbackBlock(request),
    'Write the plans that reach the goal.',
  );
  // A plan claims research only if a reader of the folder can find it.
  const recorded = inFolder ? discovery : Math.min(discovery, 1);
  return author(
    target,
    {
      goal: `Plan phase ${phase.number}: ${goal}`,
      prompt,
      revisable: [],
      discovery: recorded,
      wholeContext: true,
      sources: request.sources,
      tools: discovery > 0 ? request.sources?.web : [],
      research: written,
    },
    context,
  );
}
