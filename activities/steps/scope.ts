// The values that a task's expressions can see.
import pLimit from 'p-limit';
import type { Scope } from '../../src/plan/expressions/index.js';
import { type Json, put } from '../../src/plan/json.js';
import { LIMITS, tooLarge } from '../../src/plan/limits.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import type { Known } from '../../src/run/protocol.js';
import type { Reader } from '../../src/contract/stored.js';

const READS_AT_ONCE = 16;
/** What one task may read in all. */
const INPUT_BYTES = 4 * LIMITS.outputBytes;

async function outputOf(store: Reader, { taskId, output }: Known): Promise<Json> {
  if (!output || 'value' in output) return output?.value ?? null;
  try {
    return await store.get<Json>(output.blob);
  } catch (thrown) {
    if (!(thrown instanceof PlanwrightError)) throw thrown;
    const { code, message, hint, retryable } = thrown;
    throw new PlanwrightError(code, `The output of "${taskId}" (${output.bytes} bytes): ${message}`, {
      hint,
      retryable,
    });
  }
}

/** The outputs of these tasks, in order. One that did not succeed gives null. */
export async function outputsOf(store: Reader, records: Known[]): Promise<Json[]> {
  const bytes = records.reduce((sum, { output }) => sum + (output && 'bytes' in output ? output.bytes : 0), 0);
  if (bytes > INPUT_BYTES) throw tooLarge('The sum of the outputs that it reads', INPUT_BYTES);
  if (bytes === 0) return records.map(({ output }) => (output && 'value' in output ? output.value : null));
  return pLimit(READS_AT_ONCE).map(records, (record) => outputOf(store, record));
}

export async function tasksScope(
  store: Reader,
  records: Map<string, Known>,
  prefix = '',
): Promise<NonNullable<Scope['tasks']>> {
  const list = [...records.values()];
  const outputs = await outputsOf(store, list);
  const tasks: NonNullable<Scope['tasks']> = {};
  list.forEach(({ taskId, status }, at) =>
    put(tasks, taskId.slice(prefix.length), { status, output: outputs[at] ?? null }),
  );
  return tasks;
}
