// What is put into the sandbox beside the program: the way to the proxy, and the settings that ordinary tools need.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { homeFolder } from '../config/containment.js';
import type { Config } from '../config/index.js';
import { onPath } from '../embedded/binary.js';
import { trustedPath } from './programs.js';
import type { Loopback } from './reach.js';
import type { Project } from './view.js';

/** Where the launch's own folder appears. */
export const INSIDE = '/run/planwright';
export const SOCKET = 'proxy.sock';
export const UNDICI = dirname(createRequire(import.meta.url).resolve('undici'));

/** Below the range that the kernel hands out, and no program's habit. */
const PROXY_PORT = 31_280;
const GIT_SETTINGS = String.raw`^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol|excludesfile)|safe\.directory|filter\.lfs\..*)$`;

// Node does not read the proxy variables by itself.
const NODE_PRELOAD = `
const { fetch } = globalThis;
if (fetch) {
  globalThis.fetch = (...request) => {
    const undici = require('/run/undici');
    if (undici.getGlobalDispatcher().constructor.name === 'Agent') undici.setGlobalDispatcher(new undici.EnvHttpProxyAgent());
    return fetch(...request);
  };
}
const http = require('node:http');
for (const { globalAgent } of [http, require('node:https')]) {
  const connect = globalAgent.createConnection.bind(globalAgent);
  globalAgent.createConnection = (options, done) => {
    const host = options.host?.includes(':') ? '[' + options.host + ']' : options.host;
    const isDirect = options.socketPath || options.port == ${PROXY_PORT} || process.env.NO_PROXY?.split(',').includes(options.host);
    if (isDirect) return connect(options, done);
    http
      .request({ host: '127.0.0.1', port: ${PROXY_PORT}, method: 'CONNECT', path: host + ':' + options.port, agent: new http.Agent() })
      .on('connect', ({ statusCode }, socket) => {
        if (statusCode === 200) return done(null, globalAgent === http.globalAgent ? socket : connect({ ...options, socket }));
        socket.destroy();
        done(new Error('The proxy answered ' + statusCode + ' for ' + host));
      })
      .on('error', done)
      .end();
  };
}
`;

/**
 * The first process inside. When it ends, the kernel ends every other, so nothing is left running. It takes the path
 * of socat and then the command, and says on descriptor 4 how far it has come.
 */
export function entryScript({ forwarded }: Loopback): string {
  const forwards = forwarded.map(
    ({ hostname, port }) => `bridge "$1" ${port} 'PROXY:127.0.0.1:${hostname}:${port},proxyport=${PROXY_PORT}'`,
  );
  return `bridge() {
  { "$1" -d -d -t 3600 "TCP4-LISTEN:$2,bind=127.0.0.1,fork,backlog=512" "$3" </dev/null 2>&1 4>&- & } |
    while read -r line; do case $line in *'listening on'*) break ;; esac; done
}
bridge "$1" ${PROXY_PORT} UNIX-CONNECT:${INSIDE}/${SOCKET}
${forwards.join('\n')}
shift
command -v -- "$1" >/dev/null || { echo missing >&4; exit 127; }
case $1 in */*) [ -x "$1" ] || { echo forbidden >&4; exit 126; } ;; esac
echo ready >&4
exec 4>&-
(exec "$@")
exit $?`;
}

export function variablesInside(env: Record<string, string>, { whole }: Loopback): Record<string, string> {
  const proxy = `http://127.0.0.1:${PROXY_PORT}`;
  const proxies = { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: whole ? '' : 'localhost,127.0.0.1,::1' };
  return {
    // With an empty cache npm would look for a newer npm each time, and be refused.
    npm_config_update_notifier: 'false',
    ...env,
    ...proxies,
    ...Object.fromEntries(Object.entries(proxies).map(([name, value]) => [name.toLowerCase(), value])),
    TMPDIR: '/tmp',
    GIT_CONFIG_GLOBAL: `${INSIDE}/gitconfig`,
    NODE_OPTIONS: `--require ${INSIDE}/proxy.cjs ${env['NODE_OPTIONS'] ?? ''}`.trim(),
  };
}

/** The user's own file may hold tokens, so only who commits, and how files are stored, are carried over. */
async function readGitFiles(project: Project): Promise<Record<string, string>> {
  const { workspace, env } = project;
  const git = onPath('git', { PATH: trustedPath(project) });
  const args = ['config', '--global', '--includes', '--null', '--get-regexp', GIT_SETTINGS];
  const { stdout = '' } = git
    ? await promisify(execFile)(git, args, { cwd: workspace, env }).catch(() => ({ stdout: '' }))
    : {};
  const settings = [...stdout.matchAll(/([^\0\n]+)\.([^.\n]+)\n([^\0]*)\0/g)];
  const home = homeFolder(env);
  const excludes = settings.findLast(([, , key]) => key === 'excludesfile')?.[3]?.replace(/^~/, () => home);
  const ignored = await readFile(excludes ?? join(home, '.config/git/ignore'), 'utf8').catch(() => '');
  const lines = settings.map(
    ([, section = '', key, value]) => `[${section.replace(/\.(.*)/, ' "$1"')}]\n${key} = ${JSON.stringify(value)}\n`,
  );
  return {
    gitconfig: `${lines.join('')}[core]\nexcludesfile = ${INSIDE}/gitignore\n`,
    // `git add .` would fail on a file that it cannot read.
    gitignore: `.env\n.env.*\n!.env.example\n!.env.sample\n!.env.template\n${ignored}`,
  };
}

const gitFiles = new WeakMap<Config, Promise<Record<string, string>>>();

export async function furnish(folder: string, project: Project): Promise<void> {
  if (!gitFiles.has(project.config)) gitFiles.set(project.config, readGitFiles(project));
  const files = { ...(await gitFiles.get(project.config)), 'proxy.cjs': NODE_PRELOAD };
  // Handing a write this small to another thread takes longer than doing it.
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
}
