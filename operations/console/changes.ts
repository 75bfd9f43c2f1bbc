// How a page learns that it should read again. One request waits for each tab, and all tabs share the looking.
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { summaryOf } from '../../src/client/list.js';
import { sha256 } from '../../src/plan/hash.js';
import { type Context, operation } from '../operation.js';
import { countOpenRuns, countQuestions, findRuns } from './listing.js';
import { PAGE } from './lists.js';
import { Moment, recent } from './moment.js';

const WAIT_MS = 15_000;
const LOOK_MS = 100;

const looks = recent({ max: 1000, ttl: WAIT_MS });

const topic = z.union([z.enum(['runs', 'questions']), z.strictObject({ run: z.string() })]);

export type Topic = z.output<typeof topic>;

async function stampOf(about: Topic, context: Context): Promise<string> {
  if (typeof about === 'object') return (await Moment.of(about.run, context)).stamp;
  const { session } = await context.client();
  async function firstPage(): Promise<unknown[]> {
    const page: unknown[] = [];
    for await (const info of findRuns(session, { state: about === 'runs' ? undefined : 'waiting' }, PAGE)) {
      if (page.push(summaryOf(info)) >= PAGE) break;
    }
    return page;
  }
  const count = about === 'runs' ? countOpenRuns(session) : countQuestions(session);
  return sha256(JSON.stringify(await Promise.all([firstPage(), count])));
}

export const changes = operation({
  description: 'A stamp of a run or a list, once it differs from `since` or a quarter of a minute has passed.',
  role: 'viewer',
  input: z.strictObject({ topic, since: z.string().optional() }),
  async handle({ topic: about, since }, context) {
    const { taskQueue } = (await context.client()).session;
    const deadline = Date.now() + WAIT_MS;
    for (;;) {
      const tick = String(Math.floor(Date.now() / LOOK_MS));
      const stamp = await looks(JSON.stringify([taskQueue, about]), tick, () => stampOf(about, context));
      if (stamp !== since || Date.now() > deadline || context.isOver?.()) return { stamp };
      await sleep(LOOK_MS);
    }
  },
});
