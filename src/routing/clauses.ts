// Cuts a query into its requests, in the order in which the user wants them served.
import { type Clause, toClause } from './words.js';

const JOINER = String.raw`(?:and|but|then|also|plus|afterwards|after that|before that|finally)\b,?\s+`;
const YOU = String.raw`you(?:['’]ve|\s+have)?\s+`;
const WHEN = String.raw`(?:(?:before|after|once)\s+${YOU}|(?:before|after)\s+(?=\p{L}{3,20}ing\b))`;
const LINK = String.raw`(?:${JOINER}|(?<=\bbut\s)first,?\s+)`;
const BOUNDARY = new RegExp(
  String.raw`((?:(?<=[.?!])(?<!\b(?:vs|e\.g|i\.e)\.)\s+|[;\n]\s*|[,:]\s+|\s[-–—]\s)${LINK}*|\s${LINK}+|(?<!\b(?:and|but|then))\s${WHEN})`,
  'iu',
);
const OPENS_WITH_WHEN = new RegExp(String.raw`^(?:${WHEN}|(?:before|after|once)\s+we\s+)`, 'iu');
const FIRST = /^first\b|\bfirst[.!?]?$/i;
const REFUSAL =
  /^(?:(?:please|just|so|ok)\s+)*(?:(?:i|we|you)(?:['’]m|['’]re|\s+am|\s+are)?\s+)?(?:(?:do\s+not|don['’]?t|not)\s+(?:want|need|asking|looking)(?:\s+you)?(?:\s+to|\s+for)?|(?:do\s+not|don['’]?t|never)(?:\s+(?:bother|try)(?:\s+to|\s+with)?)?|(?:there(?:['’]s|\s+is)\s+)?no\s+need\s+(?:to|for)|skip|hold\s+off\s+on|without|instead\s+of|rather\s+than|no|not)\s+(?:(?:an?|the|any)\s+)?/i;

/** What the text says not to do, if it begins by saying so. "I don't know whether…" refuses nothing. */
export function refusedIn(text: string): Clause | undefined {
  const rest = text.replace(REFUSAL, '');
  return rest === text || /^(?:know|sure|idea|forget|clue|understand|certain|only)\b/i.test(rest)
    ? undefined
    : toClause(rest);
}

/** `previous` is the text that the clause would otherwise be part of. */
type IsRequest = (clause: Clause, previous: string) => Promise<boolean>;

interface Piece {
  text: string;
  boundary: string;
  /** Where the piece's own words put it, against its neighbour. */
  comes?: 'earlier' | 'later';
  /** The neighbour is the piece that follows, as in "Before you design it, review my plan". */
  opens?: boolean;
}

async function pieceOf(text: string, boundary: string, isRequest: IsRequest): Promise<Piece> {
  const rest = text.replace(OPENS_WITH_WHEN, '');
  if (rest !== text && (await isRequest(toClause(rest), '')))
    return { text: rest, boundary, comes: /^before/i.test(text) ? 'later' : 'earlier', opens: true };
  if (/first|before that|(?:after|once)\s(?!that)/i.test(boundary) || FIRST.test(text))
    return { text, boundary, comes: 'earlier' };
  return { text, boundary, comes: /then|after|before|finally/i.test(boundary) ? 'later' : undefined };
}

function inOrder(pieces: Piece[]): Clause[] {
  const clauses: Clause[] = [];
  let last = 0;
  for (const [at, { text, boundary, comes, opens }] of pieces.entries()) {
    const previous = pieces[at - 1];
    const clause = { ...toClause(text), added: /\p{L}/u.test(boundary) };
    const precedes = previous?.opens ? previous.comes === 'later' : comes === 'earlier' && !opens;
    if (previous && precedes) {
      clauses.splice(last, 0, { ...clause, afterwards: clauses[last]!.afterwards, added: true });
      Object.assign(clauses[last + 1]!, { afterwards: true, added: true });
    } else {
      const follows = previous?.comes === 'earlier' || (opens ? /then/i.test(boundary) : comes === 'later');
      last = clauses.push({ ...clause, afterwards: previous !== undefined && follows }) - 1;
    }
  }
  return clauses.filter(({ words }) => words.length > 0);
}

/**
 * A sentence always ends a clause. A comma or an "and" does only if what follows is a request of its own, so that
 * "pros and cons of Go, Rust and Zig" stays whole.
 */
export async function splitClauses(query: string, isRequest: IsRequest): Promise<Clause[]> {
  const [first = '', ...rest] = query.trim().split(BOUNDARY);
  const pieces = [await pieceOf(first, '', isRequest)];
  for (let at = 0; at < rest.length; at += 2) {
    const [boundary, text] = [rest[at]!, rest[at + 1]!];
    const last = pieces.at(-1)!;
    const piece = await pieceOf(text, boundary, isRequest);
    const ends = /[.?!]$/.test(last.text) || /[;\n]/.test(boundary);
    if (ends || (await isRequest(toClause(piece.text), last.text))) pieces.push(piece);
    else last.text += boundary + text;
  }
  return inOrder(pieces);
}
