// A JSON Schema as a function, by Ajv: exact on numbers, and bounded in time.
import { createRequire } from 'node:module';
import { createContext, Script } from 'node:vm';
import type { Ajv, ErrorObject, FuncKeywordDefinition, ValidateFunction } from 'ajv';
import { messageOf, type Path } from '../../plan/diagnostics.js';
import { re2 } from '../../plan/expressions/strings.js';
import { sha256 } from '../../plan/hash.js';
import { canonical, isObject, type Json, type JsonObject, valueAt } from '../../plan/json.js';
import { type LongInteger, mapLongs, spellsLong } from '../../plan/long-integer.js';

export const CHECK_SECONDS = 3;

export type Check = (value: unknown) => ErrorObject[] | 'too-costly';

interface Matcher {
  test(text: string): boolean;
  /** Ajv tells patterns apart by this. */
  toString(): string;
}

/** Keywords whose work can grow faster than the value does. */
const COSTLY = /"(?:pattern|patternProperties|\$ref|\$dynamicRef|\$recursiveRef)":/;
const BOUNDS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'];
const SPACES = String.raw`\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff`;
/** What RE2 would read more narrowly than JavaScript, whose patterns JSON Schema uses. */
const AS_IN_JAVASCRIPT: Record<string, string> = {
  '.': String.raw`[^\n\r\u2028\u2029]`,
  '\\s': `[${SPACES}]`,
  '\\S': `[^${SPACES}]`,
};

function linear(source: string): Matcher {
  if (/\\ud[89a-f]/i.test(source)) throw new Error('RE2 does not pair surrogates');
  const widened = source.replace(/\\.|\[(?:\\.|[^\]\\])*\]|\./gs, (token) => {
    if (!token.startsWith('[')) return AS_IN_JAVASCRIPT[token] ?? token;
    return token.replace(/\\./gs, (escape) => (escape === '\\s' ? SPACES : escape));
  });
  const pattern = re2().compile(re2().translateRegExp(widened));
  return { test: (text) => pattern.test(text), toString: () => source };
}

/** RE2 has no lookaround or backreferences, and the `u` flag refuses a needless escape such as `\-`. */
function matcherOf(source: string): Matcher {
  for (const engine of [linear, () => new RegExp(source, 'u')]) {
    try {
      return engine(source);
    } catch {
      // The next one may take it.
    }
  }
  return new RegExp(source);
}

export function pathOf(pointer: string, value: unknown): Path {
  const path: Path = [];
  for (const step of pointer.split('/').slice(1)) {
    path.push(Array.isArray(valueAt(value, path)) ? Number(step) : step.replaceAll('~1', '/').replaceAll('~0', '~'));
  }
  return path;
}

/** Ajv knows no other number. */
function nearestDouble({ digits }: LongInteger): number {
  return Math.max(-Number.MAX_VALUE, Math.min(Number(digits), Number.MAX_VALUE));
}

function decimalOf(number: unknown): { digits: bigint; exponent: number } {
  const [mantissa = '', power = 0] = String(number).split('e');
  const [whole, fraction = ''] = mantissa.split('.');
  return { digits: BigInt(`${whole}${fraction}`), exponent: Number(power) - fraction.length };
}

/** In decimal, since in binary 19.99 is no multiple of 0.01. */
function isMultiple(step: unknown, value: unknown): boolean {
  const [dividend, divisor] = [decimalOf(value), decimalOf(step)];
  const exponent = Math.min(dividend.exponent, divisor.exponent);
  const scaled = (decimal: typeof divisor): bigint => decimal.digits * 10n ** BigInt(decimal.exponent - exponent);
  return divisor.digits !== 0n && scaled(dividend) % scaled(divisor) === 0n;
}

/** Ajv compares every pair. */
function isUnique(wanted: unknown, value: unknown): boolean {
  const items = value as unknown[];
  return !wanted || new Set(items.map((item) => sha256(canonical(item)))).size === items.length;
}

/** Judges the value as it was given, and not the rounded one that Ajv walks. */
function exactly(judge: (rule: unknown, value: unknown) => boolean): FuncKeywordDefinition['validate'] {
  return function (this: { given: unknown }, rule: unknown, _data: unknown, _parent: unknown, context) {
    return judge(rule, valueAt(this.given, pathOf(context?.instancePath ?? '', this.given)));
  };
}

