// Phase numbers and plan ids are text: `02` equals `2`, and `2.10` follows `2.9` and is not `2.1`.
import { startOf } from '../plan/characters.js';

export const PHASE_NUMBER = String.raw`\d+[A-Za-z]?(?:\.\d+)*`;
const PLAN_NUMBER = String.raw`\d+[A-Za-z]?(?:\.\d+)?`;
const FULL_ID = new RegExp(`^(${PHASE_NUMBER})-(${PLAN_NUMBER})(?:-[A-Za-z].*)?$`);
const BARE_NUMBER = new RegExp(`^${PLAN_NUMBER}$`);
const LEADING_NUMBER = new RegExp(String.raw`^(?:phase[\s_-]*)?(${PHASE_NUMBER})(?![\dA-Za-z])`, 'i');
/** As in `APP-02-auth`. */
const PROJECT_CODE = /^[A-Z]{2,6}-(?=\d+(?:\.\d+)*-)/;
const BACKLOG = 999;

/** Equal for every spelling of one phase number or plan id. */
export function idKey(id: string): string {
  return id.toLowerCase().replace(/(?<!\d)0+(?=\d)/g, '');
}

export function sameId(a: string | undefined, b: string | undefined): boolean {
  return a !== undefined && b !== undefined && idKey(a) === idKey(b);
}

export function compareIds(a: string, b: string): number {
  const [left = [], right = []] = [a, b].map((id) => idKey(id).match(/\d+|[a-z]+|-/g) ?? []);
  for (const [index, part] of left.entries()) {
    const other = right[index];
    if (other === undefined) return 1;
    if (part !== other) return Number(part) - Number(other) || (part < other ? -1 : 1);
  }
  return left.length - right.length;
}

export function padded(number: string | number): string {
  return String(number).replace(/^\d(?!\d)/, '0$&');
}

/** The number in `02-auth`, `2.1` or `Phase 3`. */
export function parsePhaseNumber(text: string): string | undefined {
  return LEADING_NUMBER.exec(text.trim().replace(PROJECT_CODE, ''))?.[1];
}

export function isBacklog(phase: string): boolean {
  return Number.parseInt(phase, 10) === BACKLOG;
}

/** The full id meant by `02-01`, `1`, `plan 01` or a plan's or summary's file name, when written in `phase`. */
export function parsePlanId(text: string, phase: string): string | undefined {
  const bare = text
    .replace(/\.md$/i, '')
    .replace(/(?:^|[-_ ])(?:plan|summary)(?=$|[-_ \d])/gi, '')
    .replace(/^[-_ ]+|\s+\(.*/g, '')
    .replace(PROJECT_CODE, '')
    .trim();
  const [, ownPhase = phase, number = BARE_NUMBER.exec(bare)?.[0]] = FULL_ID.exec(bare) ?? [];
  if (number === undefined) return undefined;
  return `${sameId(ownPhase, phase) ? phase : padded(ownPhase)}-${padded(number)}`;
}

/** The id in a file's name. In `05-PLAN.md` of phase 05 the number may be the phase's, so what the file says comes first. */
export function planIdOfFile(name: string, declared: string, phase: string): string | undefined {
  const [byName, byText] = [parsePlanId(name, phase), parsePlanId(declared, phase)];
  return sameId(/^(\d+)-(?:plan|summary)/i.exec(name)?.[1], phase) ? (byText ?? byName) : (byName ?? byText);
}

export function splitId(id: string): { phase: string; number: string } {
  const dash = id.indexOf('-');
  return dash < 0 ? { phase: id, number: '' } : { phase: id.slice(0, dash), number: id.slice(dash + 1) };
}

/** Gives ids that continue a phase's numbering. */
export function numbering(phase: string, taken: readonly string[]): () => string {
  let last = Math.max(0, ...taken.map((id) => Number.parseInt(splitId(id).number, 10) || 0));
  return () => `${phase}-${padded(++last)}`;
}

export function slugify(name: string): string {
  const words = name.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['phase'];
  return startOf(words.slice(0, 6).join('-'), 60);
}
