// The tools, models and agents that a step names. One that an expression chooses is checked when the step runs.
import type { Path } from '../plan/diagnostics.js';
import { isObject, type Json, own } from '../plan/json.js';
import type { Step } from '../plan/schema.js';
import type { Catalog } from './catalog.js';
import { callsModel, type TieredStep } from './estimator/cost.js';

export interface Named {
  name: string;
  /** From the step. */
  path: Path;
}

export function named(name: Json | undefined, ...path: Path): Named[] {
  return typeof name === 'string' && !name.includes('${{') ? [{ name, path }] : [];
}

export function listInput(step: Step, key: string): Json[] {
  const value = step.inputs?.[key];
  return Array.isArray(value) ? value : [];
}

export function toolsNamedBy(step: Step): Named[] {
  if (step.type === 'tool') return step.tool === undefined ? [] : [{ name: step.tool, path: ['tool'] }];
  if (step.type !== 'llm' && step.type !== 'agent') return [];
  return ['tools', 'mustCall']
    .flatMap((key) => listInput(step, key).flatMap((name, index) => named(name, 'inputs', key, index)))
    .filter(({ name }) => step.type === 'llm' || !name.includes('*'));
}

export function agentsNamedBy(step: Step): Named[] {
  if (step.type !== 'agent') return [];
  const merge = step.inputs?.['merge'];
  return [
    ...(step.agent === undefined ? [] : [{ name: step.agent, path: ['agent'] }]),
    ...listInput(step, 'agents').flatMap((one, index) =>
      named(isObject(one) ? one['agent'] : one, 'inputs', 'agents', index),
    ),
    ...(merge === 'list' || merge === 'concat' ? [] : named(merge, 'inputs', 'merge')),
  ];
}

export function modelsNamedBy(step: TieredStep, catalog: Catalog): Named[] {
  if (step.type !== 'agent' && !callsModel(step)) return [];
  const { model, agents, capability } = step.inputs ?? {};
  // A command agent takes any name for its model, and which agent has a capability is settled when the task runs.
  const mayBeCommand =
    capability !== undefined || agentsNamedBy(step).some(({ name }) => own(catalog.agents, name)?.kind === 'command');
  if (model !== undefined) return mayBeCommand ? [] : named(model, 'inputs', 'model');
  const tier = step.complexity ?? 'default';
  if (step.type !== 'agent' || (step.agent ?? agents ?? capability) === undefined) return named(tier, 'type');
  return agentsNamedBy(step).flatMap(({ name, path }) => {
    const agent = own(catalog.agents, name);
    return agent?.kind === 'model' ? named(agent.model ?? tier, ...path) : [];
  });
}
