// Whether the worker has what a step names, and allows what it does. A refusal gives the line to add.
import { type Diagnostic, error, type Path } from '../../plan/diagnostics.js';
import { hasExpression } from '../../plan/braces.js';
import { partsOrText } from '../../plan/expressions/templates.js';
import { own, valueAt } from '../../plan/json.js';
import type { Plan, Step } from '../../plan/schema.js';
import { didYouMean, listed, suggest } from '../../plan/suggest.js';
import type { Needs } from '../../plan/task-types/definition.js';
import { definitionOf } from '../../plan/task-types/index.js';
import { invalidInput, type Named } from '../../plan/task-types/step.js';
import { type Catalog, findModel, matchesAny } from '../catalog.js';
import { hostAllowed, hostRefusal, knownUrl } from '../hosts.js';
import { HOW_TO_CONFIGURE } from '../model.js';
import { modelsNamedBy, needsOf } from '../traits.js';

export function lineToAdd(line: string): string {
  return `Add this to the worker's planwright.config.yaml: ${line}`;
}

function unknown(
  kind: 'agent' | 'capability' | 'connection' | 'model',
  name: string,
  path: Path,
  names: string[],
  line: string,
): Diagnostic {
  const has = names.length > 0 ? `It has ${listed(names)}. ` : '';
  return error(`unknown-${kind}`, `The worker has no ${kind} "${name}".`, {
    path,
    hint: didYouMean(name, names) ?? has + lineToAdd(line),
  });
}

function checkUrl(text: string, catalog: Catalog): Diagnostic[] {
  const start = knownUrl(text);
  if (start === undefined) return [];
  const path = ['inputs', 'url'];
  const url = URL.canParse(start) ? new URL(start) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    return invalidInput('inputs.url is not an HTTP address.', 'Start it with https:// or http://.', 'url');
  }
  if (hostAllowed(url, catalog.allow.hosts)) return [];
  const hint = hostRefusal(url, catalog.allow.hosts);
  return [error('host-not-allowed', `The worker does not allow requests to ${url.host}.`, { path, hint })];
}

/** The step with the plan's inputs filled into its URL, so that a host which comes from one is checked in advance. */
export function withKnownUrl(step: Step, { inputs }: Plan): Step {
  const { url } = needsOf(step);
  if (!url?.includes('${{')) return step;
  const parts = partsOrText(url).map((part) => {
    if (typeof part === 'string') return part;
    const [reference] = part.references;
    const value =
      !part.ast && reference?.root === 'inputs'
        ? valueAt(inputs, reference.path.toSpliced(1, 0, 'default'))
        : undefined;
    return typeof value === 'string' || typeof value === 'number' ? value : `\${{ ${part.source} }}`;
  });
  return { ...step, inputs: { ...step.inputs, url: parts.join('') } };
}

function checkConnection(connection: NonNullable<Needs['connection']>, catalog: Catalog): Diagnostic[] {
  const { name, writing } = connection;
  if (hasExpression(name)) return [];
  const path = ['inputs', 'connection'];
  const configured = own(catalog.connections, name);
  if (!configured) {
    const line = `connections: { ${name}: "sqlite:${name}.db" }`;
    return [unknown('connection', name, path, Object.keys(catalog.connections), line)];
  }
  if (configured.writable || !writing) return [];
  const hint = lineToAdd(`connections: { ${name}: { url: …, writable: true } }`);
  const message = `The query writes, but the connection "${name}" is read-only.`;
  return [error('read-only-connection', message, { path, hint })];
}

function checkAgent({ name, path }: Named, { agents }: Catalog): Diagnostic[] {
  if (own(agents, name)) return [];
  return [unknown('agent', name, path, Object.keys(agents), `agents: { ${name}: { model: default } }`)];
}

function checkCapability({ name, path }: Named, { agents }: Catalog): Diagnostic[] {
  const offered = [...new Set(Object.values(agents).flatMap((agent) => agent.capabilities))];
  if (name === '*' || offered.includes(name)) return [];
  return [unknown('capability', name, path, offered, `agents: { NAME: { model: default, capabilities: [${name}] } }`)];
}

function checkWorkflow({ name, path }: Named, { allow }: Catalog): Diagnostic[] {
  if (matchesAny(allow.workflows, name)) return [];
  const hint = lineToAdd(`allow: { workflows: [${name}] }`);
  return [error('workflow-not-allowed', `The worker does not allow the workflow "${name}".`, { path, hint })];
}

function checkTool({ name, path }: Named, { tools, unavailable }: Catalog): Diagnostic[] {
  if (own(tools, name)) return [];
  const down = own(unavailable, name.split('.')[0] ?? '');
  const offered = Object.values(tools).flatMap((tool) => (tool.internal ? [] : tool.name));
  const hint = down === undefined ? suggest(name, offered) : `Its MCP server could not be reached: ${down}`;
  return [error('unknown-tool', `The worker has no tool "${name}".`, { path, hint })];
}

function checkModel({ name, path }: Named, catalog: Catalog): Diagnostic[] {
  if (findModel(catalog, name)) return [];
  const names = Object.keys(catalog.models);
  if (names.length === 0) {
    return [error('no-model', 'This task needs a model, and none is configured.', { path, hint: HOW_TO_CONFIGURE })];
  }
  const entry = name.includes('/') ? `NAME: ${name}` : `${name}: provider/model`;
  return [unknown('model', name, path, names, `models: { ${entry} }`)];
}

/** Paths start at the step. */
export function checkWorker(step: Step, catalog: Catalog): Diagnostic[] {
  const { url, connection, agents, capabilities, workflows, tools } = needsOf(step);
  const diagnostics: Diagnostic[] = [];
  if (definitionOf(step).denial.runsProgram && !catalog.allow.scripts) {
    const details = { path: ['type'], hint: lineToAdd('allow: { scripts: true }') };
    diagnostics.push(error('scripts-not-allowed', 'The worker does not allow scripts.', details));
  }
  if (url !== undefined) diagnostics.push(...checkUrl(url, catalog));
  if (connection) diagnostics.push(...checkConnection(connection, catalog));
  for (const agent of agents ?? []) diagnostics.push(...checkAgent(agent, catalog));
  for (const capability of capabilities ?? []) diagnostics.push(...checkCapability(capability, catalog));
  for (const workflow of workflows ?? []) diagnostics.push(...checkWorkflow(workflow, catalog));
  for (const tool of tools ?? []) diagnostics.push(...checkTool(tool, catalog));
  for (const model of modelsNamedBy(step, catalog)) diagnostics.push(...checkModel(model, catalog));
  return diagnostics;
}
