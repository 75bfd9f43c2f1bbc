// NESTFUL and UltraTool as catalogues of tools, requests, and the plans that their authors give for them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ToolInfo } from '../src/engine/catalog.js';
import { seededRandom } from '../src/engine/random.js';
import { type Json, type JsonObject, mapValues } from '../src/plan/json.js';
import type { Plan, Task } from '../src/plan/schema.js';

export interface Case {
  goal: string;
  plan: Plan;
}

export interface Dataset {
  benchmark: string;
  tools: Record<string, ToolInfo>;
  cases: Case[];
  /** Past plans, none of which is among the cases. Without it, each case has the other cases as its past. */
  history?: Case[];
}

type Fields = Record<string, { type?: string; description?: string; required?: boolean; allowed_values?: string[] }>;

interface NestfulTool {
  name: string;
  description: string;
  arguments?: Fields;
  parameters?: Fields;
  path_parameters?: Fields;
  query_parameters?: Fields;
  output_parameters: Fields;
}

interface NestfulCase {
  input: string;
  output: { name: string; label: string; arguments: JsonObject }[];
  edges: [string, string][];
}

interface UltratoolCase {
  user_request: string;
  task_nodes: { task: string }[];
}

const SET_ASIDE = 500;
const JSON_TYPES = new Set(['string', 'number', 'integer', 'boolean', 'array', 'object']);

const readJson = <T>(path: string): T => JSON.parse(readFileSync(path, 'utf8'));
const readLines = <T>(path: string): T[] =>
  readFileSync(path, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

function objectSchema(fields: Fields): JsonObject {
  const properties = Object.entries(fields).map(([name, { type = '', description, allowed_values: values }]) => [
    name,
    {
      ...(JSON_TYPES.has(type.toLowerCase()) && { type: type.toLowerCase() }),
      ...(description && { description }),
      ...(Array.isArray(values) && values.length > 0 && { enum: values }),
    },
  ]);
  const required = Object.keys(fields).filter((name) => fields[name]?.required === true);
  return { type: 'object', properties: Object.fromEntries(properties), required, additionalProperties: false };
}

function catalogue(tools: Omit<ToolInfo, 'writes' | 'idempotent'>[]): Dataset['tools'] {
  return Object.fromEntries(tools.map((tool) => [tool.name, { ...tool, writes: false, idempotent: true }]));
}

/** NESTFUL writes a reference as `$var1.field$`. */
function withReferences(value: Json): Json {
  if (Array.isArray(value)) return value.map(withReferences);
  if (typeof value !== 'string') return value;
  return value.replace(/\$(var\d+)(?:\.([^$]+))?\$/g, (_, label: string, field = '') => {
    const path = /^[\w.[\]]*$/.test(field) ? field && `.${field}` : `[${JSON.stringify(field)}]`;
    return `\${{ tasks.${label}.output${path} }}`;
  });
}

function nestful(folder: string, part: string): Dataset {
  const tools = readJson<NestfulTool[]>(join(folder, 'nestful', part, 'spec.json')).map((tool) => ({
    name: tool.name,
    description: tool.description,
    inputSchema: objectSchema({
      ...tool.arguments,
      ...tool.parameters,
      ...tool.path_parameters,
      ...tool.query_parameters,
    }),
    outputSchema: objectSchema(tool.output_parameters),
  }));
  const cases = readLines<NestfulCase>(join(folder, 'nestful', part, 'requests.jsonl')).map(
    ({ input, output, edges }) => {
      const tasks = output
        .filter((call) => call.name !== 'var_result')
        .map(({ name, label, arguments: given }): Task => ({
          taskId: label,
          type: 'tool',
          tool: name,
          inputs: mapValues(given, withReferences),
          dependsOn: edges.filter(([, target]) => target === label).map(([source]) => source),
        }));
      return { goal: input, plan: { tasks } };
    },
  );
  return { benchmark: 'NESTFUL', tools: catalogue(tools), cases };
}

/** Every plan of UltraTool is a chain. */
function chains(file: string): Case[] {
  return readLines<UltratoolCase>(file).map(({ user_request: goal, task_nodes: nodes }) => {
    const tasks = nodes.map(({ task }, at): Task => ({
      taskId: `t${at + 1}`,
      type: 'tool',
      tool: task,
      dependsOn: at > 0 ? [`t${at}`] : [],
    }));
    return { goal: goal.trim(), plan: { tasks } };
  });
}

export function ultratool(folder: string): Required<Dataset> {
  const { nodes } = readJson<{ nodes: { id: string; desc: string }[] }>(join(folder, 'ultratool/tool_desc.json'));
  // The data names no arguments, so any are accepted.
  const inputSchema = { type: 'object', properties: {} };
  return {
    benchmark: 'UltraTool',
    tools: catalogue(nodes.map(({ id, desc }) => ({ name: id, description: desc, inputSchema }))),
    cases: chains(join(folder, 'ultratool/requests.jsonl')),
    history: chains(join(folder, 'ultratool/history.jsonl')),
  };
}

export function readDatasets(folder: string): Dataset[] {
  return [ultratool(folder), ...['executable', 'glaive', 'sgd'].map((part) => nestful(folder, part))];
}

export function shuffled<T>(items: T[], seed: number): T[] {
  const random = seededRandom(seed);
  return items
    .map((item) => ({ item, key: random() }))
    .toSorted((a, b) => a.key - b.key)
    .map(({ item }) => item);
}

export function historyFor({ history, cases }: Dataset, one: Case): Case[] {
  return history ?? cases.filter((other) => other !== one);
}

/** `count` cases of each benchmark, drawn at random. A larger sample holds every smaller one. */
export function sample(datasets: Dataset[], count: number): Set<Case> {
  const benchmarks = [...new Set(datasets.map(({ benchmark }) => benchmark))];
  const casesOf = (name: string): Case[] =>
    datasets.flatMap(({ benchmark, cases }) => (benchmark === name ? cases : []));
  return new Set(benchmarks.flatMap((name) => shuffled(casesOf(name), 1).slice(0, count)));
}

/** For tuning: a part of the history stands in for the requests. */
export function historyAlone({ history, ...dataset }: Required<Dataset>): Required<Dataset> {
  const drawn = shuffled(history, 1);
  return { ...dataset, cases: drawn.slice(0, SET_ASIDE), history: drawn.slice(SET_ASIDE) };
}
