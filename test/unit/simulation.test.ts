import { execa } from 'execa';
import { expect, test } from 'vitest';

/** A bad replan as a retry takes over, a write that meets a gate after its rejection, and an unknown item that has moved. */
const RARE_SEEDS = [1430, 1902, 2045, 2056, 2825];

test('under random revisions and timings, everyone is paid once, as approved', async () => {
  const seeds = [...Array.from({ length: 150 }, (_, at) => at + 1), ...RARE_SEEDS].map(String);
  // Its module hooks replace Temporal, so it needs a process of its own.
  const program = ['--import', 'tsx', 'test/chaos/simulation/index.ts', '--json', ...seeds];
  const { violations, figures } = JSON.parse((await execa(process.execPath, program)).stdout);
  expect(violations).toEqual([]);
  for (const what of ['payments', 'revisions by hand', 'revisions by model', 'edits', 'lost activities', 'roll-overs'])
    expect(figures[what], what).toBeGreaterThan(10);
});
