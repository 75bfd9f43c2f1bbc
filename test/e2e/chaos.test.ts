import { expect, inject, test } from 'vitest';
import { Findings } from '../chaos/findings.js';
import { chaosRound } from '../chaos/round.js';

test('through a short round of revisions, kills and outages, everyone is paid once, as approved', async () => {
  const cluster = { build: inject('build'), temporal: inject('temporalBinary') };
  const findings = new Findings();
  await chaosRound({ seed: 7, runs: 4, kills: 2, ...cluster }, findings);
  expect(findings.violations).toEqual([]);
  expect(findings.figures['worker kills']).toBeGreaterThan(0);
  expect(findings.figures['revisions by hand']).toBeGreaterThan(0);
  expect(findings.figures.payments).toBeGreaterThan(4);
});
