// The form in which a model writes plans. Ids, waves, file lists, complexity and markup are left to code.
import { z } from 'zod';
import { type Diagnostic, error } from '../../plan/diagnostics.js';
import { singleLine } from '../../text/format.js';
import type { ContextItem } from '../context.js';
import { phaseCriteria, traceCriteria } from '../criteria.js';
import { numbering, parsePlanId, sameId } from '../ids.js';
import { linkBetween } from '../must-haves.js';
import { cleanPath } from '../paths.js';
import { planPath, roadmapEntry } from '../project.js';
import { isCheckpoint, type PhasePlan, type PhaseTask, TASK_KINDS } from '../types.js';
import { cites } from '../words.js';
import type { Target } from './proposal.js';

const texts = z.array(z.string());
const line = z.string().transform(singleLine);
const lines = z.array(line);

// Small models put file names and prose here, which no code could be found to export.
const names = texts.transform((given) => given.flatMap((name) => /^([\w$]+)(?:\(.*\))?$/.exec(name.trim())?.[1] ?? []));

const taskSchema = z.object({
  id: z.string().optional().describe('Only when this replaces an existing task.'),
  name: line,
  type: z.enum(TASK_KINDS).default('auto'),
  truths: z
    .array(z.number().int())
    .default([])
    .describe("The numbers, from 1, of this plan's truths that it brings about."),
  criteria: texts.default([]).describe('Ids of the success criteria that its verify commands prove.'),
  decisions: texts.default([]).describe('Ids of the locked decisions that it carries out.'),
  choices: z
    .array(z.object({ id: line, choice: line }))
    .default([])
    .describe('Discretion areas that it settles.'),
  files: texts,
  action: texts.describe('Steps.'),
  verify: texts.describe('Shell commands; for a checkpoint, what the person does.'),
  done: line,
  options: lines.default([]).describe('For checkpoint:decision.'),
});

// Keys are in the order of the method, since a model writes them in order: truths, artifacts, key links, then tasks.
const planSchema = z.object({
  id: z.string(),
  objective: line,
  truths: lines,
  artifacts: z.array(
    z.object({
      path: z.string(),
      provides: line,
      exports: names.describe('Names of its functions, classes or constants.').default([]),
    }),
  ),
  keyLinks: z
    .array(
      z.object({
        from: line,
        to: line,
        pattern: z.string().describe('A regular expression for the import or call in the code of `from`.'),
      }),
    )
    .default([]),
  dependsOn: texts.default([]),
  provides: lines.default([]),
  consumes: lines.default([]),
  tasks: z
    .array(
      z.union([taskSchema, z.object({ keep: z.string().describe('The id of an existing task that stays as it is.') })]),
    )
    .min(1),
});

export const replySchema = z.object({ plans: z.array(planSchema).min(1).max(30) });
export type Reply = z.output<typeof replySchema>;

type GivenTask = z.output<typeof taskSchema>;

/** Models mix the two lists up, and the ids tell them apart. */
const citedBy = ({ criteria, decisions }: GivenTask, items: ContextItem[]): ContextItem[] =>
  items.filter(({ id }) => cites([...criteria, ...decisions].join(' '), id));

/** The user's words are copied in from `agreed`, so that they do not rest on the model's memory. */
function taskFrom(
  given: GivenTask,
  id: string,
  truths: string[],
  agreed: ContextItem[],
  before?: PhaseTask,
): PhaseTask {
  const steps = [...given.action, ...given.choices.map((it) => `For ${it.id}, the choice is: ${it.choice}`)];
  const action = steps.map((step, index) => `${index + 1}. ${step.trim().replace(/^\d+\.\s+/, '')}`).join('\n');
  const verify = given.verify.join('\n').trim();
  const files = given.files.map(cleanPath).filter(Boolean);
  const covers = [
    ...given.truths.flatMap((number) => truths[number - 1] ?? []),
    ...citedBy(given, agreed).map((item) => `${item.id}: ${item.text}`),
  ].join('\n');
  const byKind: Record<PhaseTask['kind'], Record<string, string>> = {
    auto: { read_first: before?.details['read_first'] ?? files.join('\n'), acceptance_criteria: given.done },
    tdd: { read_first: before?.details['read_first'] ?? files.join('\n'), acceptance_criteria: given.done },
    'checkpoint:human-verify': {
      'what-built': given.name,
      'how-to-verify': verify || action,
      'resume-signal': 'Approve, or reject with what is wrong.',
    },
    'checkpoint:human-action': {
      'what-needed': given.name,
      'how-to-do': action,
      'resume-signal': 'Approve when it is done.',
    },
    'checkpoint:decision': {
      decision: given.name,
      context: action,
      options: given.options.map((it) => `- ${it}`).join('\n'),
      'resume-signal': 'Choose one.',
    },
  };
  const details = { ...byKind[given.type], ...(covers && { covers }) };
  return {
    id,
    kind: given.type,
    name: given.name,
    files,
    action,
    verify: given.type.startsWith('checkpoint') ? '' : verify,
    done: given.done,
    model: before?.model,
    details,
  };
}

