// Chooses the parser for a text, and mends indentation that YAML forbids but people use.
import { canonical } from '../../plan/json.js';
import { LIMITS } from '../../plan/limits.js';
import { Builder, type Place, SyntaxProblem } from './builder.js';
import { parseFullYaml } from './full-yaml.js';
import { parseJson } from './json.js';
import { parseQuickYaml, UNFAMILIAR } from './quick-yaml.js';

type Parser = (text: string, builder: Builder, place?: Place) => unknown;

export interface Parsed {
  value: unknown;
  aliased: Set<unknown>;
  /** What was parsed. It has the file's lines, and differs from them in indentation at most. */
  text: string;
  parser: Parser;
}

const fullYaml: Parser = (text, builder, place) => parseFullYaml({ text, offset: 0, depth: 0 }, builder, place);
/** Up to here the `yaml` package is quick and small enough, and reads the file alone. */
const SMALL_YAML = 128 * 1024;
const ODD_INDENT = /^ *[\t\u00a0][ \t\u00a0]*/gm;
const ODD_SEPARATOR = /(?<=[\w"']:|^[ \t\u00a0]{0,99}-)\u00a0/gm;
const FENCE = /^\s*(`{3,}|~{3,})[\w ]*\n/;

function attempt(parser: Parser, text: string): Parsed | SyntaxProblem {
  const builder = new Builder();
  try {
    return { value: parser(text, builder), aliased: builder.aliased, text, parser };
  } catch (thrown) {
    if (thrown instanceof SyntaxProblem) return thrown;
    if (thrown === UNFAMILIAR) return attempt(fullYaml, text);
    throw thrown;
  }
}

function isMistake(result: Parsed | SyntaxProblem): result is SyntaxProblem {
  return result instanceof SyntaxProblem && result.code === 'syntax';
}

function yaml(text: string): Parsed | SyntaxProblem {
  if (text.length <= SMALL_YAML) return attempt(fullYaml, text);
  const quick = attempt(parseQuickYaml, text);
  // The full parser has the last word on a mistake, since it sees more than one entry.
  return isMistake(quick) && text.length <= LIMITS.fullYamlBytes / 8 ? attempt(fullYaml, text) : quick;
}

function withSpaces(text: string, width: number): string {
  return text.replace(ODD_SEPARATOR, ' ').replace(ODD_INDENT, (indent) => {
    let column = 0;
    for (const character of indent) column += character === '\t' ? width - (column % width) : 1;
    return ' '.repeat(column);
  });
}

/** With tabs alone, any width that parses gives the levels that the writer saw. Among spaces, widths can disagree. */
function reindented(text: string, original: Parsed | SyntaxProblem): Parsed | SyntaxProblem {
  // An editor that writes spaces after a tab has a tab wider than they are.
  const widths = [2, 4, 8].filter((width) => width === 8 || !new RegExp(`^\\t+ {${width}}`, 'm').test(text));
  const [first, ...others] = widths
    .map((width) => yaml(withSpaces(text, width)))
    .filter((result): result is Parsed => !(result instanceof SyntaxProblem));
  if (!first) return original;
  const meaning = ({ value }: Parsed): string => canonical(value).replace(/(?<=\\n|") +/g, '');
  if (!/^\t* +[^ \n#]/m.test(text) || others.every((other) => meaning(other) === meaning(first))) return first;
  const message = 'Tabs and spaces are mixed, and what the file means depends on the width of a tab.';
  return new SyntaxProblem('syntax', message, text.search(ODD_INDENT), 'Indent with spaces only.');
}

/** Blanks a Markdown code fence round the whole text, so that every position stays as it was. */
function unfenced(text: string): string {
  const [opening, mark] = FENCE.exec(text) ?? [];
  const body = opening && mark ? text.trimEnd() : '';
  if (!opening || !body.endsWith(`\n${mark}`)) return text;
  return opening.replace(/\S/g, ' ') + body.slice(opening.length, body.lastIndexOf('\n') + 1);
}

export function parseText(written: string, file = ''): Parsed | SyntaxProblem {
  const text = unfenced(written);
  if (/^\s*(?:[{[]|\/[/*])/.test(text)) {
    const json = attempt(parseJson, text);
    if (!isMistake(json) || /\.jsonc?$/i.test(file) || text.length > LIMITS.fullYamlBytes) return json;
    const flow = yaml(text);
    return flow instanceof SyntaxProblem && /^\s*(?:[{[\s]*"|\/)/.test(text) ? json : flow;
  }
  const result = yaml(text);
  // YAML takes a no-break space, as pasted from a web page, for the start of a key.
  const suspect = result instanceof SyntaxProblem || /^\u00a0/m.test(text);
  return suspect && text.length <= LIMITS.fullYamlBytes && /^ *\t|\u00a0/m.test(text)
    ? reindented(text, result)
    : result;
}
