// Everything that a worker's activities use of the outside. Opening it reads the configuration and nothing else.
import { resolve } from 'node:path';
import { type Catalog, findModel } from '../engine/catalog.js';
import type { Models } from '../engine/model.js';
import type { Domain } from '../sources/domain/schema.js';
import { agentAsModel, withPlanningAgent } from './agents/planner.js';
import { addressesOf, requireBindingsKept } from './bound-secrets.js';
import { buildCatalog, type Needs, toolsNamed } from './catalog.js';
import { accepted, type Config, type ConfigOptions, type Env, loadConfig } from './config/index.js';
import { type Databases, openDatabases } from './databases/index.js';
import { readBytes } from './files.js';
import { currentModels, openModels } from './models/index.js';
import { type Redact, redactor, secretFor, secretValues } from './secrets.js';
import { type BlobStore, openStore } from './store/index.js';
import type { Tool } from './define-tool.js';
import { openToolbox, type Toolbox, type ToolListing } from './tools/index.js';

export interface ServicesOptions extends ConfigOptions {
  tools?: Tool[];
}

export interface Services {
  workspace: string;
  home: string;
  env: Env;
  config: Config;
  store: BlobStore;
  tools: Toolbox;
  databases: Databases;
  /**
   * With `needs`, such as a plan, starts only the MCP servers that its tasks name, and fails if one is down. Without it,
   * tries them all and reports those that are down in `unavailable`. Cached until a server's tools change.
   */
  catalog(needs?: Needs): Promise<Catalog>;
  domains(): Promise<Record<string, Domain>>;
  /** Unmetered. Await `catalog` once before the first model is asked for. */
  models(signal?: AbortSignal): Models;
  /** A bound secret is given only for a `url` on one of its hosts. */
  secret(this: void, name: string, url?: string | URL): string;
  redact: Redact;
  close(): Promise<void>;
}

async function readDomains(files: Record<string, string>): Promise<Record<string, Domain>> {
  const entries = Object.entries(files).map(async ([name, file]) => {
    const { readDomainFile } = await import('../sources/domain/index.js');
    return [name, accepted(readDomainFile(await readBytes(file), file), `The domain "${name}"`)] as const;
  });
  return Object.fromEntries(await Promise.all(entries));
}

export async function openServices(options: ServicesOptions): Promise<Services> {
  const { env } = options;
  const workspace = resolve(options.workspace);
  const config = await loadConfig({ ...options, workspace });
  requireBindingsKept(config, env);
  const redact = redactor(secretValues(config, env));
  const tools = openToolbox({ workspace, env, config, redact }, options.tools);
  const databases = openDatabases(config, env);
  const models = currentModels(config, env);
  let domains: Promise<Record<string, Domain>> | undefined;
  let known: { listing: ToolListing; described: Catalog['models']; catalog: Catalog } | undefined;

  const services: Services = {
    workspace,
    home: config.home,
    env,
    config,
    store: openStore(config, env),
    tools,
    databases,
    redact,
    secret: (name, url) => secretFor(name, url, config, env),
    async catalog(needs) {
      const described = await models();
      const listing = await tools.list(needs && toolsNamed(needs, config));
      if (known?.listing !== listing || known.described !== described) {
        const catalog = buildCatalog(config, withPlanningAgent(described, config), listing);
        known = { listing, described, catalog: { ...catalog, addresses: addressesOf(config, env) } };
      }
      return known.catalog;
    },
    domains() {
      domains ??= readDomains(config.domains).catch((thrown: unknown) => {
        domains = undefined;
        throw thrown;
      });
      return domains;
    },
    models: (signal) => (name) => {
      if (!known) throw new Error('A model was asked for before the catalogue was read.');
      const info = findModel(known.catalog, name);
      if (info?.agent !== undefined) return agentAsModel(services, info, info.agent, signal);
      return openModels(config, env, known.catalog, signal)(name);
    },
    async close() {
      await Promise.all([tools.close(), databases.close()]);
    },
  };
  return services;
}
