// The one-line goal that each agent is given.
import { clip } from '../plan/json.js';
import { listed } from '../plan/suggest.js';
import { singleLine } from '../text/format.js';
import type { Selection } from './identify.js';
import { findOptions } from './specifics.js';
import { entryFor, THINKING } from './thesaurus.js';
import { keywordStems, readWords } from './words.js';

const thesaurusKind = ({ intent }: Selection): string | undefined => entryFor(intent.name)?.kind;
const quote = (text: string): string => `"${clip(singleLine(text), 300)}"`;

/** The user's words, made fit to stand in a sentence about the user. */
function reported(text: string): string {
  const words = text.replace(/\s+/g, ' ').replace(/\b(?:my|our)\b/gi, 'their');
  return clip(words.replace(/^[ ,:]+/, '').replace(/[ .?!,]{1,20}$/, ''), 300);
}

/** "It" and "my approach" stand for something that is said elsewhere in the query. */
function tellingSubject({ subject = '' }: Pick<Selection, 'subject'>): string | undefined {
  const says = readWords(subject).some(({ form }) => !THINKING.has(form) && keywordStems(form).length > 0);
  return says ? reported(subject) : undefined;
}

/** "Design a system for X" is about a system, though the pattern covers those words. */
function designed({ clause = '' }: Selection): string | undefined {
  const object =
    /\b(?:(?:(?:re)?design|architect|build)(?:ed|ing)?|structure|create) (?!(?:should|would|do|for)\b)(.+)/is.exec(
      clause,
    )?.[1];
  return object && tellingSubject({ subject: object });
}

/** The thing itself: "a queue for 10,000 jobs" is "queue". */
const bare = (object: string): string =>
  object.replace(/^(?:an?|the|their) /i, '').replace(/ (?:for|that|with|on|in) .*/i, '');

/** Whether it can follow a verb, which the rest of "challenge my assumptions about growth" cannot. */
const isPhrase = (subject: string): boolean => !/^(?:to|for|of|on|in|about|that|this|me|us) /i.test(subject);

/** The design that "review it" is about: the nearest before it, or else one that the user has not put after it. */
export function designReviewed(one: Selection, inQueryOrder: Selection[]): Selection | undefined {
  if (thesaurusKind(one) !== 'validate' || tellingSubject(one) !== undefined) return undefined;
  const place = inQueryOrder.indexOf(one);
  const isDesign = (other: Selection): boolean => thesaurusKind(other) === 'design';
  const later = inQueryOrder.slice(place).find((other) => isDesign(other) && !other.afterwards);
  return inQueryOrder.slice(0, place).findLast(isDesign) ?? later;
}

function goalByKind(one: Selection, all: Selection[], query: string, asked: string): string | undefined {
  const design = all
    .filter((other) => thesaurusKind(other) === 'design')
    .map(designed)
    .find(Boolean);
  const subject = tellingSubject(one);
  switch (thesaurusKind(one)) {
    case 'clarify':
      return design
        ? `Clarify requirements for ${bare(design)} design`
        : `Clarify what the user needs: ${quote(query)}`;
    case 'decide': {
      const isOnly = all.filter((other) => other.intent === one.intent).length === 1;
      const options = [one.clause ?? asked, ...(isOnly ? [query] : [])]
        .map(findOptions)
        .find((found) => found.length > 0);
      return options ? `Help user decide between ${reported(listed(options))}` : `Help user decide: ${quote(asked)}`;
    }
    case 'design': {
      const object = designed(one);
      return (
        object && (/^(?:\S+ ){1,3}system$/i.test(object) ? `Design ${bare(object)} architecture` : `Design ${object}`)
      );
    }
    case 'validate': {
      if (subject) return isPhrase(subject) ? `Validate ${subject}` : undefined;
      const reviewed = designReviewed(one, all);
      const object = reviewed && designed(reviewed);
      return object && `Validate the proposed ${bare(object)} design`;
    }
    case 'consult':
      return `Help user resolve: ${quote(asked)}`;
    case 'advise':
      return `Advise user on ${subject && isPhrase(subject) ? subject : quote(asked)}`;
    default:
      return undefined;
  }
}

/** `all` are in the order of the query. */
export function writeGoal(one: Selection, all: Selection[], query: string): string {
  const name = one.intent.name.replace(/[_-]+/g, ' ');
  const asked = tellingSubject(one) === undefined ? query : (one.clause ?? query);
  return goalByKind(one, all, query, asked) ?? `${name[0]!.toUpperCase()}${name.slice(1)}: ${quote(asked)}`;
}
