import type { Catalog } from '../engine/catalog.js';
import { openServices, type ServicesOptions } from './services.js';

/** What a worker with these options would offer and allow. MCP servers are started to be asked, and then ended. */
export async function loadCatalog(options: Partial<ServicesOptions> = {}): Promise<Catalog> {
  const services = await openServices({ workspace: process.cwd(), env: process.env, ...options });
  try {
    return await services.catalog();
  } finally {
    await services.close();
  }
}
