// What a model would say, from the interview to the last repair, to give minimist required options.
import type { AgentScript, Move } from './coding-agents.js';

export const REQUEST = 'Let callers say which options are required';
export const CHOICE = 'Throw a TypeError that names each missing option';
const CRITERIA = ['A missing required option makes the parser throw', 'A default value satisfies a required option'];
const PARSED = 'The message names each missing option';

const TEST = `'use strict';

var parse = require('../');
var test = require('tape');

test('required options', function (t) {
	t.throws(function () { parse([], { required: ['a', 'b'] }); }, /TypeError: Missing: a, b/);
	t.equal(parse([], { required: ['a'], default: { a: 1 } }).a, 1);
	t.equal(parse(['-x'], { required: ['a'], alias: { a: 'x' } }).a, true);
	t.end();
});`;
const CODE = String.raw`\tvar missing = opts.required.filter(function (k) { return !hasKey(argv, k.split('.')); });\n\tif (missing.length > 0) { throw new TypeError('Missing: ' + missing.join(', ')); }\n\n`;

const idsIn = (prompt: string, kind: string): string[] => [
  ...new Set(prompt.match(new RegExp(String.raw`(?<=^- )${kind}-\d+(?=:)`, 'gm'))),
];
const risk = (name: string, mitigation: string) => ({ risk: name, consequence: 'Callers break', mitigation });

/** By a phrase of the prompt. */
const ANSWERS: Record<string, (prompt: string) => object> = {
  'Give a verdict for each': verdicts,
  'You review a code change': verdicts,
  'Write the plans that reach': (prompt) => ({
    plans: [
      {
        id: '01-01',
        objective: 'Refuse arguments that lack a required option',
        truths: [CRITERIA[0]],
        artifacts: [{ path: 'test/required.js', provides: 'Tests of required options' }],
        tasks: [
          {
            name: 'Add required options',
            type: 'tdd',
            truths: [1],
            criteria: [...idsIn(prompt, 'ISC'), ...idsIn(prompt, 'SC')],
            decisions: idsIn(prompt, 'D'),
            files: ['index.js', 'test/required.js'],
            action: ['After the defaults are set in index.js, look up each of opts.required with hasKey.'],
            verify: ['node test/required.js'],
            done: CRITERIA[0],
          },
        ],
      },
    ],
  }),
  'Give only new phases': (prompt) => ({
    title: 'Required options',
    phases: [
      {
        number: 1,
        name: 'Required options',
        goal: REQUEST,
        criteria: [PARSED],
        plans: ['The check'],
        takesUp: idsIn(prompt, 'D'),
      },
    ],
  }),
  'already answer': () => ({
    answered: [{ number: 2, answer: 'tape', path: 'test/bool.js', line: "var test = require('tape');" }],
  }),
  'facts: at most': () => ({ facts: [] }),
  'questions: at most': (prompt) => ({
    questions: prompt.includes(CHOICE)
      ? []
      : [
          { topic: 'behaviour', question: 'What if one is missing?', options: ['Return an error', 'Call back'] },
          { topic: 'constraint', question: 'Which test runner?', options: ['tape', 'mocha'] },
        ],
  }),
  'Read the request.': () => ({
    name: 'Required options',
    explicit: [REQUEST],
    implicit: [],
    excluded: ['Usage text'],
    unwanted: ['A new dependency'],
    speed: 'fast',
    insight: 'Callers who require nothing see no change',
  }),
  'criteria in all': () => ({
    core: [...CRITERIA, PARSED],
    edge: ['An alias satisfies a required option'],
    anti: ['No existing call changes its result'],
  }),
  'different approaches': () => ({
    options: [
      { summary: 'Look at the result after the defaults are set', pros: 'One place', cons: 'Late' },
      { summary: 'Track keys while parsing', pros: 'Early', cons: 'More state' },
    ],
    reason: 'It reuses hasKey',
  }),
  'text: the architecture': () => ({ text: 'One check at the end of the parser.' }),
  'parts: each file': () => ({ parts: [{ file: 'index.js', role: 'The check' }] }),
  'Suppose that the plan': () => ({ assumptions: [risk('Keys are flat', 'Split them')], failures: [] }),
  'intent: what is being built': () => ({
    intent: 'Callers stop checking for options by hand.',
    story: 'As a caller, I want required options, so that I need no checks of my own',
    happyPath: ['Pass opts.required'],
    decisions: [],
    dependencies: [],
  }),
  'todos: small steps': () => ({
    todos: [
      {
        title: 'Add required options',
        what: 'Throw when one is missing.',
        files: ['index.js', 'test/required.js'],
        criteria: ['ISC-1', 'ISC-2', 'ISC-3', 'ISC-4'],
        example: '',
        reference: 'index.js:3-11, hasKey',
        constraints: ['ES5 only'],
        antiPatterns: ['Do not add a dependency'],
      },
    ],
  }),
};

function verdicts(prompt: string): object {
  const ids = ['D', 'C', 'X'].flatMap((kind) => idsIn(prompt, kind));
  return { verdicts: ids.map((id) => ({ id, reason: 'It keeps to it.', respected: true })) };
}

/** The first code passes its own test, and throws for every caller who requires nothing. */
function coding(prompt: string): Move[] {
  if (prompt.includes("the project's check fails"))
    return [
      { run: "sed -i 's/opts.required.filter/[].concat(opts.required || []).filter/' index.js" },
      { say: 'It is optional now.' },
    ];
  if (prompt.includes('RED:')) return [{ run: `cat > test/required.js <<'END'\n${TEST}\nEND` }, { say: 'Written.' }];
  return [
    { run: String.raw`sed -i "s/^\treturn argv;/${CODE}&/" index.js && node test/required.js` },
    { say: 'Done.\nIssue: the README does not describe the option.' },
  ];
}

export const minimistScript: AgentScript = (prompt, results) => {
  const [, answer] = Object.entries(ANSWERS).find(([phrase]) => prompt.includes(phrase)) ?? [];
  if (!answer) return coding(prompt)[results.length];
  const readsFirst = prompt.includes('Write the plans that reach') && results.length === 0;
  return readsFirst ? { read: 'index.js' } : { say: JSON.stringify(answer(prompt)) };
};
