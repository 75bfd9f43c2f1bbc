/** A third way to the bank, beside its two URLs. */
export const payTool = ({ defineTool, PlanwrightError, z }, bank) =>
  defineTool({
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
