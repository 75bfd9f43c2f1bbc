// The commands for serving a team.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { command } from './command.js';

const PORT = 8470;

export function registerTeam(program: Command): void {
  command(program, 'serve', 'Serve the API and the console, in the foreground', 'serve --port 8470')
    .option('--port <port>', 'where to listen; 0 takes a free one', asPort, PORT)
    .option('--host <address>', 'the address to listen on (default: loopback)')
    .addOption(new Option('--background').hideHelp())
    .action(async (options) => (await import('./serve.js')).serve(options));

  command(program, 'open [run]', "Open the console in a browser, signed in as the project's owner", 'open refunds')
    .option('--no-browser', 'only print the link')
    .action(async (run, options) => (await import('./open.js')).openConsole(run, options));

  command(
    program,
    'login [url]',
    'Sign in to a server, through which commands then go',
    'login https://planwright.example',
  )
    .option('--token', 'give a token, at the prompt or on stdin, even if the server has an identity provider')
    .option('--no-browser', 'only print the link')
    .action(async (url, options) => (await import('./remote/login.js')).login(url, options));

  command(program, 'logout', 'Sign out, so that commands reach Temporal themselves again', 'logout').action(
    async (options) => (await import('./remote/login.js')).logout(options),
  );
}

function asPort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a whole number from 0 to 65535.');
}
