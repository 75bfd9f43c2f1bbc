// How `planwright login` gets a browser's session: a code that is useless without the secret which the command holds.
import { html } from 'hono/html';
import { usageError } from '../operations/operation.js';
import { PlanwrightError } from '../src/plan/failure.js';
import { sha256 } from '../src/plan/hash.js';
import { asText } from '../src/plan/json.js';
import type { Credentials, Session } from './credentials.js';
import { issuePass, readPass } from './passes.js';
import { readBody, reply } from './replies.js';
import type { App, Site } from './site.js';

const CODE_SECONDS = 300;
const CODE_STYLE = 'word-break: break-all; user-select: all; font-family: monospace; border: 1px solid; padding: 1rem';

interface Code {
  challenge: string;
  session: Session;
  /** When the browser's session ends, which the command line's must not outlast. */
  until?: number;
}

const page = (name: string, code: string): ReturnType<typeof html> =>
  html`<!doctype html>
    <html lang="en" style="color-scheme: light dark; font: 16px/1.5 system-ui">
      <meta name="viewport" content="width=device-width" />
      <title>Sign in to the command line · Planwright</title>
      <main style="max-width: 40rem; margin: 4rem auto; padding: 0 1rem">
        <h1>Sign in to the command line</h1>
        <p>Paste this code where you ran <code>planwright login</code>. That terminal then acts as ${name}.</p>
        <p id="code" style="${CODE_STYLE}">${code}</p>
        <p>If you did not run that command yourself, close this page and give the code to nobody.</p>
      </main>
    </html>`;

export function addCommandLine(app: App, site: Site, credentials: Credentials): void {
  app.get('/auth/command-line', async (c) => {
    const challenge = c.req.query('challenge') ?? '';
    if (!/^[\da-f]{64}$/.test(challenge))
      throw usageError('The link is not whole.', 'Open the one that `planwright login` prints.');
    const session = await credentials.sessionOf(c).catch((thrown: unknown) => {
      if (!(thrown instanceof PlanwrightError) || !site.services.config.server?.oidc) throw thrown;
    });
    const principal = session && credentials.principalOf(session);
    if (!session || !principal) {
      const next = `${c.req.path}?challenge=${challenge}`;
      return c.redirect(`/auth/login?${new URLSearchParams({ next }).toString()}`, 303);
    }
    const content: Code = { challenge, session, until: session.exp };
    return c.html(page(principal.name, await issuePass(site.sessionKeys, 'command-line', content, CODE_SECONDS)));
  });

  app.post('/auth/command-line', async (c) => {
    const { code, verifier } = await readBody(c);
    const pass = await readPass<Code>(site.sessionKeys, 'command-line', asText(code));
    if (pass?.challenge !== sha256(asText(verifier)) || !credentials.spend(pass)) return credentials.refuse(c);
    const seconds = pass.until === undefined ? undefined : pass.until - Date.now() / 1000;
    return reply(c, { token: await credentials.issue(pass.session, seconds) });
  });
}
