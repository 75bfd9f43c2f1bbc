// A project folder that is driven as a user would drive it: a fresh build, its embedded server, and worker processes.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { execa, type ResultPromise } from 'execa';
import type { connect, Planwright } from '../client.js';
import { compile, ROOT } from '../scripts/compile.js';
import type { ConfigFile } from '../src/adapters/config/index.js';
import type { RunRequest } from '../src/contract/messages.js';
import type { RunStatus } from '../src/contract/status.js';
import { type BenchContext, ensure, timed } from './harness.js';

export const BUILD = join(ROOT, '.build/bench');
const PROBE = new URL('peak-memory.js', import.meta.url).href;

let compiled: Promise<void> | undefined;

export async function until(condition: () => Promise<boolean> | boolean, pauseMs = 100): Promise<void> {
  const deadline = Date.now() + 30 * 60_000;
  while (!(await condition())) {
    ensure(Date.now() < deadline, `Still false after half an hour: ${condition.toString()}`);
    await sleep(pauseMs);
  }
}

export interface Process {
  kill(): Promise<void>;
  /** Gives the most memory that it held, in megabytes. */
  stop(): Promise<number>;
}

export class Project {
  private readonly env: NodeJS.ProcessEnv;
  private readonly processes: Process[] = [];
  private connected: Promise<Planwright> | undefined;
  private server: { address: string; serverPid: number } | undefined;
  private probes = 0;

  private readonly cliPath: string;

  constructor(
    readonly folder: string,
    private readonly build: string,
  ) {
    this.cliPath = join(build, 'cli/main.js');
    const inherited = Object.entries(process.env).filter(
      ([name]) => !/^(TEMPORAL_|PLANWRIGHT_(?!TEMPORAL))/.test(name),
    );
    this.env = Object.fromEntries(inherited);
  }

  get address(): string {
    ensure(this.server, 'The server is not up.');
    return this.server.address;
  }

  private node(args: string[], env: NodeJS.ProcessEnv = {}): { child: ResultPromise; peakMb: () => Promise<number> } {
    const file = join(this.folder, `peak-${this.probes++}`);
    const child = execa(process.execPath, ['--import', PROBE, ...args], {
      cwd: this.folder,
      extendEnv: false,
      env: { ...this.env, PEAK_MEMORY_FILE: file, ...env },
      reject: false,
      all: true,
    });
    const peakMb = async (): Promise<number> =>
      existsSync(file) ? Math.max(...(await readFile(file, 'utf8')).split('\n').map(Number)) : NaN;
    return { child, peakMb };
  }

  async cli(...args: string[]): Promise<{ stdout: string; ms: number; peakMb: number }> {
    const start = performance.now();
    const { child, peakMb } = this.node([this.cliPath, ...args]);
    const { exitCode, stdout, all } = await child;
    const ms = performance.now() - start;
    ensure(exitCode === 0, `planwright ${args.join(' ')} failed:\n${String(all).slice(0, 2000)}`);
    return { stdout: String(stdout), ms, peakMb: await peakMb() };
  }

  async startServer(): Promise<void> {
    this.server = JSON.parse((await this.cli('up', '--no-worker', '--no-ui', '--json')).stdout) as typeof this.server;
  }

  /** Kills the server and the workers at once. The server may come back on another port, so the client goes too. */
  async crash(): Promise<void> {
    ensure(this.server, 'The server is not up.');
    process.kill(this.server.serverPid, 'SIGKILL');
    await this.leave();
  }

  /** By default the project's own worker. Any other must print "Worker ready" too. */
  async startWorker(args = [this.cliPath, 'worker']): Promise<Process> {
    return (await this.startProcess(args, /Worker ready/)).started;
  }

  /** Gives the address of `planwright serve`. */
  async serve(env: NodeJS.ProcessEnv): Promise<string> {
    const settings = { PLANWRIGHT_SIGNING_KEY: randomUUID(), ...env };
    return (await this.startProcess([this.cliPath, 'serve', '--port', '0'], /(?<=Serving at )\S+/, settings)).said;
  }

  private async startProcess(args: string[], ready: RegExp, env = {}): Promise<{ started: Process; said: string }> {
    const { child, peakMb } = this.node(args, { TEMPORAL_ADDRESS: this.address, ...env });
    let log = '';
    child.all?.on('data', (chunk) => {
      log += String(chunk);
    });
    const end = async (signal: NodeJS.Signals): Promise<void> => {
      child.kill(signal);
      await child;
    };
    const started = { kill: () => end('SIGKILL'), stop: () => end('SIGTERM').then(peakMb) };
    this.processes.push(started);
    await until(() => ready.test(log) || child.exitCode !== null);
    ensure(child.exitCode === null, `The process ended:\n${log}`);
    return { started, said: ready.exec(log)![0] };
  }

  /** Without `startServer`, the client finds or starts the embedded server and worker as it does for a user. */
  client(): Promise<Planwright> {
    const env = { ...this.env, TEMPORAL_ADDRESS: this.server?.address, PLANWRIGHT_WORKER_TIMEOUT: '600' };
    const loading = import(pathToFileURL(join(this.build, 'client.js')).href) as Promise<{ connect: typeof connect }>;
    this.connected ??= loading.then((built) => built.connect({ workspace: this.folder, env }));
    return this.connected;
  }

  /** From the request to the result. It sends no queries, which would take the worker's time. */
  async run(request: RunRequest): Promise<{ status: RunStatus; ms: number }> {
    const client = await this.client();
    const { value, ms } = await timed(async () => (await client.start(request)).handle.result() as Promise<RunStatus>);
    return { status: value, ms };
  }

  private async leave(): Promise<void> {
    await Promise.all(this.processes.map((each) => each.kill()));
    await (await this.connected?.catch(() => undefined))?.close();
    this.connected = undefined;
  }

  async close(): Promise<void> {
    await this.leave();
    await this.cli('down');
  }
}

export async function inProject<T>(
  { scratch }: BenchContext,
  config: ConfigFile,
  work: (project: Project) => Promise<T>,
  build = BUILD,
): Promise<T> {
  compiled ??= compile(BUILD, ['--declaration', 'false']);
  await compiled;
  const project = new Project(await mkdtemp(join(scratch, 'project-')), build);
  await writeFile(join(project.folder, 'planwright.config.yaml'), JSON.stringify(config));
  try {
    return await work(project);
  } finally {
    await project.close();
  }
}

/** Measures this checkout and then, if there is one, the baseline. */
export async function besideBaseline<T>(
  context: BenchContext,
  config: ConfigFile,
  measure: (project: Project) => Promise<T>,
): Promise<[T, T | undefined]> {
  const { baseline } = context;
  const ours = await inProject(context, config, measure);
  return [ours, baseline === undefined ? undefined : await inProject(context, config, measure, join(baseline, 'dist'))];
}
