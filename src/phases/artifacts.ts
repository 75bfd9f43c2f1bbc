// Whether promised files exist, have substance and are connected.
import { posix } from 'node:path';
import { shellQuote } from './commands.js';
import { linkCommand, linkSource } from './must-haves.js';
import { covers, isGlob, leavesProject, pathsMentioned } from './paths.js';
import type { Artifact, KeyLink } from './types.js';
import type { Gap } from './verification.js';
import { cites } from './words.js';

/** The project's files and a shell in it. */
export interface Probe {
  /** Every file that git does not ignore. */
  files: readonly string[];
  /** Undefined for what is not a file. */
  read(path: string): Promise<string | undefined>;
  exists(path: string): Promise<boolean>;
  /** False also for a pattern that is invalid or takes too long. */
  matches(pattern: string, text: string): boolean;
  filesMentioning(words: string[]): Promise<string[]>;
  /** Gives nothing if all exit 0, and otherwise which one did not and what it printed. */
  run(commands: string[]): Promise<string | undefined>;
}

type Fault = Pick<Gap, 'kind' | 'evidence' | 'fix' | 'files' | 'command'>;
/** Neither `fault` nor `doubt` means that it holds. */
export interface CheckResult {
  evidence: string;
  fault?: Fault;
  doubt?: true;
}

const CODE = /\.(?:[cm]?[jt]sx?|py|rb|go|rs|java|kt|swift|php|c|cc|cpp|cs|sh|vue|svelte)$/;
const TEST = /(?:^|\/)(?:tests?|__tests__|spec|e2e)\/|[._-](?:test|spec)\.\w+$|(?:^|\/)test_/;
/** Loaded by a runtime or a framework, so that nothing need import them. */
const ENTRY =
  /(?:^|\/)(?:index|main|cli|lib|mod|page|route|layout|middleware|__init__)\.\w+$|\.config\.\w+$|(?:^|\/)(?:bin|scripts|pages|migrations)\//;
