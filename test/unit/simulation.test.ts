import { execa } from 'execa';
import { expect, test } from 'vitest';

test('under random revisions and timings, everyone is paid once, as approved', async () => {
  // Its module hooks replace Temporal, so it needs a process of its own.
  const program = ['--import', 'tsx', 'test/chaos/simulation/index.ts', '--json', '--runs', '150'];
  const { violations, figures } = JSON.parse((await execa(process.execPath, program)).stdout);
  expect(violations).toEqual([]);
  for (const what of ['payments', 'revisions by hand', 'revisions by model', 'edits', 'lost activities', 'roll-overs'])
    expect(figures[what], what).toBeGreaterThan(10);
});
