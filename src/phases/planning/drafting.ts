// Asks the planner for a reply: the first time after it has read the code, and in a repair with what it read.
import { z } from 'zod';
import type { Model } from '../../engine/model.js';
import type { PlanningContext } from '../../engine/planner/planner.js';
import { askFor } from '../../engine/structured/index.js';
import type { ChatMessage } from '../../plan/chat.js';
import { errorsIn } from '../../plan/diagnostics.js';
import { clip } from '../../plan/json.js';
import { guidance } from '../../research/guidance.js';
import { askInformed, type Informed, withExcerpts } from '../../research/informed.js';
import { fileTools, type Instrument, isSmall, type Reading, type Sources, sourcesOf } from '../../research/inquiry.js';
import { type Match, matchList, relatedTo, type Repository } from '../../research/repository.js';
import { languageOf } from '../../text/languages.js';
import { paragraphs } from '../markdown.js';
import { block } from './prompt.js';

const NEARBY_LINES = 7;

const memoSchema = z.object({
  reply: z.string(),
  read: z.array(z.object({ tool: z.string(), source: z.string(), text: z.string() })),
  /** The research that was written for this proposal. */
  research: z.string().optional(),
});
export type Memo = z.output<typeof memoSchema>;

/** Release 0.1.0 kept the reply alone. */
export function memoOf({ repair }: PlanningContext): Memo | undefined {
  return typeof repair?.memo === 'string' ? { reply: repair.memo, read: [] } : memoSchema.safeParse(repair?.memo).data;
}

async function around({ path, line }: Match, repository: Repository): Promise<string | undefined> {
  const lines = (await repository.lines(path))?.slice(Math.max(0, line - 1 - NEARBY_LINES), line + NEARBY_LINES);
  return block(`${path}, around line ${line}`, lines?.map((text) => clip(text, 200)).join('\n'));
}

/** What code finds without being asked, so that a model that calls no tool has still seen the project. */
export async function orientation(model: Model, subject: string, sources?: Sources): Promise<string | undefined> {
  if (!sources) return undefined;
  const related = await relatedTo(subject, sources.repository, isSmall(model) ? 4 : 12);
  const code = related.filter(({ path }) => languageOf(path)).slice(0, isSmall(model) ? 2 : 6);
  const near = related.map(({ path }) => path);
  return paragraphs(
    ...(await guidance(sources.repository, isSmall(model) ? 3000 : 40_000, near)),
    block('Lines that look related', matchList(related)),
    ...(await Promise.all(code.map((match) => around(match, sources.repository)))),
  );
}

export interface Asking<T> {
  system: string;
  prompt: string;
  /** What the work is about, to find the related code by. */
  subject: string;
  schema: z.ZodType<T>;
  maxTokens: number;
  sources?: Sources;
  /** Besides those for files. */
  tools?: Instrument[];
}

export async function askPlanner<T>(context: PlanningContext, asking: Asking<T>): Promise<Informed<T>> {
  const { system, schema, maxTokens, sources, tools = [] } = asking;
  const model = context.models('planner');
  const prompt = paragraphs(await orientation(model, asking.subject, sources), asking.prompt);
  const memo = memoOf(context);
  if (!memo) {
    const offered = [...(sources ? fileTools(model, sources) : []), ...tools];
    return askInformed(model, { system, prompt, schema, maxTokens }, offered);
  }
  const faults = errorsIn(context.repair?.diagnostics ?? []).map(({ message, hint = '' }) => `- ${message} ${hint}`);
  const messages: ChatMessage[] = [
    { role: 'user', content: withExcerpts(prompt, memo.read) },
    { role: 'assistant', content: memo.reply || '(nothing)' },
    {
      role: 'user',
      content: `The checker refused that:\n${faults.join('\n')}\nGive the whole reply again with these mended.`,
    },
  ];
  return { ...(await askFor(model, { system, messages, schema, maxTokens })), read: memo.read, warnings: [] };
}

/** For the reviewer: what the proposal rests on. */
export function readingNote({ info }: Model, read: Reading[]): string {
  const opened = sourcesOf(read).join(', ');
  if (info.agent !== undefined)
    return `The agent "${info.agent}" read a copy of the project with its own tools${opened && `, and ${opened}`}.`;
  return opened ? `The planner read ${opened}.` : 'The planner opened no file beyond those that it was shown.';
}
