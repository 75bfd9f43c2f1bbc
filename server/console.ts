// The console: what it reads, its files, and its one page for every other address.
import { readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { serveStatic } from '@hono/node-server/serve-static';
import { compress } from 'hono/compress';
import { CONSOLE_READS } from '../operations/console/index.js';
import { call, type Operation } from '../operations/operation.js';
import { API, checkRole } from './api.js';
import { readBody, reply } from './replies.js';
import { type App, contextFor, type Site } from './site.js';

/** The package holds the built console. A server that runs from the source builds it. */
export async function builtConsole(): Promise<string> {
  if (extname(import.meta.url) === '.js') return fileURLToPath(new URL('../console', import.meta.url));
  const folder = fileURLToPath(new URL('../.build/console', import.meta.url));
  const builder = new URL('../scripts/console.ts', import.meta.url).href;
  const { buildConsole } = (await import(builder)) as { buildConsole(outDir: string): Promise<void> };
  await buildConsole(folder);
  return folder;
}

export function addConsoleReads(app: App, site: Site): void {
  for (const [name, operation] of Object.entries<Operation>(CONSOLE_READS)) {
    app.post(`${API}/console/${name}`, async (c) => {
      const { principal } = c.var;
      checkRole(principal, operation.role);
      const isOver = (): boolean => c.req.raw.signal.aborted || site.closing.aborted;
      const { json } = await call(operation, await readBody(c), { ...contextFor(site, principal), isOver });
      return reply(c, json);
    });
  }
}

export function addConsole(app: App, root: string): void {
  app.get('/assets/*', compress(), async (c, next) => {
    await next();
    // Their names hold a hash of their content.
    if (c.res.ok) c.header('Cache-Control', 'public, max-age=31536000, immutable');
  });
  app.get('/assets/*', serveStatic({ root }), (c) => c.notFound());
  app.get('/:file', serveStatic({ root }));
  app.get('*', async (c) => c.html(await readFile(join(root, 'index.html'), 'utf8')));
}
