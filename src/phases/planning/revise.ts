// `phase revise`: mechanical fixes first, then a model for whatever takes judgement.
import { findModel } from '../../engine/catalog.js';
import { HOW_TO_CONFIGURE } from '../../engine/model.js';
import type { Draft, PlanningContext } from '../../engine/planner/planner.js';
import { type Diagnostic, error, warning } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { blockersFirst, type Issue, readIssues, toIssue } from '../issues.js';
import { paragraphs } from '../markdown.js';
import { isFinished, realPlans, roadmapEntry } from '../project.js';
import type { PhasePlan } from '../types.js';
import { author, isReadable } from './author.js';
import { Workbench } from './mechanical.js';
import { background } from './prompt.js';
import { applied, describe, filesFor, proposalDraft, reportAfter, type Target } from './proposal.js';
import { type Briefing, feedbackBlock } from './standard.js';

export interface ReviseRequest extends Briefing {
  /** Another checker's report. */
  report?: string;
  mechanicalOnly?: boolean;
}

/** What the workbench mends, in another checker's words. Our own checker says whether any of it is left. */
function isMechanical({ dimension, description }: Issue): boolean {
  if (dimension === 'scope_sanity') return /\d+ (?:tasks|files)|too many (?:tasks|files)/i.test(description);
  return (
    dimension === 'dependency_correctness' && /\bwave|same file|both (?:modify|change)|conflict/i.test(description)
  );
}

function reportedIssues({ report }: ReviseRequest, { phase }: Target): Issue[] {
  const issues = report === undefined ? [] : readIssues(report, phase);
  if (issues) return issues;
  throw new PlanwrightError('unreadable-report', 'No issue can be read from the report.', {
    hint: 'Give the output of "phase check --json", a YAML list under "issues:", or bullets such as "- [02-01] D2 BLOCKER (Task 02-01-T1): ...".',
  });
}

const inWords = ({ blocker, dimension, plan, task, description, fix }: Issue): string =>
  `${blocker ? 'BLOCKER' : 'WARNING'} ${dimension} [${[plan ?? 'whole phase', task].filter(Boolean).join(', ')}]: ${description}${fix ? ` Fix: ${fix}` : ''}`;

export async function revisePhase(target: Target, request: ReviseRequest, context: PlanningContext): Promise<Draft> {
  const { project, phase } = target;
  const goal = `Revise the plans of phase ${phase.number}`;
  const bench = new Workbench(project, phase, realPlans(phase), isReadable).tidy();
  const files = filesFor(target, bench.phase.plans.filter(isReadable));
  const after = applied(target, files).phase;
  const open = realPlans(after).filter(({ id }) => !isFinished(after, id));
  const left = reportAfter(target, files, false).diagnostics;
  const ours = left
    .filter(({ severity, message }) => severity !== 'info' && !message.endsWith('is not in this folder.'))
    .map((found) => toIssue(found, after));
  const before = new Set(reportAfter(target, new Map(), false).diagnostics.map(({ message }) => message));
  const isMended = (issue: Issue): boolean => (isMechanical(issue) && files.size > 0) || before.has(issue.description);
  const all = [...reportedIssues(request, target).filter((issue) => !isMended(issue)), ...ours];
  const issues = blockersFirst(all.filter(({ plan }) => open.some(({ id }) => plan === undefined || id === plan)));

  const wanted = issues.length + request.feedback.length > 0 && open.length > 0;
  if (wanted && !request.mechanicalOnly && findModel(context.catalog, 'planner')) {
    const flagged = open.filter(({ id }) => issues.some(({ plan }) => plan === id));
    const revisable = issues.length > 0 && issues.every(({ plan }) => plan !== undefined) ? flagged : open;
    const prompt = paragraphs(
      background({ ...target, phase: after }, roadmapEntry(project, phase.number)?.goal ?? goal, request.codeFiles),
      ...revisable.map(
        (plan) => `# Plan ${plan.id}, with tasks ${plan.tasks.map(({ id }) => id).join(', ')}\n${plan.source?.text}`,
      ),
      `# Issues, blockers first\n${issues.map((issue) => `- ${inWords(issue)}`).join('\n')}`,
      feedbackBlock(request),
      'Mend every issue. Reply with each plan that changes, under its own id, and with any new plan. Give a task that needs no change as {"keep": "its id"}, and a changed task with its id.',
    );
    const adjust = (plans: PhasePlan[]): Diagnostic[] =>
      issues
        .filter(({ blocker, plan }) => blocker && plan !== undefined && !plans.some(({ id }) => id === plan))
        .map((issue) =>
          error('unrevised-plan', `The reply leaves out plan ${issue.plan}, which has a ${inWords(issue)}`),
        );
    return author(
      target,
      {
        goal,
        prompt,
        base: realPlans(after),
        revisable,
        wholeContext: true,
        notes: bench.notes,
        adjust,
        sources: request.sources,
      },
      context,
    );
  }

  const hint = request.mechanicalOnly
    ? 'Edit the plan, or revise it with a model.'
    : `Edit the plan, or let a model do it. ${HOW_TO_CONFIGURE}`;
  if (files.size === 0 && issues.some(({ blocker }) => blocker)) {
    return {
      final: true,
      diagnostics: issues.map((issue) =>
        (issue.blocker ? error : warning)('needs-judgement', inWords(issue), { hint }),
      ),
    };
  }
  const notes = files.size > 0 ? bench.notes : ['No mechanical fix applies.'];
  const outputs = {
    ...describe(target, files).outputs,
    unresolved: issues.map(inWords),
    blockers: issues.filter(({ blocker }) => blocker).length,
  };
  return proposalDraft(target, { goal, files, notes, outputs });
}
