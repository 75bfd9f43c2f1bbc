// Planwright as tools for a coding assistant.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { VERSION } from '../../src/adapters/version.js';
import type { CommonOptions } from '../command.js';
import { withServices } from '../connect.js';
import { addPlanTools } from './plans.js';
import { addGateTools, addRunTools } from './runs.js';
import { addSourceTools } from './sources.js';
import { toolsOf } from './tool.js';

const INSTRUCTIONS = `Planwright runs plans (graphs of tasks) durably, under a budget and with approval gates.
To write a plan, read \`schema\` and \`catalog\`, then call \`validate\` until it is ok and \`estimate\` for its cost.
\`run\` returns when the run ends, needs a person, or has taken a while; \`status\` goes on from there.
When a run waits, show the user the question and the commands in \`answerWith\`. The answer is theirs to give.`;

export async function serveMcp(options: CommonOptions): Promise<void> {
  const { answerGates } = await withServices(options, async ({ config }) => config.mcp);
  serveStdio(() => {
    const server = new McpServer({ name: 'planwright', version: VERSION }, { instructions: INSTRUCTIONS });
    const add = toolsOf(server);
    addPlanTools(add, options);
    addRunTools(add, options);
    addSourceTools(add, options);
    if (answerGates) addGateTools(add, options);
    return server;
  });
}
