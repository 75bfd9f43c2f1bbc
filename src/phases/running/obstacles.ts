// What stops a phase from running, or is worth a warning before it does.
import { posix } from 'node:path';
import type { Code } from '../../plan/codes.js';
import type { Diagnostic } from '../../plan/diagnostics.js';
import { checkProject } from '../check/index.js';
import { isSatisfied, planGraph } from '../graph.js';
import type { Target } from '../planning/proposal.js';
import type { PhasePlan } from '../types.js';

/** The engine orders plans and keeps their files apart by itself, so these cannot break its run. */
const HANDLED = new Set<Code>(['wave-order', 'file-conflict']);
const WORTH_SAYING = new Set<Code>([
  'unknown-dependency',
  'uncovered-decision',
  'deferred-planned',
  'verify-cannot-fail',
  'outside-project',
]);

export function obstacles({ project, phase, dir }: Target, open: PhasePlan[]): Diagnostic[] {
  const graph = planGraph(project);
  const found = checkProject(project, { only: [phase] }).diagnostics.flatMap((diagnostic): Diagnostic[] => {
    const { code, severity, file } = diagnostic;
    if (phase.plans.some((plan) => plan.file === file && !open.includes(plan))) return [];
    if (HANDLED.has(code))
      return [{ ...diagnostic, severity: 'warning', hint: 'They are run one after the other all the same.' }];
    return severity === 'error' || WORTH_SAYING.has(code) ? [diagnostic] : [];
  });
  for (const plan of open) {
    for (const { id, phase: other } of graph
      .dependenciesOf(plan)
      .filter((it) => it.state !== 'unknown' && !isSatisfied(it))) {
      if (open.some((it) => it.id === id) && other === phase) continue;
      const message = `Plan ${plan.id} depends on ${id}, which is not finished.`;
      found.push({
        severity: 'error',
        code: 'unfinished-dependency',
        message,
        file: plan.file,
        hint: `Run phase ${other?.number} first, or complete the summary of ${id}.`,
      });
    }
  }
  return found.map(({ taskId: _, ...diagnostic }) => ({
    ...diagnostic,
    file: diagnostic.file && posix.join(dir, diagnostic.file),
  }));
}
