# refund.plan.yaml, with the new URL of the payments API.
goal: Refund duplicate charges
inputs:
  since: { type: string, default: '2026-01-01' }
  payments: { type: string, default: 'http://127.0.0.1:8742' }
constraints: { budgetUsd: 1 }
resources: { payments: 2 }
retry: { strategy: exponential, maxAttempts: 5, delay: 1s }
tasks:
  - taskId: find
    type: sql
    inputs:
      connection: billing
      query: select id, amount from duplicates where day >= ? order by id
      params: ['${{ inputs.since }}']

  - taskId: review
    type: approval
    inputs:
      prompt: Refund these charges?
      data: ${{ tasks.find.output.rows }}
      approvers: [finance, support, legal]
      quorum: 2
      expiresIn: 24h

  - taskId: refund
    type: http
    # The list as it was approved, edits included.
    forEach: ${{ tasks.review.output.data }}
    # A charge is the same charge under any later plan, whatever else about it changes.
    itemKey: ${{ item.id }}
    maxItems: 100
    inputs:
      method: POST
      url: ${{ inputs.payments }}/v2/refunds
      headers: { Authorization: 'Bearer ${{ secrets.PAYMENTS_KEY }}' }
      body: { charge: '${{ item.id }}', amount: '${{ item.amount }}' }
    # The API honours Idempotency-Key, so an interrupted call can be sent again. Without this line it would wait for a person.
    idempotent: true
    uses: { payments: 1 }
    estimate: { duration: 2s, costUsd: 0.001 }
outputs:
  refunded: ${{ size(tasks.refund.output) }}
  refunds: ${{ tasks.refund.output.map(reply, reply.body.id) }}
