// Whether the worker has what a step names, and allows what it does. A refusal gives the line to add.
import { type Diagnostic, error, type Path } from '../../plan/diagnostics.js';
import { partsOrText } from '../../plan/expressions/templates.js';
import { isObject, own, valueAt } from '../../plan/json.js';
import type { Plan, Step } from '../../plan/schema.js';
import { didYouMean, listed, suggest } from '../../plan/suggest.js';
import { type Catalog, findModel, matchesAny } from '../catalog.js';
import { hostAllowed, hostRefusal } from '../hosts.js';
import { HOW_TO_CONFIGURE } from '../model.js';
import { agentsNamedBy, listInput, modelsNamedBy, named, toolsNamedBy } from '../needs.js';
import { textInput } from '../traits.js';

const WRITING_SQL = /^\s*(insert|update|delete|create|drop|alter|truncate|replace|merge)\b/i;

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
  // With an expression in it, the host is known only if the path has begun by then.
  const start = text.includes('${{') ? /^[^/]*\/\/[^/?#]*[/?#]/.exec(text.slice(0, text.indexOf('${{')))?.[0] : text;
  if (start === undefined) return [];
  const path = ['inputs', 'url'];
  const url = URL.canParse(start) ? new URL(start) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    return [
      error('invalid-value', 'inputs.url is not an HTTP address.', {
        path,
        hint: 'Start it with https:// or http://.',
      }),
    ];
  }
  if (hostAllowed(url, catalog.allow.hosts)) return [];
  const hint = hostRefusal(url, catalog.allow.hosts);
  return [error('host-not-allowed', `The worker does not allow requests to ${url.host}.`, { path, hint })];
}

/** The step with the plan's inputs filled into its URL, so that a host which comes from one is checked in advance. */
export function withKnownUrl(step: Step, { inputs }: Plan): Step {
  const url = step.type === 'http' ? textInput(step, 'url') : undefined;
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

function checkConnection(step: Step, catalog: Catalog): Diagnostic[] {
  return named(step.inputs?.['connection'], 'inputs', 'connection').flatMap(({ name, path }) => {
    const connection = own(catalog.connections, name);
    if (!connection)
      return unknown(
        'connection',
        name,
        path,
        Object.keys(catalog.connections),
        `connections: { ${name}: "sqlite:${name}.db" }`,
      );
    if (connection.writable || !WRITING_SQL.test(textInput(step, 'query') ?? '')) return [];
    const hint = lineToAdd(`connections: { ${name}: { url: …, writable: true } }`);
    return error('read-only-connection', `The query writes, but the connection "${name}" is read-only.`, {
      path,
      hint,
    });
  });
}

function checkAgents(step: Step, catalog: Catalog): Diagnostic[] {
  const offered = [...new Set(Object.values(catalog.agents).flatMap((agent) => agent.capabilities))];
  const wanted = [
    ...named(step.inputs?.['capability'], 'inputs', 'capability'),
    ...listInput(step, 'agents').flatMap((one, index) =>
      isObject(one) ? named(one['capability'], 'inputs', 'agents', index) : [],
    ),
  ];
  return [
    ...agentsNamedBy(step)
      .filter(({ name }) => !own(catalog.agents, name))
      .map(({ name, path }) =>
        unknown('agent', name, path, Object.keys(catalog.agents), `agents: { ${name}: { model: default } }`),
      ),
    ...wanted
      .filter(({ name }) => name !== '*' && !offered.includes(name))
      .map(({ name, path }) =>
        unknown('capability', name, path, offered, `agents: { NAME: { model: default, capabilities: [${name}] } }`),
      ),
  ];
}

function checkByType(step: Step, catalog: Catalog): Diagnostic[] {
  if (step.type === 'sql') return checkConnection(step, catalog);
  if (step.type === 'agent') return checkAgents(step, catalog);
  const url = step.type === 'http' ? textInput(step, 'url') : undefined;
  if (url !== undefined) return checkUrl(url, catalog);
  if (step.type === 'script' && !catalog.allow.scripts) {
    const hint = lineToAdd('allow: { scripts: true }');
    return [error('scripts-not-allowed', 'The worker does not allow scripts.', { path: ['type'], hint })];
  }
  if (step.type !== 'workflow') return [];
  return named(step.inputs?.['workflowType'], 'inputs', 'workflowType')
    .filter(({ name }) => !matchesAny(catalog.allow.workflows, name))
    .map(({ name, path }) =>
      error('workflow-not-allowed', `The worker does not allow the workflow "${name}".`, {
        path,
        hint: lineToAdd(`allow: { workflows: [${name}] }`),
      }),
    );
}

/** Paths start at the step. */
export function checkWorker(step: Step, catalog: Catalog): Diagnostic[] {
  const diagnostics = checkByType(step, catalog);
  for (const { name, path } of toolsNamedBy(step)) {
    if (own(catalog.tools, name)) continue;
    const down = own(catalog.unavailable, name.split('.')[0] ?? '');
    const offered = Object.values(catalog.tools).flatMap((tool) => (tool.internal ? [] : tool.name));
    const hint = down === undefined ? suggest(name, offered) : `Its MCP server could not be reached: ${down}`;
    diagnostics.push(error('unknown-tool', `The worker has no tool "${name}".`, { path, hint }));
  }
  for (const { name, path } of modelsNamedBy(step, catalog)) {
    if (findModel(catalog, name)) continue;
    const names = Object.keys(catalog.models);
    diagnostics.push(
      names.length > 0
        ? unknown(
            'model',
            name,
            path,
            names,
            `models: { ${name.includes('/') ? `NAME: ${name}` : `${name}: provider/model`} }`,
          )
        : error('no-model', 'This task needs a model, and none is configured.', { path, hint: HOW_TO_CONFIGURE }),
    );
  }
  return diagnostics;
}
