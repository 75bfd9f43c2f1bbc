import { join } from 'node:path';
import { execa } from 'execa';
import { inject } from 'vitest';

export interface CliOptions {
  cwd?: string;
  /** `undefined` unsets a variable. */
  env?: NodeJS.ProcessEnv;
  input?: string;
}

/** The developer's own servers and keys must not reach a test. */
export function cleanEnv(): NodeJS.ProcessEnv {
  const ours = /^(TEMPORAL_|PLANWRIGHT_|OTEL_|AWS_|FORCE_COLOR$)|_API_KEY$|_BASE_URL$/;
  const others = Object.entries(process.env).filter(([name]) => !ours.test(name));
  return { ...Object.fromEntries(others), PLANWRIGHT_TEMPORAL_BIN: inject('temporalBinary') };
}

export function cliPath() {
  return join(inject('build'), 'cli/main.js');
}

/** Starts the built CLI and gives the process, for tests that signal it or read it as it goes. */
export function spawnCli(args: string[], { cwd, env, input = '' }: CliOptions = {}) {
  const options = { cwd, input, env: { ...cleanEnv(), ...env }, extendEnv: false, reject: false } as const;
  return execa(process.execPath, [cliPath(), ...args], options);
}

/** Runs the built CLI to its end. `json` parses the whole of stdout. */
export async function runCli(args: string[], options?: CliOptions) {
  const { exitCode, stdout, stderr } = await spawnCli(args, options);
  return {
    exitCode,
    stdout,
    stderr,
    get json() {
      try {
        return JSON.parse(stdout);
      } catch (cause) {
        throw new Error(`Not one JSON document (exit code ${exitCode}):\n${stdout}\n${stderr}`, { cause });
      }
    },
  };
}
