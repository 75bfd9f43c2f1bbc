// What an agent's closing words say of work that it left undone. A summary quotes them whole as well.
import { clip } from '../plan/json.js';

const LABELLED = /^\W*(?:issues?|warning|caveat|limitation|todo|blocked|deviation|note)\W*:(?!\W*(?:none|n\/a)?\W*$)/i;
const ADMITTING =
  /\b(?:(?:did|could|was|were|have|has|ca|do|does|wo)(?: ?not|n['’]t)|cannot|unable to|instead|rather than|left out|omitted|commented out|skipped|disabled|stubbed|placeholder|hard-?coded|workaround|untested|not (?:yet )?(?:implemented|tested|handled|supported|done|run)|still fail\w*)\b/i;
const GIVING_UP =
  /^\W*blocked\W*:|\bI (?:give|gave) up\b|(?:^|\bI(?: am|['’]m| was)? )(?:could ?n[o'’]t|can ?n?[o'’]t|unable to|(?:not|wasn['’]t) able to|failed to|did ?n[o'’]t manage to) (?:do|finish|complete|implement|proceed)\b/im;

export function admissionsIn(said: string): string[] {
  const lines = said.split('\n').filter((line) => LABELLED.test(line) || ADMITTING.test(line));
  return lines.slice(-20).map((line) => clip(line.replace(/^\s*(?:[-*] +)?(?:Issue: )?/, '').trim(), 400));
}

export const givesUp = (said: string): boolean => GIVING_UP.test(said);
