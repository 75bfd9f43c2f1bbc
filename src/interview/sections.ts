// Pieces of Markdown that both the conversation and plan.md are made of.
import { oneLine, plain } from '../text/format.js';
import { type Interview, listRisks, numberedCriteria } from './state.js';

export const bullets = (items: string[]): string => items.map((item) => `- ${oneLine(item)}`).join('\n');
export const numbered = (items: string[], from = 1): string =>
  items.map((item, index) => `${index + from}. ${oneLine(item)}`).join('\n');
export const blocks = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join('\n\n');
export const sentence = (text: string): string => oneLine(text).replace(/(?<![.!?])$/, '.');

/** Code with no fence round it, and no character that a terminal would hide. */
export const unfenced = (code: string): string =>
  plain(code)
    .trim()
    .replace(/^```\w*\n(.*)\n```$/s, '$1');

export function fenced(code: string): string {
  const bare = unfenced(code);
  const longest = (bare.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}\n${bare}\n${fence}`;
}

const GROUPS = { core: 'Core Functionality', edge: 'Edge Cases', anti: 'Anti-Criteria' };

export function criteriaList(state: Interview): string {
  const criteria = numberedCriteria(state);
  const groups = Object.entries(GROUPS).map(([key, title]) => {
    const items = criteria.filter(({ group }) => group === key).map(({ id, text }) => `[ ] ${id}: ${text}`);
    return `### ${title}\n${bullets(items) || 'None.'}`;
  });
  return blocks(...groups);
}

export function settledQuestions({ clarified }: Interview, wanted: (topic: string) => boolean = () => true): string[] {
  return clarified
    .filter(({ topic }) => wanted(topic))
    .map(({ question, answer, assumption }) => `${question} ${answer ?? `Assumed: ${assumption}`}`);
}

export function chosenApproach({
  drafts: { approaches },
  chosen,
}: Interview): { summary: string; reason: string } | undefined {
  const option = approaches?.options[chosen ?? -1];
  return option && { summary: option.summary, reason: chosen === 0 ? approaches.reason : option.pros };
}

/** What the user said in their own words. A question decides nothing, nor does a remark on the plan's or todos' wording. */
export function decidingRemarks({ remarks }: Interview): string[] {
  return remarks
    .filter(({ step, text }) => step !== 'plan' && step !== 'todos' && !text.endsWith('?'))
    .map(({ text }) => text);
}

export function keyDecisions(state: Interview): string[] {
  const approach = chosenApproach(state);
  const chosen = [
    ...(approach ? [{ choice: approach.summary, reason: approach.reason }] : []),
    ...(state.drafts.plan?.decisions ?? []),
  ];
  return chosen.map(
    ({ choice, reason }) => `${choice.replace(/\.$/, '')} — because ${reason.replace(/^because /i, '')}`,
  );
}

export function risksSettled(state: Interview): string[] {
  return listRisks(state).map(({ risk, consequence, mitigation, mitigated }) =>
    mitigated
      ? `${sentence(risk)} Mitigated: ${sentence(mitigation)}`
      : `${sentence(risk)} Accepted: ${sentence(consequence)}`,
  );
}

export function agreedEffort({ effort }: Interview): NonNullable<Interview['effort']> {
  return effort ?? { level: 'prototype', tests: 'smoke', docs: 'none' };
}

export const planPath = ({ project }: Interview): string => `${project?.folder}/plan.md`;
