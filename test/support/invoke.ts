// The command line inside the test's own process, which saves loading it anew for every command.
import { vi } from 'vitest';
import { report } from '../../cli/errors.js';
import { createProgram } from '../../cli/program.js';

/** One at a time: it borrows the process's folder, environment and streams. */
export async function invoke(args: string[], { cwd, env }: { cwd: string; env: NodeJS.ProcessEnv }) {
  const before = { cwd: process.cwd(), env: process.env };
  const written = { stdout: '', stderr: '' };
  const spies = (['stdout', 'stderr'] as const).map((name) =>
    vi.spyOn(process[name], 'write').mockImplementation((text) => Boolean((written[name] += String(text)))),
  );
  process.chdir(cwd);
  process.env = { ...env, NO_COLOR: '1' };
  let exitCode: unknown;
  try {
    await createProgram().parseAsync(args, { from: 'user' });
    exitCode = process.exitCode ?? 0;
  } catch (thrown) {
    exitCode = report(thrown, { json: args.includes('--json') });
  } finally {
    process.exitCode = undefined;
    process.env = before.env;
    process.chdir(before.cwd);
    for (const spy of spies) spy.mockRestore();
  }
  return {
    exitCode,
    ...written,
    get json() {
      return JSON.parse(written.stdout);
    },
  };
}
