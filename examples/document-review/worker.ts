import { createWorker } from 'planwright';
import { listDocuments, reviewDocument } from './tools.js';

// The service reports the documents that fail, so the log need not.
const worker = await createWorker({
  tools: [listDocuments, reviewDocument],
  config: { telemetry: { logLevel: 'error' } },
});
process.once('SIGTERM', () => worker.shutdown());
process.send?.('ready');
await worker.run();
process.disconnect?.();
