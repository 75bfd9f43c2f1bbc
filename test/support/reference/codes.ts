import { triggerOf } from '../../../src/engine/scheduler/lifecycle.js';
import { type Category, CODES } from '../../../src/plan/codes.js';
import { code, codeList } from './markdown.js';

/** Another page explains each of these. */
const ELSEWHERE: Partial<Record<Category, string>> = { phase: '[Phase checks](phase-checks.md)' };

function section([category, meanings]: [string, Record<string, string>]): string {
  const names = Object.keys(meanings);
  const width = Math.max(...names.map((name) => name.length)) + 2;
  const lines = names.map((name) => name.padEnd(width) + meanings[name]!.replaceAll('`', ''));
  const page = ELSEWHERE[category as Category];
  const body = page ? `${page} has the rules: ${codeList(names)}.` : ['```text', ...lines, '```'].join('\n');
  return `## ${category}\n\nTrigger: ${code(triggerOf({ code: names[0]!, message: '' }))}.\n\n${body}`;
}

export function codes(): string {
  return Object.entries(CODES).map(section).join('\n\n');
}
