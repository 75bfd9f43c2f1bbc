import { expect, test } from 'vitest';
import { triggerOf } from '../../src/engine/scheduler/lifecycle.js';
import { categoryOf, CODES } from '../../src/plan/codes.js';

const listed = Object.values(CODES).flatMap((codes) => Object.keys(codes));

const ABOUT = {
  invalid: 'What was written or given is wrong, or doubtful.',
  missing: 'Something that is named or needed is not there.',
  denied: 'A constraint or the configuration forbids it.',
  rejected: 'A person said no.',
  timeout: 'A task or a gate ran out of time.',
  limit: 'A budget, a size or a count is used up, or would be.',
  conflict: 'It does not suit the present state of the run, the plan or the project.',
  phase: 'A finding about a planning folder. [Phase checks](phase-checks.md) has the rules.',
  failed: 'It was tried, and went wrong.',
};

const INTRODUCTION = `<!-- Made from src/plan/codes.ts by: npx vitest run test/unit/codes.test.ts -u -->

# Error codes

Every diagnostic, task error and \`PlanwrightError\` has a stable \`code\`. When a failed task leads to a
[replan](planning.md), the category of its code picks the trigger.

Your own tools may throw any code. One that is not listed here is placed by its spelling:

- \`missing\` if it starts with \`unknown-\`, \`missing-\` or \`no-\`, or ends with \`-missing\`, \`-not-found\` or \`-unavailable\`
- otherwise \`denied\` if it contains \`not-allowed\`, or starts with \`policy\` or \`constraint\`
- otherwise \`failed\`
`;

function section([category, codes]) {
  const trigger = triggerOf({ code: Object.keys(codes)[0], message: '' });
  const rows = Object.entries<string>(codes).map(([code, meaning]) => `| \`${code}\` | ${meaning} |\n`);
  const table = `| Code | Meaning |\n| --- | --- |\n${rows.join('')}`;
  return `## ${category}\n\n${ABOUT[category]} Trigger: \`${trigger}\`.\n\n${table}`;
}

test('the reference page is made from the table', async () => {
  expect(Object.keys(ABOUT)).toEqual(Object.keys(CODES));
  await expect([INTRODUCTION, ...Object.entries(CODES).map(section)].join('\n')).toMatchFileSnapshot(
    '../../docs/errors.md',
  );
});

test('a code is in one category', () => {
  expect(listed.filter((code, index) => listed.indexOf(code) !== index)).toEqual([]);
});

/** Histories in flight were written by this rule, and a tool may have thrown any code into them. */
function triggerInFirstRelease(code) {
  if (code === 'rejected') return 'rejection';
  if (code === 'timeout' || code === 'expired') return 'timeout';
  if (/^(unknown|missing|no)-|-(missing|not-found|unavailable)$/.test(code)) return 'missing-resource';
  return /not-allowed|^policy|^constraint/.test(code) ? 'policy-change' : 'tool-failure';
}

test("every code, listed or a tool's own, gives the trigger that it gave in 0.1.0", () => {
  const own = ['no-such-charge', 'card-not-found', 'policy-refund', 'refund-not-allowed', 'declined', 'toString', ''];
  for (const code of [...listed, ...own]) {
    expect(triggerOf({ code, message: '' }), code).toBe(triggerInFirstRelease(code));
  }
  expect(categoryOf('constructor')).toBe('failed');
});
