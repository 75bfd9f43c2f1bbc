// Where the configuration itself sends secrets. A worker whose configuration would send a bound one astray does not start.
import type { Catalog } from '../engine/catalog.js';
import { boundTo, type Fault, hostList, unboundHost } from '../engine/hosts.js';
import { PlanwrightError } from '../plan/failure.js';
import { own } from '../plan/json.js';
import { variablesOfAgent } from './agents/needs.js';
import type { Config, Env } from './config/index.js';
import type { McpServerConfig } from './config/schema.js';
import { expandVariables, variablesIn } from './config/variables.js';
import { endpointsOf, USUAL_ADDRESSES } from './models/endpoints.js';

interface Use {
  setting: string;
  variables: string[];
  /** An address, or a program, which the sandbox can hold to the secret's hosts. */
  to: { address: string } | 'program' | 'every program';
}

/** Only the scheme, host and port. Empty if a variable is not set here, in which case nothing can be sent. */
function addressOf(template: string, env: Env): string {
  let url: URL;
  try {
    url = new URL(expandVariables(template, env, 'An address'));
  } catch (thrown) {
    return thrown instanceof PlanwrightError ? '' : 'http://unknown.invalid';
  }
  if (!url.protocol.startsWith('postgres')) return url.origin;
  const host = url.searchParams.get('host') ?? url.hostname;
  const address = `http://${host}:${url.searchParams.get('port') ?? (url.port || 5432)}`;
  return host !== '' && !host.includes('/') && URL.canParse(address) ? address : 'http://localhost:5432';
}

export function addressesOf({ secretHosts, connections, mcpServers }: Config, env: Env): Catalog['addresses'] {
  const of = (entries: Record<string, { url?: string }>): Record<string, string> =>
    Object.fromEntries(
      Object.entries(entries)
        .flatMap(([name, { url }]) => (url === undefined ? [] : [[name, addressOf(url, env)] as const]))
        // As a URL gives for a file.
        .filter(([, address]) => address !== 'null'),
    );
  return secretHosts && { connections: of(connections), servers: of(mcpServers) };
}

export function variablesOfServer({ command, url, cwd, args, env, headers }: McpServerConfig): string[] {
  const texts = [command, url, cwd, args, Object.values(env ?? {}), Object.values(headers ?? {})];
  return texts.flatMap((text) => text ?? []).flatMap(variablesIn);
}

function usesIn(config: Config, env: Env): Use[] {
  const sent = (setting: string, url: string, variables: string[]): Use => ({
    setting,
    variables,
    to: { address: addressOf(url, env) },
  });
  return [
    { setting: 'allow.env', variables: config.allow.env, to: 'every program' },
    ...Object.entries(config.agents).map(([name, agent]): Use => ({
      setting: `agents.${name}`,
      variables: variablesOfAgent(agent, env),
      to: 'program',
    })),
    ...Object.entries(config.mcpServers).map(([name, server]): Use => {
      const [setting, variables] = [`mcpServers.${name}`, variablesOfServer(server)];
      return server.url === undefined ? { setting, variables, to: 'program' } : sent(setting, server.url, variables);
    }),
    ...config.webhooks.map(({ url, headers = {} }, index) =>
      sent(`webhooks[${index}]`, url, [url, ...Object.values(headers)].flatMap(variablesIn)),
    ),
    ...Object.entries(config.connections).map(([name, { url }]) =>
      sent(`connections.${name}`, url, [...variablesIn(url), ...(url.startsWith('sqlite:') ? [] : ['PGPASSWORD'])]),
    ),
    ...Object.entries(endpointsOf(config.models, env)).map(([name, { baseUrl, provider, apiKeyEnv }]) =>
      sent(`models.${name}`, baseUrl ?? own(USUAL_ADDRESSES, provider) ?? '', apiKeyEnv ? [apiKeyEnv] : []),
    ),
  ];
}

function faultOf(name: string, hosts: string[], { to }: Use, { sandbox }: Config): Fault | undefined {
  if (typeof to === 'object') {
    if (to.address === '') return undefined;
    return unboundHost(name, hosts, new URL(URL.canParse(to.address) ? to.address : 'http://localhost'));
  }
  if (to === 'every program') {
    const hint = `Remove it there, and write \${{ secrets.${name} }} in the scripts that need it.`;
    return { message: `${boundTo(name, hosts)}, and every program would be given it.`, hint };
  }
  if (sandbox) return undefined;
  const hint = `Add "sandbox: { hosts: ${hostList(hosts)} }" to planwright.config.yaml.`;
  return { message: `${boundTo(name, hosts)}, and a program that is not contained could send it anywhere.`, hint };
}

export function requireBindingsKept(config: Config, env: Env): void {
  if (!config.secretHosts) return;
  for (const use of usesIn(config, env)) {
    for (const name of use.variables) {
      const hosts = own(config.secretHosts, name);
      const fault = hosts && faultOf(name, hosts, use, config);
      if (fault) throw new PlanwrightError('bad-config', `In ${use.setting}: ${fault.message}`, { hint: fault.hint });
    }
  }
}
