// What an agent's closing words say of work that it left undone. A summary quotes them whole as well.
import { clip } from '../plan/json.js';

const LABELLED = /^\W*(?:issues?|warning|caveat|limitation|todo|blocked|deviation|note)\W*:(?!\W*(?:none|n\/a)?\W*$)/i;
const ADMITTING =
  /\b(?:(?:did|could|was|were|have|has|ca|do)(?: ?not|n['’]t)|cannot|unable to|instead of|skipped|disabled|stubbed|hard-?coded|workaround|not (?:yet )?(?:implemented|tested|handled|supported)|still fail\w*)\b/i;
const GIVING_UP =
  /^\W*blocked\W*:|\bI(?: am|['’]m| was)? (?:could ?n[o'’]t|can ?n?[o'’]t|unable to|not able to|failed to) (?:do|finish|complete|implement|proceed)\b/im;

export function admissionsIn(said: string): string[] {
  const lines = said.split('\n').filter((line) => LABELLED.test(line) || ADMITTING.test(line));
  return lines.slice(-20).map((line) => clip(line.replace(/^\s*(?:[-*] +)?(?:Issue: )?/, '').trim(), 400));
}

export const givesUp = (said: string): boolean => GIVING_UP.test(said);
