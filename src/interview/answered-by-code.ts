// Keeps from the user the questions that the project's files answer.
import { z } from 'zod';
import type { Model } from '../engine/model.js';
import { askInformed } from '../research/informed.js';
import { fileTools, type Sources } from '../research/inquiry.js';
import { matchList, relatedTo, type Repository } from '../research/repository.js';
import { oneLine } from '../text/format.js';
import { blocks, numbered } from './sections.js';
import type { Finding, Interview, Query } from './state.js';

/** A shorter quotation could be found in any file. */
const LEAST_QUOTED = 6;

const SYSTEM = `A planner is about to put questions to a developer. You find those that the project's files already answer, such as which
framework, database or convention it has. What the developer wants from the new work is not in the files: leave such a question out.
For each that the files answer, give its number, the answer, the path of the file, and one line of that file, copied exactly, that shows it.`;

const schema = z.object({
  answered: z.array(z.object({ number: z.number().int(), answer: z.string(), path: z.string(), line: z.string() })),
});

async function whereQuoted(path: string, quoted: string, repository: Repository): Promise<string | undefined> {
  const wanted = oneLine(quoted.replace(/^\d+: /, '')).trim();
  const index = (await repository.lines(path))?.findIndex((line) => oneLine(line).includes(wanted)) ?? -1;
  return index >= 0 && wanted.length >= LEAST_QUOTED ? `${path}:${index + 1}` : undefined;
}

/** A question is dropped only for a line that is really there, and the user is shown that line's place. */
export async function sortOutQueries(
  model: Model,
  state: Interview,
  drafted: Query[],
  sources: Sources,
): Promise<{ queries: Query[]; findings: Finding[] }> {
  const { repository } = sources;
  const settled = [...state.clarified, ...state.findings.filter(({ settles }) => settles)];
  const queries = drafted.filter(({ question }) => !settled.some((known) => known.question === question));
  if (queries.length === 0 || (await repository.files()).length === 0) return { queries, findings: [] };
  const listed = numbered(queries.map(({ question, options }) => `${question} (${options.join(' / ')})`));
  const leads = matchList(await relatedTo(listed, repository, 8));
  const prompt = blocks(
    state.project?.detail,
    leads && `# Lines that look related\n${leads}`,
    `# The new work\n${state.request}`,
    `# Questions\n${listed}`,
  );
  const question = { system: SYSTEM, prompt, schema, maxTokens: 800 };
  const { value } = await askInformed(model, question, fileTools(model, sources));
  const findings = new Map<Query, Finding>();
  for (const { number, answer, path, line } of value?.answered ?? []) {
    const query = queries[number - 1];
    const place = await whereQuoted(path, line, repository);
    if (!query || !place) continue;
    findings.set(query, { from: 'scout', question: query.question, answer: `${answer} (${place})`, settles: true });
  }
  return { queries: queries.filter((query) => !findings.has(query)), findings: [...findings.values()] };
}
