// CEL's operators and functions come from cel-js. Those here make them fit JSON, or add what plans need.
import { EvaluationError, TypeError as CelTypeError } from '@marcbachmann/cel-js';
import { sha256 } from '../hash.js';
import { writeJson } from '../json-text.js';
import { canonical, describe, own } from '../json.js';
import { integerOf, isLong, spellsLong } from '../long-integer.js';
import { memoized } from '../memoized.js';
import { didYouMean } from '../suggest.js';
import { fromCsv, fromJson, toCsv } from './formats.js';
import { applyToLongs, exact, isLongArithmetic, sorted, sum } from './numbers.js';
import { contains, indexOf, join, lastIndexOf, matches, split, substring } from './strings.js';
import { type Call, cel, LOOPS } from './syntax.js';
import { dayOfYear, timestamp } from './time.js';
import {
  equal,
  fail,
  Fault,
  isMap,
  isNumeric,
  keysOf,
  list,
  type Meter,
  number,
  text,
  textIfLong,
  toJson,
  toText,
} from './values.js';

type Extension = (meter: Meter, ...args: unknown[]) => unknown;

function size(meter: Meter, value: unknown): unknown {
  if (Array.isArray(value)) return BigInt(value.length);
  return isMap(value) ? BigInt(keysOf(value, meter).length) : delegate('size(a)', 'size()', [value], meter);
}

function distinct(meter: Meter, values: unknown): unknown[] {
  const byKey = new Map<string, unknown>();
  for (const value of list(values)) {
    const key = canonical(toJson(value, meter));
    // A Map tells long texts of one length apart only by comparing them all.
    byKey.set(key.length > 1024 ? sha256(key) : key, value);
  }
  return [...byKey.values()];
}

function toInteger(meter: Meter, value: unknown): unknown {
  const given = spellsLong(value) ? integerOf(value) : value;
  return isLong(given) ? exact(given, meter) : delegate('int(a)', 'int()', [given], meter);
}

function toTimestamp(meter: Meter, value: unknown): unknown {
  if (typeof value === 'string') return timestamp(value);
  return value instanceof Date ? value : delegate('timestamp(a)', 'timestamp()', [asInteger(value)], meter);
}

/** JSON gives a count as a double, and CEL wants an integer. */
function asInteger(value: unknown): unknown {
  return typeof value === 'number' && Number.isInteger(value) ? BigInt(value) : value;
}

/** By signature: a leading dot marks a method, and the digit is the number of arguments. */
const EXTENSIONS: Record<string, Extension> = {
  size1: size,
  '.size0': size,
  toJson1: (meter, value) => writeJson(toJson(value, meter)),
  fromJson1: fromJson,
  '.json0': (meter, bytes) =>
    bytes instanceof Uint8Array
      ? fromJson(meter, Buffer.from(bytes).toString())
      : fail(`expected bytes, but found ${describe(bytes)}`),
  fromCsv1: fromCsv,
  fromCsv2: fromCsv,
  toCsv1: toCsv,
  toCsv2: toCsv,
  int1: toInteger,
  type1: (meter, value) => delegate('type(a)', 'type()', [isLong(value) ? 0n : value], meter),
  timestamp1: toTimestamp,
  '.getDayOfYear0': (_, date) =>
    date instanceof Date ? dayOfYear(date) : fail(`expected a timestamp, but found ${describe(date)}`),
  '.at1': (meter, bytes, index) => delegate('a.at(b)', 'at()', [bytes, asInteger(index)], meter),
  string1: (meter, value) => (value instanceof Uint8Array ? Buffer.from(value).toString() : toText(value, meter)),
  urlEncode1: (meter, value) => encodeURIComponent(Buffer.from(toText(value, meter)).toString()),
  '.contains1': contains,
  '.indexOf1': indexOf,
  '.indexOf2': indexOf,
  '.lastIndexOf1': lastIndexOf,
  '.lastIndexOf2': lastIndexOf,
  '.substring1': substring,
  '.substring2': substring,
  '.matches1': matches,
  matches2: matches,
  '.split1': split,
  '.split2': split,
  '.replace2': (meter, whole, from, to) => join(meter, split(meter, whole, from), to),
  '.join0': join,
  '.join1': join,
  '.sum0': sum,
  '.min0': (meter, values) => sorted(meter, values)[0] ?? fail('an empty list has no minimum'),
  '.max0': (meter, values) => sorted(meter, values).at(-1) ?? fail('an empty list has no maximum'),
  '.sort0': sorted,
  '.reverse0': (_, values) => list(values).toReversed(),
  '.slice2': (_, values, start, end) => list(values).slice(number(start), number(end)),
  '.distinct0': distinct,
  '.flatten0': (meter, values) => {
    for (const value of list(values)) meter.chargeSize(value);
    return list(values).flat();
  },
  '.orValue1': (_, value, otherwise) => value ?? otherwise,
  '.hasValue0': (_, value) => value !== undefined && value !== null,
};

