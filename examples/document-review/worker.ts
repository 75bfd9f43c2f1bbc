import { createWorker } from 'planwright';
import { listDocuments, reviewDocument } from './tools.js';

const worker = await createWorker({ tools: [listDocuments, reviewDocument] });
process.once('SIGTERM', () => worker.shutdown());
process.send?.('ready');
await worker.run();
process.disconnect?.();
