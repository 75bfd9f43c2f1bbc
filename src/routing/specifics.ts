// What makes a request specific: named options, a technology, a quantity or a constraint.
import { isOneSlipFrom } from '../plan/suggest.js';
import { FUNCTION_WORDS } from '../text/words.js';
import { setOf } from '../text/format.js';
import { readWords, spelled } from './words.js';

export interface Specifics {
  options: string[];
  technology?: string;
  quantity?: string;
  constraint?: string;
}

/** Those that people type in lower case or put first in a sentence. Any other is known by its capitals. */
const TECHNOLOGIES = setOf(`postgres postgresql mysql mariadb sqlite mongodb mongo redis memcached cassandra dynamodb
  elasticsearch clickhouse snowflake bigquery kafka rabbitmq sqs s3 ec2 aws gcp azure heroku vercel cloudflare lambda docker
  kubernetes k8s terraform ansible nginx linux windows android ios react vue angular svelte nextjs node nodejs deno django
  flask fastapi rails laravel python java javascript typescript golang rust ruby php kotlin scala elixir graphql grpc http
  websocket websockets oauth saml jwt sso sql nosql json csv stripe shopify salesforce github gitlab git jenkins spark airflow
  pytorch tensorflow webassembly wasm microservices monolith serverless email sms`);

const LONG_NAMES = [...TECHNOLOGIES].filter((name) => name.length > 7);

/** These look like names, and say nothing about what is to be built. */
const BUZZWORDS = setOf('i ai ml api apis ui ux mvp cto ceo it ok saas b2b b2c asap');
const PLACEHOLDERS = setOf(
  'something anything whatever else other another so more less two them both either options things stuff',
);

const QUANTITY =
  /(?<![\p{L}\p{N}])[$€£]?\d[\d,.]*[%\p{L}]*|\b(?:(?:three|four|five|six|seven|eight|nine|ten|twelve|twenty|fifty|dozen|hundred|thousand|million|billion)s?|(?:one|two)[ -](?:day|week|month|year|person|people|engineer|developer|region)s?)\b/iu;
const CONSTRAINT =
  /\b(?:must|no more than|at (?:most|least)|without \w+|can not (?:use|change|afford|have)|(?:has|have) to (?:run|work|stay|support|use)|(?:tight|fixed|small|limited|no) (?:budget|deadline|downtime)|zero downtime|on prem\w*|offline|air gapped|gdpr|hipaa|pci|(?:by|before|within) (?:a|next|the end of|end of) (?:the )?(?:week|month|quarter|year)|(?:by|before) (?:tomorrow|(?:mon|tues|wednes|thurs|fri)day))\b/;

const LEAD_IN =
  /^.*(?:\b(?:between|compare|use|using|choose|pick|adopt|go with|cons of|better(?: to)?|best|whether(?: to)?|decide(?: on)?|(?:should|do|shall) (?:i|we))\b[,:]?|[:.?!])\s+/is;
const ASIDE = /^(?:for|in|given|with|at|when|if)\s/i;
const TAIL = /\s(?:for|as|when|given|since|because|if|so|is|and)\s.*|[,;:?!].*|\.(?:\s.*)?$/is;

function isOption(text: string): boolean {
  return readWords(text).some(({ form }) => !FUNCTION_WORDS.has(form) && !PLACEHOLDERS.has(form));
}

/** The alternatives of "A or B", "A vs B", "between A, B and C" and the like. */
export function findOptions(text: string): string[] {
  const listed = /\b(?:between|compare)\s/i.exec(text);
  const from = listed?.index ?? 0;
  const rest = text.slice(from);
  const joint = /,?\s(?:or|vs\.?|versus)\s/i.exec(rest) ?? (listed && /,?\s(?:and|with|to)\s/i.exec(rest));
  if (!joint) return [];
  const before = rest.slice(0, joint.index).replace(LEAD_IN, '');
  const after = rest.slice(joint.index + joint[0].length).replace(TAIL, '');
  const options = [
    ...before.split(/,\s/).filter((part) => !ASIDE.test(part)),
    ...after.split(/\s(?:or|vs\.?|versus)\s/i),
  ].map((option) => option.trim());
  return options.length > 1 && options.every(isOption) ? options : [];
}

function findTechnology(text: string): string | undefined {
  const tokens = [...text.matchAll(/\p{L}[\p{L}\p{N}]*(?:\.(?:js|net|io)\b|\+\+|#)?/giu)];
  // In a title, or a shout, capitals mark nothing.
  const capitalsCount = tokens.some(([token]) => /^\p{Ll}/u.test(token) && token.length > 3);
  return tokens.find(({ 0: token, index }) => {
    const lower = token.toLowerCase();
    if (TECHNOLOGIES.has(lower) || LONG_NAMES.some((name) => isOneSlipFrom(lower, name))) return true;
    if (BUZZWORDS.has(lower) || FUNCTION_WORDS.has(lower) || token.length < 2) return false;
    if (/[.+#]|\p{Ll}\p{Lu}|\p{L}\d/u.test(token)) return true;
    const startsSentence = /(?:^|[.?!:\n"“–—-])\s*$/.test(text.slice(Math.max(0, index - 4), index));
    return capitalsCount && (startsSentence ? /^\p{Lu}{2}/u : /^\p{Lu}/u).test(token);
  })?.[0];
}

export function findSpecifics(query: string): Specifics {
  return {
    options: findOptions(query),
    technology: findTechnology(query),
    quantity: QUANTITY.exec(query)?.[0],
    constraint: CONSTRAINT.exec(spelled(readWords(query)))?.[0],
  };
}

export function isVague(query: string): boolean {
  const { options, technology, quantity, constraint } = findSpecifics(query);
  return options.length === 0 && !technology && !quantity && !constraint;
}
