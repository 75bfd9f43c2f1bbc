import type { Catalog, ToolInfo } from '../../src/engine/catalog.js';
import type { Model, ModelRequest } from '../../src/engine/model.js';
import { askForJson } from '../../src/engine/structured.js';
import { checkJsonSchema } from '../../src/engine/validator/index.js';
import { DEFAULTS } from '../../src/plan/defaults.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { type Json, type JsonObject, own } from '../../src/plan/json.js';
import type { TaskHandler } from './handler.js';

function toolNamed(name: string, catalog: Catalog): ToolInfo {
  const tool = own(catalog.tools, name);
  if (tool) return tool;
  throw new PlanwrightError('unknown-tool', `The worker has no tool "${name}" to offer the model.`, {
    hint: "Remove it from the task's tools, or add it to the worker.",
  });
}

/** The same request would stop at the same place, so it is not tried again. */
function cutOff(model: Model, maxTokens: number): PlanwrightError {
  const message = `The reply of ${model.info.id} was cut off at its limit of ${maxTokens} output tokens.`;
  return new PlanwrightError('output-limit', message, { hint: "Raise the task's maxTokens.", effect: 'partial' });
}

async function structuredOutput(model: Model, request: ModelRequest, schema: JsonObject): Promise<Json> {
  const { value, diagnostics } = await askForJson(model, { ...request, schema, growth: 0 });
  if (diagnostics[0]?.code === 'output-limit') throw cutOff(model, request.maxTokens);
  const faults = value === undefined ? ['it is not JSON'] : checkJsonSchema(schema, value);
  if (value !== undefined && faults.length === 0) return value;
  throw new PlanwrightError(
    'bad-reply',
    `The reply of ${model.info.id} does not fit the schema: ${faults.join('; ')}`,
    {
      hint: 'Describe the fields in the prompt, loosen the schema, or choose a stronger model.',
      retryable: true,
      effect: 'partial',
    },
  );
}

export const llm: TaskHandler<'llm'> = async ({ task, inputs, models, services }) => {
  const model = models(inputs.model ?? task.complexity);
  const messages = [...(inputs.messages ?? [])];
  if (inputs.prompt !== undefined) messages.push({ role: 'user', content: inputs.prompt });
  // Expressions can put a secret anywhere in the inputs, and none may reach a provider.
  const request = services.redact({
    system: inputs.system,
    messages,
    maxTokens: inputs.maxTokens ?? DEFAULTS.maxTokens,
  });
  if (inputs.schema) return { output: await structuredOutput(model, request, inputs.schema) };

  const catalog = await services.catalog();
  const tools = inputs.tools?.map((name) => {
    const { description, inputSchema } = toolNamed(name, catalog);
    return { name, description, inputSchema };
  });
  const { text, toolCalls, truncated } = await model.generate({ ...request, tools });
  // Text that stops at a limit which the plan set itself is what was asked for; a tool call cut short never is.
  if (truncated && (tools || inputs.maxTokens === undefined || text.trim() === ''))
    throw cutOff(model, request.maxTokens);
  const output: JsonObject = tools || inputs.messages ? { text, toolCalls } : { text };
  return { output: truncated ? { ...output, truncated } : output };
};
