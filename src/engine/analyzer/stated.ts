// Constraints that a goal states in plain English. Rules read them, so that they bind before any model is paid.
import { startOf } from '../../plan/characters.js';
import { DEFAULTS } from '../../plan/defaults.js';
import type { Constraints } from '../../plan/schema.js';
import { parseDuration, parseUsd } from '../../plan/units.js';
import type { Catalog } from '../catalog.js';
import { tighten } from '../constraints.js';

export interface Stated {
  /** The clause that states them. */
  words: string;
  constraints: Constraints;
}

type Rule = (clause: string, catalog: Catalog) => Constraints | undefined;

const LONGEST_CLAUSE = 500;
const AT_MOST = String.raw`(?:under|below|within|at most|less than|(?:no|not) more than|up to|max(?:imum)?(?: of)?)`;
const NEVER = String.raw`(?:do not|don't|never|must not|without|avoid)`;
const MONEY = String.raw`(\$ ?[\d.,]*\d|[\d.]*\d ?(?:usd|dollars?|cents?)\b)`;
const SPAN = String.raw`((?:[\d.]+|an?|one) ?(?:s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|days?))\b`;

const pattern = (source: string): RegExp => new RegExp(source, 'i');

const BUDGET = pattern(
  String.raw`(?:budget(?: of| is|:)?(?: ${AT_MOST})?|(?:^|\b(?:spend\w*|cost\w*|for|it|stay\w*|and) )${AT_MOST}|${NEVER} (?:spend\w*|exceed\w*)(?: more than| over)?) ${MONEY}|${MONEY} budget`,
);
const TIME = pattern(
  String.raw`(?:(?:time limit|deadline)(?: of| is|:)?|\bwithin|\b(?:in|tak\w+|and) ${AT_MOST}) ${SPAN}(?! (?:of|from|after|before)\b)`,
);
// "Orders that shipped within 2 days" and "whether it is HIPAA compliant" describe the subject, not the run.
const DESCRIBES = /\b(that|which|who|whose|where|whether|if)\b/i;
const DENY = pattern(String.raw`\b(?:${NEVER} (?:us|call)(?:e|ing)?|without|avoid)\b(.*)`);
const ALLOW = /\b(?:us(?:e|ing) only|only us(?:e|ing)|with only)\b(.*)/i;
const APPROVAL =
  /\b(?:ask(?: me| us)?|check with \w+|confirm(?:ation)?(?: with \w+)?|approval|sign-off) (?:first )?(?:before|for (?:any|all|every))\b(.*)/i;
