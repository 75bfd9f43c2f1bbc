// The commands for serving a team.
import { once } from 'node:events';
import { type Command, InvalidArgumentError } from 'commander';
import { command, type CommonOptions } from './command.js';
import { configFileOf } from './connect.js';
import { print, say } from './output.js';

const PORT = 8470;

export function registerTeam(program: Command): void {
  command(program, 'serve', 'Serve the API and the console, in the foreground', 'serve --port 8470')
    .option('--port <port>', 'where to listen; 0 takes a free one', asPort, PORT)
    .option('--host <address>', 'the address to listen on (default: loopback)')
    .action(serve);
}

function asPort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a whole number from 0 to 65535.');
}

async function serve(options: CommonOptions & { port: number; host?: string }): Promise<void> {
  const { startServer } = await import('../server/index.js');
  const { port, host } = options;
  const server = await startServer({ port, host, configFile: configFileOf(options), onNotice: say });
  const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  print(options, { url: server.url, pid: process.pid }, () => `Serving at ${server.url}`);
  await stopped;
  await server.close();
}
