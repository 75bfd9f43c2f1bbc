// Planwright's own activities, and one that does nothing, under the bare workflow. The argument is the build's folder.
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';

Runtime.install({ logger: new DefaultLogger('ERROR') });
const { createEngine } = await import(pathToFileURL(join(process.argv[2], 'worker.js')).href);
const { options } = await createEngine();
const worker = await Worker.create({
  ...options,
  activities: { ...options.activities, nothing: async () => ({ kind: 'succeeded' }) },
  connection: await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS }),
  taskQueue: 'bare',
  workflowsPath: fileURLToPath(new URL('workflow.ts', import.meta.url)),
  maxConcurrentActivityTaskPolls: 20,
});
console.log('Worker ready');
await worker.run();
