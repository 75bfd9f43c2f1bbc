// Decides whether a step that is about to be taken was taken before, from what the run really did.
import { pathOf, rootOf } from '../scheduler/rules.js';
import { type ItemIdentity, keysTo, type Likeness } from '../../contract/record.js';
import type { Stored } from '../../contract/stored.js';
import type { ListedItem } from './identity.js';

interface Traits {
  taskId: string;
  likeness: Likeness;
  target?: string;
  request?: string;
  /** For an item that makes no write itself, in place of a request. */
  kind?: string;
}

/** A write that was tried, or an item that was finished. */
export interface Deed extends Traits {
  version: number;
  outcome: 'done' | 'skipped' | 'unknown' | 'failed';
  idempotencyKey?: string;
  output?: Stored;
}

export interface Candidate extends Traits {
  item?: ListedItem;
  /** Its id says no more than its order, as with an agent's calls. */
  numbered?: boolean;
  /** The ids of the tasks in its sub-plan. */
  siblings?: { has(id: string): boolean };
}

/** How a task of the plan came to be as it is. The numbers are versions. */
export interface Lineage {
  /** Since when a task has had this id. */
  since: number;
  changed: number;
  author?: 'model' | 'domain';
  /** What was done before this version is to be done again. */
  redoBefore?: number;
  /** A person was shown what it may repeat, and chose to have only the rest done. */
  reviewed?: true;
}

export interface Ancestry {
  lineage(root: string): Lineage | undefined;
  /** The task that has taken over from this one: itself if it stands, and `null` if none is known to have. */
  heir(root: string): string | null;
}

/** A review can settle `likely` for a whole task. `unsure` is put to a person write by write. */
export type Grade = 'same' | 'likely' | 'unsure';

const GRADES: Grade[] = ['same', 'likely', 'unsure'];
const OUTCOMES: Deed['outcome'][] = ['done', 'skipped', 'unknown', 'failed'];

/** A value that thousands of deeds share, such as a constant body, tells none of them apart. */
const COMPARED = 100;

const nameOf = (id: string): string => pathOf(id).split('/').at(-1) ?? id;
const isNested = ({ taskId }: Traits): boolean => taskId.includes('/');

function shelvesOf({ taskId, likeness: { item, payload, marks = [] }, request }: Traits): (string | undefined)[] {
  if (!item) return [`task ${nameOf(taskId)}`, request, payload, ...marks];
  const { key, mark, values = [] } = item;
  return [`at ${keysTo(item).join('/')}`, key, mark, request, payload && `item ${payload}`, ...values];
}

export class Deeds {
  readonly #shelves = new Map<string, Deed[]>();

