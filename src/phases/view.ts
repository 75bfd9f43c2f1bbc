// The reports of `phase check` and `phase verify`.
import type { Diagnostic } from '../plan/diagnostics.js';
import type { PhaseEntry, PhaseReport } from './check/index.js';
import type { Findings } from './verification.js';
import { renderDiagnostics } from '../views/diagnostics.js';
import { fit, painter, paragraphs, section, table, type ViewOptions, widthOf } from '../views/style.js';
import { oneLine, plural } from '../text/format.js';

/** How many warnings of one kind are shown, so that an old folder's habits do not bury its errors. */
const OF_EACH_KIND = 3;

function contextLines({ proved, judged, plans }: PhaseEntry): string[] {
  const { deferred, criteria } = proved;
  const decisions = proved.decisions.filter(({ elsewhere }) => elsewhere === undefined);
  const discretion = proved.discretion.filter(({ elsewhere }) => elsewhere === undefined);
  const ratio = (all: { tasks: string[] }[], wanted: boolean): string =>
    `${all.filter(({ tasks }) => tasks.length > 0 === wanted).length}/${all.length}`;
  const byRule = [
    decisions.length > 0 && `${ratio(decisions, true)} locked decisions mapped to tasks`,
    deferred.length > 0 && `${ratio(deferred, false)} deferred ideas absent`,
    discretion.length > 0 && `${ratio(discretion, true)} discretion areas addressed`,
  ].filter(Boolean);
  if (plans.length === 0) return [];
  const stated = criteria.filter(({ by }) => by === 'text').length;
  const traced = criteria.length > 0 ? [`  Criteria: ${stated}/${criteria.length} stated in a plan.`] : [];
  if (byRule.length === 0) return traced;
  const byModel = judged
    ? `${judged.verdicts.filter(({ respected }) => respected).length}/${judged.asked} decisions, constraints and deferrals respected (${oneLine(judged.model)})`
    : 'nothing. A task that mentions a decision may still go against it';
  return [
    ...traced,
    `  Proved by rule: CONTEXT.md compliance: ${byRule.join(', ')}.`,
    `  Judged by a model: ${byModel}.`,
  ];
}

function waveLines(phase: PhaseEntry, report: PhaseReport): string[] {
  const plans = report.plans.filter(({ file }) => phase.plans.includes(file));
  const waves = [...new Set(plans.map(({ wave }) => wave))].toSorted((a, b) => a - b);
  const names = (wave: number): string[] =>
    plans.filter((plan) => plan.wave === wave).map(({ id, finished }) => oneLine(id) + (finished ? ' ✓' : ''));
  return waves.length === 0 ? ['  No plans yet.'] : waves.map((wave) => `  Wave ${wave}: ${names(wave).join(', ')}`);
}

export function renderPhaseReport(report: PhaseReport, options: ViewOptions & { all?: boolean } = {}): string {
  const paint = painter(options);
  const having = (severity: Diagnostic['severity']): Diagnostic[] =>
    report.diagnostics.filter((found) => found.severity === severity);
  const [errors, warnings] = [having('error'), having('warning')];
  const seen = new Map<string, number>();
  const first = warnings.filter(
    ({ code }) => (seen.set(code, (seen.get(code) ?? 0) + 1).get(code) ?? 0) <= OF_EACH_KIND,
  );
  const shown = options.all ? [...having('info'), ...warnings] : first;
  const hidden = report.diagnostics.length - errors.length - shown.length;
  const counts = `${plural(report.plans.length, 'plan')}, ${plural(errors.length, 'error')}, ${plural(warnings.length, 'warning')}.`;
  return paragraphs(
    shown.map((found) => renderDiagnostics([found], options)),
    ...report.phases.map((phase) => [
      `${paint.bold(`Phase ${phase.phase}`)} ${paint.dim(oneLine(phase.dir))}`,
      ...waveLines(phase, report),
      ...contextLines(phase),
    ]),
    errors.map((found) => renderDiagnostics([found], options)),
    [paint[report.ok ? 'green' : 'red'](counts) + (hidden > 0 ? ` --all shows ${plural(hidden, 'more remark')}.` : '')],
  );
}

export function renderFindings({ status, checks, gaps }: Omit<Findings, 'plans'>, options: ViewOptions = {}): string {
  const paint = painter(options);
  const room = widthOf(options) - 14;
  const marks = { verified: paint.green('✓'), failed: paint.red('✗'), human: paint.yellow('?') };
  const rows = checks.flatMap((check) => [
    [marks[check.status], check.subject, fit(check.text, room)],
    ...(check.status === 'verified' ? [] : [['', '', paint.dim(fit(check.evidence, room * 2))]]),
  ]);
  const verified = checks.filter((check) => check.status === 'verified').length;
  return paragraphs(
    table(rows),
    section(paint.bold('Gaps'), table(gaps.map(({ kind, fix }) => [kind, fit(fix, room)]))),
    [paint.bold(`${status}: ${verified}/${checks.length} must-haves verified.`)],
  );
}
