import { posix } from 'node:path';
import { type Diagnostic, error, warning } from '../plan/diagnostics.js';
import { isObject, type Json, own } from '../plan/json.js';
import { lineAt } from '../text/markdown.js';
import { singleLine } from '../text/format.js';
import { readVerify } from './commands.js';
import {
  asBoolean,
  asInteger,
  asList,
  asText,
  asTexts,
  field,
  findEntry,
  type Frontmatter,
  frontmatterFields,
  readFrontmatter,
} from './frontmatter.js';
import { parsePlanId, planIdOfFile, sameId } from './ids.js';
import { childElements, type Element, elementText, taskElements, unescapeTags } from './markup.js';
import { readArtifact, readKeyLink } from './must-haves.js';
import { cleanPath, parsePaths } from './paths.js';
import { type PhasePlan, type PhaseTask, TASK_KINDS, type TaskKind } from './types.js';

export const CHECKPOINT_FIELDS = [
  'what-built',
  'how-to-verify',
  'decision',
  'context',
  'options',
  'what-needed',
  'how-to-do',
  'resume-signal',
];
const FIELD_LINE = new RegExp(String.raw`^(${CHECKPOINT_FIELDS.join('|')}):[ \t]*\|?`, 'm');
const MUST_HAVE_LISTS = ['truths', 'artifacts', 'key_links'];
/** Without these the plan would run in the wrong order, or pass with nothing checked. */
const VITAL_KEYS = new Set(['must_haves', 'depends_on', 'files_modified']);

/** Reads a plan of either dialect. Whatever is wrong with it is in `source.diagnostics`. */
export function readPhasePlan(text: string, file: string, phase: string): PhasePlan {
  const frontmatter = readFrontmatter(text);
  const { body, bodyLine } = frontmatter;
  const fields = frontmatterFields(frontmatter);
  const name = posix.basename(file, '.md');
  const declared = parsePlanId(asText(fields['plan']), phase);
  const id = planIdOfFile(name, asText(fields['plan']), phase) ?? `${phase}-${name}`;
  const diagnostics = syntaxFaults(frontmatter);
  if (declared !== undefined && !sameId(declared, id)) {
    const details = { line: findEntry(frontmatter, 'plan')?.line, hint: 'Make the two agree. The file name is used.' };
    diagnostics.push(warning('id-mismatch', `The file is named for plan ${id} but says it is ${declared}.`, details));
  }

  const elements = taskElements(body);
  const testDriven = asText(fields['type']) === 'tdd';
  const tasks = elements.map((element, index) => {
    const line = bodyLine + lineAt(body, element.start) - 1;
    const task = readTask(element, `${id}-T${index + 1}`, (fault) => diagnostics.push({ ...fault, line }));
    const lead = body.slice(elements[index - 1]?.end ?? element.start, element.start);
    return { ...task, source: { line, lead, text: body.slice(element.start, element.end) } };
  });
  const head = body.slice(0, elements[0]?.start);
  const tail = body.slice(elements.at(-1)?.end ?? body.length);
  const mustHaves = fields['must_haves'] ?? fields;
  const looseTruths = Array.isArray(mustHaves) ? mustHaves : elementText(head, 'must_haves')?.match(/(?<=^[-*] ).+/gm);

  return {
    id,
    file,
    objective: readObjective(head, tail) || asText(fields['title']),
    type: asText(fields['type']) || undefined,
    wave: asInteger(fields['wave']),
    dependsOn: listed(fields['depends_on']).map((entry) => parsePlanId(entry, phase) ?? entry),
    files: listed(fields['files_modified']).map(cleanPath).filter(Boolean),
    autonomous: asBoolean(fields['autonomous']),
    discovery: asInteger(fields['discovery']),
    gapClosure: asBoolean(fields['gap_closure']) ?? false,
    requirements: listed(field(fields, 'requirements', 'implements', 'requirement_ids')),
    truths: asTexts(field(mustHaves, 'truths') ?? looseTruths),
    artifacts: asList(field(mustHaves, 'artifacts')).map(readArtifact),
    keyLinks: asList(field(mustHaves, 'key_links')).map(readKeyLink),
    provides: asTexts(fields['provides']),
    consumes: asTexts(fields['consumes']),
    tasks,
    feature: tasks.length === 0 ? readFeature(body, `${id}-T1`, testDriven) : undefined,
    source: { text, frontmatter, head, tail, diagnostics: diagnostics.map((fault) => ({ ...fault, file })) },
  };
}

function listed(value: Json | undefined): string[] {
  return asTexts(typeof value === 'string' ? value.split(',') : value);
}

function readObjective(head: string, tail: string): string {
  const stated =
    elementText(head, 'objective')?.split(/\n\s*\n/)[0] ??
    /^\*\*Plan [^*]+\*\*: *(.+)/m.exec(tail)?.[1] ??
    /^# +(?:Plan[^:\n]*: *)?(.+)/m.exec(head)?.[1];
  return unescapeTags(singleLine(stated ?? ''));
}

