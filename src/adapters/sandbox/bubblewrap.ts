// Puts one program into bubblewrap: no network, no other processes, no privileges, and only the files of its view.
import type { ChildProcess } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import type { SandboxConfig } from '../config/containment.js';
import { onPath } from '../embedded/binary.js';
import type { Enclosure, Launch } from '../process-group.js';
import { realOf } from '../workspace.js';
import { denialsIn } from './denials.js';
import { changedMeanwhile, Descriptors } from './descriptors.js';
import { guard } from './guard.js';
import { entryScript, furnish, INSIDE, SOCKET, UNDICI, variablesInside } from './inside.js';
import { filesNamedBy, trustedPath } from './programs.js';
import { startProxy } from './proxy.js';
import { loopbackOf, type Reach } from './reach.js';
import { type FileNeeds, type Project, viewOf } from './view.js';

const INSTALL =
  'Install bubblewrap and socat, as with `apt install bubblewrap socat` or `dnf install bubblewrap socat`.';
const NAMESPACES =
  'bubblewrap needs user namespaces. On Ubuntu 24.04 or later, install apparmor-profiles and enable its bwrap-userns-restrict. In Docker, add --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined.';

// The program stays in the group that the worker ends, so it is asked to stop before it is killed. That group has no
// terminal, which is what --new-session would be for.
const ISOLATION = ['--unshare-all', '--unshare-user', '--cap-drop', 'ALL', '--as-pid-1'];

/** How bubblewrap tells of a file that was replaced while it was mounting it, as git does with its index. */
const REPLACED = /race condition|no such file or directory/i;

function unavailable(why: string, remedy: string): PlanwrightError {
  return new PlanwrightError('sandbox-unavailable', `The sandbox cannot start: ${why}`, { hint: remedy });
}

function findPrograms(project: Project): [bwrap: string, socat: string] {
  if (process.platform !== 'linux')
    throw unavailable('it needs Linux.', 'Run the worker in a Linux container or virtual machine, or in WSL 2.');
  const [bwrap, socat] = ['bwrap', 'socat'].map((name) => onPath(name, { PATH: trustedPath(project) }));
  if (bwrap && socat) return [bwrap, realOf(socat) ?? socat];
  const missing = [bwrap ? [] : 'bubblewrap (bwrap)', socat ? [] : 'socat'].flat();
  throw unavailable(`${missing.join(' and ')} ${missing.length > 1 ? 'are' : 'is'} not installed.`, INSTALL);
}

/** How far the entry script came. Node throws away the output of a child that has ended unless someone waits for it. */
async function reportOf(child: ChildProcess): Promise<string> {
  const wait = (): void => undefined;
  for (const stream of [child.stdout, child.stderr]) stream?.on('readable', wait);
  const said = await text(child.stdio[4] as Readable).catch(() => '');
  for (const stream of [child.stdout, child.stderr]) stream?.off('readable', wait);
  return said.trim();
}

export async function enclose(
  project: Project,
  settings: SandboxConfig,
  launch: Launch,
  needs: FileNeeds,
  reach: Reach,
): Promise<Enclosure> {
  const [bwrap, socat] = findPrograms(project);
  const cwd = realOf(launch.cwd) ?? launch.cwd;
  const { mounts, guarded } = viewOf(project, settings, launch, needs);
  const loopback = loopbackOf(reach);
  const variables = Object.entries(variablesInside(launch.env, loopback));
  // It would end an argument, and what follows it would be read as an option.
  if (variables.flat().some((part) => part.includes('\0')))
    throw Object.assign(new Error('A variable has a NUL character.'), { code: 'ERR_INVALID_ARG_VALUE' });
  mounts.expose(socat, 'read');

  // Not in TMPDIR, which may be in the workspace, or too long for the path of a socket.
  const folder = mkdtempSync('/tmp/planwright-sandbox-');
  const remove = (): void => rmSync(folder, { recursive: true, force: true });
  const proxy = await furnish(folder, project)
    .then(() => startProxy(join(folder, SOCKET), project, reach))
    .catch((thrown: unknown) => {
      remove();
      throw unavailable(messageOf(thrown), 'Check that /tmp can be written.');
    });
  const descriptors = new Descriptors();
  const extras = [
    ['--dev', '/dev'],
    ['--proc', '/proc'],
    ['--ro-bind', folder, INSIDE],
    ['--ro-bind', UNDICI, '/run/undici'],
  ].flat();
  let options: string[];
  try {
    options = [
      ...ISOLATION,
      ...mounts.arguments((path) => descriptors.add(path), extras),
      ...variables.flatMap(([name, value]) => ['--setenv', name, value]),
      '--chdir',
      cwd,
    ];
  } catch (thrown) {
    descriptors.close();
    await proxy.close().finally(remove);
    throw thrown;
  }
  // A server runs for as long as the worker does, and what appears meanwhile is more likely the user's.
  const takeBack = guard(needs.serves ? guarded.filter((path) => path.endsWith('/commondir')) : guarded);
  const scene = { project, settings, mounts, reach, cwd };
  let refused: string[] = [];

  async function enter(child: ChildProcess): Promise<void> {
    descriptors.close();
    // Through a pipe, since other users can see a command line, and LD_PRELOAD in an environment would act on bubblewrap.
    (child.stdio[3] as Writable).on('error', () => undefined).end(options.map((option) => `${option}\0`).join(''));
    const said = await reportOf(child);
    if (said === 'ready') return;
    if (said === 'forbidden') throw Object.assign(new Error('It is not executable.'), { code: 'EACCES' });
    if (said === 'missing') {
      const [file] = filesNamedBy(launch.command.slice(0, 1), cwd, launch.env['PATH']);
      const [hint] = denialsIn(`'${file}': not found`, scene);
      if (!file || !hint) throw Object.assign(new Error('It was not found.'), { code: 'ENOENT' });
      const message = `Cannot start ${JSON.stringify(launch.command[0])}: it is outside the sandbox.`;
      throw new PlanwrightError('cannot-start', message, { hint });
    }
    const complaint = (await text(child.stderr!)).trim();
    if (/argument list too long/i.test(complaint)) throw Object.assign(new Error(complaint), { code: 'E2BIG' });
    if (/unknown option/i.test(complaint)) throw unavailable(complaint, 'Install the latest update of bubblewrap.');
    if (REPLACED.test(complaint)) throw changedMeanwhile(complaint);
    throw unavailable(complaint || 'bubblewrap ended and gave no reason.', NAMESPACES);
  }

  return {
    command: [bwrap, '--args', '3', '/bin/sh', '-c', entryScript(loopback), 'sandbox', socat, ...launch.command],
    descriptors: descriptors.toPass(),
    enter,
    async close() {
      descriptors.close();
      refused = await takeBack();
      await proxy.close().finally(remove);
    },
    breach: () => refused.join(' ') || undefined,
    denials: (output) => [...new Set([...proxy.denials, ...denialsIn(output, scene)])],
  };
}
