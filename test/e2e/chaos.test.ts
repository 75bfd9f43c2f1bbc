import { expect, inject, test } from 'vitest';
import { chaosRound } from '../chaos/round.js';

test('through a short round of kills and outages, everyone is paid once, as approved', async () => {
  const cluster = { build: inject('build'), temporal: inject('temporalBinary') };
  const { faulty, figures } = await chaosRound({ seed: 7, runs: 4, kills: 2, revisions: false, ...cluster });
  expect(faulty).toEqual([]);
  expect(figures['worker kills']).toBeGreaterThan(0);
  expect(figures.payments).toBeGreaterThan(4);
});
