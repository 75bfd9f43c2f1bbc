// A payment service that keeps its own books, and short ways to write plans that use it.
import { type Answer, startHttpServer } from './http-server.js';

export async function startPayments() {
  const paid: { customer: string; amount?: number; path: string; key: string }[] = [];
  const answers = new Map<string, () => Answer | Promise<Answer>>();
  const server = await startHttpServer(async ({ path, body, headers }) => {
    const { customer, amount } = JSON.parse(body);
    const answer = (await answers.get(customer)?.()) ?? {};
    const isRefused = typeof answer === 'object' && answer.status >= 400;
    if (!isRefused) paid.push({ customer, amount, path, key: headers['idempotency-key'] as string });
    return answer;
  });
  const next = (customer, answer) => answers.set(customer, () => (answers.delete(customer), answer()));
  return {
    ...server,
    /** Customers are named `PREFIX` and a letter, so that tests can share the service. */
    of: (prefix) => paid.filter(({ customer }) => customer.slice(0, -1) === prefix),
    paidTo: (prefix) =>
      paid
        .filter(({ customer }) => customer.slice(0, -1) === prefix)
        .map(({ customer }) => customer.at(-1))
        .toSorted((a, b) => a.localeCompare(b))
        .join(''),
    refuseOnce: (customer) => next(customer, () => ({ status: 422 })),
    dropOnce: (customer) => next(customer, () => 'drop'),
    /** Gives a promise of the request's arrival, and a function that lets it be answered. */
    holdOnce(customer) {
      let arrive, release;
      const arrived = new Promise((resolve) => (arrive = resolve));
      next(customer, () => (arrive(), new Promise((resolve) => (release = resolve))));
      return { arrived, release: (answer = {}) => release(answer) };
    },
    pay: (taskId, body, more = {}, path = '/v1') => ({
      taskId,
      type: 'http',
      inputs: { method: 'POST', url: server.url + path, body },
      ...more,
    }),
  };
}

export const customers = (prefix: string, letters: string) => Array.from(letters, (letter) => `${prefix}${letter}`);
