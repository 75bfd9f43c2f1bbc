// A third way to the bank, beside its two URLs.
const { CHAOS_BUILD: build, CHAOS_BANK: bank } = process.env;
const { defineTool, PlanwrightError, z } = await import(`${build}/index.js`);

export const pay = defineTool({
  name: 'pay',
  description: 'Pays a customer, to settle an account.',
  input: z.object({ run: z.string(), customer: z.string(), amount: z.number() }),
  async run(input, { signal, idempotencyKey }) {
    const headers = { 'idempotency-key': idempotencyKey };
    const reply = await fetch(`${bank}/tool`, { method: 'POST', headers, body: JSON.stringify(input), signal });
    if (reply.ok) return reply.json();
    throw new PlanwrightError('declined', `The bank answered ${reply.status}.`, { retryable: reply.status === 429 });
  },
});
