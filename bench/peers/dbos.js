// One workflow with a step for each task, which DBOS checkpoints to PostgreSQL.
import { DBOS } from '@dbos-inc/dbos-sdk';

export async function open(url, work) {
  const flow = DBOS.registerWorkflow(
    async (tasks, width) => {
      let next = 0;
      async function lane() {
        while (next < tasks.length) {
          const task = tasks[next++];
          await DBOS.runStep(() => work(task), { name: 'call' });
        }
      }
      await Promise.allSettled(Array.from({ length: width }, lane));
    },
    { name: 'calls' },
  );
  DBOS.setConfig({ name: 'bench', systemDatabaseUrl: url, logLevel: 'error' });
  await DBOS.launch();
  return { run: flow, close: () => DBOS.shutdown() };
}
