// Which task of a revision takes over from which, and how much of each is then done already.
import type { Work } from '../../contract/status.js';
import { rootOf } from '../scheduler/rules.js';
import { type Ancestry, type Candidate, compare, type Deed, type Deeds, findPrecedent } from './deeds.js';

/** A task that a revision adds or changes. */
export interface Claimant {
  taskId: string;
  isNew: boolean;
  mayWrite: boolean;
  /** Its items, or its one write. Absent when they are not known before it runs. */
  candidates?: Candidate[];
}

const SAME_REQUEST = 3;
const SAME_PAYLOAD = 2;

function strengthOfClaim(candidate: Candidate, deed: Deed): number {
  const { items, request, payload, target } = compare(candidate, deed);
  if (items === 'other' || items === 'replaced') return 0;
  if (request) return SAME_REQUEST;
  if (payload) return SAME_PAYLOAD;
  return items === 'same' && (target || (deed.kind !== undefined && deed.kind === candidate.kind)) ? 1 : 0;
}

/** For each task that has deeds, how strongly each claimant resembles it. */
function claimsOn(claimants: Claimant[], deeds: Deeds): Map<string, Map<Claimant, number>> {
  const claims = new Map<string, Map<Claimant, number>>();
  for (const claimant of claimants) {
    for (const candidate of claimant.candidates ?? []) {
      for (const deed of deeds.near(candidate)) {
        const strengths = claims.get(rootOf(deed.taskId)) ?? new Map<Claimant, number>();
        strengths.set(claimant, Math.max(strengths.get(claimant) ?? 0, strengthOfClaim(candidate, deed)));
        claims.set(rootOf(deed.taskId), strengths);
      }
    }
  }
  return claims;
}

function strongest(strengths: [Claimant, number][]): string | undefined {
  const [first, second] = strengths.toSorted((a, b) => b[1] - a[1]);
  return first && first[1] > (second?.[1] ?? 0) ? first[0].taskId : undefined;
}

/** `gone` have left the plan, and `changed` have not. A task that is its own heir is left out. */
export function chooseHeirs(
  { gone, changed }: Record<'gone' | 'changed', string[]>,
  claimants: Claimant[],
  deeds: Deeds,
): Map<string, string | null> {
  const claims = claimsOn(claimants, deeds);
  const newWriters = claimants.filter(({ isNew, mayWrite }) => isNew && mayWrite);
  const onlyWriter = newWriters.length === 1 ? newWriters[0]?.taskId : undefined;
  const heirs = new Map<string, string | null>();
  for (const root of gone) {
    const eligible = [...(claims.get(root) ?? [])].filter(
      ([{ isNew }, strength]) => isNew || strength === SAME_REQUEST,
    );
    heirs.set(root, strongest(eligible) ?? onlyWriter ?? null);
  }
  // Where ids say no more than a position, a write goes with its request and not with its id.
  for (const root of changed) {
    const strengths = [...(claims.get(root) ?? [])];
    const isKept = strengths.some(([{ taskId }, strength]) => taskId === root && strength > 0);
    const heir = isKept ? undefined : strongest(strengths.filter(([, strength]) => strength === SAME_REQUEST));
    if (heir !== undefined) heirs.set(root, heir);
  }
  return heirs;
}

export const isSettled = ({ outcome }: Deed): boolean => outcome === 'done' || outcome === 'skipped';

/** `inherited` counts what the tasks that it takes over from have done. */
export function workOf({ taskId, candidates }: Claimant, inherited: number, deeds: Deeds, ancestry: Ancestry): Work {
  if (!candidates) return { taskId, done: inherited, unsure: 0, again: inherited };
  let [done, unsure] = [0, 0];
  for (const candidate of candidates) {
    const { deed, grade } = findPrecedent(candidate, deeds, ancestry) ?? {};
    if (deed && isSettled(deed) && grade === 'same') done++;
    if (deed && isSettled(deed) && grade === 'likely') unsure++;
  }
  return { taskId, done, unsure, left: candidates.length - done - unsure, again: done + unsure };
}