const REGION =
  /\b(?:(?:stay|remain|keep|kept|process|run)\w* (?:[\w']+ ){0,3}?|only )(?:in|within|inside) (?:the )?([\w-]+)|\b([\w-]+?)[ -](?:regions? )?only\b/gi;
const COMPLIANCE = /\b(?:must|keep|stay|remain|only|us(?:e|ing)|compl(?:y|ying) with|in compliance with|in an?)\b(.*)/i;
const SECURITY: [NonNullable<Constraints['security']>[number], RegExp][] = [
  ['no-scripts', pattern(String.raw`\b(?:no|${NEVER}(?: run(?:ning)?| us(?:e|ing))?) (?:any )?(?:shell|scripts)\b`)],
  [
    'no-network',
    pattern(
      String.raw`\b(?:no|${NEVER}(?: us(?:e|ing)| access(?:ing)?)?) (?:any |the )?(?:network|internet)(?: access| calls| requests)?(?:$| (?:and|or)\b)|\b(?:stay|work|run)\w* offline\b`,
    ),
  ],
  [
    'no-writes',
    pattern(
      String.raw`(?:^|\b(?:be|stay|keep it|strictly) )read-only$|\bno writes\b|\b${NEVER} (?:writ|chang|modify)(?:e|ing)? anything$`,
    ),
  ],
  ['no-secrets', pattern(String.raw`\b(?:^no|use no|${NEVER} us(?:e|ing)|without) (?:any )?(?:secrets|credentials)\b`)],
];
const USUAL_REGIONS = ['EU', 'US', 'UK'];
const USUAL_STANDARDS = ['gdpr', 'hipaa', 'soc2', 'pci', 'fedramp', 'iso27001'];

const folded = (name: string): string => name.toLowerCase().replace(/[\s-]/g, '');

/** The tools that the text lists from its start, as in "the fetch tool or send_email to ...". */
function toolsListed(text: string | undefined, catalog: Catalog): string[] {
  const words = (text?.match(/[\w.*/-]*[\w*]/g) ?? []).filter((word) => !/^(the|tools?|and|or|nor)$/i.test(word));
  const end = words.findIndex((word) => !Object.hasOwn(catalog.tools, word));
  return end < 0 ? words : words.slice(0, end);
}

function tags(catalog: Catalog, kind: 'regions' | 'compliance'): string[] {
  const placed = [...Object.values(catalog.tools), ...Object.values(catalog.models), catalog.constraints];
  return [...new Set(placed.flatMap((one) => one[kind] ?? []))];
}

function dollars(text: string): number | undefined {
  const amount = parseUsd(text.replace(/dollars?|cents?/i, ''));
  return amount !== undefined && /cent/i.test(text) ? amount / 100 : amount;
}

function aboutTheRun(clause: string, found: RegExpExecArray | null): found is RegExpExecArray {
  const lead =
    found &&
    clause
      .slice(0, found.index)
      .split(/\b(?:and|but)\b/i)
      .at(-1);
  return typeof lead === 'string' && !DESCRIBES.test(lead);
}

const RULES: Rule[] = [
  (clause) => {
    const found = BUDGET.exec(clause);
    const budgetUsd = aboutTheRun(clause, found) ? dollars(found[1] ?? found[2] ?? '') : undefined;
    return budgetUsd === undefined ? undefined : { budgetUsd };
  },
  (clause) => {
    const found = TIME.exec(clause);
    const timeLimit = aboutTheRun(clause, found) && parseDuration((found[1] ?? '').replace(/^(an?|one) /i, '1 '));
    return timeLimit ? { timeLimit } : undefined;
  },
  (clause, catalog) => {
    const denyTools = toolsListed(DENY.exec(clause)?.[1], catalog);
    return denyTools.length > 0 ? { denyTools } : undefined;
  },
  (clause, catalog) => {
    const allowTools = toolsListed(ALLOW.exec(clause)?.[1], catalog);
    return allowTools.length > 0 ? { allowTools } : undefined;
  },
  (clause, catalog) => {
    const known = tags(catalog, 'regions');
    for (const found of clause.matchAll(REGION)) {
      const name = found[1] ?? found[2] ?? '';
      // "Tell us only the totals" names no region.
      if (name === 'us' || !aboutTheRun(clause, found)) continue;
      const isKnown = known.some((region) => `${region}-`.toLowerCase().startsWith(`${name}-`.toLowerCase()));
      if (isKnown || USUAL_REGIONS.includes(name)) return { regions: [name.toLowerCase()] };
    }
    return undefined;
  },
  (clause, catalog) => {
    const found = COMPLIANCE.exec(clause);
    if (!/\bcompl(y|ying|iant|iance)\b/i.test(clause) || !aboutTheRun(clause, found)) return undefined;
    const standards = new Map([...USUAL_STANDARDS, ...tags(catalog, 'compliance')].map((tag) => [folded(tag), tag]));
    const compliance = [...standards].filter(([key]) => folded(found[0]).includes(key)).map(([, tag]) => tag);
    return compliance.length > 0 ? { compliance } : undefined;
  },
  (clause) => {
    const security = SECURITY.filter(([, says]) => aboutTheRun(clause, says.exec(clause))).map(([rule]) => rule);
    return security.length > 0 ? { security } : undefined;
  },
  (clause, catalog) => {
    const found = APPROVAL.exec(clause);
    if (!found || pattern(String.raw`\b(?:${NEVER}|no need to) $`).test(clause.slice(0, found.index))) return undefined;
    const named = toolsListed(found[1]?.replace(/^ (?:you |any )?(?:us(?:e|ing)|call(?:ing)?)\b/i, ''), catalog);
    return { requireApproval: named.length > 0 ? named : ['writes'] };
  },
];

/** A comma ends a clause unless a tool's name follows it, as in a list. Quoted sentences are data. */
function splitClauses(text: string, catalog: Catalog): string[] {
  const plain = text
    .replaceAll('’', "'")
    .replace(/"[^"\n]{0,500}"/g, (quote) => (quote.includes(' ') ? '""' : quote))
    .replace(/[^\S\n]+/g, ' ')
    .replace(/, (?=(.{0,80}))/g, (comma, next: string) => (toolsListed(next, catalog).length > 0 ? comma : ';'));
  const clauses = plain.split(/[;!?\n()]|\.(?= |$)/).map((clause) => startOf(clause.trim(), LONGEST_CLAUSE));
  return clauses.filter(Boolean);
}

/** What the text adds to the `given` constraints. An amount above the budget is a price in the goal, or a wish: neither counts. */
export function statedConstraints(text: string, given: Constraints, catalog: Catalog): Stated[] {
  const budgetUsd = given.budgetUsd ?? DEFAULTS.budgetUsd;
  return splitClauses(text, catalog).flatMap((words) =>
    RULES.flatMap((rule) => rule(words, catalog) ?? [])
      .filter((constraints) => (constraints.budgetUsd ?? -1) < budgetUsd)
      .map((constraints) => ({ words, constraints })),
  );
}

export function withStated(text: string, given: Constraints, catalog: Catalog): Constraints {
  return tighten(given, ...statedConstraints(text, given, catalog).map((one) => one.constraints));
}
