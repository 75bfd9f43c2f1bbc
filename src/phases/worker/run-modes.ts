// The strategies that run, verify and complete a phase.
import { dirname } from 'node:path';
import { type Catalog, findModel } from '../../engine/catalog.js';
import { warning } from '../../plan/diagnostics.js';
import { literal, outputTemplate } from '../../plan/expressions/index.js';
import { PlanwrightError } from '../../plan/failure.js';
import { jsonCopy } from '../../plan/json.js';
import { checkProject } from '../check/index.js';
import { completePhase } from '../completion.js';
import { traceCriteria } from '../criteria.js';
import { hasBranch, requireFree } from '../io/branch.js';
import { projectCheck } from '../io/project-check.js';
import { openGit, requireScripts } from '../io/probe.js';
import { requireRepository, targetBranch } from '../io/repository.js';
import { proposalDraft } from '../planning/proposal.js';
import { isFinished, realPlans } from '../project.js';
import { phaseRunDraft } from '../running/draft.js';
import { rehearsal } from '../running/rehearsal.js';
import type { RunSettings } from '../running/settings.js';
import { findTarget, inFolder, type Modes, type Request, today, withPlans } from './request.js';
import { REPAIRS } from './steps.js';
import { modelAllowed } from '../../engine/constraints.js';
import type { Draft } from '../../engine/planner/planner.js';
import type { JsonObject } from '../../plan/json.js';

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
        : 'Add to planwright.config.yaml: agents: { developer: { preset: claude } }',
  });
}

/** The branch that was asked for, unless that is the checkout's own. */
async function otherBranch({ services, options: { branch }, root }: Request): Promise<string | undefined> {
  return branch === undefined || branch === (await openGit(services, dirname(root)).branch()) ? undefined : branch;
}

async function runSettings(request: Request): Promise<RunSettings> {
  const { services, options, goal, root, context } = request;
  requireScripts(services, goal.constraints);
  const git = openGit(services, dirname(root));
  const agent = codingAgent(context.catalog, options.agent);
  const head = await requireRepository(git);
  const other = await otherBranch(request);
  if (other !== undefined) await requireFree(git, other);
  const { setup = services.config.phases?.setup, repairs = services.config.phases?.repairs ?? REPAIRS } = options;
  const model = findModel(context.catalog, 'planner');
  return {
    ...options,
    agent,
    setup,
    repairs,
    check: projectCheck(services, git.cwd, options.check),
    judge: model && modelAllowed(model, goal.constraints) ? 'planner' : undefined,
    branch: other ?? (await targetBranch(git)),
    from: other === undefined ? undefined : head,
  };
}

async function runDraft(request: Request): Promise<Draft> {
  const { services, options, root } = request;
  const target = withPlans(request);
  const { phase } = target;
  const isDone = realPlans(phase).every(({ id }) => isFinished(phase, id));
  const settings = isDone ? { agent: '', branch: '' } : await runSettings(request);
  const git = openGit(services, dirname(root));
  const edited =
    isDone || settings.from !== undefined
      ? []
      : [
          ...(await git.list('diff', '--name-only', '--relative', '-z', 'HEAD', '--')),
          ...(await git.list('ls-files', '-z', '--others', '--exclude-standard')),
        ];
  const draft = phaseRunDraft(target, settings, edited);
  if (!options.dryRun || !draft.plan) return draft;
  const outputs = { notes: literal(rehearsal(target, draft, settings)) };
  return { ...draft, plan: { goal: `Show what phase ${phase.number} would run`, tasks: [], outputs } };
}

const findingsOf = (taskId: string): JsonObject =>
  Object.fromEntries(
    ['phase', 'status', 'checks', 'gaps', 'notes', 'written', 'backup', 'pullRequest'].map((key) => [
      key,
      outputTemplate(taskId, `.${key}`),
    ]),
  );

export const RUN_MODES: Modes = {
  'phase-run': runDraft,

  async 'phase-auto'(request) {
    const { phase } = findTarget(request);
    // What would stop the run is said before a plan is paid for.
    await runSettings(request);
    const options = literal(jsonCopy({ ...request.options, phase: request.options.phase ?? phase.number }));
    const task = { taskId: 'auto', type: 'tool', tool: 'phase_auto', inputs: { options } } as const;
    const execution = { onFailure: 'continue' } as const;
    return { plan: { goal: `Finish phase ${phase.number}`, execution, tasks: [task], outputs: findingsOf('auto') } };
  },

  async 'phase-verify'(request) {
    const { services, options, goal, root } = request;
    requireScripts(services, goal.constraints);
    const branch = await otherBranch(request);
    if (branch !== undefined && !(await hasBranch(openGit(services, dirname(root)), branch))) {
      throw new PlanwrightError('bad-input', `There is no branch ${branch}.`, {
        hint: 'Give the name that "phase run --branch" was given.',
      });
    }
    const { project, phase } = withPlans(request);
    const unreadable = checkProject(project, { only: [phase] }).diagnostics.filter(({ code }) =>
      code.startsWith('unreadable-'),
    );
    if (unreadable.length > 0) return { final: true, diagnostics: inFolder(options, unreadable) };
    const { dir, confirm: confirmedBy, check, setup } = options;
    const inputs = literal(jsonCopy({ dir, phase: phase.dir, confirmedBy, check, setup, branch }));
    const task = { taskId: 'verify', type: 'tool', tool: 'phase_verify', timeout: options.timeout, inputs } as const;
    return { plan: { goal: `Verify phase ${phase.number}`, tasks: [task], outputs: findingsOf('verify') } };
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
    const unplanned = traceCriteria(target.project, target.phase)
      .filter(({ plans }) => plans.length === 0)
      .map(({ text }) => ` No plan takes up "${text}".`);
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
        : [warning('not-verified', `Phase ${number} was never verified.${unplanned.join('')}`, { hint })],
    };
  },
};
