// The table in state.md, which records the steps of a Phoenix OS session.
import type { RoutingPlan } from './routing.js';

const HEADER = ['| Timestamp | Step | Status | Notes |', '|-----------|------|--------|-------|'];

/** The text with a row for the plan at the end of its log. Everything else stays as it is. */
export function withLogRow(text: string, plan: RoutingPlan, status: 'complete' | 'blocked'): string {
  const intents = plan.steps.reduce((sum, step) => sum + step.agents.length, 0);
  const row = `| ${plan.created_at} | 1: Build Routing Plan | ${status} | ${intents} intents, ${plan.steps.length} steps |`;
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const lines = text.trim() === '' ? [] : text.trimEnd().split(/\r?\n/);
  const header = lines.findLastIndex((line) => /^\|\s*Timestamp\s*\|\s*Step\s*\|\s*Status\s*\|/i.test(line));
  if (header < 0) return [...lines, ...(lines.length > 0 ? [''] : []), ...HEADER, row, ''].join(newline);
  const end = lines.findIndex((line, index) => index > header && !line.startsWith('|'));
  return [...lines.toSpliced(end < 0 ? lines.length : end, 0, row), ''].join(newline);
}
