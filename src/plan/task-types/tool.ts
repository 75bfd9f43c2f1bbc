import { jsonObject } from '../fields.js';
import { asText } from '../json.js';
import { always, type Cost, defineTaskType, never } from './definition.js';
import { type StepFields, textsInput, words } from './step.js';

const COST: Cost = {
  by: 'declaration',
  factor: 'tools',
  usual: { seconds: 1, spread: 0.6, failureRate: 0.02, cpu: 0.25, memory: 64, network: 0.01 },
};

function describeArguments(step: StepFields): string {
  const entries = Object.entries(step.inputs ?? {});
  if (entries.length === 1 && Array.isArray(step.inputs?.['args'])) return textsInput(step, 'args').join(' ');
  return entries.map(([name, value]) => `${name}=${asText(value)}`).join(' ');
}

export const tool = defineTaskType({
  name: 'tool',
  inputs: jsonObject,
  cost: () => COST,
  denial: { byName: false, runsProgram: false, callsOut: never, writes: always },
  text: { code: 'none', secrets: 'all' },
  describe: (step) => words(step.tool, describeArguments(step)),
  output: (step) => (step.tool === 'echo' ? { like: step.inputs ?? {} } : undefined),
  needs: (step) => ({ tools: step.tool === undefined ? [] : [{ name: step.tool, path: ['tool'] }] }),
  similarityKey: (step) => `tool ${step.tool}`,
  performer: 'tool',
  asUndo: 'suggested',
});