export interface Authoring {
  /** Existing plans that the reply may replace. Any other id in it is a new plan. */
  revisable: readonly PhasePlan[];
  discovery?: number;
  gapClosure?: boolean;
}

export function nextIds({ phase }: Pick<Target, 'phase'>): () => string {
  return numbering(
    phase.number,
    [...phase.plans, ...phase.summaries].flatMap(({ id }) => id ?? []),
  );
}

/** A likeness of words is all that a person's plan may offer. A model is asked to say which task proves what. */
export function uncitedCriteria({ project, phase }: Pick<Target, 'project' | 'phase'>): Diagnostic[] {
  return traceCriteria(project, phase)
    .filter(({ by }) => by !== 'text')
    .map(({ id, text }) =>
      error('uncovered-criterion', `No task proves the criterion ${id} ("${text}").`, {
        hint: `List ${id} in "criteria" of the task whose verify commands prove it, or add such a task.`,
      }),
    );
}

/** A task that is kept under a wrong id would otherwise vanish. */
export function unknownKeeps({ plans }: Reply, revisable: readonly PhasePlan[]): Diagnostic[] {
  const known = revisable.flatMap(({ tasks }) => tasks.map(({ id }) => id));
  const kept = plans.flatMap(({ tasks }) => tasks.flatMap((task) => ('keep' in task ? [task.keep] : [])));
  return kept
    .filter((id) => !known.includes(id))
    .map((id) => error('unknown-task', `There is no task ${id} to keep.`, { hint: 'Write the task out.' }));
}

export function plansFrom(
  reply: Reply,
  target: Target,
  { revisable, discovery, gapClosure = false }: Authoring,
): PhasePlan[] {
  const { project, phase } = target;
  const next = nextIds(target);
  const full = (id: string): string => parsePlanId(id, phase.number) ?? id;
  const entries = reply.plans.map((given, index) => {
    const isRepeat = reply.plans.slice(0, index).some((other) => full(other.id) === full(given.id));
    const before = isRepeat ? undefined : revisable.find(({ id }) => sameId(id, full(given.id)));
    return { given, before, id: before?.id ?? next() };
  });
  const existing = revisable.flatMap(({ tasks }) => tasks);
  const criteria = phaseCriteria(project, phase);
  const agreed = [...criteria, ...phase.context.decisions, ...phase.context.discretion];
  return entries.map(({ given, before, id }): PhasePlan => {
    let count = Math.max(
      0,
      ...(before?.tasks ?? []).map((task, index) => Number(/T(\d+)$/.exec(task.id)?.[1] ?? index + 1)),
    );
    const tasks = given.tasks.flatMap((task) => {
      const wanted = 'keep' in task ? task.keep : task.id;
      const own = before?.tasks.find((it) => it.id === wanted);
      const old = own ?? existing.find((it) => it.id === wanted);
      if ('keep' in task) return old ? [{ ...old, id: own?.id ?? `${id}-T${++count}` }] : [];
      return [taskFrom(task, own?.id ?? `${id}-T${++count}`, given.truths, agreed, old)];
    });
    const proved = criteria.filter(({ text }) => tasks.some(({ details }) => details['covers']?.includes(`: ${text}`)));
    const resolved = (entry: string): string =>
      entries.find((other) => other.given !== given && full(other.given.id) === full(entry))?.id ?? full(entry);
    const taskFiles = [...new Set(tasks.flatMap(({ files }) => files))];
    const ofNoTask = before?.files.filter((file) => !before.tasks.some(({ files }) => files.includes(file))) ?? [];
    return {
      file: planPath(project, phase, id),
      type: gapClosure ? 'bugfix' : 'feature',
      discovery,
      gapClosure,
      requirements: roadmapEntry(project, phase.number)?.requirements ?? [],
      ...before,
      id,
      objective: given.objective,
      dependsOn: [...new Set(given.dependsOn.map(resolved))],
      files: [...new Set([...taskFiles, ...ofNoTask])],
      autonomous: !tasks.some(isCheckpoint),
      truths: [...new Set([...given.truths, ...proved.map(({ text }) => text)])],
      artifacts: given.artifacts.map(({ path: written, provides, exports }) => {
        const path = cleanPath(written);
        return (
          before?.artifacts.find((old) => old.path === path) ?? {
            text: path,
            path,
            provides: provides || undefined,
            exports,
            contains: [],
          }
        );
      }),
      keyLinks: given.keyLinks.map(({ from, to, pattern }) => linkBetween({ from, to, pattern: pattern || undefined })),
      provides: given.provides,
      consumes: given.consumes,
      tasks,
    };
  });
}
