// Checks a phase's must-haves against the code, whatever its summaries say.
import { checkArtifact, checkLink, type CheckResult, checkUse, type Probe } from './artifacts.js';
import { cannotFail } from './commands.js';
import { tasksForArtifact, tasksForTruth } from './coverage.js';
import { traceCriteria } from './criteria.js';
import { verifyCommands } from './plan-reader.js';
import { findSummary, isFinished, type Phase, type Project, realPlans } from './project.js';
import { isCheckpoint, type PhasePlan, type PhaseTask, touchedFiles, workTasks } from './types.js';
import { newFailures } from './test-output.js';
import { isTest } from './yardsticks.js';
import { someOf } from '../text/format.js';
import type { Check, Findings, Gap } from './verification.js';

export interface Acceptance {
  /** The person who has checked whatever no rule can. */
  confirmedBy?: string;
  overrides?: Record<string, string>[];
  /** The project's own check, as it has just gone. */
  check?: { command: string; failed?: { names: string[]; evidence: string; isBlind?: boolean } };
}

type Inspected = CheckResult & Pick<Check, 'subject' | 'text'> & { plan?: string };
type Judge = (tasks: PhaseTask[]) => CheckResult;

export async function verifyPhase(
  project: Project,
  phase: Phase,
  probe: Probe,
  { confirmedBy, overrides = [], check: own }: Acceptance = {},
): Promise<Findings> {
  const plans = realPlans(phase);
  const checks = new Map<string, Check>();
  const gaps: Gap[] = [];
  const results = new Map<string, string | undefined>();
  const once: Probe = {
    ...probe,
    async run(commands) {
      const key = commands.join('\n');
      if (!results.has(key)) results.set(key, await probe.run(commands));
      return results.get(key);
    },
  };
  const inspected: Inspected[] = [];
  const judges = new Map<PhasePlan, Judge>();
  for (const plan of plans) {
    const { found, judge } = await inspect(plan, phase, once);
    inspected.push(...found.map((it) => ({ ...it, plan: plan.id })));
    judges.set(plan, judge);
  }
  const { found: checked, notes } = projectChecked(phase, own);
  inspected.push(...criteriaMet(project, phase, judges), ...unjudgedDecisions(phase), ...checked);
  for (const { subject, text, evidence, fault, doubt, plan } of inspected) {
    const key = `${subject} ${text}`;
    const override = overrides.find((it) => it['must_have'] === text);
    const check: Check = { subject, text, status: fault ? 'failed' : 'verified', evidence };
    if (doubt)
      Object.assign(
        check,
        confirmedBy === undefined ? { status: 'human' } : { evidence: `Confirmed by ${confirmedBy}.` },
      );
    if (override && (fault || doubt))
      Object.assign(check, { status: 'verified', evidence: `Accepted as it is: ${override['reason'] ?? evidence}` });
    // A gap plan repeats must-haves. A failure stands, and a proof settles a doubt.
    if (!checks.has(key) || checks.get(key)?.status === 'human' || check.status === 'failed') checks.set(key, check);
    const repeated = gaps.some((gap) => gap.evidence === fault?.evidence);
    if (!fault || override || repeated) continue;
    gaps.push({
      ...fault,
      mustHave: text,
      pendingPlan: plan === undefined || isFinished(phase, plan) ? undefined : plan,
    });
  }
  const open = [...checks.values()].some(({ status }) => status === 'human') ? 'human_needed' : 'passed';
  return {
    status: gaps.length > 0 ? 'gaps_found' : open,
    checks: [...checks.values()],
    gaps,
    plans: plans.map(({ id }) => id),
    notes,
  };
}

const codeFiles = (phase: Phase): string[] =>
  [...new Set(realPlans(phase).flatMap(touchedFiles))].filter((file) => !isTest(file));

/** What the roadmap and the interview promise, beyond what a plan has taken over as a truth. */
function criteriaMet(project: Project, phase: Phase, judges: Map<PhasePlan, Judge>): Inspected[] {
  const truths = new Set(
    realPlans(phase).flatMap((plan) => [
      ...plan.truths,
      ...[...plan.artifacts, ...plan.keyLinks].map(({ text }) => text),
    ]),
  );
  return traceCriteria(project, phase)
    .filter(({ text }) => !truths.has(text))
    .map(({ text, tasks, by }): Inspected => {
      const outcomes = [...judges].flatMap(([plan, judge]) => {
        const own = workTasks(plan).filter(({ id }) => tasks.includes(id));
        return own.length > 0 ? { ...judge(own), plan: plan.id } : [];
      });
      const weakest = outcomes.find(({ fault }) => fault) ?? outcomes.find(({ doubt }) => doubt) ?? outcomes[0];
      if (weakest && !weakest.fault && by === 'words')
        return {
          subject: 'truth',
          text,
          evidence: `No plan states it. ${tasks.join(', ')} only resembles it.`,
          doubt: true,
        };
      if (weakest) return { subject: 'truth', text, ...weakest };
      const evidence = `No plan takes up "${text}".`;
      const fix = `Bring it about, with a test that shows it: ${text}`;
      return { subject: 'truth', text, evidence, fault: { kind: 'missing', evidence, fix, files: codeFiles(phase) } };
    });
}

function unjudgedDecisions({ context, summaries }: Phase): Inspected[] {
  return [...context.decisions, ...context.constraints, ...context.deferred].flatMap(({ id, text }): Inspected[] => {
    const plans = summaries.filter(({ unjudged }) => unjudged.includes(id)).map((summary) => summary.id);
    const evidence = `The judge gave no usable answer on the diff of ${plans.join(', ')}.`;
    return plans.length > 0 ? [{ subject: 'truth', text: `${id} is respected: ${text}`, evidence, doubt: true }] : [];
  });
}

