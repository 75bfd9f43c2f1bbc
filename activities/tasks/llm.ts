import type { Catalog, ToolInfo } from '../../src/engine/catalog.js';
import { cutOff, type Model, type ModelRequest } from '../../src/engine/model.js';
import { askForJson } from '../../src/engine/structured/index.js';
import { checkJsonSchema, fitLongs } from '../../src/engine/validator/index.js';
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

const IF_TOO_LONG = "Raise the task's maxTokens, and its agent's if that has one.";

async function structuredOutput(model: Model, request: ModelRequest, schema: JsonObject): Promise<Json> {
  const { value, diagnostics } = await askForJson(model, { ...request, schema, growth: 0, ifTooLong: IF_TOO_LONG });
  const [fault] = diagnostics;
  if (fault?.code === 'output-limit') {
    throw new PlanwrightError(fault.code, fault.message, { hint: fault.hint, effect: 'partial' });
  }
  const fitted = value === undefined ? undefined : fitLongs(schema, value);
  const faults = fitted === undefined ? ['it is not JSON'] : checkJsonSchema(schema, fitted);
  if (fitted !== undefined && faults.length === 0) return fitted;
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
    effort: inputs.effort,
  });
  if (inputs.schema) return { output: await structuredOutput(model, request, inputs.schema) };

  const catalog = await services.catalog();
  const tools = inputs.tools?.map((name) => {
    const { description, inputSchema } = toolNamed(name, catalog);
    return { name, description, inputSchema };
  });
  const reply = await model.generate({ ...request, tools });
  const { text, toolCalls, truncated, providerState } = reply;
  // Text that stops at a limit which the plan set itself is what was asked for; a tool call cut short never is.
  const isAsAsked = !tools && inputs.maxTokens !== undefined && text.trim() !== '';
  if (truncated && !isAsAsked) throw cutOff(model.info, reply, IF_TOO_LONG);
  const output: JsonObject = { text };
  if (tools || inputs.messages) {
    output['toolCalls'] = toolCalls;
    if (providerState !== undefined) output['providerState'] = providerState;
  }
  if (truncated) output['truncated'] = true;
  return { output };
};
