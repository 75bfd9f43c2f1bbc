import { expect, it } from 'vitest';
import { sign, verify } from '../../src/adapters/signatures.js';
import type { Keys } from '../../src/adapters/signing-key.js';
import { spend } from '../../workflows/senders.js';

const [older, newer] = [Buffer.alloc(32, 1), Buffer.alloc(32, 2)];
const envelope = {
  run: 'refunds',
  execution: 'one',
  kind: 'approve',
  message: { by: 'ana', data: [1, { a: 2, b: 3 }] },
};

it('verifies under an old key, whatever the order of the fields, and under no other key', () => {
  const signature = sign([older], envelope);
  const travelled = { ...envelope, message: { data: [1, { b: 3, a: 2 }], by: 'ana', comment: undefined } };
  expect(verify([newer, older], travelled, signature)).toBeDefined();
  expect(verify([newer], envelope, signature)).toBeUndefined();
});

it('covers the run, the execution, the kind of message and its own stamp', () => {
  const keys: Keys = [newer];
  const signature = sign(keys, envelope);
  for (const change of [{ run: 'other' }, { execution: 'two' }, { kind: 'reject' }])
    expect(verify(keys, { ...envelope, ...change }, signature)).toBeUndefined();
  for (const altered of [`9${signature.slice(1)}`, signature.slice(0, -1), '', 'x.y.z'])
    expect(verify(keys, envelope, altered)).toBeUndefined();
});

it('takes no stamp twice, however many have come since, and takes them out of order', () => {
  const spent: Parameters<typeof spend>[0] = {};
  const stamps = Array.from({ length: 1500 }, (_, at) => `${1_800_000_000_000 + (at ^ 7)}.abcdefgh`);
  expect(stamps.every((stamp) => spend(spent, stamp))).toBe(true);
  expect(stamps.some((stamp) => spend(spent, stamp))).toBe(false);
  expect(spent.stamps).toHaveLength(1000);
});
