import { z } from 'zod';
import { errorsIn } from '../../plan/diagnostics.js';
import { clip, type Json } from '../../plan/json.js';
import { type Metadata, metadataSchema } from '../../plan/published.js';
import { checkPlan } from '../pipeline.js';
import { describeFaults, section } from '../planner/model/prompt.js';
import { settled } from '../planner/model/settled.js';
import { draftOf, planOf, writeTasks, type Written } from '../planner/model/write.js';
import type { Goal, Planner, PlanningContext } from '../planner/planner.js';

const APPROACHES = {
  direct: 'Write the most direct plan.',
  parallel: 'Write the plan that finishes soonest, with as much as possible side by side.',
  careful: 'Write the most careful plan: look things up before acting on them, and prefer tools that only read.',
};

type Alternative = NonNullable<Metadata['alternatives']>[number];

// A repair mends the chosen candidate, and still shows the others.
const memoSchema = z.object({ metadata: metadataSchema });
const withMetadata = ({ memo }: Written, metadata: Metadata): Json => Object.assign({ metadata }, memo) as Json;

interface Candidate {
  approach: string;
  written: Written;
  problems: Written['diagnostics'];
  errors: number;
  calls: Set<string>;
  costUsd: number;
  seconds: number;
}

function scored(approach: string, written: Written, goal: Goal, { catalog }: PlanningContext): Candidate {
  const checked = written.tasks && checkPlan(planOf(goal, written.tasks), catalog);
  const problems = [...written.diagnostics, ...(checked?.diagnostics ?? [])].filter((one) => one.severity !== 'info');
  return {
    approach,
    written,
    problems,
    errors: errorsIn(problems).length,
    calls: new Set(written.tasks?.map((task) => task.tool ?? task.type)),
    costUsd: checked?.plan?.estimate?.costUsd.expected ?? 0,
    seconds: checked?.plan?.estimate?.seconds.expected ?? 0,
  };
}

/** Doing less is always cheaper, so leaving out what most candidates do counts before cost does. */
function ranked(candidates: Candidate[], first: Candidate[]): Candidate[] {
  const agreed = [...new Set(first.flatMap(({ calls }) => [...calls]))].filter(
    (call) => first.filter(({ calls }) => calls.has(call)).length * 2 > first.length,
  );
  const omitted = ({ calls }: Candidate): number => agreed.filter((call) => !calls.has(call)).length;
  return candidates.toSorted(
    (a, b) =>
      Number(!a.written.tasks) - Number(!b.written.tasks) ||
      a.errors - b.errors ||
      omitted(a) - omitted(b) ||
      a.problems.length - b.problems.length ||
      a.costUsd - b.costUsd ||
      a.seconds - b.seconds,
  );
}

async function refine(best: Candidate, goal: Goal, context: PlanningContext): Promise<Candidate> {
  const warnings = section(
    'Warnings',
    best.problems.map(({ message }) => `- ${message}`),
  );
  const feedback =
    best.errors > 0
      ? describeFaults(best.problems)
      : `That plan is valid. It should cost $${best.costUsd.toFixed(4)} and take ${Math.ceil(best.seconds)} s. ${warnings}\nMake it cheaper or faster if you can, leaving nothing of the goal out, and reply again in full.`;
  const repair = { round: 1, memo: best.written.memo, diagnostics: best.problems };
  return scored(
    `${best.approach}, refined`,
    await writeTasks(goal, { ...context, repair }, { feedback }),
    goal,
    context,
  );
}

function alternative({ approach, written, errors, calls, costUsd, seconds }: Candidate): Alternative {
  const summary = clip(`${approach}: ${[...calls].join(', ') || 'no plan'}`, 200);
  return { summary, tasks: written.tasks?.length ?? 0, costUsd, seconds, errors };
}

/** Three candidates are written at once and scored by the validator and the estimator; the best is refined. */
export const treeSearchPlanner: Planner = {
  name: 'tree-search',
  async create(goal, context) {
    const earlier = memoSchema.safeParse(context.repair?.memo).data;
    if (earlier) {
      const written = await writeTasks(goal, context);
      return { ...draftOf(goal, written, earlier), memo: withMetadata(written, earlier.metadata) };
    }
    const first = await settled(
      Object.entries(APPROACHES).map(async ([approach, ask], index) =>
        scored(approach, await writeTasks(goal, context, { ask, temperature: index === 0 ? 0 : 0.7 }), goal, context),
      ),
    );
    const [leader] = ranked(first, first) as [Candidate];
    if (leader.written.final) return leader.written;
    const [best = leader, ...others] = ranked([...first, await refine(leader, goal, context)], first);
    const metadata = {
      notes: [`Of ${others.length + 1} candidates, "${best.approach}" scored best.`],
      alternatives: others.map(alternative),
    };
    return { ...draftOf(goal, best.written, { metadata }), memo: withMetadata(best.written, metadata) };
  },
};
