import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { connect, type PlanFile, type RunStatus } from 'planwright/client';
import { FOLDER } from './tools.js';

const count = Number(process.argv[2] ?? 2000);

const plan: PlanFile = {
  goal: 'Review every document for risky clauses',
  execution: { maxParallel: 64, onFailure: 'continue' },
  tasks: [
    { taskId: 'list', type: 'tool', tool: 'list_documents' },
    {
      taskId: 'review',
      type: 'tool',
      tool: 'review_document',
      forEach: '${{ tasks.list.output }}',
      inputs: { name: '${{ item }}' },
    },
  ],
  outputs: {
    reviewed: '${{ size(tasks.review.output) }}',
    risky: '${{ size(tasks.review.output.filter(one, size(one.risks) > 0)) }}',
  },
};

async function upload(lost: (number: number) => boolean): Promise<void> {
  for (let number = 1; number <= count; number++) {
    const text = `Contract ${number}. ${number % 10 === 0 ? 'It renews automatically.' : 'It ends after a year.'}`;
    await writeFile(`${FOLDER}/${number}.txt`, lost(number) ? '' : text);
  }
}

function report({ state, counts, spentUsd }: RunStatus): void {
  console.log(`${state}: ${counts.succeeded} tasks succeeded, ${counts.failed} failed, $${spentUsd.toFixed(2)} spent`);
}

await rm(FOLDER, { recursive: true, force: true });
await mkdir(FOLDER);
await upload((number) => number % 100 === 7);

const workers = [1, 2].map(() => fork(new URL('worker.ts', import.meta.url)));
await Promise.all(workers.map((worker) => once(worker, 'message')));
const planwright = await connect();
try {
  // Enough for three quarters of them, so the run will stop at the cap and wait.
  const run = await planwright.start({ plan, constraints: { budgetUsd: count * 0.0015 } });
  console.log(`Started ${run.url ?? run.id}`);
  report(await run.wait());

  await run.budget(count * 0.0025);
  report(await run.wait());
  for await (const { taskId, status, reason } of run.records()) {
    if (status === 'failed' && taskId !== 'review') console.log(`  ${taskId}: ${reason}`);
  }

  // Only the documents that failed are reviewed again.
  await upload(() => false);
  await run.retry();
  report(await run.wait());
  console.log(JSON.stringify(await run.outputs()));
} finally {
  await planwright.close();
  for (const worker of workers) worker.kill('SIGTERM');
}
