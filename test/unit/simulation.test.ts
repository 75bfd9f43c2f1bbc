import { execa } from 'execa';
import { expect, test } from 'vitest';

const RARE_SEEDS = Object.values({
  'a bad replan comes as a retry takes over': 1430,
  'a write comes to a gate after its rejection': 1902,
  'an item of unknown outcome changes places': 2045,
  'a list is replaced while its for-each expands': 6780,
  'an outcome becomes unknown after a plan was accepted': 8499,
  'failed items are retried as their for-each ends': 4090,
  'failed items are retried as their sub-plan ends': 9090,
});

test('under random revisions and timings, everyone is paid once, as approved', async () => {
  const seeds = [...Array.from({ length: 150 }, (_, at) => at + 1), ...RARE_SEEDS].map(String);
  // Its module hooks replace Temporal, so it needs a process of its own.
  const program = ['--import', 'tsx', 'test/chaos/simulation/index.ts', '--json', ...seeds];
  const { violations, figures } = JSON.parse((await execa(process.execPath, program)).stdout);
  expect(violations).toEqual([]);
  for (const what of ['payments', 'revisions by hand', 'revisions by model', 'edits', 'lost activities', 'roll-overs'])
    expect(figures[what], what).toBeGreaterThan(10);
});
