// The pages that go across runs.
import pLimit from 'p-limit';
import { z } from 'zod';
import type { RunSummary } from '../../client.js';
import type { Execution } from '../../src/client/ended.js';
import { summaryOf } from '../../src/client/list.js';
import type { Waiting } from '../../src/contract/status.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { count } from '../fields.js';
import { type Context, operation } from '../operation.js';
import { countQuestions, findRuns, RUN_FILTERS, withoutRetried } from './listing.js';
import { Moment } from './moment.js';

export type ListedQuestion = Waiting & { runId: string; goal: string; startedAt: string };

export const offset = z.number().int().nonnegative().default(0);
export const search = z.string().max(200).optional();
export const PAGE = 50;

const RUNS_AT_ONCE = 8;
/** How many questions one request looks through for those that are the viewer's. */
const MOST_SIFTED = 500;

export const runs = operation({
  description: 'A page of runs. `next` is the offset of the page after it.',
  role: 'viewer',
  input: z.strictObject({
    state: z.enum(RUN_FILTERS).optional(),
    search,
    hours: count.max(100_000).optional(),
    offset,
  }),
  async handle({ offset: from, ...filter }, context): Promise<{ items: RunSummary[]; next?: number }> {
    const { session } = await context.client();
    const end = from + PAGE;
    const found: Execution[] = [];
    for await (const info of findRuns(session, filter, end + 10)) if (found.push(info) > end) break;
    const page = found.slice(from, end);
    const items = filter.state ? await withoutRetried(session, page) : page;
    return { items: items.map(summaryOf), next: found.length > end ? end : undefined };
  },
});

interface Share {
  run: RunSummary;
  offset: number;
  limit: number;
}

/** Which runs hold the questions in this range. The list says how many each has, so no other run is asked. */
async function sharesOf(context: Context, words: string | undefined, from: number, size: number): Promise<Share[]> {
  const { session } = await context.client();
  const shares: Share[] = [];
  let passed = 0;
  for await (const info of findRuns(session, { state: 'waiting', search: words }, from + size)) {
    const run = summaryOf(info);
    const [start, end] = [Math.max(0, from - passed), Math.min(run.waiting, from + size - passed)];
    if (start < end) shares.push({ run, offset: start, limit: end - start });
    passed += run.waiting;
    if (passed >= from + size) break;
  }
  return shares;
}

async function questionsIn({ run, ...page }: Share, context: Context): Promise<ListedQuestion[]> {
  try {
    const { items } = await (await Moment.of(run.id, context)).questions(page);
    return items.map((question) => ({ ...question, runId: run.id, goal: run.goal, startedAt: run.startedAt }));
  } catch (thrown) {
    // The list lags behind a run that has been deleted.
    if (thrown instanceof PlanwrightError && thrown.code === 'unknown-run') return [];
    throw thrown;
  }
}

export const questions = operation({
  description: 'A page of open questions, the newest run first. `next` is the offset of the page after it.',
  role: 'viewer',
  input: z.strictObject({
    search,
    run: z.string().optional().describe("Only this run's."),
    named: z.array(z.string()).optional().describe('Only those that name one of these as an approver.'),
    offset,
    limit: count.max(MOST_SIFTED).default(25),
  }),
  async handle({ search: words, run, named, offset: from, limit }, context) {
    const size = named ? MOST_SIFTED : limit;
    // One more than is shown tells whether there is a next page.
    const shares =
      run === undefined
        ? await sharesOf(context, words, from, size + 1)
        : [{ run: summaryOf((await Moment.of(run, context)).execution), offset: from, limit: size + 1 }];
    const found = (await pLimit(RUNS_AT_ONCE).map(shares, (share) => questionsIn(share, context))).flat();
    const listed = run === undefined ? shares.reduce((sum, share) => sum + share.limit, 0) : found.length;
    const isWanted = ({ approvers = [] }: Waiting): boolean => !named || approvers.some((name) => named.includes(name));
    const items = found.slice(0, size).filter(isWanted).slice(0, limit);
    const read = items.length === limit ? found.indexOf(items.at(-1)!) + 1 : size;
    return { items, next: listed > read ? from + read : undefined };
  },
});

export const questionCount = operation({
  description: 'How many questions are open.',
  role: 'viewer',
  input: z.strictObject({}),
  handle: async (_, context) => countQuestions((await context.client()).session),
});