const UNWRITTEN =
  /\b(?:throw|raise|panic)\b.{0,40}(?:not.?(?:yet.?)?implemented|\bTODO\b)|\b(?:todo|unimplemented)!\(|(?:\/\/|#)\s*(?:TODO|FIXME)\W+implement/i;
const SHORT_LINES = 15;

const failed = (fault: Fault): CheckResult => ({ evidence: fault.evidence, fault });
const grep = (text: string, path: string): string => `grep -qF -e ${shellQuote(text)} ${shellQuote(path)}`;

function substanceFault(artifact: Artifact, path: string, text: string, probe: Probe): string | undefined {
  const lines = text.trimEnd().split('\n');
  const absent = [
    ...artifact.exports.map((name) => /[\w$]+/.exec(name)?.[0] ?? name).filter((name) => !cites(text, name)),
    ...artifact.contains.filter((part) => !text.includes(part) && !probe.matches(part, text)),
  ];
  if (text.trim() === '') return /(?:__init__\.py|\.(?:git)?keep|py\.typed)$/.test(path) ? undefined : 'is empty';
  if (lines.length < (artifact.minLines ?? 0))
    return `has ${lines.length} lines, where ${artifact.minLines} were promised`;
  if (absent.length > 0) return `lacks ${absent.join(', ')}`;
  if (!CODE.test(path) || path.endsWith('__init__.py')) return undefined;
  if (lines.every((line) => /^\s*(?:$|\/\/|\/?\*|#[ !]|#$)/.test(line))) return 'holds only comments';
  return lines.length <= SHORT_LINES && UNWRITTEN.test(text) ? 'is a placeholder' : undefined;
}

function substanceCommand({ minLines, exports, contains }: Artifact, path: string): string {
  const length = minLines ? [`test "$(grep -c '' ${shellQuote(path)})" -ge ${minLines}`] : [];
  return [`test -s ${shellQuote(path)}`, ...length, ...[...exports, ...contains].map((text) => grep(text, path))].join(
    '\n',
  );
}

/** A plan may name a file by the end of its path. */
async function resolve(path: string, probe: Probe): Promise<string | undefined> {
  if (await probe.exists(path)) return path;
  if (isGlob(path)) return probe.files.find((file) => covers(path, file));
  const endings = probe.files.filter((file) => file.endsWith(`/${path}`));
  return endings.length === 1 ? endings[0] : undefined;
}

/** Existence and substance. */
export async function checkArtifact(artifact: Artifact, probe: Probe): Promise<CheckResult> {
  const { path: promised, provides } = artifact;
  if (promised === undefined || leavesProject(promised))
    return { evidence: 'It names no file of the project.', doubt: true };
  // A map's path is exact, where a sentence may shorten it.
  const exact = artifact.text === promised && !isGlob(promised) && !(await probe.exists(promised));
  const path = exact ? undefined : await resolve(promised, probe);
  if (artifact.absent) {
    if (path === undefined) return { evidence: `${promised} is gone.` };
    return failed({
      kind: 'failed',
      evidence: `${path} still exists.`,
      fix: `Remove ${path}.`,
      files: [path],
      command: `test ! -e ${shellQuote(path)}`,
    });
  }
  const purpose = provides ?? (artifact.text === promised ? undefined : artifact.text);
  const about = (verb: string, file: string): Pick<Fault, 'fix' | 'files' | 'command'> => ({
    fix: `${verb} ${file}${purpose ? `: ${purpose}` : '.'}`,
    files: [file],
    command: isGlob(file) ? undefined : substanceCommand(artifact, file),
  });
  if (path === undefined)
    return failed({ kind: 'missing', evidence: `${promised} does not exist.`, ...about('Create', promised) });
  const text = await probe.read(path);
  const fault = text === undefined ? undefined : substanceFault(artifact, path, text, probe);
  if (fault) return failed({ kind: 'stub', evidence: `${path} ${fault}.`, ...about('Complete', path) });
  return {
    evidence: text === undefined ? `${path} exists.` : `${path} has ${text.trimEnd().split('\n').length} lines.`,
  };
}

/** Whether anything uses what the artifact exports. */
export async function checkUse({ path = '', exports }: Artifact, probe: Probe): Promise<CheckResult | undefined> {
  if (exports.length === 0 || !CODE.test(path) || TEST.test(path) || ENTRY.test(path)) return undefined;
  const names = exports
    .flatMap((name) => /[\w$]+/.exec(name)?.[0] ?? [])
    .map((name) => (name === 'default' ? posix.parse(path).name : name));
  const users = (await probe.filesMentioning(names)).filter(
    (file) => file !== path && !/\.md$|^\.planning\//.test(file),
  );
  if (users.some((file) => !TEST.test(file))) return undefined;
  if (users.length > 0) return { evidence: `Only tests use ${path}.`, doubt: true };
  const command = `git grep -qwF --untracked ${names.map((name) => `-e ${shellQuote(name)}`).join(' ')} -- ${shellQuote(`:!${path}`)} ':!*.md'`;
  return failed({
    kind: 'wiring',
    evidence: `Nothing uses ${names.join(', ')} of ${path}.`,
    fix: `Import ${path} where it is needed, and call it.`,
    files: [path],
    command,
  });
}

export async function checkLink(link: KeyLink, probe: Probe): Promise<CheckResult> {
  const source = linkSource(link);
  const path = source === undefined || leavesProject(source) ? undefined : await resolve(source, probe);
  const text = path === undefined ? undefined : await probe.read(path);
  const broken = (evidence: string, command = linkCommand(link)): CheckResult => {
    const files = source === undefined ? pathsMentioned(command ?? '') : [path ?? source];
    return failed({ kind: 'wiring', evidence, fix: `Make this connection: ${link.text}`, files, command });
  };
  if (link.command !== undefined) {
    const failure = await probe.run([link.command]);
    return failure === undefined ? { evidence: `\`${link.command}\` exits 0.` } : broken(failure);
  }
  if (text === undefined || path === undefined) {
    const isMissing = path === undefined && source !== undefined && link.from !== undefined && !leavesProject(source);
    return isMissing ? broken(`${source} does not exist.`) : { evidence: 'It names no file to search.', doubt: true };
  }
  if (link.pattern !== undefined) {
    const found = probe.matches(link.pattern, text) || text.includes(link.pattern);
    return found
      ? { evidence: `${path} matches /${link.pattern}/.` }
      : broken(`${path} does not match /${link.pattern}/.`);
  }
  const rest = link.to ?? link.text;
  const others = pathsMentioned(rest).filter((other) => other !== source);
  const names = [...others.map((other) => posix.parse(other).name), ...(rest.match(/[\w$]+(?=\(\))/g) ?? [])];
  if (names.length === 0) return { evidence: 'It gives nothing to search for.', doubt: true };
  const absent = names.filter((name) => !cites(text, name) && !text.includes(`.${name}`));
  if (absent.length === 0) return { evidence: `${path} names ${names.join(', ')}.` };
  const evidence = `${path} does not name ${absent.join(', ')}.`;
  const isDirect = /\b(?:imports?|calls?|uses?|requires?|references?)\b/.test(link.text);
  return isDirect ? broken(evidence, absent.map((name) => grep(name, path)).join('\n')) : { evidence, doubt: true };
}
