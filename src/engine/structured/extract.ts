import { readJson } from '../../plan/json-text.js';
import type { Json } from '../../plan/json.js';

const TAG = /<(\/?)(think|thinking|thought|reasoning)>/iy;
const OPENS_JSON = /\{\s*["}]|\[\s*[-\d"{[\]tfn]/y;

function parse(text: string): Json | undefined {
  try {
    return readJson(text);
  } catch (thrown) {
    if (thrown instanceof SyntaxError) return undefined;
    throw thrown;
  }
}

function matchAt(pattern: RegExp, text: string, position: number): RegExpExecArray | null {
  pattern.lastIndex = position;
  return pattern.exec(text);
}

/** Where the value that opens at `start` ends, or is given up: at a thinking tag outside its strings, or the end. */
function endOfValue(text: string, start: number): number {
  let depth = 0;
  let quoted = false;
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (quoted) {
      if (char === '\\') at++;
      // No JSON string holds a line break, so a quote left open in a draft does not swallow what follows.
      else if (char === '"' || char === '\n') quoted = false;
    } else if (char === '"') quoted = true;
    else if (char === '{' || char === '[') depth++;
    else if (char === '}' || char === ']') {
      depth--;
      if (depth === 0) return at + 1;
    } else if (char === '<' && matchAt(TAG, text, at)) return at;
  }
  return text.length;
}

/** The stretches that look like JSON, outside thinking. One that is broken is kept whole, so no part of it is taken. */
function candidatesIn(text: string): string[] {
  let found: string[] = [];
  let thinking = false;
  for (let at = 0; at < text.length;) {
    const tag = text[at] === '<' ? matchAt(TAG, text, at) : null;
    if (tag) {
      thinking = tag[1] === '';
      // Some servers put the opening tag in the prompt, so a closing tag ends thinking that began with the reply.
      if (!thinking) found = [];
      at += tag[0].length;
    } else if (matchAt(OPENS_JSON, text, at)) {
      const end = endOfValue(text, at);
      if (!thinking) found.push(text.slice(at, end));
      at = end;
    } else at++;
  }
  return found;
}

/**
 * The JSON value in a model's reply, whatever fences, prose or thinking surround it. Nothing is ever mended: closing
 * the brackets of a reply that was cut off would give a shorter answer that looks whole.
 */
export function extractJson(text: string): Json | undefined {
  const whole = parse(text);
  if (whole !== undefined) return whole;
  // Prose holds scraps such as `[1]` or `{}`; the answer is the longest stretch.
  const longest = candidatesIn(text).reduce((best, next) => (next.length >= best.length ? next : best), '');
  return parse(longest);
}
