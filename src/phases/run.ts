// A phase as an ordinary plan: one sub-plan for each of its plans, holding that plan's files while it runs.
import { posix } from 'node:path';
import type { Draft } from '../engine/planner/planner.js';
import type { Code } from '../plan/codes.js';
import { DEFAULTS } from '../plan/defaults.js';
import { type Diagnostic, hasErrors, warning } from '../plan/diagnostics.js';
import { literal, outputTemplate } from '../plan/expressions/index.js';
import { sha256 } from '../plan/hash.js';
import { type Json, jsonCopy, type JsonObject } from '../plan/json.js';
import type { Task } from '../plan/schema.js';
import { plural } from '../text/format.js';
import { agentPrompt, checkpointText, FAILED_CHECK, planPrompt, type Stage } from './briefing.js';
import { checkProject } from './check/index.js';
import { rateComplexity } from './complexity.js';
import { tasksForArtifact } from './coverage.js';
import { isSatisfied, planGraph } from './graph.js';
import { covers, fixedPart, isGlob, leavesProject } from './paths.js';
import { decisionOptions, verifyCommands } from './plan-reader.js';
import { Workbench } from './planning/mechanical.js';
import type { Target } from './planning/proposal.js';
import { isFinished, realPlans, summaryPath } from './project.js';
import { isCheckpoint, type PhasePlan, type PhaseTask, taskText, touchedFiles, workTasks } from './types.js';

export interface RunSettings {
  agent: string;
  /** The branch that the work is merged into. */
  branch: string;
  /** Set when that is not the checkout's branch: the commit at which it starts, if it is new. */
  from?: string;
  /** The project's own check, in place of the worker's. */
  check?: string;
  repairs?: number;
  /** The model that reads each diff against CONTEXT. */
  judge?: string;
  /** Shell text that prepares each new worktree. */
  setup?: string;
  /** Seconds for a task's verify commands, and for `setup`. */
  timeout?: number;
  maxParallel?: number;
}

/** The engine orders plans and keeps their files apart by itself, so these cannot break its run. */
const HANDLED = new Set<Code>(['wave-order', 'file-conflict']);
const WORTH_SAYING = new Set<Code>([
  'unknown-dependency',
  'uncovered-decision',
  'deferred-planned',
  'verify-cannot-fail',
  'outside-project',
]);

const safeName = (text: string): string =>
  text
    .replace(/[^A-Za-z\d.-]+/g, '-')
    .replace(/\.(?!\d)/g, '-')
    .slice(0, 60);
const data = (values: Record<string, unknown>): JsonObject => literal(jsonCopy(values)) as JsonObject;

/** For git, beside the commands' own time. */
const MARGIN_SECONDS = 60;

/** Merges take turns. Each may set up four times, and run the check and each task's commands twice. */
export const mergeTimeout = (seconds: number, plans: number, tasks = 0): number =>
  (6 * plans + 2 * tasks) * seconds + MARGIN_SECONDS;

/** A template for why the step failed in an earlier run, to end a prompt with. */
export function earlierFailure(key: string): string {
  const [name, heading] = [key, `\n${FAILED_CHECK}\n`].map((text) => JSON.stringify(text));
  return `\${{ ${name} in tasks.open.output.failures ? ${heading} + tasks.open.output.failures[${name}] : "" }}`;
}

/** A plan written as prose is given to the agent whole. */
function tasksToRun(plan: PhasePlan): PhaseTask[] {
  const whole = {
    id: `${plan.id}-T1`,
    kind: 'auto',
    name: plan.objective,
    files: plan.files,
    verify: '',
    done: plan.truths.join('\n'),
    details: {},
  } as const;
  return workTasks(plan).length > 0 ? workTasks(plan) : [{ ...whole, action: plan.source?.head ?? '' }];
}

