export const DEFAULTS = {
  budgetUsd: 5,
  maxParallel: 16,
  maxReplans: 3,
  /** Further rounds that a model gets to mend an invalid plan. */
  repairs: 3,
  maxItems: 10_000,
  maxTokens: 2048,
  agentTurns: 12,
  timeoutSeconds: 600,
  commandAgentTimeoutSeconds: 3600,
  retry: { strategy: 'exponential', maxAttempts: 3, delay: 1, maxDelay: 3600 },
} as const;
