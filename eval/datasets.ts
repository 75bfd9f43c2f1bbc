// NESTFUL and UltraTool as catalogues of tools, requests, and the plans that their authors give for them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ToolInfo } from '../src/engine/catalog.js';
import type { JsonObject } from '../src/plan/json.js';

export interface ToolGraph {
  nodes: string[];
  edges: [source: string, target: string][];
}

export interface Dataset {
  name: string;
  tools: Record<string, ToolInfo>;
  cases: { request: string; gold: ToolGraph }[];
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
  output: { name: string; label?: string }[];
  edges: [string, string][];
}

interface UltratoolCase {
  user_request: string;
  task_nodes: { task: string }[];
  task_links: { source: string; target: string }[];
}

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
      const calls = output.filter((call) => call.name !== 'var_result');
      const toolAt = (label: string): string => calls.find((call) => call.label === label)?.name ?? label;
      const gold: ToolGraph = {
        nodes: calls.map((call) => call.name),
        edges: edges.map(([source, target]) => [toolAt(source), toolAt(target)]),
      };
      return { request: input, gold };
    },
  );
  return { name: `nestful/${part}`, tools: catalogue(tools), cases };
}

function ultratool(folder: string): Dataset {
  const { nodes } = readJson<{ nodes: { id: string; desc: string }[] }>(join(folder, 'ultratool/tool_desc.json'));
  // The data names no arguments, so any are accepted.
  const inputSchema = { type: 'object', properties: {} };
  const tools = nodes.map(({ id, desc }) => ({ name: id, description: desc, inputSchema }));
  const cases = readLines<UltratoolCase>(join(folder, 'ultratool/requests.jsonl')).map((one) => {
    const gold: ToolGraph = {
      nodes: one.task_nodes.map((node) => node.task),
      edges: one.task_links.map(({ source, target }) => [source, target]),
    };
    return { request: one.user_request.trim(), gold };
  });
  return { name: 'ultratool', tools: catalogue(tools), cases };
}

export function readDatasets(folder: string): Dataset[] {
  return [...['executable', 'glaive', 'sgd'].map((part) => nestful(folder, part)), ultratool(folder)];
}

/** `count` requests, half from each benchmark, evenly spaced. Another `offset` gives others, to tune on. */
export function sample(datasets: Dataset[], count: number, offset: number): Dataset[] {
  const nestfulCases = datasets.reduce((sum, { name, cases }) => sum + (name === 'ultratool' ? 0 : cases.length), 0);
  return datasets.map(({ cases, ...dataset }) => {
    const share = dataset.name === 'ultratool' ? 1 : cases.length / nestfulCases;
    const wanted = Math.min(cases.length, Math.round((count / 2) * share));
    const chosen = Array.from(
      { length: wanted },
      (_, n) => (Math.floor((n * cases.length) / wanted) + offset) % cases.length,
    );
    return { ...dataset, cases: cases.filter((_, index) => chosen.includes(index)) };
  });
}
