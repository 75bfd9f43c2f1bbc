// The strategies that run, verify and complete a phase.
import { dirname } from 'node:path';
import type { Catalog } from '../../engine/catalog.js';
import { warning } from '../../plan/diagnostics.js';
import { literal } from '../../plan/expressions/index.js';
import { PlanwrightError } from '../../plan/failure.js';
import { checkProject } from '../check/index.js';
import { completePhase } from '../completion.js';
import { openGit, requireScripts } from '../io/probe.js';
import { targetBranch } from '../io/worktree.js';
import { proposalDraft } from '../planning/proposal.js';
import { isFinished, realPlans } from '../project.js';
import { phaseRunDraft } from '../run.js';
import { findTarget, inFolder, type Modes, today, withPlans } from './request.js';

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

export const RUN_MODES: Modes = {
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
