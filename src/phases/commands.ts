// A `<verify>` element holds shell commands, prose, or both. Only the commands can be run.
import { setOf } from '../text/format.js';
import { unescapeTags } from './markup.js';

const PROGRAMS =
  setOf(`awk bash bats bun bundle cargo cat cd cmake cmp composer curl dart deno diff docker dotnet echo eslint
  find flutter for git go gradle grep head if jest jq just ls make mix mvn mypy node npm npx php pip pnpm poetry pytest
  python python3 rake rg rspec ruby ruff sed sh swift tail terraform test tox true tsc uv vitest wc while yarn`);
const PROSE =
  setOf(`a all an check confirm click each ensure every expect expected file inspect it look manual manually n/a
  no none open review run see should tbd tests the then this todo validate verify visit visual visually`);
/** Such a line is about what a command prints, which its exit code does not tell. */
const EXPECTATION = /\s(?:returns|shows|prints|outputs|should|→)\s/;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };
const SUCCEEDS =
  /\s(?:(?:--|—|-)\s)?(?:should |must )?(?:pass(?:es)?|succeeds?|exits? (?:with )?(?:code )?0)\b[\w\s]*\.?$/;

/** Past this many characters, a command that has not ended is taken for a quote that was never closed. */
const LONGEST_COMMAND = 16_000;

export interface Verification {
  commands: string[];
  /** Lines that only a person could act on. */
  prose: string[];
}

/** The text with what is quoted, escaped or commented out left out. A quote that is never closed stays. */
function unquoted(text: string): string {
  return text.replace(/\\.|'[^']*'|"(?:[^"\\]|\\[^])*"|(?<!\S)#.*/g, '_');
}

/** Text that was escaped as XML has entities where the shell needs operators. Inside quotes alone they are meant. */
function decoded(text: string): string {
  if (!text.includes('&amp;&amp;') && !/&(?:amp|lt|gt);/.test(unquoted(text))) return text;
  return text.replace(/&(amp|lt|gt|quot|apos);/g, (_, name: string) => ENTITIES[name] ?? '');
}

function isUnfinished(command: string): boolean {
  const heredoc = /(?<!<)<<-?\s*["']?(\w+)["']?.*(?:\n|$)/.exec(command);
  if (heredoc && unquoted(command).includes('<<')) return command.split('\n').at(-1)?.trim() !== heredoc[1];
  const bare = unquoted(command);
  const count = (pattern: RegExp): number => bare.match(pattern)?.length ?? 0;
  const opened = count(/(?:^|[;&|(]|\b(?:do|then|else))[ \t]*(?:if|for|while|until|case)\s|[({]/gm);
  const closed = count(/(?:^|;)[ \t]*(?:fi|done|esac)\b|[)}]/gm);
  return /["']|(?:\\|&&|\|)\s*$/.test(bare) || opened > closed;
}

function startsCommand(line: string): boolean {
  const [first = '', ...rest] = line.split(/\s+/);
  if (/^(?:[A-Za-z_]\w*=|[!{]$|\[\[?$|\$|\.{0,2}\/)/.test(first)) return true;
  if (first.startsWith('(')) return PROGRAMS.has(first.slice(1) || (rest[0] ?? ''));
  if (/^(?:make sure|go to|test (?:that|the|it|by|with)|find the)\b/.test(line)) return false;
  if (!line.includes('echo') && EXPECTATION.test(unquoted(line).split(/["']/)[0] ?? '')) return false;
  if (PROGRAMS.has(first)) return true;
  if (PROSE.has(first) || !/^[a-z][\w./+-]*$/.test(first) || /\.(?!sh$)[a-z]+$/.test(first)) return false;
  if (rest.some((word) => /^(?:is|are|has|exists|works|contains|looks)$/.test(word))) return false;
  // A program that we do not know must at least be called like one.
  return /^(?:|test|run|build|check|lint)$/.test(rest[0] ?? '') || rest.some((word) => /^-\S|[/|&=]|\.\w/.test(word));
}

/** The command in "`npm test` passes". Other expectations, such as "prints nothing", are not about the exit code. */
function quotedCommand(line: string): string | undefined {
  const [, command, rest = ''] = /^(?:Run:? )?`([^`]+)`(.*)$/i.exec(line) ?? [];
  return command !== undefined && startsCommand(command) && /^\.?$/.test(rest.replace(SUCCEEDS, ''))
    ? command
    : undefined;
}

export function readVerify(text: string): Verification {
  const automated = [...text.matchAll(/<automated>([^]*?)(?:<\/automated>|$)/g)].map(([, inner]) => inner);
  const source = automated.length > 0 ? automated.join('\n') : text.replace(/<(manual|human-check)>[^]*?<\/\1>/g, '');
  const lines = decoded(unescapeTags(source).replace(/<!\[CDATA\[([^]*?)\]\]>/g, '$1')).split('\n');
  const result: Verification = { commands: [], prose: [] };
  let pending: string | undefined;
  for (const given of lines) {
    const line = given.trim().replace(/^(?:[-*$]|\d+\.) +/, '');
    if (pending !== undefined) pending += `\n${given}`;
    else if (line === '' || /^(?:#|```)/.test(line)) continue;
    else pending = quotedCommand(line) ?? (startsCommand(line) ? withoutExpectation(line) : undefined);
    if (pending === undefined) result.prose.push(line);
    else if (!isUnfinished(pending)) {
      result.commands.push(pending);
      pending = undefined;
    } else if (pending.length > LONGEST_COMMAND) break;
  }
  if (pending !== undefined) result.prose.push(pending.trim());
  return result;
}

function withoutExpectation(line: string): string {
  return /\s(?:passes|succeeds|exits 0)\.?$/.test(line) ? line.replace(SUCCEEDS, '') : line;
}

/** Whether the exit code is 0 whatever happened, as with `npm test | tail` or `... || echo FAIL`. */
export function cannotFail(command: string): boolean {
  const bare = unquoted(command).trim();
  if (/(?:\|\||;)\s*(?:true|:|echo\b[^|&;)}]*)$/.test(bare)) return true;
  return bare
    .split('&&')
    .every((part) => /^\s*(?:true\s*$|(?:echo|cd)\b[^|]*$)|\|\s*(?:head|tail|wc|cat|tee)\b[^|)]*$/.test(part));
}

export function shellQuote(text: string): string {
  return /^[\w./@+][\w./@+-]*$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

export function shellUnquote(word: string): string {
  return word.startsWith("'") ? word.slice(1, -1).replaceAll(String.raw`'\''`, "'") : word;
}