function syntaxFaults(frontmatter: Frontmatter): Diagnostic[] {
  if (frontmatter.state === 'unclosed') {
    const hint = 'End it with a line of three dashes.';
    return [error('unreadable-frontmatter', 'The frontmatter is never closed.', { line: 1, hint })];
  }
  const faults = frontmatter.entries.flatMap(({ key, fault, value }) => {
    if (!fault) return [];
    const details = { line: fault.line, hint: 'Check the indentation, and put the value in double quotes.' };
    if (value !== undefined || !VITAL_KEYS.has(key)) {
      const outcome = value === undefined ? 'was left out' : 'was read as plain text';
      return [warning('invalid-yaml', `"${key}" is not valid YAML and ${outcome}: ${fault.message}.`, details)];
    }
    const code = key === 'must_haves' ? 'unreadable-must-haves' : 'unreadable-frontmatter';
    return [error(code, `"${key}" cannot be read: ${fault.message}.`, details)];
  });
  const entry = findEntry(frontmatter, 'must_haves');
  const misshapen = entry?.value !== undefined && shapeFault(entry.value);
  if (!misshapen) return faults;
  const hint = 'Give it the lists "truths", "artifacts" and "key_links", with one "- item" a line.';
  return [...faults, error('unreadable-must-haves', `"must_haves" ${misshapen}.`, { line: entry.line, hint })];
}

function shapeFault(value: Json): string | undefined {
  if (Array.isArray(value) || asList(value).length === 0) return undefined;
  if (!isObject(value)) return 'is a piece of text';
  if (MUST_HAVE_LISTS.every((key) => field(value, key) === undefined)) return 'has none of its three lists';
  const flat = MUST_HAVE_LISTS.find((key) => !Array.isArray(field(value, key)) && asList(field(value, key)).length > 0);
  return flat && `has "${flat}" that is not a list`;
}

function taskKind({ type = 'auto', tdd }: Record<string, string>, report: (fault: Diagnostic) => void): TaskKind {
  const known = TASK_KINDS.find((kind) => kind === type || kind === `checkpoint:${type}`);
  if (known === undefined && type !== 'execute') {
    report(warning('task-type', `"${type}" is not a task type.`, { hint: `Use one of ${TASK_KINDS.join(', ')}.` }));
  }
  // A checkpoint of an unknown kind must still stop for a person.
  const kind = known ?? (/checkpoint|manual|human/.test(type) ? 'checkpoint:human-verify' : 'auto');
  return kind === 'auto' && tdd === 'true' ? 'tdd' : kind;
}

function readTask(element: Element, defaultId: string, report: (fault: Diagnostic) => void): PhaseTask {
  const { attributes, content } = element;
  const children = childElements(content);
  for (const { tag } of [element, ...children].filter(({ closed }) => !closed)) {
    report(warning('unclosed-tag', `<${tag}> is never closed.`, { hint: `Add </${tag}>.` }));
  }
  const parts = Object.fromEntries(children.toReversed().map((child) => [child.tag, unescapeTags(child.content)]));
  const { name, title, files = '', action, verify = '', done = '', ...details } = parts;
  const kind = taskKind(attributes, report);
  const [beforeFields = '', ...pairs] = kind.startsWith('checkpoint') ? verify.split(FIELD_LINE) : [verify];
  for (let at = 0; at < pairs.length; at += 2)
    details[pairs[at] ?? ''] ??= pairs[at + 1]?.replace(/^ {2}/gm, '').trim() ?? '';
  const complexity = (['simple', 'medium', 'complex'] as const).find((level) => level === attributes['complexity']);
  return {
    id: attributes['id'] || defaultId,
    kind,
    name: singleLine(name ?? title ?? attributes['title'] ?? attributes['name'] ?? '').replace(/^Task \d+: */, ''),
    files: parsePaths(files),
    action: action ?? (children.length === 0 ? content.trim() : ''),
    verify: beforeFields.trim(),
    done,
    complexity,
    model: attributes['model'] || undefined,
    details: Object.fromEntries(Object.entries(details).toReversed()),
  };
}

function readFeature(body: string, id: string, testDriven: boolean): PhaseTask | undefined {
  const [element] = childElements(body, 'feature');
  if (!element) return undefined;
  const task = readTask(element, id, () => {});
  return {
    ...task,
    kind: testDriven ? 'tdd' : 'auto',
    action: task.action || (own(task.details, 'implementation') ?? ''),
    verify: task.verify || (elementText(body, 'verification') ?? ''),
    done: task.done || (elementText(body, 'success_criteria') ?? ''),
  };
}

/** The commands that prove a task: those of `<verify>`, or else those among its acceptance criteria. */
export function verifyCommands(task: PhaseTask): string[] {
  const { commands } = readVerify(task.verify);
  return commands.length > 0 ? commands : readVerify(task.details['acceptance_criteria'] ?? '').commands;
}

/** The choices of a decision checkpoint. */
export function decisionOptions(task: PhaseTask): { name: string; description: string }[] {
  const text = task.details['options'] ?? '';
  const tagged = childElements(text, 'option').map(({ attributes, content }) => ({
    name: attributes['id'] ?? singleLine(elementText(content, 'name') ?? content),
    description: singleLine(content.replace(/<(pros|cons)>/g, ' $1: ').replace(/<\/?\w+>/g, ' ')),
  }));
  if (tagged.length > 0) return tagged;
  const items = text.includes('\n') ? text.split(/\n(?=\S)/) : text.split(/[,|]| or /);
  return items.flatMap((item) => {
    const [name, ...rest] = singleLine(item)
      .replace(/^(?:[-*]|\d+\.) /, '')
      .split(/: | (?:--|—) /);
    return name ? [{ name, description: rest.join(': ') }] : [];
  });
}
