import { type Command, Option } from 'commander';
import { plural } from '../src/text/format.js';
import { asCount, asSeconds, command, type CommonOptions, usageError } from './command.js';
import { configFileOf, withClient, withServices } from './connect.js';
import { print, say } from './output.js';
import type { WorkerOptions } from './worker.js';

export function registerServer(program: Command): void {
  command(program, 'worker', 'Run a worker in the foreground', 'worker --health-port 8080')
    .option('--health-port <port>', 'serve /healthz and /readyz', asCount)
    .addOption(new Option('--background <address>').hideHelp())
    .action(async (options: WorkerOptions) => (await import('./worker.js')).runWorker(options));

  command(program, 'up', "Start whichever of the project's embedded server and worker is not running", 'up --json')
    .option('--no-worker', 'start the server alone')
    .option('--no-ui', 'leave out the Web UI')
    .action(start);

  command(program, 'down', 'Stop the embedded server and worker; open runs go on when they start again', 'down').action(
    stop,
  );

  command(program, 'gc', 'Delete stored values that no run needs', 'gc --dry-run', 'gc --closed-before 30d')
    .option('--closed-before <age>', 'also delete the runs that ended longer ago than this', asSeconds)
    .option(
      '--min-age <age>',
      'keep values younger than this, which a task may be about to record (default: 24h)',
      asSeconds,
    )
    .option('--dry-run', 'say what would be deleted')
    .action(cleanUp);

  command(program, 'mcp', 'Serve Planwright to a coding assistant, over MCP on stdio', 'mcp').action(
    async (options: CommonOptions) => (await import('./mcp.js')).serveMcp(options),
  );
}

async function start(options: CommonOptions & { worker: boolean; ui: boolean }): Promise<void> {
  const { connectionSettings } = await import('../src/adapters/connection.js');
  const { address: other, taskQueue } = connectionSettings(process.env);
  if (other)
    throw usageError(
      `TEMPORAL_ADDRESS is set, so commands use ${other}.`,
      'Unset it, or run `planwright worker` for that server.',
    );
  const { up } = await import('../src/adapters/embedded/index.js');
  const { address, ui, serverPid, workerPid } = await withServices(options, (services) => {
    const worker = {
      taskQueue,
      configFile: configFileOf(options),
      files: services.config.files,
      refresh: true,
      reclaim: true,
    };
    return up(services, { ui: options.ui, worker: options.worker ? worker : undefined, onNotice: say });
  });
  if (options.ui !== (ui !== undefined))
    say(`The server was already running, ${ui ? 'with' : 'without'} its Web UI. \`planwright down\` stops it.`);
  print(options, { address, ui: ui ?? null, serverPid, workerPid: workerPid ?? null }, () =>
    [
      `Server  ${address} (pid ${serverPid})`,
      `Web UI  ${ui ?? 'off'}`,
      `Worker  ${workerPid ? `pid ${workerPid}` : 'not running'}`,
    ].join('\n'),
  );
}

async function stop(options: CommonOptions): Promise<void> {
  const { down } = await import('../src/adapters/embedded/index.js');
  const stopped = await down({ workspace: process.cwd(), env: process.env });
  print(options, { stopped }, () => (stopped ? 'Stopped the embedded server and worker.' : 'Nothing was running.'));
}

async function cleanUp(
  options: CommonOptions & { closedBefore?: number; minAge?: number; dryRun?: boolean },
): Promise<void> {
  const { collectGarbage } = await import('../src/client/gc.js');
  const result = await withClient(options, (client) => collectGarbage(client.session, options));
  const { runs, blobs, bytes, kept } = result;
  print(options, result, () => {
    const what = `${plural(runs, 'run')} and ${plural(blobs, 'stored value')} (${plural(bytes, 'byte')})`;
    return `${options.dryRun ? 'Would delete' : 'Deleted'} ${what}. ${plural(kept, 'value')} kept.`;
  });
}
