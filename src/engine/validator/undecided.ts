import { hasExpression } from '../../plan/braces.js';
import { soleExpression } from '../../plan/expressions/syntax.js';
import { partsOrText } from '../../plan/expressions/templates.js';

/**
 * Whether a fault found in this value must wait for the run. A lone expression may give anything. Text with an
 * expression in it is certain to be text, so a fault of type stands.
 */
export function isUndecided(value: unknown, faultOfType: boolean): boolean {
  if (typeof value !== 'string' || !hasExpression(value)) return false;
  return !faultOfType || soleExpression(partsOrText(value)) !== undefined;
}
