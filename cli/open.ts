// `open`: the console in a browser, from a server in the background if the project has no other.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ownerLink } from '../server/passes.js';
import { compare, fingerprintOf } from '../src/adapters/embedded/fingerprint.js';
import { findEmbedded } from '../src/adapters/embedded/index.js';
import { startDetached, stop, untilLogged } from '../src/adapters/embedded/processes.js';
import { readState, withState } from '../src/adapters/embedded/state.js';
import { createHome } from '../src/adapters/home.js';
import { withLock } from '../src/adapters/lock.js';
import { nodeCommand } from '../src/adapters/node-command.js';
import { isRunning } from '../src/adapters/process-id.js';
import type { Services } from '../src/adapters/services.js';
import { signingKeys } from '../src/adapters/signing-key.js';
import { consoleLink } from '../src/contract/links.js';
import type { CommonOptions } from './command.js';
import { configFileOf, userName, withServices } from './connect.js';
import { print, say } from './output.js';
import { currentLogin } from './remote/login-file.js';

const READY = /^Serving at (\S+)\n/m;

export async function showInBrowser(url: string): Promise<void> {
  const { default: open } = await import('open');
  // A machine with no browser is no failure: the link has been printed.
  await open(url).catch(() => undefined);
}

/** Starts one if need be, and replaces one of its own that has old settings. */
async function localServer(services: Services, configFile: string | undefined): Promise<string> {
  const { workspace, env, home, config } = services;
  await createHome(home);
  return withLock(join(home, 'serve.lock'), async () => {
    const { api, apiInForeground } = readState(services);
    if (apiInForeground && isRunning(apiInForeground)) return apiInForeground.url;
    const fingerprint = fingerprintOf(config.files, env);
    const isServed = !config.embedded || findEmbedded(services) !== undefined;
    if (api && isRunning(api) && isServed && compare(api.fingerprint, fingerprint) !== 'changed') return api.url;
    await stop(api, 5000);
    say('Starting the console...');
    const log = join(home, 'serve.log');
    const flags = ['--background', ...(configFile ? ['--config', configFile] : [])];
    const id = await startDetached([...nodeCommand('./main', import.meta.url), 'serve', ...flags], {
      cwd: workspace,
      env,
      log,
    });
    await untilLogged(id, log, READY, 'The console');
    const [, url = ''] = READY.exec(readFileSync(log, 'utf8')) ?? [];
    await withState(services, (state) => {
      state.api = { ...id, url, fingerprint };
    });
    return url;
  });
}

export async function openConsole(
  run: string | undefined,
  options: CommonOptions & { browser: boolean },
): Promise<void> {
  const path = run === undefined ? '/' : consoleLink('', run);
  const url = await withServices(options, async (services) => {
    const { embedded, server } = services.config;
    const team = currentLogin()?.url ?? (embedded ? undefined : server?.url);
    if (team !== undefined) return new URL(path, team).href;
    const keys = await signingKeys(services, 'sessions');
    const local = await localServer(services, configFileOf(options));
    say("This link signs you in as the project's owner. It works once, for five minutes.");
    return local + (await ownerLink(keys, userName() ?? 'owner', path));
  });
  print(options, { url }, () => url);
  // A program that asks for JSON wants the link for itself.
  if (options.browser && !options.json) await showInBrowser(url);
}
