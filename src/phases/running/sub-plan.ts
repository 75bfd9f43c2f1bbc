// One plan of a phase as tasks: open a worktree, have each task done and checked, and merge.
import { posix } from 'node:path';
import { DEFAULTS } from '../../plan/defaults.js';
import { literal, outputTemplate } from '../../plan/expressions/index.js';
import { sha256 } from '../../plan/hash.js';
import { type Json, jsonCopy, type JsonObject } from '../../plan/json.js';
import type { Task } from '../../plan/schema.js';
import { agentPrompt, checkpointText, FAILED_CHECK, planPrompt, type Stage } from '../briefing.js';
import { rateComplexity } from '../complexity.js';
import { tasksForArtifact } from '../coverage.js';
import { planGraph } from '../graph.js';
import { covers, isGlob, leavesProject } from '../paths.js';
import { decisionOptions, verifyCommands } from '../plan-reader.js';
import type { Target } from '../planning/proposal.js';
import { realPlans, summaryPath } from '../project.js';
import { isCheckpoint, type PhasePlan, type PhaseTask, taskText, workTasks } from '../types.js';
import type { RunSettings } from './settings.js';

export const safeName = (text: string): string =>
  text
    .replace(/[^A-Za-z\d.-]+/g, '-')
    .replace(/\.(?!\d)/g, '-')
    .slice(0, 60);
export const data = (values: Record<string, unknown>): JsonObject => literal(jsonCopy(values)) as JsonObject;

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
export function tasksToRun(plan: PhasePlan): PhaseTask[] {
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

export function subPlan(target: Target, plan: PhasePlan, settings: RunSettings): JsonObject {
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
