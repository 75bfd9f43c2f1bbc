// The everyday forms of YAML in a large file, read in one pass and with no tree, which a file of a million tasks could not afford.
// An entry in any other form is cut out by its indentation and given to the full parser. A property test holds the two
// parsers to the same results.
import { readPlain } from '../../plan/reading/scalars.js';
import type { Builder, Members, Place } from './builder.js';
import { parseFullYaml } from './full-yaml.js';

/** Thrown for a form that this parser leaves to the full one. It is made once, since stack traces are slow. */
export const UNFAMILIAR = new Error('This YAML needs the full parser.');

const START = String.raw`(?:[^\s\-?:,[\]{}#&*!|>'"%@\x60]|-(?=[\w.-]))`;
const BLOCK_PLAIN = new RegExp(String.raw`${START}(?:[^\s:]+|:(?=\S)| +(?=[^\s#:])){0,999}`, 'y');
const FLOW_PLAIN = new RegExp(String.raw`${START}(?:[^\s:,[\]{}]+|:(?=[^\s,[\]{}])| +(?=[^\s#:,[\]{}])){0,999}`, 'y');
const QUOTED = /"(?:[^"\\\n]+|\\["\\/bfnrt]|\\u[\da-fA-F]{4}){0,999}|'(?:[^'\n]+|''){0,999}/y;
const NAME = /[\w-]+(?=[ \n,\]}]|$)/y;
const LONGEST_KEY = 1000;
const SPACE = 32;

class QuickYaml {
  #position = 0;
  #lineStart = 0;
  /** Of the current line, or -1 after the last. */
  #indent = 0;

  constructor(
    readonly text: string,
    readonly builder: Builder,
  ) {}

