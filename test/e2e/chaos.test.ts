import { expect, inject, test } from 'vitest';
import { chaosRound } from '../chaos/round.js';

test('a short round of kills and outages breaks no invariant', { timeout: 300_000 }, async () => {
  const result = await chaosRound({
    seed: 7,
    runs: 4,
    kills: 2,
    build: inject('build'),
    temporal: inject('temporalBinary'),
  });
  expect(result.violations).toEqual([]);
  expect(result.kills).toBeGreaterThan(0);
  expect(result.writes).toBeGreaterThan(4);
});
