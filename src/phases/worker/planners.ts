// The phase commands as strategies of the one pipeline. Each reads the folder afresh, on the worker.
import { dirname, join, posix } from 'node:path';
import { z } from 'zod';
import { loadProject, PLANNING_DIR, readText } from '../io/folder.js';
import { openGit, requireScripts } from '../io/probe.js';
import { targetBranch } from '../io/worktree.js';
import type { Services } from '../../adapters/services.js';
import { resolveInside } from '../../adapters/workspace.js';
import type { Catalog } from '../../engine/catalog.js';
import type { Draft, Goal, Planner, PlanningContext } from '../../engine/planner/planner.js';
import { type Diagnostic, warning } from '../../plan/diagnostics.js';
import { literal } from '../../plan/expressions/index.js';
import { PlanwrightError, valueOf } from '../../plan/failure.js';
import type { Plan } from '../../plan/schema.js';
import { duration } from '../../plan/units.js';
import { readValue } from '../../sources/document/index.js';
import { completePhase } from '../completion.js';
import { planGaps } from '../planning/gaps.js';
import { proposalDraft, proposalFaults, proposedFiles, type Target } from '../planning/proposal.js';
import { revisePhase } from '../planning/revise.js';
import { planRoadmap } from '../planning/roadmap.js';
import { type Briefing, planPhase } from '../planning/standard.js';
import { detectDialect, isFinished, realPlans, selectPhase } from '../project.js';
import { phaseRunDraft } from '../run.js';
import { checkProject } from '../check/index.js';

const optionsSchema = z.strictObject({
  dir: z.string().default(PLANNING_DIR),
  phase: z.string().optional(),
  dialect: z.enum(['pbr', 'gsd']).optional(),
  goal: z.string().optional(),
  discovery: z.number().int().min(0).max(3).optional(),
  research: z.array(z.string()).default([]),
  report: z.string().optional(),
  mechanical: z.boolean().optional(),
  agent: z.string().optional(),
  setup: z.string().optional(),
  timeout: duration.optional(),
  maxParallel: z.number().int().positive().optional(),
  confirm: z.string().optional(),
  force: z.boolean().optional(),
});
/** `RunRequest.options` for the strategies `phase-*` and `roadmap`. */
export type PhaseOptions = z.input<typeof optionsSchema>;
type Options = z.output<typeof optionsSchema>;

interface Request {
  services: Services;
  options: Options;
  goal: Goal;
  /** The planning folder. */
  root: string;
  feedback: string[];
  context: PlanningContext;
}

const today = (): string => new Date().toISOString().slice(0, 10);

function readOptions(goal: Goal): Options {
  return valueOf(readValue(goal.options ?? {}, optionsSchema));
}

function findTarget({ options, root }: Pick<Request, 'options' | 'root'>): Target {
  const project = loadProject(root);
  const phase = selectPhase(project, options.phase, options.goal);
  return { dir: options.dir, project, phase, dialect: options.dialect ?? detectDialect(project, phase) };
}

function withPlans(request: Request): Target {
  const target = findTarget(request);
  const { number } = target.phase;
  if (realPlans(target.phase).length > 0) return target;
  throw new PlanwrightError('no-plans', `Phase ${number} has no plan.`, {
    hint: `Run "planwright phase plan ${number}".`,
  });
}

async function gatherBriefing({ services, root, options, feedback }: Request): Promise<Briefing> {
  const listed = services.config.allow.scripts
    ? await openGit(services, dirname(root))
        .files()
        .catch(() => [])
    : [];
  return { feedback, codeFiles: listed.filter((file) => !file.startsWith(`${posix.basename(options.dir)}/`)) };
}

function codingAgent(catalog: Catalog, wanted: string | undefined): string {
  const names = Object.values(catalog.agents)
    .filter(({ kind }) => kind === 'command')
    .map(({ name }) => name);
  const name = wanted ?? (names.length === 1 ? names[0] : 'developer');
  if (name !== undefined && names.includes(name)) return name;
  throw new PlanwrightError('unknown-agent', `No command agent named "${name}" is configured.`, {
    hint:
      names.length > 0
        ? `Choose one with --agent: ${names.join(', ')}.`
        : 'Add to planwright.config.yaml: agents: { developer: { command: [claude, -p, --permission-mode, acceptEdits] } }',
  });
}

