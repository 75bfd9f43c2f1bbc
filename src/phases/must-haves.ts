// Plan-Build-Run writes artifacts and key links as sentences, GSD as maps. Both become the same values.
import { isObject, type Json } from '../plan/json.js';
import { shellQuote, shellUnquote } from './commands.js';
import { asInteger, asText, asTexts, field, type Value } from './frontmatter.js';
import { cleanPath, pathsMentioned } from './paths.js';
import type { Artifact, Dialect, KeyLink } from './types.js';

const SHELL_WORD = String.raw`'(?:[^']|'\\'')*'|\S+`;
const OWN_GREP = new RegExp(String.raw`^grep -Eq -e (${SHELL_WORD}) (${SHELL_WORD})$`);
const NAME = String.raw`\x60?[\w$]+(?:\(\))?\x60?`;
const EXPORTS = new RegExp(String.raw`\bexports:? (${NAME}(?:(?:,? and |, )${NAME})*)(?=$|[;.]| \(| [-—])`);

export function readArtifact(value: Json): Artifact {
  if (field(value, 'path', 'file') !== undefined) {
    const path = cleanPath(asText(field(value, 'path', 'file')));
    return {
      text: path,
      path,
      provides: asText(field(value, 'provides')) || undefined,
      minLines: asInteger(field(value, 'min_lines')),
      exports: asTexts(field(value, 'exports')),
      contains: asTexts(field(value, 'contains')),
    };
  }
  const text = asText(value);
  const labelled = /^([^\s:]+|[^:]+\.\w+)(?::\s|$)/.exec(text)?.[1];
  const path =
    labelled !== undefined && /[./]|^[A-Z]+$|file$/.test(labelled) ? cleanPath(labelled) : pathsMentioned(text)[0];
  const [, comparison, lines] = /(>=?|at least )\s*(\d+) lines/.exec(text) ?? [];
  return {
    text,
    path,
    minLines: lines === undefined ? undefined : Number(lines) + (comparison === '>' ? 1 : 0),
    exports:
      EXPORTS.exec(text)?.[1]
        ?.replace(/,? and /g, ', ')
        .match(/[\w$]+/g) ?? [],
    contains: [...text.matchAll(/; contains `(.+?)`(?=;|$)/g)].map(([, inner = '']) => inner),
    absent:
      /^\S+\s(?:\(|[-—] |is |was )?(?:deleted|removed|no longer exists|does not exist)\)?\.?$/i.test(text) || undefined,
  };
}

export function writeArtifact(artifact: Artifact, dialect: Dialect): Value {
  const { text, path, provides, minLines, exports, contains } = artifact;
  if (path === undefined || text !== path) return text;
  if (dialect === 'gsd') {
    const found = contains.length > 1 ? contains : contains[0];
    return { path, provides, min_lines: minLines, exports: exports.length > 0 ? exports : undefined, contains: found };
  }
  const facts = [
    provides ?? 'exists',
    ...(exports.length > 0 ? [`exports ${exports.join(', ')}`] : []),
    ...contains.map((inner) => `contains \`${inner}\``),
    ...(minLines ? [`>${minLines - 1} lines`] : []),
  ];
  return `${path}: ${facts.join('; ')}`;
}

export function linkBetween(link: Omit<KeyLink, 'text'>): KeyLink {
  return { text: `${link.from} -> ${link.to}${link.via ? ` via ${link.via}` : ''}`, ...link };
}

export function readKeyLink(value: Json): KeyLink {
  if (isObject(value) && field(value, 'from') !== undefined) {
    const [from = '', to, via, pattern] = ['from', 'to', 'via', 'pattern'].map((key) => asText(field(value, key)));
    return linkBetween({ from, to, via: via || undefined, pattern: pattern || undefined });
  }
  const [, text = '', command] = /^([^]*?)(?:: `?((?:grep|rg|git grep) -?[^]*?)`?)?$/.exec(asText(value)) ?? [];
  const [, from, to, via] = /^(.+?) -> (.+?)(?: via (.+))?$/.exec(text) ?? [];
  const pattern = OWN_GREP.exec(command ?? '')?.[1];
  if (pattern !== undefined && from !== undefined) return { text, from, to, via, pattern: shellUnquote(pattern) };
  return { text, from, to, via, command };
}

/** The file in which the link is made. */
export function linkSource(link: KeyLink): string | undefined {
  return pathsMentioned(link.from ?? link.text)[0];
}

export function linkCommand(link: KeyLink): string | undefined {
  const file = linkSource(link);
  if (link.pattern === undefined || file === undefined) return link.command;
  return `grep -Eq -e ${shellQuote(link.pattern)} ${shellQuote(file)}`;
}

export function writeKeyLink(link: KeyLink, dialect: Dialect): Value {
  const { text, from, to, via, pattern } = link;
  if (dialect === 'gsd' && from !== undefined && link.command === undefined) return { from, to, via, pattern };
  const command = linkCommand(link);
  return command === undefined ? text : `${text}: ${command}`;
}
