// `serve`, in the foreground or for `open`.
import { once } from 'node:events';
import { type Server, startServer } from '../server/index.js';
import { secondsFrom } from '../src/adapters/connection.js';
import { withState } from '../src/adapters/embedded/state.js';
import { identify } from '../src/adapters/process-id.js';
import { PlanwrightError } from '../src/plan/failure.js';
import type { CommonOptions } from './command.js';
import { configFileOf } from './connect.js';
import { print, say } from './output.js';

export interface ServeOptions extends CommonOptions {
  port: number;
  host?: string;
  /** Takes any port if the usual one is in use, and stops when nobody has asked for anything for a while. */
  background?: boolean;
}

function untilIdle(server: Server): Promise<void> {
  const idleMs = secondsFrom(process.env, 'PLANWRIGHT_IDLE_TIMEOUT', 30 * 60) * 1000;
  return new Promise((resolve) => {
    setInterval(() => Date.now() - server.usedAt() >= idleMs && resolve(), 1000).unref();
  });
}

export async function serve(options: ServeOptions): Promise<void> {
  const { port, host, background } = options;
  const start = (on: number): Promise<Server> =>
    startServer({ port: on, host, configFile: configFileOf(options), onNotice: say });
  const server = await start(port).catch((thrown: unknown) => {
    if (background && thrown instanceof PlanwrightError && thrown.code === 'usage') return start(0);
    throw thrown;
  });
  const signals = [once(process, 'SIGINT'), once(process, 'SIGTERM')];
  // For `open`, beside the embedded server. A team's server needs no folder that it can write to.
  if (!background && !process.env['TEMPORAL_ADDRESS']?.trim()) {
    const url = server.url.replace(/\/\/(0\.0\.0\.0|\[::\])/, '//localhost');
    const project = { workspace: process.cwd(), env: process.env };
    await withState(project, (state) => {
      state.apiInForeground = { ...identify(process.pid), url };
    });
  }
  print(options, { url: server.url, pid: process.pid }, () => `Serving at ${server.url}`);
  await Promise.race(background ? [...signals, untilIdle(server)] : signals);
  await server.close();
}
