// What is known of a task's output before it runs, so that a misspelt field is found early.
import type { Path } from '../../plan/diagnostics.js';
import { member } from '../../plan/expressions/syntax.js';
import { isObject, type Json, type JsonObject, own } from '../../plan/json.js';
import type { Task } from '../../plan/schema.js';
import { didYouMean, listed } from '../../plan/suggest.js';
import { LIST, type Shape } from '../../plan/task-types/definition.js';
import { definitionOf } from '../../plan/task-types/index.js';
import type { Catalog } from '../catalog.js';
import { toolOf } from '../traits.js';

/** What the step itself gives, for one item, before `outputs` reshapes it. */
export function resultShape(task: Task, catalog: Catalog): Shape {
  return definitionOf(task).output?.(task) ?? { schema: toolOf(task, catalog)?.outputSchema };
}

export function outputShape(task: Task, catalog: Catalog): Shape {
  if (task.forEach !== undefined) return { schema: LIST };
  return task.outputs ? { like: task.outputs } : resultShape(task, catalog);
}

function levelOf(shape: Shape): { type?: Json; fields?: JsonObject; open?: boolean; items?: Json } {
  if ('like' in shape) {
    if (Array.isArray(shape.like)) return LIST;
    return isObject(shape.like) ? { fields: shape.like } : {};
  }
  if (!isObject(shape.schema)) return {};
  const { type, properties, additionalProperties, patternProperties, items } = shape.schema;
  const open = additionalProperties !== false || patternProperties !== undefined;
  return { type, items, open, fields: isObject(properties) ? properties : undefined };
}

/** Why `path` cannot be followed from a value of this shape, which the expression calls `name`. */
export function missingField(
  start: Shape,
  name: string,
  path: Path,
): { problem: string; hint: string; certain: boolean } | undefined {
  let shape = start;
  for (const [depth, key] of path.entries()) {
    const { type, fields, open, items } = levelOf(shape);
    const next = typeof key === 'number' ? items : own(fields, key);
    if (next !== undefined) {
      shape = 'like' in shape ? { like: next } : { schema: next };
      continue;
    }
    if (typeof key === 'number') return undefined;
    const here = path.slice(0, depth).reduce(member, name);
    if (type === 'array') {
      return {
        problem: `${here} is a list, so it has no "${key}"`,
        hint: `Use ${here}[0], size(${here}) or ${here}.map(x, x.${key}).`,
        certain: true,
      };
    }
    if (type === 'string')
      return {
        problem: `${here} is text, so it has no "${key}"`,
        hint: `If it holds JSON, write fromJson(${here}).${key}.`,
        certain: true,
      };
    const names = Object.keys(fields ?? {});
    const hint = didYouMean(key, names) ?? `It has ${listed(names) || 'no fields'}.`;
    return fields && { problem: `${here} ${open ? 'is not known to have' : 'has no'} "${key}"`, hint, certain: !open };
  }
  return undefined;
}
