import { chmod, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { execa } from 'execa';
import { buildConsole } from './console.js';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));

/**
 * Compiles the package into `outDir`, with the workflow bundle that saves every worker from running webpack.
 * Types are checked by `npm run typecheck`, not by every install.
 */
export async function compile(outDir: string, tscFlags: string[] = []): Promise<void> {
  await rm(outDir, { recursive: true, force: true });
  await execa('tsc', ['--outDir', outDir, '--noCheck', ...tscFlags], {
    cwd: ROOT,
    preferLocal: true,
    stdio: 'inherit',
  });
  await buildConsole(join(outDir, 'console'));
  await chmod(join(outDir, 'cli/main.js'), 0o755);
  const { code } = await bundleWorkflowCode({
    workflowsPath: join(outDir, 'workflows/index.js'),
    workflowInterceptorModules: [join(outDir, 'workflows/interceptors.js')],
    // These keep no state of their own, so all runs can share one copy, which stays compiled.
    preloadModules: ['short-stacks', 'coordinator'].map((name) => join(outDir, `workflows/${name}.js`)),
    logger: new DefaultLogger('WARN'),
  });
  await writeFile(join(outDir, 'workflow-bundle.js'), code);
}
