/** What a key alone gets. A test holds these, and every mention in the docs, to the installed price list and SDKs. */
export const DEFAULT_MODELS = {
  anthropic: 'claude-sonnet-5-5',
  openai: 'gpt-6-sol',
  google: 'gemini-3.8-flash',
} as const;

export const EXAMPLE_MODEL = `anthropic/${DEFAULT_MODELS.anthropic}`;
