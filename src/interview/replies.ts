// What a user's words mean. Code decides this, so that no model can take a doubt for a "yes".
import type { Question } from './messages.js';

const AGREEMENT = String.raw`y|yes|yep|yeah|yup|ok|okay|sure|right|correct|good|great|fine|perfect|agreed?|confirm(?:ed)?|approved?|lgtm|continue|proceed|next|go on|go ahead|do it|please|thanks|thank you|exactly|makes sense|(?:(?:that|this|it) )?(?:looks|sounds|is) (?:good|right|fine|correct)(?: to me)?|that['’]?s (?:right|correct|it|all|fine)|that matches`;
const YES = new RegExp(String.raw`^(?:(?:${AGREEMENT})(?:[ ,.!]+|$)){1,5}$`, 'i');
const NO = /^(?:n|no|nope|not quite|not really|wrong)[.!]?$/i;
const QUICK =
  /\b(?:skip the plan(?:ning)?(?![\w-]| (?:file|page|step|for))|just do it quick(?:ly)?|(?:do not|don['’]?t) (?:want|need) a full planning session|(?:take|use) the quick path)/i;
const NEGATED = /\b(?:not|never|don['’]?t|can['’]?t|won['’]?t|shouldn['’]?t)(?: \w+){0,2} $/i;
const VAGUE =
  /^(?:i )?(?:(?:really )?(?:do not|don['’]?t) (?:know|care|mind)|dunno|idk|(?:am |['’]?m )?(?:not sure|unsure)|no idea|no preference|maybe|whatever(?: .{0,30})?|either(?: one| way)?|anything|(?:it )?(?:depends|does not matter|doesn['’]?t matter)|you (?:decide|choose|pick)|up to you|the usual|(?:it )?(?:should|must) (?:just )?(?:work(?: well| fine| properly)?|be (?:good|nice|fast|easy|simple|robust|scalable))|make it (?:good|nice|work)|\?+)[.!]*$/i;

export const isYes = (text: string): boolean => text.length < 100 && YES.test(text);
export const isNo = (text: string): boolean => NO.test(text);

export function isVague(text: string): boolean {
  const parts = text.replace(/^i['’]m /i, '').split(/[,.;] +/);
  return text === '' || parts.every((part) => VAGUE.test(part) || /^(?:hm+|um+|well|sorry)$/i.test(part));
}

export function asksForQuickPath(text: string): boolean {
  const match = QUICK.exec(text);
  return match !== null && !NEGATED.test(text.slice(Math.max(0, match.index - 60), match.index));
}

export const COMMANDS = ['back', 'quick', 'park', 'scout', 'research', 'try', 'budget', 'help'] as const;

/** A command begins with a slash. "Back" and "go back to the criteria" are understood without one. */
export function parseCommand(text: string): { name: string; rest: string } | undefined {
  const slashed = /^\/([a-z]+)(?:\s+(.*))?$/is.exec(text);
  if (slashed) return { name: slashed[1]!.toLowerCase(), rest: slashed[2] ?? '' };
  const back = /^(?:back|go back(?: to (?:the )?((?:phase )?\w+))?)[.!]?$/i.exec(text);
  return back ? { name: 'back', rest: back[1] ?? '' } : undefined;
}

export const choiceLetter = (index: number): string => String.fromCodePoint(97 + index);

/** The choice that the text names, by its letter, its number or its words. */
export function parseChoice(text: string, { choices, recommended }: Question): number | undefined {
  const said = text
    .toLowerCase()
    .replace(/^(?:(?:let['’]?s )?(?:go with|use|take) )?(?:option |approach )?\(?|[.)!]$/g, '');
  const named = choices.findIndex((choice) => [said, text.toLowerCase()].includes(choice.toLowerCase()));
  const index = named >= 0 ? named : choices.findIndex((_, at) => said === choiceLetter(at) || said === String(at + 1));
  if (index >= 0) return index;
  return isYes(text) ? recommended : undefined;
}

/** One answer for each question of a group, empty where there is none. Nothing if the text cannot be shared out. */
export function splitAnswers(text: string, questions: Question[]): string[] | undefined {
  if (questions.length === 1) return [text];
  if (isYes(text) || isVague(text)) return questions.map(() => text);
  const marks = [...text.matchAll(/(?:^|[\s,;])(\d)(?:[.):]\s+|[.):]?\s?(?=[a-f](?:[,;\n]|\s+\d|$))|[.):](?=\D))/gi)];
  const numbers = marks.map((mark) => Number(mark[1]));
  if (
    marks[0]?.index === 0 &&
    numbers.every((number, at) => number <= questions.length && number > (numbers[at - 1] ?? 0))
  ) {
    return questions.map((_, index) => {
      const at = numbers.indexOf(index + 1);
      return at < 0
        ? ''
        : text
            .slice(marks[at]!.index + marks[at]![0].length, marks[at + 1]?.index)
            .replace(/[,;]\s?$/, '')
            .trim();
    });
  }
  const cut = (separator: RegExp): string[] =>
    text
      .split(separator)
      .map((part) => part.trim())
      .filter(Boolean);
  const fits = (parts: string[]): boolean => parts.length === questions.length;
  const areChoices = (parts: string[]): boolean =>
    fits(parts) && parts.every((part, at) => parseChoice(part, questions[at]!) !== undefined);
  return [cut(/\n/), cut(/;/)].find(fits) ?? [cut(/[,/]/), cut(/[\s,]/)].find(areChoices);
}