const KEYWORDS: (FuncKeywordDefinition & { keyword: string })[] = [
  {
    keyword: 'multipleOf',
    type: 'number',
    schemaType: 'number',
    errors: false,
    error: { message: ({ schema }) => `must be multiple of ${schema}` },
    validate: exactly(isMultiple),
  },
  {
    keyword: 'uniqueItems',
    type: 'array',
    schemaType: 'boolean',
    errors: false,
    error: { message: 'must NOT have duplicate items' },
    validate: exactly(isUnique),
  },
];

/** Draft 4 writes `minimum: 0, exclusiveMinimum: true`, and a plan file keeps a long bound as text. */
function withModernBounds(_key: string, rule: Json): Json {
  if (!isObject(rule)) return rule;
  for (const bound of BOUNDS) if (spellsLong(rule[bound])) rule[bound] = Number(rule[bound]);
  for (const [bound, flag] of Object.entries({ minimum: 'exclusiveMinimum', maximum: 'exclusiveMaximum' })) {
    if (typeof rule[flag] !== 'boolean' || typeof rule[bound] !== 'number') continue;
    if (rule[flag]) rule[flag] = rule[bound];
    else delete rule[flag];
  }
  return rule;
}

/** Ajv is loaded on first use, and each schema gets an instance of its own, so that `$id`s cannot collide. */
function ajvOf(entry: string): Ajv {
  const ajv = new (createRequire(import.meta.url)(entry) as typeof Ajv)({
    allErrors: true,
    verbose: true,
    strict: false,
    meta: false,
    validateSchema: false,
    validateFormats: false,
    ownProperties: true,
    passContext: true,
    logger: false,
    code: { regExp: Object.assign((source: string) => matcherOf(source), { code: 'matcherOf' }) },
  });
  // Ajv would refuse draft 4's name for `$id`.
  ajv.removeKeyword('id');
  for (const definition of KEYWORDS) ajv.removeKeyword(definition.keyword).addKeyword(definition);
  return ajv;
}

function validatorOf(text: string): ValidateFunction {
  const { $schema: dialect, $async: _, ...schema } = JSON.parse(text, withModernBounds) as JsonObject;
  if (typeof dialect === 'string' && /draft-0[4-7]/.test(dialect)) return ajvOf('ajv').compile(schema);
  // A schema that names no dialect may be written in either.
  try {
    return ajvOf('ajv/dist/2020.js').compile(schema);
  } catch (thrown) {
    try {
      return ajvOf('ajv').compile(schema);
    } catch {
      throw thrown;
    }
  }
}

let timer: { script: Script; context: { work?: () => unknown } } | undefined;

/** Only a script's timeout can stop a pattern that is being matched. */
function inTime<T>(work: () => T): T | 'too-costly' {
  timer ??= { script: new Script('work()'), context: createContext({}) };
  const { script, context } = timer;
  context.work = work;
  try {
    return script.runInContext(context, { timeout: CHECK_SECONDS * 1000 }) as T;
  } catch (thrown) {
    // A schema that refers to itself without end overflows the stack.
    if (thrown instanceof RangeError || valueAt(thrown, ['code']) === 'ERR_SCRIPT_EXECUTION_TIMEOUT')
      return 'too-costly';
    throw thrown;
  } finally {
    context.work = undefined;
  }
}

/** `text` is the schema as JSON. */
export function compileSchema(text: string): Check | Error {
  const isCostly = COSTLY.test(text);
  const bounded = <T>(work: () => T): T | 'too-costly' => (isCostly ? inTime(work) : work());
  let validate: ValidateFunction | undefined;
  function faultsOf(given: unknown): ErrorObject[] {
    validate ??= validatorOf(text);
    return validate.call({ given }, mapLongs(given, nearestDouble)) ? [] : (validate.errors ?? []);
  }
  try {
    // Loading a library must not be cut short.
    if (isCostly) for (const library of ['re2js', 'ajv', 'ajv/dist/2020.js']) createRequire(import.meta.url)(library);
    const compiled = bounded(() => validatorOf(text));
    if (compiled === 'too-costly') return new Error('it is too costly to compile');
    validate = compiled;
  } catch (thrown) {
    return new Error(messageOf(thrown));
  }
  return (value) => {
    const faults = bounded(() => faultsOf(value));
    // A matcher that was stopped may have left its cache half written.
    if (faults === 'too-costly') validate = undefined;
    return faults;
  };
}
