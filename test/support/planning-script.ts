import type { Reply, Script, Seen } from './model-server.js';

type Answer = Reply | string | Record<string, unknown>;

export const ANALYSIS = {
  outputs: ['one part', 'another part'],
  tools: [],
  dependencies: [],
  risks: [],
  complexity: 'medium',
  exploratory: false,
};

/** What a request asks for, going by its schema. */
export function kindOf({ schema, text }: Seen) {
  const asks = (key) => (schema ? key in (schema.properties ?? {}) : text.includes(`"${key}":{"type"`));
  if (asks('exploratory')) return 'analysis';
  return ['tasks', 'subGoals', 'steps'].some(asks) ? 'plan' : 'other';
}

function asReply(answer: Answer) {
  const isContent = typeof answer === 'object' && ['tasks', 'subGoals', 'steps'].some((key) => key in answer);
  return isContent ? { json: answer } : (answer as Reply | string);
}

/**
 * A model that analyses any goal (by default so that `auto` picks `graph`) and gives `plans` in turn, the last one
 * again and again. `other` answers the run's own tasks.
 */
export function planningScript(script: {
  plans: Answer[] | ((request: Seen) => Answer | Promise<Answer>);
  analysis?: Record<string, unknown>;
  other?: (request: Seen) => Reply | string;
}): Script {
  const { plans, analysis, other = () => 'A scripted answer.' } = script;
  let round = 0;
  return async (request) => {
    const kind = kindOf(request);
    if (kind === 'analysis') return { json: { ...ANALYSIS, ...analysis } };
    if (kind === 'other') return other(request);
    return asReply(Array.isArray(plans) ? plans[Math.min(round++, plans.length - 1)] : await plans(request));
  };
}

/** Why a strict provider would refuse the schema, if it would. */
export function strictnessFault(schema: any): string | undefined {
  const refused = Object.keys(schema).find((key) => /^(min|max|oneOf|allOf|pattern|format|\$ref)/.test(key));
  if (refused) return `${refused} is not supported`;
  if (!schema.type && !schema.anyOf) return 'every schema needs a type';
  const names = Object.keys(schema.properties ?? {});
  if (schema.type === 'object' && schema.additionalProperties !== false) return 'additionalProperties must be false';
  if (names.some((name) => !schema.required?.includes(name))) return 'every property must be required';
  const inner = [
    ...Object.values(schema.properties ?? {}),
    ...(schema.anyOf ?? []),
    ...(schema.items ? [schema.items] : []),
  ];
  return inner.map(strictnessFault).find(Boolean);
}
