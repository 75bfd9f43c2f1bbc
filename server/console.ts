// The built console: its files, and its one page for every other address.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { serveStatic } from '@hono/node-server/serve-static';
import { compress } from 'hono/compress';
import type { App } from './site.js';

export const BUILT_CONSOLE = fileURLToPath(new URL('../console', import.meta.url));

export function addConsole(app: App, root: string): void {
  const page = join(root, 'index.html');
  if (!existsSync(page)) return;
  app.get('/assets/*', compress(), async (c, next) => {
    await next();
    // Their names hold a hash of their content.
    if (c.res.ok) c.header('Cache-Control', 'public, max-age=31536000, immutable');
  });
  app.get('/assets/*', serveStatic({ root }), (c) => c.notFound());
  app.get('/:file', serveStatic({ root }));
  app.get('*', async (c) => c.html(await readFile(page, 'utf8')));
}
