// One small project, and everything that a model or a user would say in an interview about it.
import type { Reply, Seen } from './model-server.js';

export const REQUEST = 'Add a rate limit to the login handler';

export const PROJECT = {
  'package.json': '{"dependencies": {"fastify": "5"}}',
  'src/login.ts': 'export function login(user: string) {\n  return check(user);\n}\n',
  'test/login.test.ts': 'it("works", () => {});\n',
};

const risk = (name) => ({ risk: name, consequence: `${name} hurts`, mitigation: `Guard against ${name}` });

export const todo = (title, more = {}) => ({
  title,
  what: `${title}, simply.`,
  files: ['src/limit.ts'],
  criteria: ['ISC-1', 'ISC-2', 'ISC-3', 'ISC-4'],
  example: 'const text = `${{ hits }}`;',
  reference: '',
  constraints: ['Keep counts in a Map'],
  antiPatterns: ['Do not use timers'],
  ...more,
});

export const QUERIES = [
  { topic: 'scope', question: 'Count by what?', options: ['Account', 'Address'] },
  { topic: 'constraint', question: 'Stored where?', options: ['Memory', 'PostgreSQL'] },
];

export const DRAFTS = {
  intent: {
    name: 'Login limit',
    explicit: ['Limit logins'],
    implicit: ['A clear refusal'],
    excluded: ['Captchas'],
    unwanted: ['A rewrite'],
    speed: 'standard',
    insight: 'Never lock out honest users',
  },
  criteria: {
    core: ['The sixth attempt gets a 429', 'The fifth attempt is served', 'The count resets after a minute'],
    edge: ['An unknown account is limited too'],
    anti: ['No password reaches the log'],
  },
  approaches: {
    options: [
      { summary: 'A fixed window', pros: 'Simple', cons: 'Bursts' },
      { summary: 'A token bucket', pros: 'Smooth', cons: 'More state' },
    ],
    reason: 'It is enough',
  },
  architecture: { text: 'A limiter in front of the handler.' },
  components: {
    parts: [
      { file: 'src/limit.ts', role: 'Counts' },
      { file: 'src/login.ts', role: 'Asks the limiter' },
    ],
  },
  flow: { text: 'Request, limiter, handler.' },
  edges: { cases: [{ situation: 'A restart', behaviour: 'Counts begin again' }] },
  premortem: { assumptions: [risk('One process'), risk('A true clock')], failures: [risk('A leak'), risk('Lockouts')] },
  plan: {
    intent: 'Slow down guessing.',
    story: 'As an owner, I want a limit, so that guessing fails',
    happyPath: ['Log in'],
    decisions: [],
    dependencies: [],
  },
  todos: {
    todos: [
      todo('Write the limiter'),
      todo('Call it', { files: ['src/login.ts'], example: '', reference: 'src/login.ts:1-3, the handler' }),
    ],
  },
};

/** Which part of the interview a request is for. */
export function subjectOf({ schema, tools, text }: Seen) {
  if (text.includes('already answer')) return 'answered';
  if (!schema) return tools.includes('read_file') ? 'scout' : 'researcher';
  const keys = String(Object.keys(schema.properties));
  if (keys === 'text') return text.includes('how data moves') ? 'flow' : 'architecture';
  return Object.keys(DRAFTS).find((step) => String(Object.keys(DRAFTS[step])) === keys) ?? keys;
}

export function usualReply(seen: Seen): Reply {
  const subject = subjectOf(seen);
  if (subject === 'questions') return { json: { questions: seen.text.includes('Count by what?') ? [] : QUERIES } };
  if (subject === 'answered') return { json: { answered: [] } };
  return { json: DRAFTS[subject] ?? { facts: [] } };
}

/** A whole questionnaire, from the first question to the last. */
export const BY_HAND = [
  'yes',
  ['A clear refusal', 'Captchas', 'none', 'Never lock out honest users', 'yes'],
  ['PostgreSQL', 'Let the login through'],
  'MVP, smoke, README',
  [DRAFTS.criteria.core.join('\n'), DRAFTS.criteria.edge[0], DRAFTS.criteria.anti[0], 'yes'],
  ['A fixed window | Simple | Bursts\nA token bucket | Smooth | More state', 'It is enough', 'a'],
  ['A limiter in front of the handler.', 'yes', 'src/limit.ts | Counts\nsrc/login.ts | Asks the limiter', 'yes'],
  ['Request, limiter, handler.', 'yes', 'A restart | Counts begin again', 'yes'],
  [
    'One process | Counts differ | Share them\nA true clock | Early resets',
    'A leak | It grows | Expire keys; Lockouts | Anger',
    'all',
  ],
  [DRAFTS.plan.story, 'Log in; Get a session', 'none', 'yes'],
  [
    'Write the limiter | src/limit.ts | 1, 2, 3 | const ok = a || b;\nCall it | src/login.ts | ISC-4, A-1 | src/login.ts:1-3',
    'yes',
  ],
].flat();
