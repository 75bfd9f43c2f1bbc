// The order in which a request is looked at.
import { Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { VERSION } from '../src/adapters/version.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { clip } from '../src/plan/json.js';
import { addRoutes, API } from './api.js';
import { addConsole, addConsoleReads } from './console.js';
import { Credentials } from './credentials.js';
import { addEvents } from './events.js';
import { addHooks } from './hooks.js';
import { limitBody, limitsOf, perMinute } from './limits.js';
import { openApiDocument } from './openapi.js';
import { checkHost } from './origin.js';
import { refuse, reply } from './replies.js';
import { addSignIn } from './sign-in.js';
import type { App, Call, Site } from './site.js';

const HEADERS = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'self'"],
    styleSrc: ["'self'", "'unsafe-inline'"],
    imgSrc: ["'self'", 'data:'],
    objectSrc: ["'none'"],
    baseUri: ["'none'"],
    frameAncestors: ["'none'"],
  },
  xFrameOptions: 'DENY',
  // With `no-referrer`, a browser would send `Origin: null` even to us.
  referrerPolicy: 'same-origin',
  // That is for whoever ends TLS to say.
  strictTransportSecurity: false,
});

function unknownRoute({ req }: Call): never {
  throw new PlanwrightError('unknown-route', `There is no route ${req.method} ${clip(req.path, 200)}.`, {
    hint: `${API}/openapi.json lists them. Percent-encode the id of a run or a task.`,
  });
}

export function createApp(site: Site, { host, consoleFolder }: { host: string; consoleFolder: string }): App {
  const { config } = site.services;
  const limits = limitsOf(config);
  const credentials = new Credentials(site);
  const countRequest = perMinute(limits.requestsPerMinute, 'requests');
  const app: App = new Hono();
  app.onError((thrown, c) => refuse(site, c, thrown));
  app.notFound(unknownRoute);
  app.use(HEADERS, (c, next) => {
    c.header('Cache-Control', 'no-store');
    return next();
  });

  // A load balancer's probe may use any host name.
  app.get('/healthz', (c) => reply(c, { ok: true, version: VERSION }));
  app.use(checkHost(config, host));

  const document = openApiDocument();
  app.get(`${API}/openapi.json`, (c) => reply(c, document));

  app.use('/auth/*', limitBody(1));
  addSignIn(app, site, credentials);

  app.use(`${API}/*`, async (c, next) => {
    c.set('principal', await credentials.callerOf(c));
    await countRequest(c.var.principal.name);
    return next();
  });
  app.use(limitBody(limits.bodyMb));
  addHooks(app, site, limits);
  addRoutes(app, site);
  addConsoleReads(app, site);
  addEvents(app, site, credentials, limits);

  for (const prefix of ['/api', '/auth', '/hooks']) app.all(`${prefix}/*`, unknownRoute);
  addConsole(app, consoleFolder);
  return app;
}