  document(place: Place | undefined): unknown {
    this.#toContent();
    if (this.#indent === 0 && this.text.startsWith('---\n', this.#position)) this.#nextLine(3);
    const value = this.#indent < 0 ? null : this.#block(-1, 0, place);
    if (this.#indent >= 0) throw UNFAMILIAR;
    return value;
  }

  #peek(): string {
    while (this.text.charCodeAt(this.#position) === SPACE) this.#position++;
    return this.text[this.#position] ?? '\n';
  }

  #atLineEnd(): boolean {
    const next = this.#peek();
    return next === '\n' || (next === '#' && this.text[this.#position - 1] === ' ');
  }

  /** From the start of a line to the first character, there or further on, that is neither space nor in a comment. */
  #toContent(): void {
    const { text } = this;
    while (this.#position < text.length) {
      this.#lineStart = this.#position;
      const next = this.#peek();
      this.#indent = this.#position - this.#lineStart;
      if (next !== '\n' && next !== '#') return;
      this.#position = text.indexOf('\n', this.#position) + 1 || text.length;
    }
    this.#indent = -1;
  }

  #skipLine(): void {
    this.#position = this.text.indexOf('\n', this.#position) + 1 || this.text.length;
    this.#toContent();
  }

  #nextLine(skip = 0): void {
    this.#position += skip;
    if (!this.#atLineEnd()) throw UNFAMILIAR;
    this.#skipLine();
  }

  /** Whether `mark` stands here with a space or the line's end after it. */
  #at(mark: string): boolean {
    const after = this.text[this.#position + 1] ?? '\n';
    return this.text[this.#position] === mark && (after === ' ' || after === '\n');
  }

  #take(pattern: RegExp): string | undefined {
    const start = this.#position;
    pattern.lastIndex = start;
    if (!pattern.test(this.text)) return undefined;
    this.#position = pattern.lastIndex;
    return this.text.slice(start, this.#position);
  }

  /** The text of a scalar on one line. */
  #scalar(plain: RegExp): string | undefined {
    const quote = this.text[this.#position];
    const quoted = quote === '"' || quote === "'";
    if (
      this.#position === this.#lineStart &&
      /^(?:---|\.\.\.)/.test(this.text.slice(this.#position, this.#position + 3))
    )
      return undefined;
    const text = this.#take(quoted ? QUOTED : plain);
    if (text === undefined) return undefined;
    this.builder.weigh(text);
    if (!quoted) return text;
    if (this.text[this.#position++] !== quote) return undefined;
    if (quote === "'") return text.slice(1).replaceAll("''", "'");
    if (!text.includes('\\')) return text.slice(1);
    // oxlint-disable-next-line no-control-regex -- JSON refuses these where YAML takes them
    return /[\0-\x1f]/.test(text) ? undefined : (JSON.parse(`${text}"`) as string);
  }

  /** A key and its colon. `<<` is left to the full parser unless it is plain. */
  #key(plain: RegExp): string | undefined {
    const start = this.#position;
    const key = this.#scalar(plain);
    const fits = this.#position - start < LONGEST_KEY && (key !== '<<' || this.text[start] === '<');
    if (key === undefined || !fits || !this.#at(':')) {
      this.#position = start;
      return undefined;
    }
    this.#position++;
    return key;
  }

  /** Between brackets, a line may end anywhere between values. */
  #flowPeek(parent: number): string {
    if (!this.#atLineEnd()) return this.#peek();
    this.#skipLine();
    const next = this.#peek();
    if (this.#indent < 0 || this.#indent < parent + (next === ']' || next === '}' ? 0 : 1)) throw UNFAMILIAR;
    return next;
  }

  #flow(parent: number, depth: number, place: Place | undefined): unknown {
    const close = this.text[this.#position++] === '[' ? ']' : '}';
    const list: unknown[] = [];
    const map: Members = {};
    for (let count = 0; this.#flowPeek(parent) !== close; count++) {
      const start = this.#position;
      const key = close === ']' ? count : this.#key(FLOW_PLAIN);
      if (key === undefined) throw UNFAMILIAR;
      this.#flowPeek(parent);
      const value = this.#inline(FLOW_PLAIN, parent, depth + 1, place?.enter(key, start));
      if (typeof key === 'number') list.push(value);
      else this.builder.set(map, count, key, value, start);
      const next = this.#flowPeek(parent);
      if (next === ',') this.#position++;
      else if (next !== close) throw UNFAMILIAR;
    }
    this.#position++;
    return close === ']' ? list.slice() : this.#merged(map);
  }

  #merged(map: Members): Members {
    return map['<<'] === undefined ? map : this.builder.merge(map, this.#position);
  }

  #name(): string {
    this.#position++;
    const name = this.#take(NAME);
    if (name === undefined) throw UNFAMILIAR;
    return name;
  }

  #inline(plain: RegExp, parent: number, depth: number, place: Place | undefined): unknown {
    const start = this.#position;
    const first = this.text[start];
    if (first === '*') return this.builder.alias(this.#name(), start);
    this.builder.count(depth, start);
    if (first === '[' || first === '{') return this.#flow(parent, depth, place);
    if (place) place.value = start;
    const text = this.#scalar(plain);
    if (text === undefined) throw UNFAMILIAR;
    return first === '"' || first === "'" ? text : readPlain(text);
  }

  /** What starts a line, or follows a dash. Like every block method, it ends at the next line's content. */
  #block(parent: number, depth: number, place: Place | undefined): unknown {
    const start = this.#position;
    if (this.#at('-')) return this.#collection([], depth, place);
    const isMap = this.#key(BLOCK_PLAIN) !== undefined;
    this.#position = start;
    if (isMap) return this.#collection({}, depth, place);
    const value = this.#inline(BLOCK_PLAIN, parent, depth, place);
    this.#nextLine();
    return value;
  }

  /** What follows a key or a dash, on its line or below. */
  #member(parent: number, afterKey: boolean, depth: number, place: Place | undefined): unknown {
    const anchor = this.#peek() === '&' ? this.#name() : undefined;
    const counted = anchor === undefined ? 0 : this.builder.count(depth, this.#position);
    let value: unknown = null;
    const below = this.#atLineEnd();
    if (below) this.#skipLine();
    if (anchor !== undefined && this.#peek() === '*') throw UNFAMILIAR;
    if (below) {
      const nested = this.#indent > parent || (afterKey && this.#indent === parent && this.#at('-'));
      if (nested) value = this.#block(parent, depth, place);
    } else if (afterKey || anchor !== undefined) {
      value = this.#inline(BLOCK_PLAIN, parent, depth, place);
      this.#nextLine();
    } else value = this.#block(parent, depth, place);
    if (this.#indent > parent) throw UNFAMILIAR;
    if (anchor !== undefined) this.builder.anchor(anchor, value, counted);
    return value;
  }

  #collection(into: unknown[] | Members, depth: number, place: Place | undefined): unknown {
    const column = this.#position - this.#lineStart;
    const isList = Array.isArray(into);
    this.builder.count(depth, this.#position);
    for (let count = 0; count === 0 || (this.#indent === column && (!isList || this.#at('-'))); count++) {
      const start = this.#position;
      const key = isList ? count : this.#key(BLOCK_PLAIN);
      if (key === undefined) throw UNFAMILIAR;
      if (isList) this.#position++;
      const { redefinitions } = this.builder;
      let value: unknown;
      try {
        value = this.#member(column, !isList, depth + 1, place?.enter(key, start));
      } catch (thrown) {
        // Parsed again after it redefined an anchor, the entry would see the new value too early.
        if (thrown !== UNFAMILIAR || key === '<<' || redefinitions !== this.builder.redefinitions) throw thrown;
        value = this.#byFullParser(start, column, key, depth, place);
      }
      if (isList) into.push(value);
      else this.builder.set(into, count, key as string, value, start);
    }
    return isList ? into.slice() : this.#merged(into);
  }

  #byFullParser(start: number, column: number, key: string | number, depth: number, place: Place | undefined): unknown {
    this.#position = start;
    do this.#skipLine();
    while (this.#indent > column || (typeof key === 'string' && this.#indent === column && this.#at('-')));
    const end = this.#indent < 0 ? this.text.length : this.#lineStart;
    const fragment = { text: ' '.repeat(column) + this.text.slice(start, end), offset: start - column, depth };
    const entry = parseFullYaml(fragment, this.builder, typeof key === 'string' ? place : place?.asFirstItem(key));
    if (Object.keys(entry ?? {}).length !== 1) throw UNFAMILIAR;
    return (entry as Members)[typeof key === 'string' ? key : 0];
  }
}

/** Throws `UNFAMILIAR` when the whole text needs the full parser. */
export function parseQuickYaml(text: string, builder: Builder, place?: Place): unknown {
  return new QuickYaml(text, builder).document(place);
}
