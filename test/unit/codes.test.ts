import { expect, test } from 'vitest';
import { triggerOf } from '../../src/engine/scheduler/lifecycle.js';
import { categoryOf, CODES } from '../../src/plan/codes.js';

const listed = Object.values(CODES).flatMap((codes) => Object.keys(codes));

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