const MODES: Record<string, (request: Request) => Promise<Draft> | Draft> = {
  async 'phase-plan'(request) {
    const { services, options, context } = request;
    const read = async (path: string): Promise<[string, string]> => [
      path,
      readText(await resolveInside(services, path, 'read')),
    ];
    const research = new Map(await Promise.all(options.research.map(read)));
    return planPhase(findTarget(request), { ...options, ...(await gatherBriefing(request)), research }, context);
  },

  'phase-gaps': async (request) => planGaps(findTarget(request), await gatherBriefing(request), request.context),

  async 'phase-revise'(request) {
    const { report, mechanical: mechanicalOnly } = request.options;
    return revisePhase(
      withPlans(request),
      { ...(await gatherBriefing(request)), report, mechanicalOnly },
      request.context,
    );
  },

  roadmap({ options, root, feedback, context }) {
    const project = loadProject(root);
    const target = { dir: options.dir, project, dialect: options.dialect ?? detectDialect(project) };
    return planRoadmap(target, { goal: options.goal, date: today(), feedback }, context);
  },

  async 'phase-run'(request) {
    const { services, options, goal, root, context } = request;
    const target = withPlans(request);
    const { phase } = target;
    if (realPlans(phase).every(({ id }) => isFinished(phase, id)))
      return phaseRunDraft(target, { agent: '', branch: '' });
    requireScripts(services, goal.constraints);
    const git = openGit(services, dirname(root));
    const settings = {
      ...options,
      agent: codingAgent(context.catalog, options.agent),
      branch: await targetBranch(git),
    };
    const edited = await git.list('diff', '--name-only', '--relative', '-z', 'HEAD', '--');
    return phaseRunDraft(target, settings, [
      ...edited,
      ...(await git.list('ls-files', '-z', '--others', '--exclude-standard')),
    ]);
  },

  'phase-verify'(request) {
    const { services, options, goal } = request;
    requireScripts(services, goal.constraints);
    const { project, phase } = withPlans(request);
    const unreadable = checkProject(project, { only: [phase] }).diagnostics.filter(({ code }) =>
      code.startsWith('unreadable-'),
    );
    if (unreadable.length > 0) return { final: true, diagnostics: inFolder(options, unreadable) };
    const inputs = {
      dir: literal(options.dir),
      phase: literal(phase.dir),
      ...(options.confirm !== undefined && { confirmedBy: literal(options.confirm) }),
    };
    const outputs = ['phase', 'status', 'checks', 'gaps', 'written', 'backup'].map((key) => [
      key,
      `\${{ tasks.verify.output.${key} }}`,
    ]);
    const task = { taskId: 'verify', type: 'tool', tool: 'phase_verify', timeout: options.timeout, inputs } as const;
    return { plan: { goal: `Verify phase ${phase.number}`, tasks: [task], outputs: Object.fromEntries(outputs) } };
  },

  'phase-complete'(request) {
    if (request.options.phase === undefined)
      throw new PlanwrightError('unknown-phase', 'No phase was named.', { hint: 'Say which phase is complete.' });
    const target = findTarget(request);
    const { number } = target.phase;
    const { files, next } = completePhase(target.project, target.phase, {
      date: today(),
      force: request.options.force,
    });
    const notes = [
      `Phase ${number} is complete.`,
      next ? `Next is phase ${next.number}: ${next.name}.` : 'No phase is left.',
    ];
    const hint = `To check it, run "planwright phase verify ${number}".`;
    return {
      ...proposalDraft(target, {
        goal: `Complete phase ${number}`,
        files,
        notes,
        outputs: { phase: number, next: next?.number ?? null },
      }),
      diagnostics: target.phase.verificationFile
        ? []
        : [warning('not-verified', `Phase ${number} was never verified.`, { hint })],
    };
  },
};

function inFolder({ dir }: Options, diagnostics: Diagnostic[]): Diagnostic[] {
  return diagnostics.map((found) =>
    found.file === undefined || found.file.startsWith(`${dir}/`)
      ? found
      : { ...found, file: posix.join(dir, found.file) },
  );
}

/** Holds a proposal that was edited by hand to the same rules as the model's. */
function recheck(services: Services, plan: Plan, goal: Goal, wholeContext: boolean): Diagnostic[] {
  const options = readOptions(goal);
  const files = proposedFiles(plan);
  const target = findTarget({ options, root: join(services.workspace, options.dir) });
  return inFolder(options, proposalFaults(target, files, [...files.keys()], wholeContext));
}

export function phasePlanners(services: Services): Planner[] {
  return Object.entries(MODES).map(([name, mode]): Planner => {
    async function draft(goal: Goal, context: PlanningContext, feedback: string[]): Promise<Draft> {
      const options = readOptions(goal);
      const root = await resolveInside(services, options.dir, 'enter');
      const result = await mode({ services, options, goal, root, feedback, context });
      return { ...result, diagnostics: inFolder(options, result.diagnostics ?? []) };
    }
    return {
      name,
      create: (goal, context) => draft(goal, context, []),
      replan: ({ goal, setbacks }, context) =>
        draft(
          goal,
          context,
          setbacks.map(({ reason }) => reason),
        ),
      validate: (plan, goal) =>
        name === 'phase-plan' || name === 'phase-gaps' ? recheck(services, plan, goal, name === 'phase-plan') : [],
    };
  });
}
