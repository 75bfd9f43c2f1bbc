// What one would write without Planwright: one prompt that lists every tool, with no schema and no second try.
import type { ToolInfo } from '../src/engine/catalog.js';
import type { Model } from '../src/engine/model.js';
import { signature } from '../src/engine/planner/model/signature.js';
import { extractJson } from '../src/engine/structured/extract.js';
import { isObject, type Json } from '../src/plan/json.js';
import type { Plan, Task } from '../src/plan/schema.js';

const INSTRUCTIONS = `Plan the tool calls that fulfil the user's request. Reply with JSON only, on one line:
{"tasks":[{"taskId":"t1","tool":"NAME","inputs":{"ARGUMENT":"VALUE"},"dependsOn":[]},{"taskId":"t2","tool":"NAME","inputs":{},"dependsOn":["t1"]}]}
dependsOn lists the tasks that must finish first. To use the result of a task as a value, write \${{ tasks.t1.output.FIELD }}.`;

/** The tools and dependencies in a reply that is not JSON. It is invalid, but F1 compares plans and not syntax. */
function salvage(text: string): Json[] {
  return text
    .split(/"taskId"\s*:/)
    .slice(1)
    .map((task) => ({
      taskId: /"(.*?)"/.exec(task)?.[1] ?? null,
      tool: /"tool"\s*:\s*"(.*?)"/.exec(task)?.[1] ?? null,
      dependsOn: extractJson(/"dependsOn"\s*:\s*(\[[^\]]*\])/.exec(task)?.[1] ?? '') ?? [],
    }));
}

export async function plainPrompt(
  request: string,
  tools: ToolInfo[],
  model: Model,
): Promise<{ plan?: Plan; wellFormed: boolean }> {
  const { text } = await model.generate({
    system: `Tools:\n${tools.map((tool) => signature(tool, 'brief')).join('\n')}\n\n${INSTRUCTIONS}`,
    messages: [{ role: 'user', content: request }],
    maxTokens: 1024,
    temperature: 0,
  });
  const whole = extractJson(text);
  const reply = whole ?? salvage(text);
  const listed = isObject(reply) ? reply['tasks'] : reply;
  if (!Array.isArray(listed)) return { wellFormed: false };
  const tasks = listed.filter(isObject).map(({ taskId, tool, inputs, dependsOn }, index): Task => ({
    taskId: typeof taskId === 'string' ? taskId : `t${index + 1}`,
    type: 'tool',
    tool: typeof tool === 'string' ? tool : '',
    inputs: isObject(inputs) ? inputs : {},
    dependsOn: Array.isArray(dependsOn) ? dependsOn.filter((id) => typeof id === 'string') : [],
  }));
  return { plan: { goal: request, tasks }, wellFormed: whole !== undefined };
}
