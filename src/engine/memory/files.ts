// The files that people hand to the memory: plans to import, and goals to suggest for.
import { z } from 'zod';
import { type Checked, type Diagnostic, error, errorsIn, hasErrors, messageOf } from '../../plan/diagnostics.js';
import { readJson } from '../../plan/json-text.js';
import { isObject, type Json } from '../../plan/json.js';
import { LIMITS } from '../../plan/limits.js';
import { decodeText, readDocument, readValue } from '../../sources/document/index.js';
import { readPlanFile } from '../../sources/plan-file.js';
import { entryOf, entrySchema, MEMORY_LIMITS, type MemoryEntry, whyNotKept } from './entry.js';

const lineSchema = entrySchema.partial().required({ plan: true });
const HINT = 'Write one {"goal": "...", "plan": {"tasks": [...]}} on each line.';

function readLine(text: string, time: string): Checked<MemoryEntry> {
  let written: Json;
  try {
    written = readJson(text);
  } catch (thrown) {
    return { diagnostics: [error('syntax', `The line is not JSON: ${messageOf(thrown)}`, { hint: HINT })] };
  }
  if (isObject(written) && typeof written['plan'] === 'string') {
    const { value: plan, diagnostics } = readPlanFile(written['plan']);
    if (!plan) return { diagnostics };
    written = { ...written, plan: plan as Json };
  }
  const { value, diagnostics } = readValue(written, lineSchema);
  if (!value) return { diagnostics };
  const goal = value.goal ?? value.plan.goal ?? '';
  const why = whyNotKept(goal, value.plan);
  if (why) return { diagnostics: [error('bad-request', `This cannot be remembered: ${why}.`, { hint: HINT })] };
  return { value: entryOf({ outcome: 'imported', time, ...value, goal }), diagnostics };
}

/** All or nothing. */
export function readMemoryFile(content: Uint8Array, file: string, time: string): Checked<MemoryEntry[]> {
  const lines = decodeText(content).split(/\r\n?|\n/);
  const count = lines.filter((line) => line.trim() !== '').length;
  if (count > MEMORY_LIMITS.plans) {
    const message = `The file has ${count} lines, and memory holds ${MEMORY_LIMITS.plans} plans.`;
    return { diagnostics: [error('too-large', message, { file, hint: 'Import the newest.' })] };
  }
  const entries = new Map<string, MemoryEntry>();
  const diagnostics: Diagnostic[] = [];
  for (const [at, text] of lines.entries()) {
    if (text.trim() === '' || diagnostics.length >= LIMITS.diagnostics) continue;
    const { value, diagnostics: found } = readLine(text.trim(), time);
    if (value) entries.set(value.id, value);
    diagnostics.push(...errorsIn(found).map((fault) => ({ ...fault, file, line: at + 1, column: 1 })));
  }
  return hasErrors(diagnostics) ? { diagnostics } : { value: [...entries.values()], diagnostics };
}

export const goalSchema = z.string().trim().min(1, 'the goal is empty').max(MEMORY_LIMITS.goalLength);

export function readGoalsFile(content: Uint8Array, file: string): Checked<string[]> {
  return readDocument(content, z.array(goalSchema), file);
}
