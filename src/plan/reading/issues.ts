// Turns zod's issues into diagnostics in the words of someone who edits a file.
import type { z } from 'zod';
import { type Diagnostic, error, type Path } from '../diagnostics.js';
import { clip, describe, isObject, own, valueAt } from '../json.js';
import { LIMITS } from '../limits.js';
import { listed, nearest, suggest } from '../suggest.js';
import { DEFINITIONS } from '../task-types/index.js';
import { ANY, type Guide, guideOf, optionFor } from './guide.js';

export type Issue = z.core.$ZodIssue;

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  record: 'a map',
};

/** What other tools call the same thing. These are suggested, never assumed. */
const SYNONYMS: Record<string, string[]> = {
  dependsOn: ['needs', 'after', 'deps', 'requires', 'dependencies', 'upstream'],
  when: ['if', 'condition'],
  inputs: ['with', 'args', 'arguments', 'params', 'parameters'],
  tasks: ['steps', 'jobs', 'nodes'],
  forEach: ['loop', 'items', 'matrix'],
  retry: ['retries'],
  maxAttempts: ['retries', 'maxRetries'],
  maxParallel: ['concurrency', 'parallelism'],
  type: ['kind'],
  goal: ['name', 'title', 'description', 'prompt'],
  ...Object.fromEntries(DEFINITIONS.flatMap(({ synonyms = {} }) => Object.entries(synonyms))),
};

