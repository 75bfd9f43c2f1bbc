// `?` and `$1` both work on both databases. Only the marks are rewritten: values are always bound.

const SKIPPED = /--|\/\*|(?<![\w$])[eE]'|['"]|(?<![\w$])\$(?:[A-Za-z_]\w*)?\$/.source;
const MARKS = {
  // `?|` and `?&` are jsonb operators, and `?||` is a mark before a concatenation.
  postgres: new RegExp(`${SKIPPED}|(?<![\\w$])\\$\\d+|(?<!@)\\?(?!&|\\|(?!\\|))`, 'g'),
  sqlite: /--|\/\*|['"`[]|(?<![\w$])\$\d+(?!\w)|\?\d*|(?:[:@#]|(?<![\w$])\$)[\w\u0080-\uffff]+/g,
};

type Dialect = keyof typeof MARKS;

function after(text: string, closing: string, from: number): number {
  const at = text.indexOf(closing, from);
  return at < 0 ? text.length : at + closing.length;
}

/** The end of the string, quoted name or comment that `opening` begins. */
function endOf(opening: string, text: string, from: number, dialect: Dialect): number {
  if (opening === '--') return after(text, '\n', from);
  if (opening === '[') return after(text, ']', from);
  const escaped = /^e'/i.test(opening);
  if (!escaped && (opening !== '/*' || dialect === 'sqlite'))
    return after(text, opening === '/*' ? '*/' : opening, from);
  // PostgreSQL's comments nest, and its E'...' strings have backslash escapes.
  const tokens = escaped ? /\\.|''|'/gs : /\/\*|\*\//g;
  tokens.lastIndex = from;
  for (let depth = 1, token = tokens.exec(text); token; token = tokens.exec(text)) {
    if (token[0] === '/*') depth++;
    if ((token[0] === '*/' || token[0] === "'") && --depth === 0) return tokens.lastIndex;
  }
  return text.length;
}

function* marksIn(text: string, dialect: Dialect): Iterable<{ mark: string; at: number }> {
  const tokens = new RegExp(MARKS[dialect]);
  for (let token = tokens.exec(text); token; token = tokens.exec(text)) {
    if (/^[?:@#]|^\$[^$]+$/.test(token[0])) yield { mark: token[0], at: token.index };
    else tokens.lastIndex = endOf(token[0], text, tokens.lastIndex, dialect);
  }
}

/** A mark such as `:name`, to which nothing can be bound. */
export function namedMark(text: string, dialect: Dialect): string | undefined {
  return [...marksIn(text, dialect)].find(({ mark }) => !/^(\?\d*|\$\d+)$/.test(mark))?.mark;
}

/** The text with the dialect's own marks, and how many values they take. */
export function withPlaceholders(text: string, dialect: Dialect, hasParams: boolean): { text: string; count: number } {
  const all = [...marksIn(text, dialect)];
  // In PostgreSQL a `?` beside numbered marks, or with nothing to bind, is the jsonb operator.
  const isOperator = dialect === 'postgres' && (!hasParams || all.some(({ mark }) => mark !== '?'));
  let [rewritten, copied, count] = ['', 0, 0];
  for (const { mark, at } of all) {
    if (mark === '?' && isOperator) continue;
    const number = mark === '?' ? count + 1 : Number(mark.slice(1));
    count = Math.max(count, number);
    rewritten += `${text.slice(copied, at)}${dialect === 'sqlite' ? '?' : '$'}${number}`;
    copied = at + mark.length;
  }
  return { text: rewritten + text.slice(copied), count };
}
