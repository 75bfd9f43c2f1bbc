// The ways in for a browser, under /auth.
import { addCommandLine } from './command-line.js';
import type { Credentials, Session } from './credentials.js';
import { addOidc } from './oidc.js';
import { checkSameOrigin, localPath } from './origin.js';
import { readPass } from './passes.js';
import { readBody, reply } from './replies.js';
import type { App, Site } from './site.js';

export function addSignIn(app: App, site: Site, credentials: Credentials): void {
  const { config } = site.services;

  app.get('/auth/methods', (c) => reply(c, { token: credentials.hasTokens, oidc: config.server?.oidc !== undefined }));

  app.post('/auth/token', async (c) => {
    checkSameOrigin(c, config);
    const { token } = await readBody(c);
    const session = credentials.sessionOfToken(typeof token === 'string' ? token : '');
    const principal = credentials.principalOf(session) ?? (await credentials.refuse(c));
    await credentials.signIn(c, session);
    return reply(c, principal);
  });

  app.get('/auth/link', async (c) => {
    const link = await readPass<{ name: string }>(site.sessionKeys, 'link', c.req.query('code'));
    if (link && credentials.spend(link))
      await credentials.signIn(c, { via: 'owner', name: link.name } satisfies Session);
    return c.redirect(localPath(c.req.query('next')), 303);
  });

  addOidc(app, site, credentials);
  addCommandLine(app, site, credentials);

  app.post('/auth/logout', async (c) => {
    await credentials.signOut(c);
    return reply(c, { ok: true });
  });
}
