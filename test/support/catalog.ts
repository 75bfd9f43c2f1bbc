// A small catalogue with round prices.
import type { Catalog, ToolInfo } from '../../src/engine/catalog.js';

export const toolInfo = (name: string, more: Partial<ToolInfo> = {}): ToolInfo => ({
  name,
  description: '',
  inputSchema: { type: 'object' },
  writes: false,
  idempotent: true,
  ...more,
});

export function catalogWith(more: Partial<Catalog> = {}): Catalog {
  return {
    agents: {},
    connections: {},
    secrets: [],
    allow: { scripts: true, hosts: ['*'], workflows: [] },
    constraints: {},
    rates: { cpuHour: 0, memoryGbHour: 0, storageGb: 0, networkGb: 0, approval: 0 },
    ...more,
    tools: { echo: toolInfo('echo', { pure: true, local: true }), ...more.tools },
    models: { default: { name: 'default', id: 'large', price: { input: 10, output: 100 } }, ...more.models },
  };
}
