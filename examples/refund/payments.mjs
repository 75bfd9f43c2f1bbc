// A small payments API on loopback. Like a real one it wants a key, and it makes one refund for each Idempotency-Key.
// It does not notice a charge that is refunded twice under two keys: GET /refunds would show it.
import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

/**
 * `beforeReply` runs once a refund is made and before the caller hears of it: the worst moment for a crash.
 * After `movesAfter` refunds, new ones must go to /v2/refunds, which knows none of the old keys.
 */
export async function startPayments({ key, port = 0, beforeReply, movesAfter = Infinity }) {
  const refunds = new Map();

  async function handle(request) {
    if (!['/refunds', '/v2/refunds'].includes(request.url)) return [404, { error: 'Try /refunds.' }];
    if (request.method === 'GET') return [200, [...refunds.values()]];
    if (request.headers.authorization !== `Bearer ${key}`) return [401, { error: 'The key is wrong.' }];
    const idempotencyKey = request.headers['idempotency-key'];
    const body = await json(request).catch(() => undefined);
    if (!idempotencyKey || !body?.charge) return [400, { error: 'Send an Idempotency-Key and a charge.' }];
    const scopedKey = `${request.url} ${idempotencyKey}`;
    if (request.url === '/refunds' && refunds.size >= movesAfter && !refunds.has(scopedKey))
      return [410, { error: 'This endpoint has moved to /v2/refunds.' }];
    const refund = refunds.get(scopedKey) ?? {
      id: `re_${refunds.size + 1}`,
      charge: body.charge,
      amount: body.amount,
      requests: 0,
    };
    refund.requests++;
    refunds.set(scopedKey, refund);
    await beforeReply(refund);
    return [201, refund];
  }

  const server = createServer((request, response) => {
    void handle(request).then(([status, body]) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(`${JSON.stringify(body, null, 2)}\n`),
    );
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    refunds,
    close: () => server.close().closeAllConnections(),
  };
}

if (realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  const key = process.env.PAYMENTS_KEY;
  if (!key) {
    console.error('Set PAYMENTS_KEY to any text of four characters or more, here and for Planwright.');
    process.exit(2);
  }
  const { url } = await startPayments({
    key,
    port: Number(process.env.PORT ?? 8742),
    movesAfter: 4,
    beforeReply({ id, charge, requests }) {
      console.log(requests === 1 ? `${id} refunds ${charge}` : `${id} was asked for again, and not repeated`);
      return sleep(2000);
    },
  });
  console.log(`Payments API at ${url}/refunds`);
}
