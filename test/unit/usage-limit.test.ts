import { expect, it } from 'vitest';
import { limitEndsIn } from '../../src/adapters/agents/usage-limit.js';

const LOCAL = new Date(2026, 5, 10, 5, 48);
const UTC = new Date('2026-06-10T12:00:00Z');

it.each([
  ['Usage limit reached. Resets in 1 hour', LOCAL, 3600],
  ['You’ve hit your usage limit. Visit https://example.com/usage or try again at 6:48 AM.', LOCAL, 3660],
  ['You’ve hit your usage limit. Try again at 5:48 AM.', new Date(2026, 5, 10, 5, 48, 20), 40],
  ['You’ve hit your usage limit. Try again at 4:48 AM.', LOCAL, 23 * 3600 + 60],
  ['You’ve hit your usage limit. Try again at Jun 12th, 2026 5:48 AM.', LOCAL, 48 * 3600 + 60],
  ['Usage limit. Try again in 2 days 3 hours 5 minutes.', LOCAL, 51 * 3600 + 300],
  ["You've hit your limit · resets 3pm (Europe/Paris)", UTC, 3660],
  ['5-hour limit reached ∙ resets 9am (America/New_York)', UTC, 3660],
  [`Claude AI usage limit reached|${UTC.getTime() / 1000 + 90}`, UTC, 90],
  ["You're out of extra usage · resets 10pm (Asia/Tokyo)", UTC, 3660],
  ['Opus limit reached, resets in 1h 30m', UTC, 5400],
  ['429: retry after 30 seconds', UTC, 30],
  ['Usage limit reached.', UTC, undefined],
  ['The cache resets in 1 hour', UTC, undefined],
])('reads "%s"', async (text, now, seconds) => {
  expect(await limitEndsIn(text, now)).toBe(seconds);
});
