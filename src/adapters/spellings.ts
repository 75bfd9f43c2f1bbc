// Finds a text however a program has written it. Each program escapes a different set of characters, so the spellings
// cannot be listed: the escapes are undone instead, and what is then found is traced back to where it was written.

/** An encoded or a partial match must be this long before it means anything. */
const SHORTEST_FORM = 8;

type Span = [start: number, end: number];

interface Rewrite {
  pattern: RegExp;
  replace(this: void, match: string): string;
}

const NAMED: Record<string, string> = {
  '\\n': '\n',
  '\\r': '\r',
  '\\t': '\t',
  '\\b': '\b',
  '\\f': '\f',
  '&amp;': '&',
  '&lt;': '<',
  '&gt;': '>',
  '&quot;': '"',
  '&apos;': "'",
};

/** An escaped byte becomes the character with its number, so UTF-8 comes out as Latin-1 would show it. */
function unescaped(escape: string): string {
  const named = NAMED[escape];
  if (named !== undefined) return named;
  if (escape.length === 2) return escape.slice(1);
  if (/^\\\d/.test(escape)) return String.fromCharCode(parseInt(escape.slice(1), 8));
  const point = parseInt(escape.replace(/^(%|\\.|&#x?)/i, ''), /^&#\d/.test(escape) ? 10 : 16);
  return point <= 0x10ffff ? String.fromCodePoint(point) : escape;
}

/** Those of URLs, JSON, C, Python, shells and HTML. */
const UNESCAPE: Rewrite = {
  pattern:
    /(?:%|\\x)[\da-fA-F]{2}|\\(?:u[\da-fA-F]{4}|U[\da-fA-F]{8}|[0-3][0-7]{2}|[nrtbf]|\W)|&(?:amp|lt|gt|quot|apos|#\d{1,7}|#[xX][\da-fA-F]{1,6});/g,
  replace: unescaped,
};
/** What wrapping, quoting and hex dumps put in, and a form's `+` for a space. */
const SQUEEZE: Rewrite = { pattern: /[\s+'"\\:]+/g, replace: () => '' };
/** Three levels, such as a URL in JSON in a log line. */
const REWRITES = [UNESCAPE, UNESCAPE, UNESCAPE, SQUEEZE];

function rewritten(text: string, rewrite: Rewrite): string {
  return text.replace(rewrite.pattern, rewrite.replace);
}

/** The digits that stand for `bytes` alone, whichever of the three alignments they have in the encoded text. */
function base64Forms(bytes: Buffer): string[] {
  return [0, 1, 2].flatMap((offset) => {
    const encoded = Buffer.concat([Buffer.alloc(offset), bytes]).toString('base64');
    const core = encoded.slice(Math.ceil((offset * 8) / 6), Math.floor(((offset + bytes.length) * 8) / 6));
    return [core, core.replaceAll('+', '-').replaceAll('/', '_')];
  });
}

function formsOf(text: string): string[] {
  const bytes = Buffer.from(text);
  const hex = bytes.toString('hex');
  const quoted = [text.replaceAll('"', '""'), text.replaceAll("'", "''"), text.replaceAll("'", "'\\''")];
  const inForm = new URLSearchParams({ s: text }).toString().slice(2);
  const written = [text, bytes.toString('latin1'), JSON.stringify(text).slice(1, -1), inForm, ...quoted];
  // A URL lowers the case of its host.
  const others = [text.toLowerCase(), ...text.split(/\r?\n/), ...base64Forms(bytes), hex, hex.toUpperCase()];
  // The text may itself hold what looks like an escape, so it goes through the same rewrites.
  let forms = [...written, ...others];
  const longer = new Set(forms);
  for (const rewrite of REWRITES) {
    forms = forms.map((form) => rewritten(form, rewrite));
    for (const form of forms) longer.add(form);
  }
  return [...written, ...[...longer].filter((form) => form.length >= SHORTEST_FORM)];
}

/** Moves spans, which are in order and apart, from the rewritten text to `source`. */
function traceBack(spans: Span[], source: string, rewrite: Rewrite): Span[] {
  const edits = source.matchAll(rewrite.pattern);
  let edit = edits.next().value;
  let shift = 0;
  function sourceOf(position: number): Span {
    while (edit && edit.index - shift <= position) {
      const { length } = rewrite.replace(edit[0]);
      if (position < edit.index - shift + length) return [edit.index, edit.index + edit[0].length];
      shift += edit[0].length - length;
      edit = edits.next().value;
    }
    return [position + shift, position + shift + 1];
  }
  return spans.map(([start, end]) => [sourceOf(start)[0], sourceOf(end - 1)[1]]);
}

function merged(spans: Span[]): Span[] {
  const apart: Span[] = [];
  for (const [start, end] of spans.toSorted((a, b) => a[0] - b[0])) {
    const last = apart.at(-1);
    if (last && start < last[1]) last[1] = Math.max(last[1], end);
    else apart.push([start, end]);
  }
  return apart;
}

/** Gives a function that puts `mark` in the place of each of the texts. Using it twice changes nothing. */
export function masker(texts: string[], mark: string): (text: string) => string {
  const longestFirst = [...new Set(texts.flatMap(formsOf))].toSorted((a, b) => b.length - a.length);
  const literals = [mark, ...longestFirst].map((form) => form.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'));
  const pattern = new RegExp(literals.join('|'), 'g');
  const shortest = longestFirst.at(-1)?.length ?? 0;

  function spansAsWritten(text: string): Span[] {
    // `matchAll` copies the pattern, which for most texts would cost more than the search.
    if (text.search(pattern) < 0) return [];
    const matches = [...text.matchAll(pattern)].filter((match) => match[0] !== mark);
    return matches.map((match) => [match.index, match.index + match[0].length]);
  }

  function spansIn(text: string, level: number): Span[] {
    const rewrite = REWRITES[level];
    if (!rewrite) return spansAsWritten(text);
    const next = rewritten(text, rewrite);
    const deeper = spansIn(next, level + 1);
    if (next === text) return deeper;
    const spans = spansAsWritten(text);
    return deeper.length === 0 ? spans : merged([...spans, ...traceBack(deeper, text, rewrite)]);
  }

  return (text) => {
    if (text.length < shortest) return text;
    let masked = '';
    let from = 0;
    for (const [start, end] of spansIn(text, 0)) {
      masked += text.slice(from, start) + mark;
      from = end;
    }
    return masked + text.slice(from);
  };
}
