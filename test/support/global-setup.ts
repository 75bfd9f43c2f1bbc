// One build and one Temporal dev server for a whole test run. Each run has its own, so several can share a checkout.
import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import type { TestProject } from 'vitest/node';
import { compile, ROOT } from '../../scripts/compile.js';
import { ensureTemporal } from '../../src/adapters/embedded/binary.js';
import { DEV_SERVER_FLAGS } from '../../src/adapters/embedded/tuning.js';
import { freePort } from './http-server.js';
import { quietenTemporal } from './runtime.js';

declare module 'vitest' {
  interface ProvidedContext {
    build: string;
    temporalAddress: string;
    temporalBinary: string;
  }
}

const SHORT_TIMERS = ['--dynamic-config-value', 'history.timerProcessorMaxTimeShift="10ms"'];

export default async function setup(project: TestProject) {
  const build = join(ROOT, '.build', randomUUID().slice(0, 8));
  const removeBuild = () => rm(build, { recursive: true, force: true });
  try {
    const path = await ensureTemporal(process.env, console.error);
    await compile(build, ['--declaration', 'false']);
    const server = await startServer(path);
    project.provide('build', build);
    project.provide('temporalAddress', server.address);
    project.provide('temporalBinary', path);
    return async () => {
      await server.teardown();
      await removeBuild();
    };
  } catch (thrown) {
    await removeBuild();
    throw thrown;
  }
}

async function startServer(path: string) {
  quietenTemporal();
  return TestWorkflowEnvironment.createLocal({
    server: {
      executable: { type: 'existing-path', path },
      port: await freePort(),
      extraArgs: [...DEV_SERVER_FLAGS, ...SHORT_TIMERS],
      log: { format: 'text', level: 'never' },
      startupTimeout: '2m',
    },
  });
}