const OPERANDS = ['a', 'b', 'c'];
const compiled = memoized((source) => cel.parse(source), 200);
let standard: Set<string> | undefined;

function signatureOf({ name, method, arity }: Call): string {
  return `${method ? '.' : ''}${name}${arity}`;
}

/** Why a call is refused, if it is. */
export function callFault(call: Call): Fault | undefined {
  const { name, method, arity } = call;
  if (/^get[A-Z]/.test(name) && arity > 0) {
    return new Fault('time zones are not available, because workers may disagree on them', `Use ${name}(), in UTC.`);
  }
  standard ??= new Set(
    cel
      .getDefinitions()
      .functions.filter((known) => !LOOPS.has(known.name) && !/optional/i.test(known.receiverType ?? ''))
      .map((known) => signatureOf({ name: known.name, method: !!known.receiverType, arity: known.params.length })),
  );
  const signature = signatureOf(call);
  if (name !== 'bind' && (own(EXTENSIONS, signature) || standard.has(signature))) return undefined;
  const names = [...standard, ...Object.keys(EXTENSIONS)]
    .map((known) => known.replace(/^\.|\d$/g, ''))
    .concat(...LOOPS);
  if (!names.includes(name)) return new Fault(`there is no function "${name}"`, didYouMean(name, names));
  const form = `${method ? 'x.' : ''}${name}(${Array<string>(arity).fill('…').join(', ')})`;
  return new Fault(`"${name}" cannot be called as ${form}`, 'The functions are listed in docs/expressions.md.');
}

function delegate(source: string, label: string, args: unknown[], meter: Meter): unknown {
  const program = compiled(source);
  meter.charge(4);
  for (const arg of args) meter.chargeSize(arg);
  // No operator or function that is left to cel-js looks inside a map, and it mistakes one with a `constructor` key.
  const [a, b, c] = args.map((arg) => (isMap(arg) ? {} : textIfLong(arg ?? null)));
  try {
    return program({ a, b, c });
  } catch (thrown) {
    if (!(thrown instanceof EvaluationError || thrown instanceof CelTypeError)) throw thrown;
    meter.charge(200);
    if (!thrown.code.includes('overload')) return fail(thrown.summary);
    const hint = args.includes(null)
      ? 'A skipped task has a null output.'
      : 'Convert with string(), int() or double().';
    return fail(`${label} cannot be applied to ${args.map(describe).join(' and ')}`, hint);
  }
}

/** A method's receiver is the first of `args`. */
export function callFunction(call: Call, args: unknown[], meter: Meter): unknown {
  const { name, method } = call;
  const extension = own(EXTENSIONS, signatureOf(call));
  if (extension) {
    if (name !== 'size' && name !== 'orValue') meter.chargeSize(args[0]);
    // An absent optional must not pass for an argument that was left out.
    return extension(meter, ...args.map((arg) => arg ?? null));
  }
  const fault = callFault(call);
  if (fault) fail(fault.problem, fault.hint);
  // cel-js reads a duration with a pattern that is slow on long runs of digits.
  if (name === 'duration' && text(args[0]).length > 64) fail('the text is too long to be a duration');
  const operands = OPERANDS.slice(method ? 1 : 0, args.length).join(', ');
  const source = `${method ? 'a.' : ''}${name}(${operands})`;
  return delegate(source, `${name}()`, args, meter);
}

export function applyOperator(operator: string, a: unknown, b: unknown, meter: Meter): unknown {
  if (operator === '==' || operator === '!=') return equal(a ?? null, b ?? null, meter) === (operator === '==');
  if (operator === 'in' && Array.isArray(b)) return b.some((element) => equal(a, element, meter));
  if (operator === 'in' && isMap(b)) return Object.hasOwn(b, toText(a, meter));
  if (operator === '+' && Array.isArray(a) && Array.isArray(b)) {
    meter.charge(a.length + b.length);
    return a.concat(b) as unknown[];
  }
  if (isLongArithmetic(a, b)) return applyToLongs(operator, a, b, meter);
  // JSON has one kind of number, so an integer that meets a double becomes one.
  if (isNumeric(a) && isNumeric(b) && (typeof a === 'number' || typeof b === 'number')) {
    if (operator === '%') return Number(a) % Number(b);
    return delegate(`a ${operator} b`, `"${operator}"`, [Number(a), Number(b)], meter);
  }
  return delegate(`a ${operator} b`, `"${operator}"`, [a, b], meter);
}

export function negate(value: unknown, meter: Meter): unknown {
  if (isLong(value)) return applyToLongs('-', 0n, value, meter);
  return delegate('-a', '"-"', [value], meter);
}
