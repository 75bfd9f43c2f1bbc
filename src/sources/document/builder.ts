// What the JSON and YAML parsers share: limits, anchors, merging, and the record of where things stand.
import type { Code } from '../../plan/codes.js';
import type { Path } from '../../plan/diagnostics.js';
import { clip, isObject, put } from '../../plan/json.js';
import { LIMITS } from '../../plan/limits.js';
import { Spelled } from '../../plan/reading/scalars.js';
import { fold } from '../../plan/suggest.js';

export type Members = Record<string, unknown>;

export class SyntaxProblem extends Error {
  constructor(
    readonly code: Code,
    message: string,
    readonly offset: number,
    readonly hint?: string,
  ) {
    super(message);
  }
}

function spelling(key: string | number): string | number {
  if (typeof key === 'number') return key;
  const folded = fold(key);
  return folded === 'id' ? 'taskid' : folded;
}

/**
 * A tree of the paths that someone wants to find. Keeping every value's position would cost more than the values do,
 * so a text is parsed a second time, only when there is something to report, and fills in just these.
 */
export class Place {
  key?: number;
  value?: number;
  readonly #children = new Map<string | number, Place>();

  want(path: Path): Place[] {
    const [step, ...rest] = path;
    if (step === undefined) return [this];
    const child = this.#children.get(spelling(step)) ?? new Place();
    this.#children.set(spelling(step), child);
    return [this, ...child.want(rest)];
  }

  /** For one item of a list that is parsed as a list of its own. */
  asFirstItem(index: number): Place {
    const list = new Place();
    list.#children.set(0, this.#children.get(index) ?? new Place());
    return list;
  }

  /** Notes where a member starts, if it is wanted. */
  enter(step: string | number, offset: number): Place | undefined {
    const child = this.#children.get(spelling(step));
    if (child) child.key = offset;
    return child;
  }
}

export function overLimit(what: string, limit: number, offset: number, hint?: string): SyntaxProblem {
  return new SyntaxProblem('too-large', `${what} the limit of ${limit.toLocaleString('en-US')}.`, offset, hint);
}

export function tooDeep(offset: number): SyntaxProblem {
  return new SyntaxProblem('too-deep', `Values are nested deeper than the limit of ${LIMITS.nesting} levels.`, offset);
}

export class Builder {
  /** Maps and lists that an alias refers to. */
  readonly aliased = new Set<unknown>();
  /** How many times an anchor has been given a new value. */
  redefinitions = 0;
  readonly #anchors = new Map<string, { value: unknown; size: number }>();
  #values = 0;
  #aliasValues = 0;

  /** Counts one value, and gives the count so far. */
  count(depth: number, offset: number): number {
    if (depth > LIMITS.nesting) throw tooDeep(offset);
    if (++this.#values > LIMITS.values) throw overLimit('The file holds more values than', LIMITS.values, offset);
    return this.#values;
  }

  /** `position` counts the map's keys from 0. */
  set(map: Members, position: number, key: string, value: unknown, offset: number): void {
    if (position >= LIMITS.mapKeys) throw overLimit('A map has more keys than', LIMITS.mapKeys, offset);
    if (position > 0 && Object.hasOwn(map, key)) {
      const hint = 'Keep one of them. If this starts a new item of a list, put "- " before it.';
      throw new SyntaxProblem('duplicate-key', `The key "${clip(key, 60)}" is given twice.`, offset, hint);
    }
    put(map, key, value);
  }

  /** `counted` is what `count` gave as the value began. */
  anchor(name: string, value: unknown, counted: number): void {
    if (this.#anchors.has(name)) this.redefinitions++;
    this.#anchors.set(name, { value, size: this.#values - counted + 1 });
  }

  /** Long text weighs as several values, so that aliases cannot multiply it for nothing. */
  weigh(text: string): string {
    this.#values += text.length >> 8;
    return text;
  }

  alias(name: string, offset: number): unknown {
    const anchor = this.#anchors.get(name);
    if (!anchor) {
      const hint = `Define &${clip(name, 60)} above this, outside the value itself. Put text that starts with "*" in quotes.`;
      throw new SyntaxProblem('syntax', `There is no anchor for the alias *${clip(name, 60)}.`, offset, hint);
    }
    this.#values += anchor.size;
    this.#aliasValues += anchor.size;
    if (this.#aliasValues > LIMITS.aliasValues) {
      throw overLimit('Aliases add more values than', LIMITS.aliasValues, offset, 'Use forEach to repeat a task.');
    }
    if (typeof anchor.value === 'object') this.aliased.add(anchor.value);
    return anchor.value;
  }

  /** Applies the map's `<<` key. Its own keys win, and then the earlier of the merged maps. */
  merge({ '<<': sources, ...map }: Members, offset: number): Members {
    for (const source of [sources].flat()) {
      if (!isObject(source) || source instanceof Spelled) {
        throw new SyntaxProblem('syntax', '"<<" merges a map, or a list of maps.', offset, 'Write <<: *name.');
      }
      for (const key of Object.keys(source)) if (!Object.hasOwn(map, key)) put(map, key, source[key]);
    }
    return map;
  }
}