  constructor(deeds: Iterable<Deed>) {
    for (const deed of deeds) {
      for (const name of shelvesOf(deed)) {
        if (name !== undefined && !this.#shelves.get(name)?.push(deed)) this.#shelves.set(name, [deed]);
      }
    }
  }

  /** Those that have anything in common with it. */
  near(candidate: Candidate): Deed[] {
    const { item, payload } = candidate.likeness;
    const across = item ? payload : payload && `item ${payload}`;
    const names = [...shelvesOf(candidate), across, ...(candidate.item?.marks ?? [])];
    const shelves = names.map((name) => (name === undefined ? [] : (this.#shelves.get(name) ?? [])));
    return [...new Set(shelves.flatMap((shelf) => shelf.slice(-COMPARED)))];
  }
}

/** `replaced` is an item that has left the list, and that has nothing in common with this one. */
type Kinship = 'same' | 'alike' | 'replaced' | 'other';

function isPartOf(part: string[], whole: string[]): boolean {
  const count = (marks: string[], mark: string): number => marks.filter((each) => each === mark).length;
  return part.length > 0 && part.every((mark) => count(part, mark) <= count(whole, mark));
}

function compareInList({ identity: now, listed, marks }: ListedItem, then: ItemIdentity): Kinship {
  if (now.key === then.key) return 'same';
  if (listed.has(then.key)) return 'other';
  // One of the two versions names as its `itemKey` what the other had within its items.
  if (now.key === then.mark || now.mark === then.key) return 'same';
  // Where both are known by the same thing, it is chance that an amount equals another item's id.
  if (now.by !== undefined && now.by === then.by) return now.mark && now.mark === then.mark ? 'alike' : 'replaced';
  const { values = [] } = then;
  const isAlike = marks.includes(then.mark ?? then.key) || isPartOf(values, marks) || isPartOf(marks, values);
  return isAlike ? 'alike' : 'replaced';
}

function compareItems(now: ListedItem, then: ItemIdentity): Kinship {
  const outer = now.within && then.within ? compareItems(now.within, then.within) : 'same';
  if (outer === 'other' || outer === 'replaced') return 'replaced';
  const inner = compareInList(now, then);
  return inner === 'same' ? outer : inner;
}

export interface Comparison {
  items: Kinship | 'none';
  request: boolean;
  payload: boolean;
  target: boolean;
  /** One has no item, and they have a value in common. */
  marks: boolean;
}

export function compare(candidate: Candidate, deed: Deed): Comparison {
  const [now, then] = [candidate.likeness, deed.likeness];
  const marksOf = ({ item, marks = [] }: Likeness): string[] => (item ? [item.mark ?? item.key] : marks);
  const items = candidate.item && then.item ? compareItems(candidate.item, then.item) : 'none';
  return {
    items,
    request: deed.request !== undefined && deed.request === candidate.request,
    payload: then.payload !== undefined && then.payload === now.payload,
    target: deed.target !== undefined && deed.target === candidate.target,
    marks: items === 'none' && marksOf(now).some((mark) => marksOf(then).includes(mark)),
  };
}

/** The deed is of the candidate's own task, or of one that its task has taken over from. */
function gradeAsHeir(candidate: Candidate, deed: Deed, alike: Comparison): Grade | undefined {
  const sameName = nameOf(deed.taskId) === nameOf(candidate.taskId);
  if (!sameName && candidate.siblings?.has(nameOf(deed.taskId))) return alike.request ? 'unsure' : undefined;
  if (alike.items === 'alike') return 'likely';
  if (alike.request) return 'same';
  if (alike.items === 'same') {
    // Within an item, a task's id may have passed to other work.
    const isInPlace = candidate.taskId.endsWith(']') || (alike.target && !candidate.numbered);
    if ((sameName && isInPlace) || alike.payload || (alike.target && !isNested(candidate))) return 'same';
    return isNested(deed) && isNested(candidate) ? 'unsure' : 'likely';
  }
  const bothSingle = !deed.likeness.item && !candidate.likeness.item;
  // An agent names its calls by their order, so within a task a name alone proves nothing.
  if (sameName && bothSingle) return alike.payload || !(isNested(deed) || isNested(candidate)) ? 'same' : 'unsure';
  return gradeAsStranger(alike);
}

function gradeAsStranger({ items, request, payload, marks }: Comparison): Grade | undefined {
  if (request && items !== 'alike') return 'same';
  if (items !== 'none' || payload) return 'likely';
  return marks ? 'unsure' : undefined;
}

function grade(candidate: Candidate, deed: Deed, ancestry: Ancestry, lineage: Lineage): Grade | undefined {
  if (deed.kind !== candidate.kind || deed.version < (lineage.redoBefore ?? 0)) return undefined;
  const alike = compare(candidate, deed);
  if (alike.items === 'other') return undefined;
  if (deed.version >= lineage.changed) {
    return deed.taskId === candidate.taskId && alike.items !== 'replaced' ? 'same' : undefined;
  }
  const [root, origin] = [rootOf(candidate.taskId), rootOf(deed.taskId)];
  const heir = ancestry.heir(origin);
  if (deed.kind !== undefined) {
    const inPlace = isNested(deed) || isNested(candidate) ? nameOf(deed.taskId) === nameOf(candidate.taskId) : true;
    return heir === root && alike.items === 'same' && inPlace ? 'same' : undefined;
  }
  const stands = heir === origin && (ancestry.lineage(origin)?.changed ?? 0) <= deed.version;
  if (alike.items === 'replaced') return alike.request && !stands ? 'unsure' : undefined;
  if (heir === root) return gradeAsHeir(candidate, deed, alike);
  // A domain's methods may well take an action twice.
  if (lineage.author === 'domain') return undefined;
  const sameWork = alike.request || (alike.items === 'same' && alike.target);
  // Two tasks that were in one version were meant as two, unless work has since moved from one to the other.
  if (lineage.since <= deed.version) return sameWork && !stands ? 'likely' : undefined;
  if (heir === null) return gradeAsStranger(alike);
  // A person who keeps a task and adds another means both. A model cannot take a finished task out.
  const isDoubtful = lineage.author === 'model' ? sameWork || alike.payload : alike.request;
  if (isDoubtful) return 'likely';
  // A list or a sub-plan that is taken apart has several successors, and only one of them is its heir.
  const isFellowHeir = heir !== origin && deed.taskId !== origin && ancestry.lineage(heir)?.since === lineage.since;
  return isFellowHeir && alike.marks ? 'unsure' : undefined;
}

export interface Precedent {
  deed: Deed;
  grade: Grade;
}

/** The earlier deed that matters most to a step. One that failed matters only if it is this very step's. */
export function findPrecedent(candidate: Candidate, deeds: Deeds, ancestry: Ancestry): Precedent | undefined {
  const lineage = ancestry.lineage(rootOf(candidate.taskId));
  if (!lineage) return undefined;
  const precedents = deeds.near(candidate).flatMap((deed): Precedent[] => {
    const found = grade(candidate, deed, ancestry, lineage);
    return found === undefined || (deed.outcome === 'failed' && found !== 'same') ? [] : [{ deed, grade: found }];
  });
  const rank = ({ deed, grade: found }: Precedent): number =>
    Number(deed.outcome === 'failed') * 100 + GRADES.indexOf(found) * 10 + OUTCOMES.indexOf(deed.outcome);
  return precedents.toSorted((a, b) => rank(a) - rank(b))[0];
}
