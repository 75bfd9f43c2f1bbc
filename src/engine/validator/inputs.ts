// What each task type asks of its inputs: before the run for what is literal, and again once they are evaluated.
import { type Checked, type Diagnostic, error, type Path, warning } from '../../plan/diagnostics.js';
import { hasExpression, inputsOf, VERBATIM } from '../../plan/expressions/templates.js';
import { writeJson } from '../../plan/json-text.js';
import { isObject, type Json, type JsonObject, valueAt } from '../../plan/json.js';
import { conform } from '../../plan/reading/conform.js';
import { guideOf } from '../../plan/reading/guide.js';
import { explain, flatten } from '../../plan/reading/issues.js';
import type { Step, TaskType } from '../../plan/schema.js';
import { listed } from '../../plan/suggest.js';
import { taskInputs } from '../../plan/task-inputs.js';
import type { Catalog } from '../catalog.js';
import { toolOf } from '../traits.js';
import { fitLongs, schemaDiagnostics, schemaFault } from './json-schema.js';
import { isUndecided } from './undecided.js';

/** Text for a model or a person, for which any other value is written as JSON. */
const PROSE = ['prompt', 'system', 'goal', 'question'];

function invalid(message: string, hint: string | undefined, ...path: Path): Diagnostic[] {
  return [error('invalid-value', message, { hint, path: ['inputs', ...path] })];
}

function exactlyOne(inputs: JsonObject, type: TaskType, keys: string[]): Diagnostic[] {
  const [first, second] = keys.filter((key) => inputs[key] !== undefined);
  const hint = `Give exactly one of ${listed(keys)} under "inputs".`;
  if (first === undefined)
    return [error('missing-key', `A ${type} task needs ${listed(keys, 'or')}.`, { hint, path: ['inputs'] })];
  return second === undefined
    ? []
    : invalid(`A ${type} task cannot have both "${first}" and "${second}".`, hint, second);
}

function commandLine({ command }: JsonObject): Diagnostic[] {
  const [program, ...args] = Array.isArray(command) ? command : [];
  if (typeof program !== 'string' || args.length > 0 || hasExpression(program) || !/\s/.test(program)) return [];
  const details = {
    path: ['inputs', 'command'],
    hint: 'Give a list, such as [git, log, --oneline], or use "run" for shell text.',
  };
  const report = /^(?:\.{0,2}\/|[A-Z]:\\)/.test(program) ? warning : error;
  return [
    report(
      'invalid-value',
      '"command" is one string with spaces in it, which would all be taken as the name of a program.',
      details,
    ),
  ];
}

function repeatedIn(names: Json[]): Json | undefined {
  const seen = new Set<Json>();
  return names.find((name) => seen.has(name) || !seen.add(name));
}

const RULES: Partial<Record<TaskType, (inputs: JsonObject, step: Step) => Diagnostic[]>> = {
  script: (inputs) => [...exactlyOne(inputs, 'script', ['command', 'run']), ...commandLine(inputs)],
  llm({ prompt, messages, schema, tools }) {
    if (prompt === undefined && messages === undefined) {
      return [
        error('missing-key', 'An llm task needs a prompt.', { hint: 'Add "prompt" under "inputs".', path: ['inputs'] }),
      ];
    }
    if (schema !== undefined && tools !== undefined)
      return invalid('An llm task cannot have both "schema" and "tools".', 'Use an agent task for tools.', 'tools');
    const fault = isObject(schema) && !hasExpression(schema) ? schemaFault(schema) : undefined;
    return fault === undefined
      ? []
      : invalid(`inputs.schema is not a valid JSON Schema: ${fault}.`, undefined, 'schema');
  },
  workflow(inputs) {
    const external = inputs['workflowType'] !== undefined;
    const foreign = external ? ['inputs', 'constraints'] : ['taskQueue', 'args'];
    const stray = [...foreign, ...(inputs['goal'] === undefined ? ['domain', 'strategy'] : [])].find(
      (key) => key in inputs,
    );
    const kind = exactlyOne(inputs, 'workflow', ['plan', 'goal', 'workflowType']);
    if (kind.length > 0 || stray === undefined) return kind;
    const hint =
      '"inputs" and "constraints" go with "plan" or "goal", "domain" and "strategy" with "goal", and "taskQueue" and "args" with "workflowType".';
    return invalid(`"${stray}" would have no effect here.`, hint, stray);
  },
  approval({ quorum, approvers }) {
    const people = Array.isArray(approvers) ? new Set(approvers).size : 0;
    if (typeof quorum !== 'number' || people === 0 || quorum <= people) return [];
    return invalid(
      `A quorum of ${quorum} cannot be reached by ${people} approver(s).`,
      'Lower it, or name more approvers.',
      'quorum',
    );
  },
  agent({ agents, capability, merge }, step) {
    const shared = (agents ?? capability) !== undefined;
    if (shared && step.agent !== undefined) {
      return invalid('A task that names its "agent" cannot also have "agents" or "capability".', 'Keep one of them.');
    }
    return merge !== undefined && !shared
      ? invalid('"merge" has no effect without "agents".', 'Remove it.', 'merge')
      : [];
  },
  decision({ options, by }) {
    if (!Array.isArray(options)) return [];
    const repeated = repeatedIn(options.map((option) => (isObject(option) ? (option['name'] ?? option) : option)));
    if (repeated !== undefined)
      return invalid(
        `The option ${JSON.stringify(repeated)} is given twice.`,
        'Give each a name of its own.',
        'options',
      );
    const hasRule = hasExpression(options) || options.some((option) => isObject(option) && 'if' in option);
    return by === 'rule' && !hasRule
      ? invalid('A decision by rule needs an option with "if".', 'Write options as { name: …, if: … }.', 'by')
      : [];
  },
};

function check(step: Step, given: JsonObject, catalog: Catalog, template: boolean): Checked<JsonObject> {
  if (step.type === 'tool') {
    const schema = toolOf(step, catalog)?.inputSchema;
    if (!schema) return { value: given, diagnostics: [] };
    const value = fitLongs(schema, given);
    return { value, diagnostics: schemaDiagnostics(schema, value, ['inputs'], template) };
  }
  const schema = taskInputs[step.type];
  const inputs = (template ? given : conform(given, guideOf(schema), true).value) as JsonObject;
  const result = schema.safeParse(inputs);
  const issues = flatten(result.error?.issues ?? []).filter(({ path, code }) => {
    const mayWait = template && path[0] !== VERBATIM[step.type];
    // zod also measures the length of a string that stands where it wants a list.
    return !mayWait || !isUndecided(valueAt(inputs, path), code === 'invalid_type');
  });
  const diagnostics = explain(issues, schema, inputs, ['inputs']);
  const misspelt = diagnostics.some(({ code }) => code === 'unknown-key');
  const broken = (RULES[step.type]?.(inputs, step) ?? []).filter(({ code }) => !misspelt || code !== 'missing-key');
  return { value: result.data as JsonObject | undefined, diagnostics: diagnostics.concat(broken) };
}

/** Paths start at the step. */
export function checkLiteralInputs(step: Step, catalog: Catalog): Diagnostic[] {
  return check(step, inputsOf(step), catalog, true).diagnostics;
}

export function checkEvaluatedInputs(step: Step, evaluated: JsonObject, catalog: Catalog): Checked<JsonObject> {
  const inputs = { ...evaluated };
  for (const key of step.type === 'tool' ? [] : PROSE) {
    if (typeof inputs[key] === 'object' && inputs[key] !== null) inputs[key] = writeJson(inputs[key]);
  }
  return check(step, inputs, catalog, false);
}
