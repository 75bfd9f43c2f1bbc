// All of YAML, by the `yaml` package.
import { createRequire } from 'node:module';
import type * as Yaml from 'yaml';
import { startOf } from '../../plan/characters.js';
import { LIMITS, tooLarge } from '../../plan/limits.js';
import { readPlain } from '../../plan/reading/scalars.js';
import { type Builder, type Members, overLimit, type Place, SyntaxProblem, tooDeep } from './builder.js';

/** The part of a file that is parsed: where it starts, and how deep it stands. */
export interface Fragment {
  text: string;
  offset: number;
  depth: number;
}

const CORE_TAG = /^tag:yaml\.org,2002:(?:str|map|seq|timestamp|(int|float|bool|null))$/;
const QUOTE_IT = 'Put the value in quotes.';
const HINTS: Partial<Record<Yaml.ErrorCode, string>> = {
  BAD_INDENT: 'Line up the items of a list, and the keys of a map, and close every bracket.',
  BAD_DQ_ESCAPE: 'Between double quotes a backslash starts an escape. Use single quotes.',
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and put text that holds ": " in quotes.',
  MULTILINE_IMPLICIT_KEY: 'Check the indentation, and that ": " follows the key.',
  MISSING_CHAR: 'Check the indentation, and look for a missing quote, comma, colon or bracket.',
  TAB_AS_INDENT: 'Indent with spaces.',
  BAD_SCALAR_START: QUOTE_IT,
};

let loaded: typeof Yaml | undefined;

/** A command that reads no YAML does not wait for it to load. */
function library(): typeof Yaml {
  loaded ??= createRequire(import.meta.url)('yaml') as typeof Yaml;
  return loaded;
}

function problemOf({ code, message, pos: [at] }: Yaml.YAMLError, { text, offset }: Fragment): SyntaxProblem {
  if (code === 'RESOURCE_EXHAUSTION') return tooDeep(offset + at);
  const line = text.slice(text.lastIndexOf('\n', at - 1) + 1, text.indexOf('\n', at) + 1 || undefined).slice(0, 4096);
  const hint = /[:,[]\s*[^"'\s]*\$\{\{/.test(line.replace(/"[^"]*"|'[^']*'/g, '""'))
    ? 'Put a ${{ }} expression in quotes when it stands between { } or [ ], or holds ": ".'
    : HINTS[code];
  return new SyntaxProblem('syntax', `${startOf(message, 200).replace(/\.$/, '')}.`, offset + at, hint);
}

function checkSize({ text, offset }: Fragment): void {
  const hint = 'Write it as JSON, or in the plain YAML that docs/limits.md describes.';
  if (text.length > LIMITS.fullYamlBytes) {
    throw new SyntaxProblem('too-large', tooLarge('YAML in this form', LIMITS.fullYamlBytes).message, offset, hint);
  }
  if (text.length <= LIMITS.fullYamlTokens) return;
  const tokens = new (library().Lexer)().lex(text);
  for (let count = 0; !tokens.next().done; count++) {
    if (count > LIMITS.fullYamlTokens) {
      throw overLimit('YAML in this form has more tokens than', LIMITS.fullYamlTokens, offset, hint);
    }
  }
}

function compose(fragment: Fragment): Yaml.ParsedNode | null {
  const { text, offset } = fragment;
  checkSize(fragment);
  const yaml = library();
  let documents: Yaml.Document.Parsed[];
  try {
    documents = yaml.parseAllDocuments(text, { schema: 'failsafe', uniqueKeys: false, prettyErrors: false });
  } catch (thrown) {
    throw thrown instanceof RangeError ? tooDeep(offset) : thrown;
  }
  const [first] = documents.flatMap((document) => document.errors);
  if (first) throw problemOf(first, fragment);
  const [only, second] = documents.filter(({ contents }) => contents && contents.range[1] > contents.range[0]);
  if (!second) return only?.contents ?? null;
  const hint = 'Remove this "---", or move what follows it to a file of its own.';
  throw new SyntaxProblem('syntax', 'The file holds more than one YAML document.', offset + second.range[0], hint);
}

export function parseFullYaml(fragment: Fragment, builder: Builder, root?: Place): unknown {
  const contents = compose(fragment);
  const { isAlias, isScalar, isSeq, isPair } = library();
  const at = (node: Yaml.ParsedNode): number => fragment.offset + node.range[0];

  function mapOf(pairs: Yaml.Pair<Yaml.ParsedNode, Yaml.ParsedNode | null>[], depth: number, place?: Place): Members {
    const map: Members = {};
    let mergeAt: number | undefined;
    for (const [position, { key, value }] of pairs.entries()) {
      if (!isScalar(key)) {
        const hint = 'An expression is written ${{ ... }}. Put other text that starts with "{" in quotes.';
        throw new SyntaxProblem('syntax', 'A key must be text.', at(key), hint);
      }
      if (key.anchor) convert(key, depth);
      if (key.source === '<<' && key.type === 'PLAIN') mergeAt = at(key);
      const name = builder.weigh(key.source);
      builder.set(map, position, name, convert(value, depth + 1, place?.enter(name, at(key))), at(key));
    }
    return mergeAt === undefined ? map : builder.merge(map, mergeAt);
  }

  function convert(node: Yaml.ParsedNode | null, depth: number, place?: Place): unknown {
    if (node === null) return null;
    if (isAlias(node)) return builder.alias(node.source, at(node));
    const counted = builder.count(depth, at(node));
    const tag = node.tag === undefined ? undefined : CORE_TAG.exec(node.tag);
    if (tag === null)
      throw new SyntaxProblem('syntax', `"${node.tag}" is read as a YAML tag, and is unknown.`, at(node), QUOTE_IT);
    let value: unknown;
    if (isScalar(node)) {
      if (place) place.value = at(node);
      const text = builder.weigh(node.source);
      const isUntyped = tag ? tag[1] !== undefined : node.type === 'PLAIN';
      value = isUntyped ? readPlain(text) : text;
    } else if (isSeq(node)) {
      const startOfItem = (item: Yaml.ParsedNode): number =>
        node.flow ? at(item) : fragment.offset + fragment.text.lastIndexOf('-', item.range[0] - 1);
      value = node.items.map((item, index) =>
        isPair(item)
          ? mapOf([item as never], depth + 1)
          : convert(item, depth + 1, place?.enter(index, startOfItem(item))),
      );
    } else value = mapOf(node.items, depth, place);
    if (node.anchor) builder.anchor(node.anchor, value, counted);
    return value;
  }

  return convert(contents, fragment.depth, root);
}
