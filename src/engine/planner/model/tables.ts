// The connections' tables as a model is shown them, and what the databases say to the queries that it writes.
import { type Diagnostic, error, messageOf, warning } from '../../../plan/diagnostics.js';
import { PlanwrightError } from '../../../plan/failure.js';
import { clip } from '../../../plan/json.js';
import type { Task } from '../../../plan/schema.js';
import { database, QUERY_CODES } from '../../../plan/task-types/database.js';
import { searchTerms } from '../../../text/terms.js';
import { indexKeywords, keywordScores } from '../../memory/bm25.js';
import { writes } from '../../traits.js';
import type { Goal, PlanningContext, Surroundings } from '../planner.js';
import { whyNot } from './look.js';
import { section } from './prompt.js';
import type { Detail } from './signature.js';

const TABLES: Record<Detail, { count: number; length: number }> = {
  brief: { count: 8, length: 300 },
  full: { count: 60, length: 1500 },
};

type Table = Awaited<ReturnType<Surroundings['tables']>>[number];

async function scoredTables(goal: Goal, { surroundings }: PlanningContext): Promise<(Table & { score: number })[]> {
  const tables = (await surroundings?.tables()) ?? [];
  const described = tables.map(({ connection, name, columns }) => ({
    name: `${connection} ${name}`,
    description: columns.join(', '),
  }));
  const scores = keywordScores(indexKeywords(described), tables.length, searchTerms(goal.text));
  return tables.map((table, at) => ({ ...table, score: scores[at]! }));
}

/** Whether the goal has a word of some table's or column's name. */
export async function speaksOfTables(goal: Goal, context: PlanningContext): Promise<boolean> {
  return (await scoredTables(goal, context)).some(({ score }) => score > 0);
}

/** Those most like the goal, where not all fit. A small model joins all that it sees, so it is spared the unrelated. */
export async function describeTables(goal: Goal, context: PlanningContext, detail: Detail): Promise<string> {
  const tables = await scoredTables(goal, context);
  const related = tables.filter(({ score }) => score > 0);
  const wanted = detail === 'brief' && related.length > 0 ? related : tables;
  const { count, length } = TABLES[detail];
  const best = new Set(wanted.toSorted((a, b) => b.score - a.score).slice(0, count));
  const shown = wanted.filter((table) => best.has(table));
  // A small model copies a connection before a table's name, or columns in brackets after it, into its query.
  const sections = [...new Set(shown.map(({ connection }) => connection))].map((connection) =>
    section(
      `Tables of the connection "${connection}"`,
      shown
        .filter((table) => table.connection === connection)
        .map(({ name, columns }) => `${name}, with the columns ${clip(columns.join(', '), length)}`),
    ),
  );
  return [...sections, ...(wanted.length > count ? [`and ${wanted.length - count} more`] : [])].join('\n');
}

/** What the database has against a query that it is asked only to explain. One that is down has nothing against it. */
async function objectionTo(task: Task, goal: Goal, context: PlanningContext): Promise<string | undefined> {
  const { connection, query, params = [] } = database.inputs.safeParse(task.inputs).data ?? {};
  if (task.type !== database.name || connection === undefined) return undefined;
  const inputs = { connection, query: `explain ${query}`, params: params.map(() => null) };
  const trial: Task = { taskId: task.taskId, type: task.type, inputs };
  if (whyNot(trial, goal, context) !== undefined) return undefined;
  try {
    await context.surroundings?.read(trial);
    return undefined;
  } catch (thrown) {
    const { cause } = thrown as Error;
    const isLasting = cause instanceof PlanwrightError && cause.code === QUERY_CODES.failed && !cause.retryable;
    return isLasting ? messageOf(thrown) : undefined;
  }
}

/** Told only what is wrong, a small model writes a longer query with the same fault. */
async function plainQueryFor({ inputs }: Task, goal: Goal, context: PlanningContext): Promise<string | undefined> {
  const [best] = (await scoredTables(goal, context))
    .filter(({ connection, score }) => connection === inputs?.['connection'] && score > 0)
    .toSorted((a, b) => b.score - a.score);
  return best && `Use the query "select * from ${best.name}", and add no more than the goal states.`;
}

/** The model gets one chance to mend a query. It may know better: a task that is not among these may make the table. */
export async function refusedQueries(
  tasks: Task[],
  goal: Goal,
  context: PlanningContext,
  detail: Detail,
): Promise<Diagnostic[]> {
  const firstWrite = tasks.findIndex((task) => writes(task, context.catalog));
  const wasTold = context.repair?.diagnostics.some(({ code }) => code === QUERY_CODES.failed);
  const report = wasTold ? warning : error;
  const found = tasks.slice(0, firstWrite === -1 ? undefined : firstWrite).map(async (task) => {
    const objection = await objectionTo(task, goal, context);
    if (objection === undefined) return [];
    const hint = detail === 'brief' && !wasTold ? await plainQueryFor(task, goal, context) : undefined;
    return report(QUERY_CODES.failed, objection, { taskId: task.taskId, hint });
  });
  return (await Promise.all(found)).flat();
}
