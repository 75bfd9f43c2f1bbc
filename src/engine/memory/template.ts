// A past plan as a form to fill in.
import { canonical, isObject, type Json, type JsonObject, mapValues } from '../../plan/json.js';
import type { Plan, Task } from '../../plan/schema.js';
import { definitionOf } from '../../plan/task-types/index.js';
import { splitWords } from '../../text/words.js';
import { BLANK, blanked, displacedWords, isReference } from './blanks.js';
import type { MemoryEntry } from './entry.js';
import { inRunningOrder } from './shape.js';

export interface Template {
  id: string;
  /** An input that is open holds what is left of it, with `…` for each value. */
  plan: Plan;
  /** For each task, in order, the names of its open inputs. */
  open: string[][];
  /** Whether filling in the open inputs is enough. If not, a value stood elsewhere, as in a condition. */
  whole: boolean;
}

const NUMBERS = ['zero', 'one', 'two', 'three', 'four', 'five', 'six', 'seven', 'eight', 'nine', 'ten'];
const EXPRESSIONS = ['when', 'forEach', 'itemKey', 'outputs', 'compensate'] as const;
const GATE_SETTINGS = new Set(['approvers', 'quorum', 'selfApproval', 'expiresIn']);

const differ = (a: unknown, b: unknown): boolean => canonical(a ?? null) !== canonical(b ?? null);

/** Of text around references, only the references are kept. */
function onlyReferences(value: Json, former: Set<string>): Json {
  if (Array.isArray(value)) return value.map((item) => onlyReferences(item, former));
  if (isObject(value)) return mapValues(value, (item) => onlyReferences(item, former));
  if (typeof value !== 'string') return BLANK;
  const parts = value.split(/(\$\{\{.*?\}\})/s);
  return parts.map((part, at) => (at % 2 === 1 ? (blanked(part, former) as string) : part && BLANK)).join('');
}

/** Any argument of a tool may be the request's. A query, an address or a gate is mostly the plan's own. */
function emptied(task: Task, name: string, value: Json, former: Set<string>): Json {
  if (isReference(value)) return value;
  if (task.type === 'tool') return onlyReferences(value, former);
  // A gate's prompt and data apart, these are settings, unless the goal spoke of them.
  const isSetting = isGateSetting(task, name) || typeof value === 'number' || typeof value === 'boolean';
  if (!isSetting) return blanked(value, former);
  const words = splitWords(canonical(value)).flatMap((word) => [word, NUMBERS[Number(word)] ?? word]);
  return words.some((word) => former.has(word)) ? BLANK : value;
}

const isGateSetting = (task: Task, name: string): boolean =>
  definitionOf(task).isGate === true && GATE_SETTINGS.has(name);

/** A query or a prompt is open even with no blank in it, since the new goal may ask for more. */
function isOpen(task: Task, name: string, left: Json): boolean {
  const value = task.inputs?.[name];
  const isText = typeof value === 'string' && /\s/.test(value) && !isReference(value) && !isGateSetting(task, name);
  return differ(left, value) || (isText && task.type !== 'tool');
}

export function templateOf({ id, goal: past, plan }: MemoryEntry, goal: string): Template {
  const former = displacedWords(past, goal);
  const before = inRunningOrder(plan);
  const tasks = before.map(({ name: _, description: _said, parent: _parent, files: _files, ...task }): Task => {
    const inputs = Object.entries(task.inputs ?? {}).map(([name, value]) => [name, emptied(task, name, value, former)]);
    const others = EXPRESSIONS.flatMap((key) =>
      task[key] === undefined ? [] : [[key, blanked(task[key] as Json, former)]],
    );
    return { ...task, ...Object.fromEntries(others), inputs: Object.fromEntries(inputs) as JsonObject };
  });
  const { constraints, resources, execution, retry, outputs } = plan;
  const keepsOutputs = outputs && !differ(outputs, blanked(outputs, former));
  return {
    id,
    plan: { constraints, resources, execution, retry, tasks, outputs: keepsOutputs ? outputs : undefined },
    open: tasks.map(({ inputs = {} }, at) =>
      Object.keys(inputs).filter((name) => isOpen(before[at]!, name, inputs[name]!)),
    ),
    whole: tasks.every(
      (task, at) => !before[at]!.files && !EXPRESSIONS.some((key) => differ(task[key], before[at]![key])),
    ),
  };
}
