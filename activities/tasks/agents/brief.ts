import { asText } from '../../../src/plan/json.js';
import type { TaskContext } from '../handler.js';

export type AgentContext = TaskContext<'agent'>;

/** What an agent is told. It ends up in a prompt, so no secret stays in it. */
export function briefOf({ inputs: { goal, context }, services }: AgentContext): string {
  return services.redact(context === undefined ? goal : `${goal}\n\nContext:\n${asText(context)}`);
}
