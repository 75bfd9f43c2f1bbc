import { type Checked, error } from '../../../plan/diagnostics.js';
import { clip } from '../../../plan/json.js';
import type { Domain, DomainGoal } from '../../../sources/domain/schema.js';
import { splitWords } from '../../../text/words.js';
import type { Goal } from '../planner.js';

const ARTICLES = new Set(['a', 'an', 'the']);
const LISTED_GOALS = 10;

/** The words with a space on each side of each, so that `includes` matches whole words only. */
function spacedWords(text: string): string {
  const words = splitWords(text);
  const telling = words.filter((word) => !ARTICLES.has(word));
  return ` ${(telling.length > 0 ? telling : words).join(' ')} `;
}

function examples(goals: DomainGoal[], text: (goal: DomainGoal) => string): string {
  const listed = goals.slice(0, LISTED_GOALS).map((goal) => JSON.stringify(text(goal)));
  return listed.join(', ') + (goals.length > LISTED_GOALS ? ', …' : '');
}

/** The goal that the text names, or whose phrase it contains. A phrase that is part of another match gives way to it. */
export function selectGoal(domain: Domain, text: string): Checked<DomainGoal> {
  const request = spacedWords(text);
  const named =
    domain.goals.find((goal) => goal.name === text.trim()) ??
    domain.goals.find((goal) => request.trim() !== '' && spacedWords(goal.name) === request);
  if (named) return { value: named, diagnostics: [] };

  // A name is often one common word, which would catch requests that are about something else.
  const matches = domain.goals.flatMap((goal) =>
    (goal.phrases?.length ? goal.phrases : [goal.name])
      .map((phrase) => ({ goal, words: spacedWords(phrase) }))
      .filter(({ words }) => words.trim() !== '' && request.includes(words)),
  );
  const fullest = matches.filter(
    ({ words }) => !matches.some((other) => other.words !== words && other.words.includes(words)),
  );
  const goals = [...new Set(fullest.map(({ goal }) => goal))];
  if (goals.length === 1) return { value: goals[0], diagnostics: [] };

  const quoted = JSON.stringify(clip(text, 120));
  const problem =
    goals.length === 0
      ? error('no-goal', `No goal of the domain matches ${quoted}.`, {
          hint: `Use one of its phrases: ${examples(domain.goals, (goal) => goal.phrases?.[0] ?? goal.name)}.`,
        })
      : error('ambiguous-goal', `${quoted} matches ${goals.length} goals of the domain.`, {
          hint: `Ask for one of them by name: ${examples(goals, (goal) => goal.name)}.`,
        });
  return { diagnostics: [problem] };
}

export function domainGoal({ domain, text }: Goal): Checked<{ domain: Domain; wanted: DomainGoal }> {
  if (!domain) {
    const hint = 'Give one with --domain FILE, or list it under "domains" in planwright.config.yaml.';
    return { diagnostics: [error('no-domain', 'This strategy plans from a domain, and there is none.', { hint })] };
  }
  const { value: wanted, diagnostics } = selectGoal(domain, text);
  return { value: wanted && { domain, wanted }, diagnostics };
}
