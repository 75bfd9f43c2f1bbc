import { OPEN } from '../braces.js';
import { PlanwrightError } from '../failure.js';
import { evaluateParts, type Scope } from './index.js';

const AT_SEGMENT_START = /^\s*\w+:\/\/[^?#]+\/$/;
/** `/users/.json` is the collection too. */
const AT_SEGMENT_END = /^\s*(?:[/?#.]|$)/;

/** With no id, `/users/${{ id }}` would address all the users. */
export function refuseEmptySegments(url: string, scope: Scope): void {
  if (!url.includes(`/${OPEN}`)) return;
  const parts = evaluateParts(url, scope);
  const texts = parts.map(({ text }) => text);
  for (const [index, { source, text }] of parts.entries()) {
    // A slash that a value brought, as at the end of a base address, promises no segment.
    if (source === undefined || text.trim() !== '' || parts[index - 1]?.source !== undefined) continue;
    if (!AT_SEGMENT_START.test(texts.slice(0, index).join(''))) continue;
    if (!AT_SEGMENT_END.test(texts.slice(index + 1).join(''))) continue;
    const message = `${OPEN} ${source.trim()} }} is empty, so the address would lead to another path.`;
    throw new PlanwrightError('bad-url', message, {
      hint: 'Check where the value comes from. If the segment is optional, put its slash inside the expression.',
    });
  }
}