function subPlan(target: Target, plan: PhasePlan, settings: RunSettings): JsonObject {
  const { dir, phase, dialect, project } = target;
  const { agent, branch, from, setup, timeout, repairs, judge } = settings;
  const seconds = timeout ?? DEFAULTS.timeoutSeconds;
  const own = safeName(`${plan.id}-${posix.basename(phase.dir).replace(/^[\d.]+-/, '')}`);
  // Work for one branch is not taken up by a run for another.
  const place = { dir, branch, from, name: from === undefined ? own : `${own}-${sha256(branch).slice(0, 6)}` };
  const repairing = data({ repairs, seconds });
  const summaries = planGraph(project)
    .dependenciesOf(plan)
    .flatMap((it) => (it.plan && it.phase ? [summaryPath(it.phase, it.plan, dialect)] : []));
  const tasks: Task[] = [
    {
      taskId: 'open',
      name: 'Open a worktree',
      type: 'tool',
      tool: 'phase_open',
      timeout,
      inputs: data({ ...place, setup, summaries }),
    },
  ];
  const add = (task: Task): void =>
    void tasks.push({ ...task, dependsOn: tasks.slice(-1).map(({ taskId }) => taskId) });
  const work = tasksToRun(plan);
  const automatic = work.filter((task) => !isCheckpoint(task));
  const answers: Json[] = [];
  const results: Json[] = [];
  // Work that follows a choice is not taken over from an earlier run, where the choice may have been another.
  let resumable = true;

  for (const [index, task] of work.entries()) {
    const id = `T${index + 1}`;
    const commands =
      task.kind === 'checkpoint:human-verify' || task.kind === 'checkpoint:decision' ? [] : verifyCommands(task);
    const result: JsonObject = { id: literal(task.id) };
    const steps: Json[] = [];
    const stageKey = (stage: Stage): string => `${safeName(task.id)}:${stage}:${sha256(taskText(task)).slice(0, 8)}`;
    const check = (taskId: string, stage: Stage, agentsPart: JsonObject = {}): void => {
      const promises = stage !== 'red' && !isCheckpoint(task);
      const files = task.files.filter(
        (file) => promises && !isGlob(file) && !leavesProject(file) && plan.files.some((entry) => covers(entry, file)),
      );
      const lastFor = (tasksOf: PhaseTask[]): PhaseTask | undefined =>
        tasksOf.findLast((it) => automatic.includes(it)) ?? automatic.at(-1);
      const artifacts = plan.artifacts.filter(
        (artifact) => promises && lastFor(tasksForArtifact(artifact, plan)) === task,
      );
      const change = plan.gapClosure ? 'fix' : 'feat';
      const subject = `${stage === 'red' ? 'test' : change}(${plan.id}): ${task.name || task.id}`;
      const inputs = data({
        ...place,
        task: task.id,
        key: stageKey(stage),
        resumable: resumable && !isCheckpoint(task),
        red: stage === 'red',
        commands,
        files,
        artifacts,
        subject,
      });
      const name = stage === 'red' ? 'See the tests fail, and commit them' : 'Verify and commit';
      // Reading the worktree's path keeps the check from being skipped along with an agent that has nothing left to do.
      add({
        taskId,
        name,
        type: 'tool',
        tool: 'phase_check',
        timeout: 2 * seconds + MARGIN_SECONDS,
        inputs: { ...inputs, ...repairing, ...agentsPart, cwd: outputTemplate('open', '.cwd') },
      });
      steps.push(outputTemplate(taskId));
    };
    const gate = (taskId: string): void => {
      const { question, particulars } = checkpointText(task);
      const prompt = literal(question);
      const context = `${literal(particulars)}\nThe work is in ${outputTemplate('open', '.cwd')}`.trim();
      const options = task.kind === 'checkpoint:decision' ? decisionOptions(task) : [];
      if (options.length > 0)
        add({
          taskId,
          name: task.name,
          type: 'decision',
          inputs: { question: prompt, options: literal(options), by: 'person', context },
        });
      else add({ taskId, name: task.name, type: 'approval', inputs: { prompt, data: context } });
      Object.assign(
        result,
        options.length > 0
          ? { choice: outputTemplate(taskId, '.choice') }
          : { approvedBy: outputTemplate(taskId, '.by') },
      );
      answers.push({
        checkpoint: literal(task.name),
        answer: outputTemplate(taskId, options.length > 0 ? '' : '.comment'),
      });
      resumable &&= task.kind !== 'checkpoint:decision';
    };

    if (isCheckpoint(task)) {
      gate(id);
      check(`${id}-check`, 'whole');
    }
    const stages: Stage[] = task.kind === 'tdd' && commands.length > 0 ? ['red', 'green'] : ['whole'];
    for (const stage of isCheckpoint(task) ? [] : stages) {
      const taskId = stage === 'whole' ? id : `${id}-${stage}`;
      const context = {
        earlierPlans: outputTemplate('open', '.earlier'),
        ...(answers.length > 0 && { checkpoints: [...answers] }),
      };
      const complexity = task.complexity ?? rateComplexity(task, plan.dependsOn.length);
      const goal = literal(agentPrompt(target, plan, task, stage));
      const inputs = { ...data({ model: task.model }), goal, context };
      add({
        taskId,
        name: task.name || undefined,
        type: 'agent',
        agent,
        // Whatever an interrupted agent did stays in its own worktree, where the next attempt finds it.
        idempotent: true,
        complexity,
        when: resumable ? `\${{ !(${JSON.stringify(stageKey(stage))} in tasks.open.output.done) }}` : undefined,
        inputs: {
          ...inputs,
          goal: goal + earlierFailure(stageKey(stage)),
          cwd: outputTemplate('open', '.cwd'),
        },
      });
      check(`${taskId}-check`, stage, { author: { agent, complexity, inputs }, said: outputTemplate(taskId) });
    }
    // With no command to run, only a person can say that it is done.
    if (!isCheckpoint(task) && commands.length === 0) gate(`${id}-confirm`);
    results.push({ ...result, steps, commands: commands.length });
  }

  const record = {
    phase: phase.number,
    file: plan.file,
    text: plan.source?.text,
    dialect,
    summary: summaryPath(phase, plan, dialect),
    check: settings.check,
    setup,
    judge,
    agreed: [
      ...[...phase.context.decisions, ...phase.context.constraints].map(({ id, text }) => ({ id, text })),
      ...phase.context.deferred.map(({ id, text }) => ({ id, text: `Not to be built now: ${text}` })),
    ],
    author: { agent, complexity: 'medium', inputs: { goal: planPrompt(target, plan) } },
  };
  add({
    taskId: 'merge',
    name: `Check the whole, merge it into ${branch}, and write the summary`,
    type: 'tool',
    tool: 'phase_merge',
    timeout: mergeTimeout(seconds, realPlans(phase).length, realPlans(phase).flatMap(workTasks).length),
    inputs: {
      ...data({ ...place, ...record }),
      ...repairing,
      tasks: results,
      startedAt: outputTemplate('open', '.startedAt'),
    },
  });
  return jsonCopy({
    tasks,
    outputs: Object.fromEntries(
      ['summary', 'undeclared', 'issues'].map((key) => [key, outputTemplate('merge', `.${key}`)]),
    ),
  });
}

