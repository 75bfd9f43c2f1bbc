import { fileURLToPath } from 'node:url';
import { Context } from '@temporalio/activity';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';

const post = async (url, n) => (await fetch(url, { method: 'POST', body: JSON.stringify({ n }) })).text();

/** Planwright, too, asks the server whether the attempt is still its own before it writes. */
async function confirmAndPost(url, n) {
  const { client, info } = Context.current();
  await client.activity.heartbeat(info.taskToken, []);
  return post(url, n);
}

Runtime.install({ logger: new DefaultLogger('ERROR') });
const worker = await Worker.create({
  activities: { post, confirmAndPost },
  connection: await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS }),
  taskQueue: 'bare',
  workflowsPath: fileURLToPath(new URL('workflow.ts', import.meta.url)),
  maxConcurrentActivityTaskPolls: 20,
});
console.log('Worker ready');
await worker.run();
