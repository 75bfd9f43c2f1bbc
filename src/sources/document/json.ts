// JSON, with comments and trailing commas. `JSON.parse` would drop a repeated key in silence, turn an id such as 1.10
// into 1.1, and say nothing of where a value stands.
import { startOf } from '../../plan/characters.js';
import { overflowMessage, overflows } from '../../plan/json-text.js';
import { readNumber } from '../../plan/reading/scalars.js';
import { type Builder, type Members, type Place, SyntaxProblem } from './builder.js';

const [TAB, NEWLINE, SPACE, QUOTE, SLASH, BACKSLASH, NO_BREAK_SPACE] = [9, 10, 32, 34, 47, 92, 160];
const LITERAL = /-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null/y;

class JsonParser {
  #position = 0;
  /** Held back until the text has proved to be JSON: in YAML, `12e4567` may be a hash. */
  #overflow: SyntaxProblem | undefined;

  constructor(
    readonly text: string,
    readonly builder: Builder,
  ) {}

  document(place: Place | undefined): unknown {
    const value = this.#value(0, place);
    if (this.#peek() !== undefined) this.#expected('the end of the file', 'A file holds one document.');
    if (this.#overflow) throw this.#overflow;
    return value;
  }

  #expected(what: string, hint?: string): never {
    const found = startOf(this.text.slice(this.#position, this.#position + 13), 12).split('\n')[0];
    const message = `Expected ${what}, but ${found ? `found ${JSON.stringify(found)}` : 'the file ends'}.`;
    throw new SyntaxProblem('syntax', message, this.#position, found ? hint : 'Is the file cut short?');
  }

  /** The next character that is neither space nor in a comment. */
  #peek(): string | undefined {
    const { text } = this;
    for (;;) {
      const code = text.charCodeAt(this.#position);
      if (code === SPACE || code === NEWLINE || code === TAB || code === NO_BREAK_SPACE) this.#position++;
      else if (code !== SLASH) return text[this.#position];
      else if (text[this.#position + 1] === '/') this.#position = text.indexOf('\n', this.#position) + 1 || text.length;
      else if (text[this.#position + 1] !== '*') return '/';
      else {
        const end = text.indexOf('*/', this.#position + 2);
        if (end < 0) throw new SyntaxProblem('syntax', 'This comment is never closed.', this.#position, 'Add "*/".');
        this.#position = end + 2;
      }
    }
  }

  #string(): string {
    const { text } = this;
    const start = this.#position;
    let escaped = false;
    let end = start + 1;
    for (let code = text.charCodeAt(end); code !== QUOTE; code = text.charCodeAt(++end)) {
      if (code === NEWLINE || end >= text.length) {
        throw new SyntaxProblem(
          'syntax',
          'This text is never closed.',
          start,
          String.raw`Add the quote. Write a line break as \n.`,
        );
      }
      if (code === BACKSLASH) {
        escaped = true;
        end++;
      }
    }
    this.#position = end + 1;
    if (!escaped) return text.slice(start + 1, end);
    try {
      return JSON.parse(text.slice(start, end + 1).replaceAll('\t', String.raw`\t`)) as string;
    } catch {
      throw new SyntaxProblem(
        'syntax',
        'This text has an unknown escape.',
        start,
        String.raw`Write a backslash as \\.`,
      );
    }
  }

  /** Steps over the opening bracket or a comma, and says whether a member follows. */
  #more(close: string, first: boolean): boolean {
    if (first || this.#peek() === ',') this.#position++;
    else if (this.#peek() !== close) this.#expected(`"," or "${close}"`, 'Is a comma missing before this?');
    if (this.#peek() !== close) return true;
    this.#position++;
    return false;
  }

  #map(depth: number, place: Place | undefined): Members {
    const map: Members = {};
    for (let count = 0; this.#more('}', count === 0); count++) {
      const start = this.#position;
      if (this.text[start] !== '"') this.#expected('a key', 'JSON puts keys in straight double quotes.');
      const key = this.#string();
      if (this.#peek() !== ':') this.#expected('":"');
      this.#position++;
      this.builder.set(map, count, key, this.#value(depth + 1, place?.enter(key, start)), start);
    }
    return map;
  }

  #list(depth: number, place: Place | undefined): unknown[] {
    const list: unknown[] = [];
    while (this.#more(']', list.length === 0))
      list.push(this.#value(depth + 1, place?.enter(list.length, this.#position)));
    // A list that grew by pushes keeps spare room, which adds up over a million of them.
    return list.slice();
  }

  #value(depth: number, place: Place | undefined): unknown {
    const first = this.#peek();
    this.builder.count(depth, this.#position);
    if (first === '{') return this.#map(depth, place);
    if (first === '[') return this.#list(depth, place);
    if (place) place.value = this.#position;
    if (first === '"') return this.#string();
    LITERAL.lastIndex = this.#position;
    const word = LITERAL.exec(this.text)?.[0] ?? this.#expected('a value', 'JSON puts text in straight double quotes.');
    if (overflows(word)) {
      const hint = 'Put it in quotes to keep it as text.';
      this.#overflow ??= new SyntaxProblem('invalid-value', `${overflowMessage(word)}.`, this.#position, hint);
    }
    this.#position += word.length;
    if (word === 'null') return null;
    return word === 'true' || word === 'false' ? word === 'true' : readNumber(word);
  }
}

export function parseJson(text: string, builder: Builder, place?: Place): unknown {
  return new JsonParser(text, builder).document(place);
}
