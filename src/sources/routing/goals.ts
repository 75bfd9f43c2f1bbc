// The one-line goal that each agent is given.
import { clip } from '../../plan/json.js';
import { listed } from '../../plan/suggest.js';
import { singleLine } from '../../views/text.js';
import type { Selection } from './identify.js';
import { optionsIn } from './specifics.js';
import { entryFor, THINKING } from './thesaurus.js';
import { keywordsOf, wordsOf } from './words.js';

const kindOf = ({ intent }: Selection): string | undefined => entryFor(intent.name)?.kind;
const quote = (text: string): string => `"${clip(singleLine(text), 300)}"`;

/** The user's words, made fit to stand in a sentence about the user. */
function reported(text: string): string {
  const words = text.replace(/\s+/g, ' ').replace(/\b(?:my|our)\b/gi, 'their');
  return clip(words.replace(/^[ ,:]+/, '').replace(/[ .?!,]{1,20}$/, ''), 300);
}

/** "It" and "my approach" stand for something that is said elsewhere in the query. */
function subjectOf({ subject = '' }: Pick<Selection, 'subject'>): string | undefined {
  const says = wordsOf(subject).some(({ form }) => !THINKING.has(form) && keywordsOf(form).length > 0);
  return says ? reported(subject) : undefined;
}

/** "Design a system for X" is about a system, though the pattern covers those words. */
function designed({ clause = '' }: Selection): string | undefined {
  const object = /\b(?:(?:re)?design|architect|build|structure|create) (?!(?:should|would|do|for)\b)(.+)/is.exec(
    clause,
  )?.[1];
  return object && subjectOf({ subject: object });
}

/** The thing itself: "a queue for 10,000 jobs" is "queue". */
const bare = (object: string): string =>
  object.replace(/^(?:an?|the|their) /i, '').replace(/ (?:for|that|with|on|in) .*/i, '');

/** Whether it can follow a verb, which the rest of "challenge my assumptions about growth" cannot. */
const isPhrase = (subject: string): boolean => !/^(?:to|for|of|on|in|about|that|this|me|us) /i.test(subject);

function goalByKind(one: Selection, all: Selection[], query: string, asked: string): string | undefined {
  const design = all
    .filter((other) => kindOf(other) === 'design')
    .map(designed)
    .find(Boolean);
  const subject = subjectOf(one);
  switch (kindOf(one)) {
    case 'clarify':
      return design
        ? `Clarify requirements for ${bare(design)} design`
        : `Clarify what the user needs: ${quote(query)}`;
    case 'decide': {
      const options = [asked, query].map(optionsIn).find((found) => found.length > 0);
      return options ? `Help user decide between ${reported(listed(options))}` : `Help user decide: ${quote(asked)}`;
    }
    case 'design': {
      const object = designed(one);
      return (
        object && (/^(?:\S+ ){1,3}system$/i.test(object) ? `Design ${bare(object)} architecture` : `Design ${object}`)
      );
    }
    case 'validate':
      if (subject) return isPhrase(subject) ? `Validate ${subject}` : undefined;
      return design && `Validate the proposed ${bare(design)} design`;
    case 'consult':
      return `Help user resolve: ${quote(asked)}`;
    case 'advise':
      return `Advise user on ${subject && isPhrase(subject) ? subject : quote(asked)}`;
    default:
      return undefined;
  }
}

export function goalOf(one: Selection, all: Selection[], query: string): string {
  const name = one.intent.name.replace(/[_-]+/g, ' ');
  const asked = subjectOf(one) === undefined ? query : (one.clause ?? query);
  return goalByKind(one, all, query, asked) ?? `${name[0]!.toUpperCase()}${name.slice(1)}: ${quote(asked)}`;
}