/** `tasks[3].inputs.url`. */
export function pathText(path: readonly PropertyKey[]): string {
  const steps = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${clip(String(key), 60)}`));
  return steps.join('').replace(/^\./, '');
}

function guideAt(schema: z.ZodType, value: unknown, path: Path): Guide {
  const narrow = (guide: Guide, depth: number): Guide =>
    (guide.kind === 'union' && optionFor(guide.options, valueAt(value, path.slice(0, depth)))) || guide;
  return path.reduce<Guide>(
    (guide, key, depth) => {
      if (guide.kind === 'object') return narrow(guide.fields.get(String(key)) ?? ANY, depth + 1);
      return 'of' in guide ? narrow(guide.of, depth + 1) : ANY;
    },
    narrow(guideOf(schema), 0),
  );
}

function keysOf(guide: Guide): string[] {
  return guide.kind === 'object' ? [...guide.fields.keys()].filter((key) => !key.startsWith('$')) : [];
}

function meantKey(key: string, known: string[]): string | undefined {
  return known.find((name) => own(SYNONYMS, name)?.includes(key)) ?? nearest(key, known);
}

/** Replaces the issue of a union by those of the option that the value was meant for. */
export function flatten(issues: readonly Issue[]): Issue[] {
  return issues.flatMap((issue) => {
    if (issue.code !== 'invalid_union') return [issue];
    const [closest] = issue.errors
      .filter((option) => !option.some(({ code, path }) => code === 'invalid_type' && path.length === 0))
      .toSorted((a, b) => a.length - b.length);
    return closest ? flatten(closest.map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] }))) : [issue];
  });
}

function expectation(guide: Guide): string {
  if (guide.kind === 'union') return listed([...new Set(guide.options.map(expectation))], 'or');
  return guide.kind === 'enum' ? listed(guide.values, 'or') : (own(KINDS, guide.kind) ?? guide.kind);
}

function typeHint(given: unknown, guide: Guide): string | undefined {
  if (typeof given === 'string' && given.includes('${{')) {
    const alone = given.lastIndexOf('${{') === 0 && given.trimEnd().endsWith('}}');
    return alone
      ? 'An expression is not allowed here.'
      : 'With text round it, an expression gives text. Put all of it in one ${{ }}.';
  }
  if (typeof given === 'string' && given.includes(':\u00a0'))
    return 'Replace the no-break space after ":" with a plain one.';
  if (typeof given === 'string' && /^[\d.,' ]+$/.test(given) && guide.kind === 'number') {
    return 'Write the number with no thousands separator, and "." only for decimals.';
  }
  if (guide.kind === 'object') return `Its keys are ${listed(keysOf(guide))}.`;
  if (guide.kind === 'array') return 'Start each item with "- ", or put the items between [ and ].';
  return isObject(given) && guide.kind === 'string' ? 'Put text that holds ": " or braces in quotes.' : undefined;
}

function bound(issue: z.core.$ZodIssueTooBig | z.core.$ZodIssueTooSmall): string {
  const [limit, words] =
    issue.code === 'too_big' ? [issue.maximum, ['at most', 'less than']] : [issue.minimum, ['at least', 'more than']];
  const amount = `${words[issue.inclusive === false ? 1 : 0]} ${limit.toLocaleString('en-US')}`;
  const unit = own({ string: 'character', array: 'item' }, issue.origin);
  return unit ? `must have ${amount} ${unit}${limit === 1 ? '' : 's'}` : `must be ${amount}`;
}

function wording(issue: Issue, name: string, given: unknown, guide: Guide): Diagnostic {
  // A message that does not start like zod's own was written for this schema.
  const written = !/^(Invalid|Too (big|small))\b/.test(issue.message);
  if (given === undefined && issue.code !== 'custom') {
    const hint = guide.kind === 'any' ? undefined : `Add it: ${expectation(guide)}.`;
    return error('missing-key', `${name} is missing.`, { hint });
  }
  if (written) {
    const shown = issue.code === 'invalid_format' ? ` is ${describe(given)}, but` : ':';
    return error('invalid-value', `${name}${shown} ${issue.message.replace(/\.$/, '')}.`);
  }
  if (issue.code === 'invalid_value') {
    const hint = suggest(typeof given === 'string' ? given : '', issue.values.map(String));
    return error('invalid-value', `${name} cannot be ${describe(given).replace('the text ', '')}.`, { hint });
  }
  if (issue.code === 'invalid_type' || (issue.code === 'invalid_union' && issue.errors.length > 0)) {
    const expected = (issue.code === 'invalid_type' && own(KINDS, issue.expected)) || expectation(guide);
    const hint = typeHint(given, guide);
    return error('invalid-value', `${name} must be ${expected}, not ${describe(given)}.`, { hint });
  }
  if (issue.code === 'too_big' || issue.code === 'too_small')
    return error(
      issue.code === 'too_big' && issue.origin !== 'number' ? 'too-large' : 'invalid-value',
      `${name} ${bound(issue)}.`,
    );
  return error('invalid-value', `${name} is not valid: ${issue.message}.`);
}

function taskIdAlong(value: unknown, path: Path): string | undefined {
  const id = path.length >= 2 ? valueAt(value, [...path.slice(0, 2), 'taskId']) : undefined;
  return typeof id === 'string' ? clip(id, LIMITS.taskIdLength) : undefined;
}

/** `under` is where `value` stands, when it is part of something larger. */
export function explain(issues: readonly Issue[], schema: z.ZodType, value: unknown, under: Path = []): Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  const misspelt = new Set<string>();
  for (const issue of flatten(issues.slice(0, 2 * LIMITS.diagnostics))) {
    const inner = issue.path as Path;
    const path = [...under, ...inner];
    const guide = guideAt(schema, value, inner);
    const taskId = taskIdAlong(value, inner);
    if (issue.code !== 'unrecognized_keys') {
      diagnostics.push({
        ...wording(issue, pathText(path) || 'The document', valueAt(value, inner), guide),
        path,
        taskId,
      });
      continue;
    }
    for (const key of issue.keys.slice(0, LIMITS.diagnostics)) {
      const known = keysOf(guide);
      const meant = meantKey(key, known);
      const inputs = known.includes('type') && known.includes('inputs') ? `A task's arguments go under "inputs". ` : '';
      const hint = meant ? `Did you mean "${meant}"?` : `${inputs}The keys here are ${known.join(', ')}.`;
      const message = `Unknown key "${clip(key, 60)}"${path.length > 0 ? ` in ${pathText(path)}` : ''}.`;
      if (meant) misspelt.add(pathText([...path, meant]));
      diagnostics.push(error('unknown-key', message, { hint, path: [...path, key], taskId }));
    }
  }
  return diagnostics.filter(({ code, path = [] }) => code !== 'missing-key' || !misspelt.has(pathText(path)));
}
