// A secret that is bound to hosts may only stand in a step that is known to send it to one of them.
import { type Diagnostic, error } from '../../plan/diagnostics.js';
import { hasExpression } from '../../plan/braces.js';
import { referencesIn } from '../../plan/expressions/index.js';
import { own } from '../../plan/json.js';
import type { Step } from '../../plan/schema.js';
import { definitionOf } from '../../plan/task-types/index.js';
import type { Catalog } from '../catalog.js';
import { boundTo, type Fault, hostList, knownUrl, unboundHost } from '../hosts.js';
import { needsOf } from '../traits.js';

function faultOf(name: string, hosts: string[], step: Step, catalog: Catalog): Fault | undefined {
  const { addresses, sandbox, scriptSecrets } = catalog;
  const { url, connection } = needsOf(step);
  const sentTo = (address: string | undefined): Fault | undefined =>
    address && URL.canParse(address) ? unboundHost(name, hosts, new URL(address)) : undefined;
  const nowhere = (what: string, hint: string): Fault => ({ message: `${boundTo(name, hosts)}, and ${what}.`, hint });
  if (url !== undefined) return sentTo(knownUrl(url));
  if (connection) {
    if (hasExpression(connection.name)) return undefined;
    const address = own(addresses?.connections, connection.name);
    if (address !== undefined) return sentTo(address);
    return nowhere(`the connection "${connection.name}" is not on a host`, 'Use a secret that is not bound.');
  }
  if (definitionOf(step).denial.runsProgram) {
    if (sandbox && scriptSecrets?.includes(name)) return undefined;
    if (sandbox) {
      const line = `secrets: [{ name: ${name}, hosts: ${hostList(hosts)}, scripts: true }]`;
      const remedy = `Use an http task or, to trust scripts with it, write "${line}" in planwright.config.yaml.`;
      return nowhere('a script could leave it for a task that reaches another host', remedy);
    }
    const hint = `Add "sandbox: { hosts: ${hostList(hosts)} }" to planwright.config.yaml, or use an http task.`;
    return nowhere('a script that is not contained could send it anywhere', hint);
  }
  const server = Object.entries(addresses?.servers ?? {}).find(([each]) => step.tool?.startsWith(`${each}.`));
  if (server) return sentTo(server[1]);
  return nowhere(
    `the tool ${step.tool} could keep it or send it anywhere`,
    `Use an http task. A local MCP server can have it in its "env", and a tool of your own can ask for secret("${name}", url).`,
  );
}

/** `written` names the secrets, and `step` is the same with whatever values are known by now. */
export function checkBoundSecrets(written: Step, step: Step, catalog: Catalog): Diagnostic[] {
  if (!catalog.secretHosts || definitionOf(step).text.secrets.length === 0) return [];
  return Object.entries(written.inputs ?? {}).flatMap(([input, value]) =>
    referencesIn(value).secrets.flatMap((name) => {
      const hosts = own(catalog.secretHosts, name);
      const fault = hosts && faultOf(name, hosts, step, catalog);
      return fault
        ? error('secret-host-not-allowed', fault.message, { hint: fault.hint, path: ['inputs', input] })
        : [];
    }),
  );
}
