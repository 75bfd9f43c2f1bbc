import type { z } from 'zod';
import { PlanwrightError } from '../../plan/failure.js';
import { type JsonObject, put, valueAt } from '../../plan/json.js';
import { spellsLong, withDigits } from '../../plan/long-integer.js';

function converted(given: unknown, expected: string): bigint | number | undefined {
  if (expected === 'bigint' && (spellsLong(given) || Number.isSafeInteger(given)))
    return BigInt(given as string | number);
  if (expected !== 'number' || !spellsLong(given)) return undefined;
  if (String(Number(given)) === given) return Number(given);
  throw new PlanwrightError('bad-arguments', `The tool takes a number, which would round ${given}.`, {
    hint: 'Declare the argument as z.bigint() or z.string(). If rounding does no harm, pass double(x).',
  });
}

/** A tool gets a long integer as the text of its digits, unless its schema asks for a `bigint`. */
export async function parseArguments(schema: z.ZodType, input: JsonObject): Promise<z.ZodSafeParseResult<unknown>> {
  const plain = withDigits(input);
  const parsed = await schema.safeParseAsync(plain);
  if (parsed.success) return parsed;
  const mended = structuredClone(plain);
  let isMended = false;
  for (const issue of parsed.error.issues) {
    const value = issue.code === 'invalid_type' ? converted(valueAt(plain, issue.path), issue.expected) : undefined;
    if (value === undefined) continue;
    put(valueAt(mended, issue.path.slice(0, -1)) as Record<string, unknown>, String(issue.path.at(-1)), value);
    isMended = true;
  }
  return isMended ? schema.safeParseAsync(mended) : parsed;
}