/** A failure is older than the phase if every plan met it. A gap plan is no witness, as it came after the others. */
function projectChecked(phase: Phase, check: Acceptance['check']): { found: Inspected[]; notes: string[] } {
  if (!check)
    return { found: [], notes: ['The project has no test command. Name one with --check, or with phases.check.'] };
  const { command, failed } = check;
  const subject = { subject: 'truth', text: `The phase breaks nothing that \`${command}\` checks` } as const;
  if (!failed) return { found: [{ ...subject, evidence: `\`${command}\` exits 0.` }], notes: [] };
  const witnesses = realPlans(phase)
    .filter(({ gapClosure }) => !gapClosure)
    .flatMap(({ id }) => findSummary(phase, id) ?? []);
  const isOld =
    witnesses.length > 0 &&
    witnesses.every((it) => newFailures(failed.names, it.check?.failedBefore ?? []).length === 0);
  if (isOld) {
    const evidence = `\`${command}\` fails, as it did before the phase: ${someOf(failed.names, 10)}.`;
    const blindly = {
      evidence: `${evidence} It shows no test that passes, and may hide new failures.`,
      doubt: true,
    } as const;
    return { found: [{ ...subject, ...(failed.isBlind ? blindly : { evidence }) }], notes: [evidence] };
  }
  const { evidence } = failed;
  const fault = {
    kind: 'failed',
    evidence,
    fix: `Make \`${command}\` pass.`,
    files: codeFiles(phase),
    command,
  } as const;
  return { found: [{ ...subject, evidence, fault }], notes: [] };
}

async function inspect(plan: PhasePlan, phase: Phase, probe: Probe): Promise<{ found: Inspected[]; judge: Judge }> {
  const found: Inspected[] = [];
  const failures = new Map<PhaseTask, CheckResult>();
  const automatic = workTasks(plan).filter((task) => !isCheckpoint(task) && verifyCommands(task).length > 0);
  for (const task of automatic) {
    const evidence = await probe.run(verifyCommands(task));
    if (evidence === undefined) continue;
    const fix = `Make the verify commands of task ${task.id} (${task.name}) pass.`;
    const files = task.files.length > 0 ? task.files : plan.files;
    failures.set(task, {
      evidence,
      fault: { kind: 'failed', evidence, fix, files, command: verifyCommands(task).join('\n') },
    });
  }

  const artifacts = [];
  for (const artifact of plan.artifacts)
    artifacts.push({ artifact, tasks: tasksForArtifact(artifact, plan), ...(await checkArtifact(artifact, probe)) });
  for (const { artifact, tasks, ...outcome } of artifacts) {
    const { fault } = outcome;
    // A command that fails for want of its file is the same gap, and is the best check that the gap is closed.
    for (const task of fault ? tasks.filter((it) => failures.has(it)) : []) {
      const isOnlyCause = artifacts.filter((other) => other.fault && other.tasks.includes(task)).length === 1;
      if (fault && isOnlyCause && tasks.length === 1)
        fault.command = [fault.command ?? [], verifyCommands(task)].flat().join('\n');
      failures.set(task, outcome);
    }
    const use = fault || outcome.doubt ? undefined : await checkUse(artifact, probe);
    const isLinked = plan.keyLinks.some(({ text }) => artifact.path !== undefined && text.includes(artifact.path));
    found.push({ subject: 'artifact', text: artifact.text, ...(isLinked ? outcome : (use ?? outcome)) });
  }
  for (const link of plan.keyLinks) found.push({ subject: 'link', text: link.text, ...(await checkLink(link, probe)) });

  const { approved = [], idle = [] } = findSummary(phase, plan.id) ?? {};
  const judge: Judge = (tasks) => {
    const failure = tasks.map((task) => failures.get(task)).find(Boolean);
    if (failure) return failure;
    const unseen = tasks.find((task) => task.kind === 'checkpoint:human-verify' && !approved.includes(task.id));
    if (unseen) return { evidence: `No approval of checkpoint ${unseen.id} is recorded.`, doubt: true };
    const proving = tasks
      .filter((task) => automatic.includes(task) && !verifyCommands(task).every(cannotFail) && !idle.includes(task.id))
      .map(({ id }) => id);
    if (proving.length > 0) return { evidence: `The verify commands of ${proving.join(', ')} exit 0.` };
    const passed = tasks.find(({ id }) => approved.includes(id));
    if (passed) return { evidence: `A person approved ${passed.id}.` };
    const vain = tasks.find(({ id }) => idle.includes(id));
    const evidence = vain ? `The verify commands of ${vain.id} passed without the work too.` : 'No command proves it.';
    return { evidence, doubt: true };
  };
  const claimed = new Set<CheckResult['fault']>(found.map(({ fault }) => fault));
  for (const text of plan.truths) {
    const outcome = judge(tasksForTruth(text, plan));
    claimed.add(outcome.fault);
    found.push({ subject: 'truth', text, ...outcome });
  }
  // A failing task is a gap even if no truth rests on it, and a plan with no must-haves is not an empty pass.
  const bare = found.length === 0;
  for (const task of workTasks(plan).filter(
    (it) => bare || (failures.has(it) && !claimed.has(failures.get(it)?.fault)),
  )) {
    found.push({ subject: 'truth', text: task.done || task.name || task.id, ...judge([task]) });
  }
  if (found.length === 0)
    found.push({
      subject: 'truth',
      text: `Plan ${plan.id} is carried out`,
      evidence: 'It has no must-have and no task.',
      doubt: true,
    });
  return { found, judge };
}
