import { expect, inject, test } from 'vitest';
import { Findings } from '../chaos/findings.js';
import { chaosRound } from '../chaos/round.js';

test('through a short round of revisions, kills and outages, everyone is paid once, as approved', async () => {
  const cluster = { build: inject('build'), temporal: inject('temporalBinary') };
  const findings = new Findings();
  await chaosRound({ seed: 7, runs: 4, kills: 3, cuts: 1, workers: 2, api: true, ...cluster }, findings);
  expect(findings.violations).toEqual([]);
  expect(findings.figures['kills of the worker']).toBeGreaterThan(0);
  expect(findings.figures['partitions between a worker and the server']).toBe(1);
  expect(findings.figures['revisions by hand']).toBeGreaterThan(0);
  expect(findings.figures['runs open during a kill or a cut']).toBeGreaterThan(0);
  expect(findings.figures.payments).toBeGreaterThan(4);
});
