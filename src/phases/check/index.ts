import { type Diagnostic, hasErrors, warning } from '../../plan/diagnostics.js';
import { planGraph } from '../graph.js';
import { type Judgement, judgedItems, savedJudgement } from '../judgement.js';
import { isFinished, type Phase, type Project, realPlans } from '../project.js';
import { TOKENS } from '../types.js';
import { checkContext, checkCriteria, checkMustHaves, type Compliance, contextCompliance } from './coverage.js';
import type { Finding } from './finding.js';
import { checkOrder } from './order.js';
import { checkPlan, checkSize } from './tasks.js';

interface PlanEntry {
  file: string;
  id: string;
  tasks: number;
  declaredWave: number | null;
  wave: number;
  dependsOn: string[];
  files: string[];
  finished: boolean;
}

export interface PhaseEntry {
  phase: string;
  dir: string;
  plans: string[];
  /** What rules found. That a task cites a decision does not show that it keeps to it. */
  proved: Compliance;
  /** A model's opinion of exactly these plans, if one was asked when they were written. */
  judged: (Omit<Judgement, 'of'> & { asked: number }) | null;
}

export interface PhaseReport {
  ok: boolean;
  diagnostics: Diagnostic[];
  plans: PlanEntry[];
  phases: PhaseEntry[];
}

export interface CheckOptions {
  /** House rules and repairable syntax are errors. */
  strict?: boolean;
  /** Default: every phase, and the roadmap. */
  only?: Phase[];
}

export function checkProject(project: Project, { strict = false, only }: CheckOptions = {}): PhaseReport {
  const graph = planGraph(project);
  const findings: Finding[] = only
    ? []
    : [...checkSize('The roadmap', 'ROADMAP.md', project.files.get('ROADMAP.md') ?? '', TOKENS.roadmap)];
  const plans: PlanEntry[] = [];
  const phases: PhaseEntry[] = [];
  for (const phase of only ?? project.phases) {
    const subject = { project, phase, graph };
    const real = realPlans(phase);
    const proved = contextCompliance(project, phase);
    findings.push(...checkOrder(subject));
    for (const plan of phase.plans) {
      const { file, id, files } = plan;
      if (real.includes(plan)) findings.push(...checkPlan(plan, subject), ...checkMustHaves(plan));
      else
        findings.push(
          warning('not-a-plan', 'This file has no frontmatter and no task, so it is not run.', {
            file,
            hint: 'Rename it if it is a note.',
          }),
        );
      const dependsOn = graph.dependenciesOf(plan).map((dependency) => dependency.id);
      const waves = { declaredWave: plan.wave ?? null, wave: graph.waveOf(plan) };
      plans.push({ file, id, tasks: plan.tasks.length, ...waves, dependsOn, files, finished: isFinished(phase, id) });
    }
    findings.push(...checkContext(phase, proved), ...checkCriteria(project, phase, proved));
    const judgement = savedJudgement(project, phase);
    const judged = judgement
      ? { model: judgement.model, verdicts: judgement.verdicts, asked: judgedItems(phase.context).length }
      : null;
    phases.push({ phase: phase.number, dir: phase.dir, plans: real.map(({ file }) => file), proved, judged });
  }
  const diagnostics = findings.map(({ lenient, ...found }): Diagnostic =>
    strict && !lenient && found.severity === 'warning' ? { ...found, severity: 'error' } : found,
  );
  return { ok: !hasErrors(diagnostics), diagnostics, plans, phases };
}
