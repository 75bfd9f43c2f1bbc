// The last step of a plan or a todo. It is called again after each repair, judgement and approval that it asks for.
import { PlanwrightError } from '../../../plan/failure.js';
import { asText, isObject, jsonCopy } from '../../../plan/json.js';
import { land, landed, requireTarget } from '../../io/landing.js';
import { repairAnswer } from '../steps.js';
import type { Job, Memo, Proof } from './job.js';
import { prove } from './prove.js';

const MERGE_REPAIR = 'after the merge';

/** One merge at a time, so that what was checked is exactly what the branch becomes. */
export function merge<T>(job: Job, conclude: (proof: Proof) => Promise<T>): Promise<T | null> {
  const { tree, context } = job;
  const { resumed, handOver, signal } = context;
  const memo: Memo = { steps: 0, repairs: 0, ...structuredClone(resumed?.memo) };
  const { output: answer, status, reason = 'Rejected.' } = resumed?.results[`approve-${memo.steps}`] ?? {};
  if (memo.approval && isObject(answer)) memo.approval.by = asText(answer['by'] ?? '') || 'a person';
  return tree.merging(async () => {
    if (memo.approval && status === 'failed') {
      await tree.notes.setFailure(memo.approval.of, reason);
      throw new PlanwrightError('rejected', reason, {
        hint: `Nothing was merged. Start a new run to have the agent mend this, or mend it in ${tree.git.cwd} and retry this run.`,
      });
    }
    await tree.notes.addSaid(MERGE_REPAIR, [repairAnswer(context)]);
    // A worker may have been lost between the merge and its report.
    let proof = await landed<Proof>(tree);
    while (proof === undefined) {
      signal.throwIfAborted();
      await requireTarget(tree);
      const outcome = await prove(job, memo);
      if ('tasks' in outcome) {
        if (!handOver) throw new PlanwrightError('bad-input', 'This tool works only as a task of a plan.');
        return handOver({ ...outcome, memo: jsonCopy({ ...memo, steps: memo.steps + 1 }) });
      }
      if (await land(tree, outcome)) proof = outcome;
    }
    const result = await conclude(proof);
    await tree.close();
    return result;
  });
}
