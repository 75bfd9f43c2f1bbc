// English for the commonest kinds of request. It serves any intent whose name is one of a kind's `names`.
// Expressions are matched against spelled words (see words.ts): "we're" has become "i is".
import { setOf } from '../text/format.js';
import type { Specifics } from './specifics.js';

type Kind = 'clarify' | 'decide' | 'validate' | 'consult' | 'advise' | 'design';

interface Entry {
  kind: Kind;
  names: Set<string>;
  /** Verbs that ask for it. */
  verbs: string[];
  /** Verbs that are also everyday programming words, and ask for it only when their object is a piece of thinking. */
  loose?: string[];
  /** "How do I design X?" asks for a design, whereas "How do I pick a colour at random?" asks for no decision. */
  askedWithHow?: true;
  /** Other ways of asking. */
  phrases: RegExp;
  /** Ways of asking that count only when nothing else in the clause does. */
  lastResort?: RegExp;
}

const THESAURUS: Entry[] = [
  {
    kind: 'clarify',
    names: setOf('clarify clarification'),
    verbs: ['clarify', 'narrow down', 'pin down'],
    phrases: /\b(?:not (?:sure|know)|no idea) (?:what i (?:want|need)|where to (?:start|begin))\b/,
  },
  {
    kind: 'decide',
    names: setOf('decide decision decisions choose compare'),
    verbs: ['decide', 'choose', 'pick', 'weigh'],
    loose: ['compare'],
    phrases:
      /\b(?:vs|torn between|(?:choos|decid)ing (?:between|whether)|(?<!(?:i|to) )compare(?= .+ (?:and|with|to) )|(?:should|do|shall) i(?= .+ or )|(?:whether|tell me if)(?= .+ or )|(?:is|would)(?= .+ or .+ (?:better|best))|which(?= .*\b(?:better|best|should i (?:use|pick|choose))\b)|better (?:choice|option|fit)|better(?= .*\b(?:or|than) ))\b/,
    lastResort: /^should i\b|^(?=(?:\S+ ){1,3}or )/,
  },
  {
    kind: 'validate',
    names: setOf('validate validation review critique'),
    verbs: ['review', 'critique', 'sanity check', 'stress test', 'pressure test', 'poke holes in', 'look over'],
    loose: ['validate', 'verify', 'check', 'assess', 'evaluate', 'challenge'],
    phrases:
      /\b(?:feedback on|second opinion on|blind spots?|(?:any|the) (?:flaws|risks|holes|red flags) (?:in|with)|does (?=(?:my|this|that) .*(?:make sense|hold up|look right))|is (?=(?:my|this|that|it) .*(?:sound|solid|sensible|reasonable|realistic|viable|good (?:idea|plan))\b)|what (?:is i missing|did i miss|have i missed))/,
  },
  {
    kind: 'consult',
    names: setOf('consult troubleshoot troubleshooting debug'),
    verbs: ['troubleshoot', 'debug', 'diagnose', 'fix', 'solve'],
    askedWithHow: true,
    phrases: /\b(?:stuck (?:on|with)|struggling (?:with|to)|need help with|can not (?:figure|work) out)\b/,
    lastResort:
      /^how (?:(?:do|can|should) i|to)\b|^why (?:is|does|do)\b|\b(?:keeps? \w+ing|not work(?:ing)?|(?:is|started) (?:failing|crashing|broken|timing out))\b/,
  },
  {
    kind: 'advise',
    names: setOf('advise advice recommend'),
    verbs: ['advise', 'recommend'],
    phrases:
      /\b(?:(?:your|any) (?:thoughts|views?|take|advice|opinion|perspective)(?: on| about)?|(?:thoughts|advice) (?:on|about)|the future of|where (?=(?:is|do you see) .+ (?:head(?:ed|ing)|going))|(?:is|how) (?=.+ (?:overhyped|a fad|here to stay)))/,
  },
  {
    kind: 'design',
    names: setOf('design architect create creation'),
    verbs: ['design', 'redesign', 'architect'],
    loose: ['build', 'create', 'sketch', 'draft', 'propose', 'structure', 'plan', 'map out'],
    askedWithHow: true,
    phrases:
      /\b(?:need|want) a (?:\w+ )?(?:design|architecture|blueprint) for\b|^how (?:should|would) (?:i|you) (?:build|structure|model|organi[sz]e|lay out)\b/,
  },
];

export function entryFor(name: string): Entry | undefined {
  return THESAURUS.find((entry) => entry.names.has(name.toLowerCase()));
}

export const THINKING =
  setOf(`plan plans approach idea ideas assumption assumptions design architecture strategy proposal roadmap
  decision choice thinking reasoning hypothesis estimate estimates options concept solution migration rollout stack`);

/** What may stand before a verb that is a request, and not the topic of one. */
export const REQUEST_LEAD =
  /^(?:(?:please|tell me|instead|only|now|first|next|just|also|so|ok|hi|hey|(?:can|could|would|will) you|help(?: me)?(?: to)?|let me|i (?:need|want|would like|have)(?: you| help)?(?: to)?|i is trying to|i can not|how (?:(?:do|can|should|would) (?:i|you)|to)) )*$/;

type Cue = (spelling: string, specifics: Specifics) => boolean;
const says =
  (pattern: RegExp): Cue =>
  (spelling) =>
    pattern.test(spelling);

/** Signals are prose. The first expression finds those that describe something which the second can see in a query. */
export const CUES: [RegExp, Cue][] = [
  [/alternatives|options/i, (_, { options }) => options.length > 1],
  [/comparative|comparison/i, says(/\b(?:vs|better|worse|faster|cheaper|compare\w*|than|trade offs?|pros)\b/)],
  [/decision framing/i, says(/\b(?:decid\w+|decision|choos\w+|choice|pick)\b/)],
  [
    /time pressure|urgen|deadline/i,
    says(/\b(?:today|tomorrow|urgent\w*|asap|deadline|(?:this|next) week|by \w+day)\b/),
  ],
  [/existing (?:plan|approach)/i, says(/\bmy (?:\w+ ){0,2}(?:plan|approach|design|proposal|idea|architecture)\b/)],
  [/confirmation|critique/i, says(/\b(?:solid|sound|wrong|missing|risks?|feedback|good idea|make sense)\b/)],
  [/technolog/i, (_, { technology }) => technology !== undefined],
  [
    /specific (?:problem|challenge)/i,
    says(/\b(?:errors?|fail\w*|crash\w*|slow|broken|bugs?|stuck|leak\w*|timeouts?)\b/),
  ],
  [/attempted|tried/i, says(/\b(?:tried|already|still)\b/)],
  [/trend/i, says(/\b(?:trends?|future|evolv\w+|next (?:\w+ )?years?|emerging)\b/)],
  [/new (?:project|feature)/i, says(/\b(?:new|from scratch|greenfield)\b/)],
  [/scale|requirements mentioned/i, (_, { quantity, constraint }) => (quantity ?? constraint) !== undefined],
  [/uncertain/i, says(/\b(?:not sure|unsure|maybe|no idea|not know)\b/)],
];