function obstacles({ project, phase, dir }: Target, open: PhasePlan[]): Diagnostic[] {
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

/** `edited` lists the files with changes that the user has not committed. */
export function phaseRunDraft(target: Target, settings: RunSettings, edited: readonly string[] = []): Draft {
  const { project, phase } = target;
  const open = realPlans(phase).filter(({ id }) => !isFinished(phase, id));
  const diagnostics = open.length > 0 ? obstacles(target, open) : [];
  if (hasErrors(diagnostics)) return { diagnostics, final: true };
  for (const plan of open) {
    const clashing = edited.filter((file) => touchedFiles(plan).some((entry) => covers(entry, file)));
    if (clashing.length === 0) continue;
    const hint = 'Commit them first: the agent does not see them, and the merge stops rather than touch them.';
    diagnostics.push(
      warning(
        'uncommitted-edits',
        `Plan ${plan.id} changes ${clashing.join(', ')}, where you have uncommitted edits.`,
        { hint },
      ),
    );
  }
  // Where only their waves say which of two plans takes a shared file first, that order is kept.
  const bench = new Workbench(project, phase, open, () => true).orderSharedFiles(
    (earlier, later) => earlier.wave !== later.wave,
  );
  const graph = bench.graph();
  const tasks = open.map((plan, index): Task => {
    const needed = graph
      .dependenciesOf(bench.phase.plans[index] ?? plan)
      .filter((it) => it.plan && it.phase === bench.phase);
    return {
      taskId: safeName(plan.id),
      name: plan.objective || undefined,
      type: 'workflow',
      dependsOn: needed.map(({ id }) => safeName(id)),
      files: [...new Set(touchedFiles(plan).map(fixedPart))],
      inputs: { plan: subPlan(target, plan, settings) },
    };
  });
  const outputs = Object.fromEntries(tasks.map(({ taskId }) => [taskId, outputTemplate(taskId)]));
  if (settings.from !== undefined && tasks.length > 0) {
    const inputs = data({ dir: target.dir, phase: phase.dir, branch: settings.branch });
    const dependsOn = tasks.map(({ taskId }) => taskId);
    tasks.push({
      taskId: 'describe',
      name: 'Describe the branch',
      type: 'tool',
      tool: 'phase_describe',
      dependsOn,
      inputs,
    });
    outputs['pullRequest'] = outputTemplate('describe');
  }
  const skipped = realPlans(phase).filter((plan) => !open.includes(plan));
  const notes = [
    ...skipped.map(({ id }) => `Plan ${id} has a complete summary, and is not run again.`),
    ...bench.notes,
  ];
  const execution = { onFailure: 'continue', maxParallel: settings.maxParallel } as const;
  return { plan: { goal: `Run phase ${phase.number}`, execution, tasks, outputs, metadata: { notes } }, diagnostics };
}

/** What a run would do, as lines to read. */
export function rehearsal({ phase }: Target, { plan }: Draft, settings: RunSettings): string[] {
  const { agent, branch, check, setup, repairs, judge } = settings;
  const lines = realPlans(phase).flatMap((one) => {
    const planned = plan?.tasks.find(({ taskId }) => taskId === safeName(one.id));
    if (!planned) return [];
    const after = planned.dependsOn?.length ? ` (after ${planned.dependsOn.join(', ')})` : '';
    const steps = tasksToRun(one).flatMap((task) => [
      `  ${task.id} ${task.name}${task.kind === 'auto' ? '' : ` [${task.kind}]`}${task.files.length > 0 ? `: ${task.files.join(', ')}` : ''}`,
      ...(task.kind === 'checkpoint:human-verify' || task.kind === 'checkpoint:decision'
        ? []
        : verifyCommands(task)
      ).map((command) => `    $ ${command}`),
    ]);
    return [`Plan ${one.id}${after} ${one.objective}`, ...steps];
  });
  if (lines.length === 0) return plan?.metadata?.notes ?? [];
  return [
    ...lines,
    ...(plan?.metadata?.notes ?? []),
    `Agent: ${agent}, with up to ${plural(repairs ?? 0, 'repair')} for each failed check`,
    ...(setup === undefined ? [] : [`Setup: ${setup}`]),
    `Check before each merge: ${check ?? 'none, as the project has no test command'}`,
    ...(phase.context.decisions.length > 0
      ? [`Judge of the locked decisions: ${judge ? `the model "${judge}"` : 'none'}`]
      : []),
    `Merged into: ${branch}`,
  ];
}
